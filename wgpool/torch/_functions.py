"""The functions on tensors."""

from .._ops import pooling, windows
from ._bridge import on_tensors

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "global_avg_pool",
    "global_max_pool",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

max_pool1d = on_tensors(pooling.max_pool1d)
max_pool2d = on_tensors(pooling.max_pool2d)
max_pool3d = on_tensors(pooling.max_pool3d)
avg_pool1d = on_tensors(pooling.avg_pool1d)
avg_pool2d = on_tensors(pooling.avg_pool2d)
avg_pool3d = on_tensors(pooling.avg_pool3d)
lp_pool1d = on_tensors(pooling.lp_pool1d, curved=True)
lp_pool2d = on_tensors(pooling.lp_pool2d, curved=True)
lp_pool3d = on_tensors(pooling.lp_pool3d, curved=True)
adaptive_max_pool1d = on_tensors(pooling.adaptive_max_pool1d)
adaptive_max_pool2d = on_tensors(pooling.adaptive_max_pool2d)
adaptive_max_pool3d = on_tensors(pooling.adaptive_max_pool3d)
adaptive_avg_pool1d = on_tensors(pooling.adaptive_avg_pool1d)
adaptive_avg_pool2d = on_tensors(pooling.adaptive_avg_pool2d)
adaptive_avg_pool3d = on_tensors(pooling.adaptive_avg_pool3d)
max_unpool1d = on_tensors(pooling.max_unpool1d)
max_unpool2d = on_tensors(pooling.max_unpool2d)
max_unpool3d = on_tensors(pooling.max_unpool3d)
global_avg_pool = on_tensors(windows.global_avg_pool)
global_max_pool = on_tensors(windows.global_max_pool)
