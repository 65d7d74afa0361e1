"""One module for each shader: when it serves, and its variant, parameters and grid."""
