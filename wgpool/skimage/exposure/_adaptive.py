"""Contrast-limited adaptive histogram equalisation, after Zuiderveld, Graphics Gems IV (1994)."""

import math
from typing import Any

import numpy as np

from ... import ndimage
from ..._form import NDArray, dense_strides
from ..._frontend import by_label
from ..._frontend.arguments import integer
from ..._frontend.symbolic import composed
from .._calls import OnlyOnCpu, on_gpu
from .._shared import as_float, float_dtype, is_float
from ..util._dtypes import as_unsigned

# The grey levels that it works in.
LEVELS = 1 << 14


def _bins(x: Any, low: Any, high: Any, nbins: int) -> Any:
    """The image is taken as uint16, stretched to the levels, and divided into bins."""
    if is_float(x):
        x, low, high = (np.rint(np.maximum(as_float(own), 0) * 65535) for own in (x, low, high))
    x, low, span = x.astype("u4"), low.astype("u4"), (high - low).astype("u4")
    # A level is rounded to the nearest, and a half to the even one.
    doubled, divisor = (x - low) * (2 * LEVELS - 2) + span, np.maximum(2 * span, 1)
    levels = doubled // divisor
    levels = np.where(span > 0, levels & ~(levels * divisor == doubled).astype("u4"), np.minimum(x, LEVELS - 1))
    return (levels // (1 + LEVELS // nbins)).astype("u2")


@composed
def _histograms(image: Any, *, sides: list[int], nbins: int) -> Any:
    """Each element's bin, and the counts of each tile, which are 0 if floats lie beyond -1 to 1.

    The tiles at the far edges are filled up with a mirror image.
    """
    low, high = image.min(), image.max()
    bins, is_good = _bins(image, low, high, nbins), (low >= -1) & (high <= 1) if is_float(image) else True
    widths = [(0, -size % side) for size, side in zip(image.shape, sides, strict=True)]
    slots = (np.pad(bins, widths, "reflect") if np.any(widths) else bins).astype("i4")
    grid = np.array(slots.shape) // sides
    for i, stride in enumerate(dense_strides(grid.tolist())):
        slots = slots + by_label.indices_along(i, slots, "i4") // sides[i] * (stride * nbins)
    return bins, (by_label.counts(slots, slots=int(grid.prod()) * nbins) * is_good).reshape(*grid.tolist(), nbins)


def _limited(counts: NDArray, limit: int) -> NDArray:
    """Cuts off each row of counts, and shares the excess among its bins: evenly, and what is left at even intervals."""
    bins, total, counts = counts.shape[1], counts.sum(1, keepdims=True), np.minimum(counts, limit)
    share = (total - counts.sum(1, keepdims=True)) // bins
    room = np.where(counts < limit - 2 * share, limit - share - counts, 0).astype(
        "i4" if total.max() < 1 << 31 else "i8"
    )
    excess, turns = total - bins * limit + room.sum(1, keepdims=True), np.zeros_like(total, room.dtype)
    ranks = np.arange(1, bins + 1, dtype=room.dtype)

    def added(turns: NDArray) -> NDArray:
        return np.asarray(np.minimum(room, turns // bins * ranks + np.minimum(turns % bins, ranks)))

    # A turn adds 1 to bins from its own number on. While the excess is large that is each of them, so those turns are
    # taken together. Their number is found by doubling, and then by halving.
    stride, is_rising = 1, True
    while stride:
        fits = excess - added(turns + stride).sum(1, keepdims=True, dtype=room.dtype) > bins // 2
        turns[fits] += stride
        is_rising = is_rising and fits.any() and stride < 1 << 15
        stride = 2 * stride if is_rising else stride // 2
    room, excess = room - (given := added(turns)), excess[:, 0] - given.sum(1)
    while (rows := np.flatnonzero((excess > 0) & room.any(1))).size:
        is_low = room[rows] > 0
        steps = np.maximum(is_low.sum(1) // excess[rows], 1).astype("f4")[:, None]
        strides = (ranks - 1 - turns[rows] % bins).astype("f4") / steps
        room[rows] -= (given := is_low & (strides >= 0) & (strides == np.floor(strides)))
        excess[rows] -= given.sum(1)
        turns[rows] += 1
    return np.asarray(limit - room)


@composed
def _interpolated(bins: Any, tables: Any, *, sides: list[int], dtype: Any) -> Any:
    """Each element looks itself up in the tables of the tiles around it. The result spans 0 to 1."""
    places = [(by_label.indices_along(i, bins) - (side + 1) // 2).astype("f4") / side for i, side in enumerate(sides)]
    coordinates = np.stack([np.broadcast_to(own, bins.shape) for own in (*places, bins.astype("f4"))])
    # Rounding must not take a level that all the tables agree on for the one below.
    levels = np.floor(ndimage.map_coordinates(tables, coordinates, order=1, mode="nearest") + 0.01)
    low, high = levels.min().astype(dtype, copy=False), levels.max().astype(dtype, copy=False)
    return np.where(high > low, (levels - low) / (high - low), np.minimum(low, 1))


def _equalised(image: Any, kernel_size: Any, clip_limit: float, nbins: int) -> Any:
    sides = np.maximum(np.array(image.shape) // 8, 1) if kernel_size is None else kernel_size
    if np.ndim(sides) and len(sides) != image.ndim:
        raise ValueError(f"kernel_size must be one number or {image.ndim}, but is {kernel_size}")
    sides = [integer("kernel_size", int(side), 1) for side in np.broadcast_to(sides, image.ndim)]
    x, area = image if is_float(image) else as_unsigned(image, np.dtype("u2")), math.prod(sides)
    bins, counts = _histograms(x, sides=sides, nbins=integer("nbins", nbins, 1))
    limit = min(int(max(clip_limit * area, 1)), area) if clip_limit > 0 else area
    if not (counts := np.asarray(counts)).any():
        raise ValueError("a float image must lie between -1 and 1, and hold no NaN")
    limited = _limited(counts.reshape(-1, nbins), limit)
    tables = np.floor(np.minimum(limited.cumsum(1) * ((LEVELS - 1) / area), LEVELS - 1)).astype("f4")
    return _interpolated(bins, tables.reshape(counts.shape), sides=sides, dtype=float_dtype(image))


@on_gpu
def equalize_adapthist(image: Any, kernel_size: Any = None, clip_limit: float = 0.01, nbins: int = 256) -> Any:
    """Equalises each tile by itself, and blends them. A colour image keeps its hues and saturations.

    Args:
        kernel_size: The sides of a tile, by default an eighth of the image's.
        clip_limit: The greatest share of a tile's elements that a bin may count. More gives more contrast.
    """
    if image.ndim > 3:
        raise OnlyOnCpu
    if image.ndim != 3 or image.shape[-1] not in (3, 4):
        return _equalised(image, kernel_size, clip_limit, nbins)
    old = (rgb := as_float(image[..., :3])).max(-1)
    new = _equalised(old, kernel_size, clip_limit, nbins)
    return np.where(old[..., None] > 0, rgb / old[..., None], 1) * new[..., None]
