"""Linear filters and the median."""

import math
from typing import Any

import numpy as np

from ... import ndimage
from ..._frontend.arguments import axis_numbers, integer
from .._calls import OnlyOnCpu, on_gpu
from .._shared import along_space, as_float, is_float, neighbourhood


@on_gpu
def gaussian(
    image: Any,
    sigma: Any = 1.0,
    *,
    mode: str = "nearest",
    cval: float = 0,
    preserve_range: bool = False,
    truncate: float = 4.0,
    channel_axis: int | None = None,
    out: Any = None,
) -> Any:
    """Smooths the image, as floats. Integers are scaled to 0 to 1, unless `preserve_range`."""
    if np.any(np.less(sigma, 0)):
        raise ValueError(f"sigma must not be negative, but is {sigma}")
    if out is not None and not is_float(out):
        raise ValueError(f"out must hold floats, not {out.dtype}")
    x, sigmas = as_float(image, preserve_range), along_space(sigma, image.ndim, channel_axis, 0)
    return ndimage.gaussian_filter(x, sigmas, mode=mode, cval=cval, truncate=truncate)


@on_gpu
def difference_of_gaussians(
    image: Any,
    low_sigma: Any,
    high_sigma: Any = None,
    *,
    mode: str = "nearest",
    cval: float = 0,
    channel_axis: int | None = None,
    truncate: float = 4.0,
) -> Any:
    """The features between two scales. `high_sigma` is by default 1.6 times `low_sigma`."""
    sigmas = low_sigma, np.multiply(low_sigma, 1.6) if high_sigma is None else high_sigma
    low, high = (np.broadcast_to(own, image.ndim - (channel_axis is not None)) for own in sigmas)
    if (high < low).any():
        raise ValueError(f"high_sigma must not be below low_sigma, but they are {high} and {low}")
    options: dict[str, Any] = {"mode": mode, "cval": cval, "channel_axis": channel_axis, "truncate": truncate}
    return gaussian(image, low, **options) - gaussian(image, high, **options)


@on_gpu
def unsharp_mask(
    image: Any, radius: Any = 1.0, amount: float = 1.0, preserve_range: bool = False, *, channel_axis: int | None = None
) -> Any:
    """Sharpens, by adding what a Gaussian of that radius removes. Unless `preserve_range`, the result is clipped."""
    x = as_float(image, preserve_range)
    sharp = x + (x - gaussian(x, radius, mode="reflect", channel_axis=channel_axis)) * float(amount)
    return sharp if preserve_range else np.clip(sharp, -(x < 0).any().astype(x.dtype), 1)


@on_gpu
def median(
    image: Any,
    footprint: Any = None,
    out: Any = None,
    mode: str = "nearest",
    cval: float = 0.0,
    behavior: str = "ndimage",
) -> Any:
    """The median under a footprint, by default 3 along each axis."""
    if behavior != "ndimage":
        raise OnlyOnCpu
    return ndimage.median_filter(
        image, footprint=neighbourhood(image.ndim) if footprint is None else footprint, mode=mode, cval=cval
    )


def _masked(result: Any, mask: Any) -> Any:
    """A result counts only if all of its window lies in the mask."""
    return result if mask is None else result * ndimage.binary_erosion(mask, neighbourhood(mask.ndim))


def _edges(image: Any, mask: Any, axis: Any, mode: str, cval: float, smoothing: list[int]) -> Any:
    x, slopes = as_float(image), []
    for i in range(x.ndim) if axis is None else axis_numbers("axis", axis, x.ndim):
        along = [np.array([1, 0, -1]) if k == i else np.divide(smoothing, sum(smoothing)) for k in range(x.ndim)]
        slopes.append(ndimage.convolve(x, math.prod(np.ix_(*along)), mode=mode, cval=cval))
    return _masked(np.sqrt(sum(own * own for own in slopes)) / math.sqrt(x.ndim) if slopes[1:] else slopes[0], mask)


@on_gpu
def sobel(image: Any, mask: Any = None, *, axis: Any = None, mode: str = "reflect", cval: float = 0.0) -> Any:
    """The strength of edges, or their slope along one axis. It is 0 at the rim of a mask and beyond."""
    return _edges(image, mask, axis, mode, cval, [1, 2, 1])


@on_gpu
def scharr(image: Any, mask: Any = None, *, axis: Any = None, mode: str = "reflect", cval: float = 0.0) -> Any:
    """As `sobel`, with weights that depend less on the direction."""
    return _edges(image, mask, axis, mode, cval, [3, 10, 3])


@on_gpu
def prewitt(image: Any, mask: Any = None, *, axis: Any = None, mode: str = "reflect", cval: float = 0.0) -> Any:
    """As `sobel`, with equal weights."""
    return _edges(image, mask, axis, mode, cval, [1, 1, 1])


@on_gpu
def laplace(image: Any, ksize: int = 3, mask: Any = None) -> Any:
    """The negated sum of second differences. As in scikit-image, `ksize` changes nothing."""
    integer("ksize", ksize, 3)
    return _masked(-ndimage.laplace(as_float(image)), mask)
