"""The filters and the morphology of `scipy.ndimage`, for numpy, memory-mapped, Zarr, HDF5 and Dask arrays.

Unlike scipy's, they keep a NaN inside the windows that hold it, are exact for all integers, and round once.
"""

# ruff: noqa: F401
from ._ops.ndimage.binary import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_fill_holes,
    binary_hit_or_miss,
    binary_opening,
    binary_propagation,
)
from ._ops.ndimage.generic import generic_gradient_magnitude, generic_laplace
from ._ops.ndimage.grey import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    morphological_gradient,
    morphological_laplace,
    white_tophat,
)
from ._ops.ndimage.ranks import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
)
from ._ops.ndimage.smoothing import (
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    uniform_filter,
    uniform_filter1d,
)
from ._ops.ndimage.structures import generate_binary_structure, iterate_structure
from ._ops.ndimage.weights import convolve, convolve1d, correlate, correlate1d, laplace, prewitt, sobel

__all__ = sorted(name for name in dir() if not name.startswith("_"))


def __getattr__(name: str) -> object:
    hint = "; it has filters and morphology only, so look for anything else in scipy.ndimage"
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{'' if name.startswith('_') else hint}")
