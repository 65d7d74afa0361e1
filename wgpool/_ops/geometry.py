"""The window arithmetic that conventions share, and the nodes that they end in."""

from collections.abc import Collection, Mapping
from typing import Any

from .._form import Form, kind_of
from .._frontend.arguments import choice
from .._frontend.reducer import Reducer
from .._ir import MAX_REACH, Axis, ElementType, Value, sum_type
from .._primitives.window.reducers import Norm
from .._primitives.window.reductions import reduction
from .._primitives.window.statistics import STATISTICS, Statistic

Shaped = Value | Form


def extent_of(window: int, dilation: int) -> int:
    extent = (window - 1) * dilation + 1
    if dilation > 1 and extent > MAX_REACH:
        raise ValueError(
            f"window {window} with dilation {dilation} spans more than the limit of {MAX_REACH:,} elements"
        )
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
        f"window {window}{dilated} spans {extent_of(window, dilation)} elements, "
        f"but axis {i} of shape {x.shape} has {x.shape[i] + low + high} after padding"
    )


def same_padding(size: int, window: int, stride: int, dilation: int = 1) -> int:
    """In all, for ceil(size / stride) windows. Negative if those leave elements over."""
    return (-(-size // stride) - 1) * stride + extent_of(window, dilation) - size


def _norm(source: ElementType, sink: ElementType, taps: int, **options: Any) -> Norm:
    return Norm(source, sink, sum_type(source, sink), **options)


NORM = Statistic(_norm)


def statistic(op: Any, names: Collection[str] = STATISTICS) -> Statistic:
    """The statistic for a public function's `op`, which may have one of these names."""
    return op._statistic() if isinstance(op, Reducer) else STATISTICS[choice("op", op, names)]


def lowest_where_empty(x: Value, windowed: Mapping[int, Axis], **fields: Any) -> Value:
    """A maximum that gives the lowest finite float for a window with no element, as inference engines do."""
    empty = kind_of(x.dtype) == "f" and any(axis.has_empty_window for axis in windowed.values())
    return reduction(x, "max", windowed, finite_if_empty=empty, **fields)
