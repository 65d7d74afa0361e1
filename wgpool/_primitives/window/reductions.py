"""Applies a statistic over windows: chooses its reducer's types, and says which elements it counts."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._errors import WgpoolError
from ..._form import DType
from ..._ir import MAX_TAPS, U32, Axis, ElementType, Missing, Value, Window
from ..map.elementwise import apply
from .nodes import Reduce
from .statistics import STATISTICS, Statistic
from .wrappers import Omitting, Wrapped


def counting(axis: Axis, low: int = 0, high: int = 0) -> Axis:
    """`axis`, for a mean that divides by the real elements and by `low` and `high` padded ones at its ends."""
    shift = low * axis.den
    padded = replace(axis, size=axis.size + low + high, first=axis.first + shift, last=axis.last + shift)
    return replace(axis, counted=padded)


def reads_constant(windowed: Mapping[int, Axis]) -> bool:
    return any(axis.border == "constant" for axis in windowed.values())


def window_over(x: Value, windowed: Mapping[int, Axis], **fields: Any) -> Window:
    """The other axes of `x` are plain."""
    window = Window(tuple(windowed.get(i) or Axis.plain(size) for i, size in enumerate(x.shape)), **fields)
    window.check_limits()
    return window


def reduction(
    x: Value,
    op: str | Statistic,
    windowed: Mapping[int, Axis],
    *,
    drop: tuple[int, ...] = (),
    fill: bytes = b"",
    footprint: bytes | None = None,
    **options: Any,
) -> Value:
    """As `reduced`, over the windows along some axes."""
    return reduced(x, op, window_over(x, windowed, drop=drop, fill=fill, footprint=footprint), **options)


def reduced(
    x: Value,
    op: str | Statistic,
    window: Window,
    *,
    dtype: DType | None = None,
    divisor: int | None = None,
    missing: Missing | None = None,
    index_strides: tuple[int, ...] | None = None,
    **options: Any,
) -> Value:
    """A statistic over windows. `options` are its reducer's, and any indices are the next result of the same node.

    The count of a window, by which a mean divides, is `divisor` if that is given. Else it is that of the elements which
    an axis says are `counted`, or by default of those that the window reads and does not leave out.
    """
    chosen, source = STATISTICS[op] if isinstance(op, str) else op, ElementType.of(x.dtype)
    sink = chosen.result(source) if dtype is None else ElementType.of(dtype)
    if divisor is not None and divisor < 0:
        options["negated"] = True
    counts = math.prod(axis.counted.taps for axis in window.axes if axis.counted)
    if counts > MAX_TAPS:
        raise ValueError("the divisor of a mean is above the limit of 2^62")
    reducer = chosen.reducer(source, sink, max(window.taps, counts, abs(divisor or 1)), **options)
    if missing := _needed(missing, source, window):
        if window.taps >> 32:
            raise WgpoolError("omitting elements needs windows of under 2^32 elements")
        return Reduce(window, Omitting(reducer.without_nan() if missing.nan else reducer, missing), 1, index_strides)(x)
    if window.footprint is not None:
        divisor = divisor or window.footprint.count(1)
    elif divisor is None and reducer.count_type:
        axes = [a if a.counted or a.is_plain or a.border != "skip" else counting(a) for a in window.axes]
        window, divisor = replace(window, axes=tuple(axes)), math.prod(axis.taps for axis in axes if not axis.counted)
    if chosen is STATISTICS["mean"] and sink.kind != "f" and all(axis.count for axis in window.axes):
        if options.get("negated") and source.kind in "ub":
            raise ValueError(f"a mean of {x.dtype} cannot be divided by {divisor}")
        if any(axis.counted and axis.counted.has_empty_window for axis in window.axes):
            raise ValueError(f"a window holds no element of shape {x.shape}, and {sink.name} has no NaN for its mean")
    return Reduce(window, Wrapped(reducer), 1 if divisor is None else abs(divisor), index_strides)(x)


def count_unmasked(mask: Value, window: Window, hides_border: bool) -> Value:
    """Counts each window's false elements of the mask, as uint32. A constant border counts, unless it is hidden."""
    window = replace(window, fill=window.fill and bytes([not hides_border]))
    return reduced(apply("logical_not", mask), "sum", window, dtype=U32.dtype)


def _needed(missing: Missing | None, source: ElementType, window: Window) -> Missing | None:
    """None if no element can be missing and every window has enough, so that the kernel need not count them."""
    if window.has_cut_footprint:
        return missing or Missing(min_count=0)
    return missing if missing and (missing.leaves_out(source) or missing.may_have_too_few(source, window)) else None
