"""Sliding filters with the signatures of `scipy.ndimage`, for numpy, memory-mapped, Zarr, HDF5 and Dask arrays.

Unlike scipy's, they keep a NaN inside the windows that hold it, and are exact for all integers.
"""

from ._ops.ndimage import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    uniform_filter,
    uniform_filter1d,
)

__all__ = [
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "uniform_filter",
    "uniform_filter1d",
]
