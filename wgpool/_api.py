"""What `wgpool` itself offers. It is imported when the first of these names is used."""

from ._errors import (
    NoAdapterWarning as NoAdapterWarning,
    OutOfMemoryError as OutOfMemoryError,
    ShaderError as ShaderError,
    WgpoolError as WgpoolError,
)
from ._execute.mode import use_kernels as use_kernels
from ._frontend.array import Array as Array, empty as empty, to_device as to_device
from ._frontend.fuse import fuse as fuse
from ._frontend.reducer import Reducer as Reducer
from ._frontend.vjp import vjp as vjp
from ._gpu.adapters import adapters as adapters
from ._gpu.device import Device as Device, default_device as default_device
from ._inspect.explain import explain as explain
from ._inspect.profile import profile as profile
from ._ome_zarr.write import write_ome_zarr as write_ome_zarr
from ._ops.blocks import downsample as downsample, pyramid as pyramid
from ._ops.elementwise import (
    abs as abs,
    clip as clip,
    concatenate as concatenate,
    exp as exp,
    isnan as isnan,
    log as log,
    maximum as maximum,
    minimum as minimum,
    sqrt as sqrt,
    stack as stack,
    where as where,
)
from ._ops.fractional import (
    fractional_max_pool2d as fractional_max_pool2d,
    fractional_max_pool3d as fractional_max_pool3d,
)
from ._ops.padding import pad as pad, tensor_shift as tensor_shift
from ._ops.pooling import (
    adaptive_avg_pool1d as adaptive_avg_pool1d,
    adaptive_avg_pool2d as adaptive_avg_pool2d,
    adaptive_avg_pool3d as adaptive_avg_pool3d,
    adaptive_max_pool1d as adaptive_max_pool1d,
    adaptive_max_pool2d as adaptive_max_pool2d,
    adaptive_max_pool3d as adaptive_max_pool3d,
    avg_pool1d as avg_pool1d,
    avg_pool2d as avg_pool2d,
    avg_pool3d as avg_pool3d,
    lp_pool1d as lp_pool1d,
    lp_pool2d as lp_pool2d,
    lp_pool3d as lp_pool3d,
    max_pool1d as max_pool1d,
    max_pool2d as max_pool2d,
    max_pool3d as max_pool3d,
    max_unpool1d as max_unpool1d,
    max_unpool2d as max_unpool2d,
    max_unpool3d as max_unpool3d,
)
from ._ops.rois import roi_align as roi_align, roi_pool as roi_pool
from ._ops.sliding import focal as focal, rolling as rolling
from ._ops.windows import (
    global_avg_pool as global_avg_pool,
    global_max_pool as global_max_pool,
    reduce_window as reduce_window,
)
from ._user_kernel import Kernel as Kernel
