"""The definitions of wgpool's functions, in plain numpy and with the same signatures.

They share no size or index code with the planner, so the tests can hold one against the other.
They trust their arguments, and are slow. Where wgpool takes a `Reducer`, they take a function of one window's elements.
"""

from . import compat, ndimage
from ._blocks import downsample, pyramid
from ._elementwise import abs, clip, concatenate, exp, isnan, log, maximum, minimum, sqrt, stack, where
from ._gradients import vjp
from ._moves import pad, tensor_shift
from ._pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    global_avg_pool,
    global_max_pool,
    lp_pool1d,
    lp_pool2d,
    lp_pool3d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_unpool1d,
    max_unpool2d,
    max_unpool3d,
    reduce_window,
)
from ._roi import fractional_max_pool2d, fractional_max_pool3d, roi_align, roi_pool
from ._sliding import focal, rolling

__all__ = [
    "abs",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "clip",
    "compat",
    "concatenate",
    "downsample",
    "exp",
    "focal",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "global_avg_pool",
    "global_max_pool",
    "isnan",
    "log",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "maximum",
    "minimum",
    "ndimage",
    "pad",
    "pyramid",
    "reduce_window",
    "roi_align",
    "roi_pool",
    "rolling",
    "sqrt",
    "stack",
    "tensor_shift",
    "vjp",
    "where",
]
