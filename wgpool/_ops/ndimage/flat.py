"""Filters whose elements all count alike: extremes, ranks and means, over a box or under a footprint."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType, NDArray, kind_of
from ..._frontend.arguments import fill_element, real_number
from ..._ir import Missing, Value
from ..._primitives.map.node import cast
from ..._primitives.rank.selections import selection
from ..._primitives.window.reductions import reads_constant, reduction, window_over
from ..._primitives.window.statistics import Statistic
from .convention import Windows, box_size, each, nearest_element, true_elements, windows


class Neighbourhood(NamedTuple):
    windowed: Windows
    elements: NDArray | None = None  # the footprint, unless the whole box counts

    @property
    def taps(self) -> int:
        if self.elements is None:
            return math.prod(axis.extent for axis in self.windowed.values())
        return int(np.count_nonzero(self.elements))

    @property
    def footprint(self) -> bytes | None:
        return None if self.elements is None else self.elements.tobytes()

    def fill(self, cval: Any, dtype: DType) -> bytes:
        if not reads_constant(self.windowed):
            return b""
        value = nearest_element(cval, dtype)
        return fill_element(value, dtype) if kind_of(dtype) == "f" else np.array(value, dtype).tobytes()


def under(x: Value, axes: Sequence[int], elements: NDArray, origin: Any, mode: Any, mirrored: bool) -> Neighbourhood:
    """The true elements of an array that is laid over `axes`."""
    windowed = windows(x, axes, elements.shape, origin, mode, ascending=True, mirrored=mirrored)
    return Neighbourhood(windowed, None if elements.all() else np.flip(elements) if mirrored else elements)


def neighbourhood(
    x: Value,
    axes: Sequence[int],
    size: Any,
    footprint: Any,
    origin: Any,
    mode: Any,
    *,
    ranks: bool = False,
    mirrored: bool = False,
) -> Neighbourhood:
    """From a footprint, or else from a size. scipy takes a box an axis at a time, but for `ranks`."""
    if footprint is not None:
        elements = true_elements("footprint", footprint, len(axes))
        if not elements.any():
            raise ValueError("footprint must have a true element")
        if not elements.all():
            return under(x, axes, elements, origin, mode, mirrored)
        size = elements.shape
    elif size is None:
        raise ValueError("either size or footprint must be given")
    sizes = [box_size(k, lenient=not ranks) for k in each("size", size, len(axes))]
    return Neighbourhood(windows(x, axes, sizes, origin, mode, ascending=ranks, mirrored=mirrored, lenient=not ranks))


def line(x: Value, axis: int, size: Any, origin: Any, mode: Any) -> Neighbourhood:
    (size,) = each("size", size, 1)
    return Neighbourhood(windows(x, [axis], [box_size(size, lenient=False)], origin, mode))


def reduced(
    x: Value, op: str | Statistic, around: Neighbourhood, dtype: DType, cval: Any, missing: Missing | None = None
) -> Value:
    fill = around.fill(cval, x.dtype)
    return reduction(x, op, around.windowed, footprint=around.footprint, dtype=dtype, fill=fill, missing=missing)


def mean(x: Value, around: Neighbourhood, dtype: DType, cval: Any, missing: Missing | None) -> Value:
    if kind_of(x.dtype) != "f" and reads_constant(around.windowed):
        value = real_number("cval", cval)
        if value != value or value != nearest_element(value, x.dtype):
            # No integer of this dtype stands for it, so the mean is taken in float64, as scipy takes all.
            x = cast(x, np.dtype(np.float64))
    fill = around.fill(cval, x.dtype)
    options: dict[str, Any] = {"rounding": "zero", "stays_finite": True}
    return reduction(x, "mean", around.windowed, dtype=dtype, fill=fill, missing=missing, **options)


def selected(
    x: Value, pick: str, around: Neighbourhood, dtype: DType, cval: Any, missing: Missing | None, **place: Any
) -> Value:
    """`pick` and `place` are those of `Select`."""
    window = window_over(x, around.windowed, fill=around.fill(cval, x.dtype), footprint=around.footprint)
    return selection(x, window, pick, dtype, missing=missing, **place)


def ranked(x: Value, rank: int, around: Neighbourhood, dtype: DType, cval: Any, missing: Missing | None) -> Value:
    """A negative rank counts from the greatest element, also when elements are left out."""
    taps = around.taps
    if not -taps <= rank < taps:
        raise ValueError(f"rank must be from {-taps} to {taps - 1} for a window of {taps} elements, but is {rank}")
    if rank % taps in (0, taps - 1):
        return reduced(x, "max" if rank % taps else "min", around, dtype, cval, missing)
    return selected(x, "rank", around, dtype, cval, missing, rank=rank % taps if missing is None else rank)
