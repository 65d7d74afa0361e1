"""Window operations on numpy arrays, on any GPU. Importing this opens no device.

An `Array` gives an `Array`, a Dask array a lazy Dask array, and anything else a numpy array. A result that has the
shape of a pandas or xarray input has its type and labels. These keywords mean the same in each operation that has
them, and in a fused function:

- `device`: The `Device` to run on; by default that of the `Array`s, or else `default_device()`.
- `out`: The array to fill and return, or a sequence of them if there are several results. It has the result's exact
  shape and dtype, and does not overlap an input. It may be numpy's, an `Array`, a memory map or a store. The
  filters of `ndimage` have `output` instead, which may also be a dtype, or the input itself.
- `memory_budget`: Streams the call in tiles, which with their scratch take at most so many bytes of the host and the
  device together. Without it, a large store streams under 1 GiB, as does a numpy array or a memory map whose call
  would take more than 2 GiB of the device.
- `progress`: Streams the call, and shows a bar over its tiles. It needs the `progress` extra.

The last two do nothing for an `Array` or a Dask array, and a Dask array refuses the first two.

The examples take `np`, `xr`, `wgpool` and its `ndimage` as imported.
"""

# ruff: noqa: F405
import importlib as _importlib
import typing as _typing

from ._shown import Shown as _Shown

__version__ = "0.1.0"

__all__ = [
    "Array",
    "Device",
    "Kernel",
    "NoAdapterWarning",
    "OutOfMemoryError",
    "Reducer",
    "ShaderError",
    "WgpoolError",
    "abs",
    "adapters",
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
    "concatenate",
    "default_device",
    "downsample",
    "empty",
    "exp",
    "explain",
    "focal",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "fuse",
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
    "pad",
    "profile",
    "pyramid",
    "reduce_window",
    "roi_align",
    "roi_pool",
    "rolling",
    "sqrt",
    "stack",
    "tensor_shift",
    "to_device",
    "use_kernels",
    "vjp",
    "where",
    "write_ome_zarr",
]

if _typing.TYPE_CHECKING:
    from . import (
        compat as compat,
        ndimage as ndimage,
        plot as plot,
        reference as reference,
        testing as testing,
        torch as torch,
        xarray as xarray,
    )
    from ._api import *  # noqa: F403
else:
    # Everything loads on first use, so that a program that may never pool pays nothing.
    def __getattr__(name: str) -> object:
        if name in ("compat", "ndimage", "plot", "reference", "testing", "torch", "xarray"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(_importlib.import_module(f"{__name__}._api"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


_Shown._to_html = staticmethod(lambda value: _importlib.import_module(f"{__name__}._inspect.display").html(value))
