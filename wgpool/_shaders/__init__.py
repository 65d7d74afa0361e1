"""Shader text: our templates, and the preprocessor for GLSL and for users' kernels."""
