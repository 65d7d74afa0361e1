"""What `wgpool` itself offers. It is imported when the first of these names is used."""

# ruff: noqa: F401
from ._errors import NoAdapterWarning, OutOfMemoryError, ShaderError, WgpoolError
from ._execute.mode import use_kernels
from ._frontend.array import Array, empty, to_device
from ._frontend.fuse import fuse
from ._frontend.reducer import Reducer
from ._frontend.vjp import vjp
from ._gpu.adapters import adapters
from ._gpu.device import Device, default_device
from ._inspect.explain import explain
from ._inspect.profile import profile
from ._ome_zarr.write import write_ome_zarr
from ._ops.blocks import downsample, pyramid
from ._ops.elementwise import abs, clip, concatenate, exp, isnan, log, maximum, minimum, sqrt, stack, where
from ._ops.fractional import fractional_max_pool2d, fractional_max_pool3d
from ._ops.padding import pad, tensor_shift
from ._ops.pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    lp_pool1d,
    lp_pool2d,
    lp_pool3d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_unpool1d,
    max_unpool2d,
    max_unpool3d,
)
from ._ops.rois import roi_align, roi_pool
from ._ops.sliding import focal, rolling
from ._ops.windows import global_avg_pool, global_max_pool, reduce_window
from ._user_kernel import Kernel

__all__ = sorted(name for name in dir() if not name.startswith("_"))
