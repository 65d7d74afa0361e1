"""The window arithmetic that conventions share, and the nodes that they end in."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from .._errors import WgpoolError
from .._form import DType, Form
from .._ir.axis import Axis
from .._ir.cells import Cell, sum_type
from .._ir.graph import Value
from .._ir.nodes.reduce import Reduce
from .._ir.reducers import Norm, Omitting, Wrapped
from .._ir.statistics import STATISTICS, Statistic
from .._ir.window import MAX_REACH, MAX_TAPS, Window
from .arguments import choice
from .reducer import Reducer

Shaped = Value | Form


def extent_of(window: int, dilation: int) -> int:
    extent = (window - 1) * dilation + 1
    if dilation > 1 and extent > MAX_REACH:
        raise ValueError(f"window {window} with dilation {dilation} spans more than the limit of {MAX_REACH:,} cells")
    return extent


def window_count(
    x: Shaped, i: int, window: int, stride: int, low: int, high: int, dilation: int = 1, ceil: bool = False
) -> int:
    """With `ceil`, a last window may overhang, as long as it starts before the high padding."""
    size, extent = x.shape[i], extent_of(window, dilation)
    count = (size + low + high - extent + (stride - 1) * ceil) // stride + 1
    return count - (ceil and (count - 1) * stride >= size + low)


def too_small(x: Shaped, i: int, window: int, low: int, high: int, dilation: int = 1) -> ValueError:
    dilated = f" with dilation {dilation}" if dilation > 1 else ""
    return ValueError(
        f"window {window}{dilated} spans {extent_of(window, dilation)} cells, "
        f"but axis {i} of shape {x.shape} has {x.shape[i] + low + high} after padding"
    )


def same_padding(size: int, window: int, stride: int, dilation: int = 1) -> int:
    """In all, for ceil(size / stride) windows. Negative if those leave cells over."""
    return (-(-size // stride) - 1) * stride + extent_of(window, dilation) - size


def counting(axis: Axis, low: int = 0, high: int = 0) -> Axis:
    """`axis`, for a mean that divides by the real cells and by so many padded ones at each end."""
    shift = low * axis.den
    return replace(
        axis, counted=replace(axis, size=axis.size + low + high, first=axis.first + shift, last=axis.last + shift)
    )


def window_over(x: Value, windowed: Mapping[int, Axis], **fields: Any) -> Window:
    """The other axes of `x` are plain."""
    window = Window(tuple(windowed.get(i) or Axis.plain(size) for i, size in enumerate(x.shape)), **fields)
    window.check_limits()
    return window


def _norm(source: Cell, sink: Cell, taps: int, **options: Any) -> Norm:
    return Norm(source, sink, sum_type(source, sink), **options)


NORM = Statistic(_norm)


def statistic(op: Any, names: Collection[str] = STATISTICS) -> Statistic:
    """That of a public function's `op`, which may have one of these names."""
    return op._statistic() if isinstance(op, Reducer) else STATISTICS[choice("op", op, names)]


def reduction(
    x: Value,
    op: str | Statistic,
    windowed: Mapping[int, Axis],
    *,
    dtype: DType | None = None,
    divisor: int | None = None,
    drop: tuple[int, ...] = (),
    fill: bytes = b"",
    min_count: int | None = None,
    index_strides: tuple[int, ...] | None = None,
    **options: Any,
) -> Value:
    """A statistic over windows. `options` are its reducer's, and any indices are the next result of the same node.

    The count of a window, by which a mean divides, is `divisor` if that is given. Else it is that of the cells which
    an axis says are `counted`, or by default of those that the window reads. With a `min_count`, NaN is omitted.
    """
    chosen, source = STATISTICS[op] if isinstance(op, str) else op, Cell.of(x.dtype)
    sink = chosen.result(source) if dtype is None else Cell.of(dtype)
    window = window_over(x, windowed, drop=drop, fill=fill)
    if divisor is not None and divisor < 0:
        options["negated"] = True
    counts = math.prod(axis.counted.taps for axis in window.axes if axis.counted)
    reducer = chosen.reducer(source, sink, max(window.taps, counts, abs(divisor or 1)), **options)
    if divisor is None and reducer.count_type:
        axes = [
            axis if axis.counted or axis.is_plain or axis.border != "skip" else counting(axis) for axis in window.axes
        ]
        window, divisor = replace(window, axes=tuple(axes)), math.prod(axis.taps for axis in axes if not axis.counted)
    if counts > MAX_TAPS:
        raise ValueError("the divisor of a mean is above the limit of 2^62")
    if chosen is STATISTICS["mean"] and sink.kind != "f" and all(axis.count for axis in window.axes):
        if options.get("negated") and source.kind in "ub":
            raise ValueError(f"a mean of {x.dtype} cannot be divided by {divisor}")
        if any(axis.counted and axis.counted.has_empty_window for axis in window.axes):
            raise ValueError(f"a window holds no cell of shape {x.shape}, and {sink.name} has no NaN for its mean")
    wrapped = Wrapped(reducer)
    if min_count is not None and source.kind == "f":
        if window.taps >> 32:
            raise WgpoolError("omitting NaN needs windows of under 2^32 cells")
        wrapped = Omitting(reducer, min_count)
    return Reduce(window, wrapped, 1 if divisor is None else abs(divisor), index_strides)(x)


def lowest_where_empty(x: Value, windowed: Mapping[int, Axis], **fields: Any) -> Value:
    """A maximum that gives the lowest finite float for a window with no cell, as inference engines do."""
    empty = x.dtype.kind == "f" and any(axis.has_empty_window for axis in windowed.values())
    return reduction(x, "max", windowed, finite_if_empty=empty, **fields)
