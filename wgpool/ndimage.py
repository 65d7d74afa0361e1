"""The filters and the morphology of `scipy.ndimage`, for numpy, memory-mapped, Zarr, HDF5 and Dask arrays.

Unlike scipy's, they keep a NaN inside the windows that hold it, are exact for all integers, and round once.
"""

# ruff: noqa: F401
from ._frontend.operation import functions_in as _functions_in
from ._ops.ndimage import binary, generic, grey, ranks, smoothing, weights
from ._ops.ndimage.structures import generate_binary_structure, iterate_structure

globals().update(_functions_in(binary, generic, grey, ranks, smoothing, weights))
del binary, generic, grey, ranks, smoothing, weights
__all__ = sorted(name for name, value in globals().items() if callable(value) and not name.startswith("_"))


def __getattr__(name: str) -> object:
    hint = "; it has filters and morphology only, so look for anything else in scipy.ndimage"
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{'' if name.startswith('_') else hint}")
