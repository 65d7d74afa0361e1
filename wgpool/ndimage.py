"""`scipy.ndimage`, for numpy, memory-mapped, Zarr, HDF5 and Dask arrays.

Unlike scipy's, its filters keep a NaN inside the windows that hold it, are exact for all integers, and round once.
"""

# ruff: noqa: F401, F403
from ._docstrings import complete as _complete
from ._frontend.operation import functions_in as _functions_in
from ._ops.ndimage import binary, distances, generic, grey, labels, ranks, resampling, smoothing, splines, weights
from ._ops.ndimage.in_scipy import *
from ._ops.ndimage.measurements import *
from ._ops.ndimage.places import *
from ._ops.ndimage.structures import generate_binary_structure, iterate_structure

globals().update(
    _functions_in(binary, distances, generic, grey, labels, ranks, resampling, smoothing, splines, weights)
)
del binary, distances, generic, grey, labels, ranks, resampling, smoothing, splines, weights
__all__ = sorted(name for name, value in globals().items() if callable(value) and not name.startswith("_"))
_complete(globals(), "ndimage")
