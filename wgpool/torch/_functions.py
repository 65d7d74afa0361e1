"""The functions on tensors."""

import wgpool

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

max_pool1d = on_tensors(wgpool.max_pool1d)
max_pool2d = on_tensors(wgpool.max_pool2d)
max_pool3d = on_tensors(wgpool.max_pool3d)
avg_pool1d = on_tensors(wgpool.avg_pool1d)
avg_pool2d = on_tensors(wgpool.avg_pool2d)
avg_pool3d = on_tensors(wgpool.avg_pool3d)
lp_pool1d = on_tensors(wgpool.lp_pool1d)
lp_pool2d = on_tensors(wgpool.lp_pool2d)
lp_pool3d = on_tensors(wgpool.lp_pool3d)
adaptive_max_pool1d = on_tensors(wgpool.adaptive_max_pool1d)
adaptive_max_pool2d = on_tensors(wgpool.adaptive_max_pool2d)
adaptive_max_pool3d = on_tensors(wgpool.adaptive_max_pool3d)
adaptive_avg_pool1d = on_tensors(wgpool.adaptive_avg_pool1d)
adaptive_avg_pool2d = on_tensors(wgpool.adaptive_avg_pool2d)
adaptive_avg_pool3d = on_tensors(wgpool.adaptive_avg_pool3d)
max_unpool1d = on_tensors(wgpool.max_unpool1d)
max_unpool2d = on_tensors(wgpool.max_unpool2d)
max_unpool3d = on_tensors(wgpool.max_unpool3d)
global_avg_pool = on_tensors(wgpool.global_avg_pool)
global_max_pool = on_tensors(wgpool.global_max_pool)
