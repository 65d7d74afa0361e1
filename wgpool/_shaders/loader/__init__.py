"""Loads GLSL and WGSL text: that of users' kernels, and of shaders_glsl/."""
