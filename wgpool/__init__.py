"""Analyses images, volumes, rasters and series on any GPU. Importing this opens no device.

An `Array` gives an `Array`, a Dask array a lazy Dask array, and anything else a numpy array. A result that has the
shape of a pandas or xarray input has its type and labels. These keywords mean the same in each operation that has
them, and in a fused function:

- `device`: The `Device` to run on; by default that of the `Array`s, or else `default_device()`.
- `out`: The array to fill and return, or a sequence of them if there are several results. It has the result's exact
  shape and dtype, and does not overlap an input. It may be numpy's, an `Array`, a memory map or a store. The
  filters of `ndimage` also have `output`, which may be a dtype too, or the input itself.
- `memory_budget`: Streams the call in tiles, which with their scratch take at most this many bytes of the host and the
  device together. Without it, a large store streams under 1 GiB, as does a numpy array or a memory map whose call
  would take more than 2 GiB of the device.
- `progress`: Streams the call, and shows a bar over its tiles. A call on `Array`s is one tile, and waits for its end.
  A Dask array shows a bar over its chunks when it is computed. It needs the `progress` extra.

`memory_budget` does nothing for an `Array` or a Dask array, and a Dask array refuses the first two.

The examples take `np`, `xr`, `wgpool` and its `ndimage` as imported.
"""

import importlib as _importlib
import typing as _typing

from ._shown import Shown as _Shown

__version__ = "0.2.0"

if _typing.TYPE_CHECKING:
    from . import (
        compat as compat,
        ndimage as ndimage,
        plot as plot,
        reference as reference,
        skimage as skimage,
        testing as testing,
        torch as torch,
        xarray as xarray,
    )
    from ._api import *  # noqa: F403
else:
    # Everything loads on first use, so that a program that may never pool pays nothing.
    def __getattr__(name: str) -> object:
        if name in ("compat", "ndimage", "plot", "reference", "skimage", "testing", "torch", "xarray"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name == "__all__" or not name.startswith("_"):
            api = _importlib.import_module(f"{__name__}._api")
            globals().update({each: getattr(api, each) for each in ("__all__", *api.__all__)})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})


_Shown._to_html = staticmethod(lambda value: _importlib.import_module(f"{__name__}._inspect.display").html(value))
