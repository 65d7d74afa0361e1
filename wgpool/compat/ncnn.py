"""ncnn's Pooling1D, Pooling and Pooling3D layers, with their parameter names and defaults.

Blobs have no batch axis. With `elempack=4` they are packed, (C/4, ..., 4), both in and out. A view
whose channels lie `cstep` apart is taken as it is, and its gaps are never read.
"""

from .._ops.ncnn import pack4, pooling, pooling1d, pooling3d, unpack4
from .._ops.ncnn_image import global_pool_image

__all__ = ["global_pool_image", "pack4", "pooling", "pooling1d", "pooling3d", "unpack4"]
