"""The functions of `wgpool.ndimage`. Each checks its arguments as scipy does, and applies a few nodes."""
