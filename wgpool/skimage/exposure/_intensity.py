"""Histograms, and changes of contrast that treat all elements alike."""

from typing import Any

import numpy as np

from ..._errors import warn
from ..._form import NDArray, supported
from ..._frontend.arguments import choice
from ..._frontend.core import compute
from ..._ops.ndimage.zones import table_length
from ..._primitives.scatter import bincount
from .._calls import on_gpu
from .._shared import extremes, float_dtype, is_float, nominal_range

# The ranges of cameras whose elements are stored as uint16.
BITS = {"uint10": 10, "uint12": 12, "uint14": 14}
MAX_BINS = 1 << 28


def counted(x: Any, nbins: Any, span: Any = None) -> tuple[NDArray, NDArray]:
    """The counts and the centres of the bins. Each integer has its own bin. By default they span the elements."""
    if span is None and x.dtype.kind == "u" and x.itemsize <= 2 and x.size:
        # Most cameras use at most 12 bits. If the counts of those add up, the extremes need no pass of their own.
        counts = np.asarray(compute("count", bincount, x, slots=1 << min(8 * x.itemsize, 12)))
        if counts.sum() == x.size:
            used = np.flatnonzero(counts)
            return counts[used[0] : used[-1] + 1], np.arange(used[0], used[-1] + 1)
    low, high = extremes(x) if span is None else span
    if x.dtype.kind not in "iu":
        x = x.astype("u1") if x.dtype == bool else x
        counts, edges = np.histogram(x, np.histogram_bin_edges(np.array([low, high], x.dtype), nbins))
        return np.asarray(counts), (edges[:-1] + edges[1:]) / 2
    if (length := int(high) - int(low) + 1) > MAX_BINS:
        raise ValueError(f"integers from {low} to {high} need more than {MAX_BINS:,} bins; cast them to floats")
    # Counting from 0 saves a pass.
    start = 0 if 0 <= low < 1 << 12 else int(low)
    slots = (x - start).view(f"u{x.itemsize}") if start else x
    counts = compute("count", bincount, slots, slots=table_length(int(high) - start + 1))
    return np.asarray(counts)[int(low) - start :][:length], np.arange(int(low), int(high) + 1)


@on_gpu
def histogram(
    image: Any,
    nbins: int = 256,
    source_range: str = "image",
    normalize: bool = False,
    *,
    channel_axis: int | None = None,
) -> tuple[NDArray, NDArray]:
    """The counts and the centres of the bins, on the host. For integers `nbins` is passed over, and each has a bin."""
    is_own = choice("source_range", source_range, ("image", "dtype")) == "image"
    if channel_axis is None and image.ndim == 3 and image.shape[-1] < 4:
        warn(f"an image of shape {image.shape} looks like colour, but its channels are counted together")
    span = nominal_range(image.dtype) if not is_own else None if channel_axis is None else extremes(image)
    found = [
        counted(x, nbins, span) for x in ([image] if channel_axis is None else np.moveaxis(image, channel_axis, 0))
    ]
    counts = found[0][0] if channel_axis is None else np.stack([own for own, _ in found])
    return counts / counts.sum(-1, keepdims=True) if normalize else counts, found[0][1]


def _range(image: Any, name: Any, from_zero: bool = False) -> tuple[float, float]:
    if not isinstance(name, str | type | np.dtype):
        low, high = name
    elif isinstance(name, str) and name == "image":
        low, high = extremes(image)
    else:
        low, high = (0, 2 ** BITS[str(name)] - 1) if name in BITS else nominal_range(_dtype(image, name))
        low = 0 if from_zero else low
    return float(low), float(high)


def _dtype(image: Any, name: Any) -> Any:
    if not isinstance(name, str | type | np.dtype):
        return float_dtype(image)
    try:
        return image.dtype if str(name) in ("dtype", "image") else supported("u2" if name in BITS else name)
    except TypeError:
        raise ValueError(
            f"a range must be 'image', 'dtype', the name of a dtype or two numbers, not {name!r}"
        ) from None


@on_gpu
def rescale_intensity(image: Any, in_range: Any = "image", out_range: Any = "dtype") -> Any:
    """Clips to one range, and stretches that to another. Each is "image", "dtype", a dtype or two numbers."""
    (low, high), dtype = _range(image, in_range), _dtype(image, out_range)
    start, stop = _range(image, out_range, from_zero=low >= 0)
    if np.isnan([low, high, start, stop]).any():
        warn("a range holds NaN, and so will all of the result; take it from numpy.nanmin and nanmax")
    x = np.clip(image if is_float(image) else image.astype(float), low, high)
    return (np.clip(x, start, stop) if low == high else (x - low) / (high - low) * (stop - start) + start).astype(dtype)


@on_gpu
def adjust_gamma(image: Any, gamma: float = 1, gain: float = 1) -> Any:
    """Raises the image, scaled to 0 to 1, to a power."""
    if gamma < 0:
        raise ValueError(f"gamma must not be negative, but is {gamma}")
    if image.dtype == np.uint8:
        return np.take(
            image._adopt(np.rint(255 * gain * np.linspace(0, 1, 256) ** gamma).clip(0, 255).astype("u1")), image
        )
    if (image < 0).any():
        raise ValueError("the image must have no negative element; see rescale_intensity")
    top = float(nominal_range(image.dtype)[1])
    return ((image / top) ** gamma * top * gain).astype(image.dtype)


@on_gpu
def equalize_hist(image: Any, nbins: int = 256, mask: Any = None) -> Any:
    """Gives each element the share of those, within any mask, that are not brighter."""
    counts, centres = counted(image if mask is None else image[mask != 0], nbins)
    shares = (counts.cumsum() / counts.sum()).astype(float_dtype(image))
    # A straight line joins the shares at the centres of two bins.
    lower = np.clip(np.searchsorted(centres, image, "right") - 1, 0, None)
    slopes = np.append(np.diff(shares) / np.diff(centres), 0)
    start, slope, centre = (image._adopt(own.astype(float))[lower] for own in (shares, slopes, centres))
    return (start + slope * (np.clip(image.astype(float), centres[0], centres[-1]) - centre)).astype(shares.dtype)
