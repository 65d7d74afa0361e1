"""Importing this gives every `DataArray` and `Dataset` a `.wgpool` accessor, with `rolling`, `coarsen` and `focal`.

Results keep their coordinates, attributes and names, and data that Dask holds stays lazy.
"""

from .._errors import missing_extra as _missing_extra

with _missing_extra("wgpool.xarray", "xarray"):
    import xarray as _xarray

from ._accessor import Accessor
from ._windows import Coarsen, Rolling

__all__ = ["Accessor", "Coarsen", "Rolling"]

_xarray.register_dataarray_accessor("wgpool")(Accessor)  # type: ignore[no-untyped-call, unused-ignore]
_xarray.register_dataset_accessor("wgpool")(Accessor)  # type: ignore[no-untyped-call, unused-ignore]
