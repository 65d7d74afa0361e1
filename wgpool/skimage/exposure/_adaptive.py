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
from .._shared import as_float, extremes, float_dtype, is_float
from ..util._dtypes import as_unsigned

# The grey levels that it works in.
LEVELS = 1 << 14


@composed
def _histograms(bins: Any, *, sides: list[int], nbins: int) -> Any:
    """One for each tile. Those at the far edges are filled up with a mirror image."""
    bins = np.pad(bins, [(0, -size % side) for size, side in zip(bins.shape, sides, strict=True)], "reflect")
    grid, slots = np.array(bins.shape) // sides, bins.astype("i4")
    for i, stride in enumerate(dense_strides(grid.tolist())):
        slots = slots + by_label.indices_along(i, bins, "i4") // sides[i] * (stride * nbins)
    return by_label.counts(slots, slots=int(grid.prod()) * nbins).reshape(*grid.tolist(), nbins)


def _limited(counts: NDArray, limit: int) -> NDArray:
    """Cuts off each row of counts, and shares the excess among its bins: evenly, and what is left at even intervals."""
    total, places = counts.sum(1, keepdims=True), np.arange(counts.shape[1])
    share = (total - (counts := np.minimum(counts, limit)).sum(1, keepdims=True)) // len(places)
    counts = np.where(counts + 2 * share >= limit, limit, counts + share)
    # A turn adds 1 to bins from its own number on. While the excess is large that is each of them, so those turns are
    # taken together, and their number is found by bisection.
    room, excess = (limit - counts).astype("i4"), total - counts.sum(1, keepdims=True)
    turns, ranks = np.zeros_like(excess, "i4"), places.astype("i4") + 1

    def added(turns: NDArray) -> NDArray:
        return np.asarray(np.minimum(room, turns // len(ranks) * ranks + np.minimum(turns % len(ranks), ranks)))

    for bit in reversed(range(min(int(excess.max(initial=0)) // 8, 1 << 16).bit_length())):
        turns += (excess - added(turns + (1 << bit)).sum(1, keepdims=True) > len(ranks) // 2) * np.int32(1 << bit)
    counts += added(turns)
    while (rows := np.flatnonzero((counts.sum(1) < total[:, 0]) & (counts.min(1) < limit))).size:
        is_low, after = (own := counts[rows]) < limit, places - turns[rows] % len(places)
        steps = np.maximum(is_low.sum(1) // (total[rows, 0] - own.sum(1)), 1)[:, None]
        counts[rows] += is_low & (after >= 0) & (after % steps == 0)
        turns[rows] += 1
    return counts


@composed
def _interpolated(bins: Any, tables: Any, *, sides: list[int], dtype: Any) -> Any:
    """Each element looks itself up in the tables of the tiles around it. The result spans 0 to 1."""
    places = [(by_label.indices_along(i, bins) - (side + 1) // 2).astype("f4") / side for i, side in enumerate(sides)]
    coordinates = np.stack([np.broadcast_to(own, bins.shape) for own in (*places, bins.astype("f4"))])
    # Rounding must not take a level that all the tables agree on for the one below.
    levels = np.floor(ndimage.map_coordinates(tables, coordinates, order=1, mode="nearest") + 0.01)
    low, high = levels.min().astype(dtype), levels.max().astype(dtype)
    return np.where(high > low, (levels - low) / (high - low), np.minimum(low, 1))


def _equalised(image: Any, kernel_size: Any, clip_limit: float, nbins: int) -> Any:
    sides = np.maximum(np.array(image.shape) // 8, 1) if kernel_size is None else kernel_size
    if np.ndim(sides) and len(sides) != image.ndim:
        raise ValueError(f"kernel_size must be one number or {image.ndim}, but is {kernel_size}")
    sides = [integer("kernel_size", int(side), 1) for side in np.broadcast_to(sides, image.ndim)]
    span = extremes(image)
    if is_float(image) and abs(span).max() <= 1:  # this spares a second look at the extremes
        x, (low, high) = (
            np.rint(np.maximum(as_float(image), 0) * 65535),
            np.rint(np.maximum(span, 0).astype(float_dtype(image)) * 65535),
        )
    else:
        low, high = extremes(x := as_unsigned(image, np.dtype("u2")))
    x, low, high = x.astype(float), float(low), float(high)
    levels = np.rint((x - low) * ((LEVELS - 1) / (high - low))) if high > low else np.minimum(x, LEVELS - 1)
    bins, area = (levels.astype("u4") // (1 + LEVELS // integer("nbins", nbins, 1))).astype("u2"), math.prod(sides)
    counts = np.asarray(_histograms(bins, sides=sides, nbins=nbins))
    limited = _limited(counts.reshape(-1, nbins), int(max(clip_limit * area, 1)) if clip_limit > 0 else area)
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
