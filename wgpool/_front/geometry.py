"""The window arithmetic that conventions share, and the specs that they end in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._form import DType, Form
from .._plan.axis import Axis
from .._plan.spec import MAX_REACH, Spec


def extent_of(window: int, dilation: int) -> int:
    extent = (window - 1) * dilation + 1
    if dilation > 1 and extent > MAX_REACH:
        raise ValueError(f"window {window} with dilation {dilation} spans more than the limit of {MAX_REACH:,} cells")
    return extent


def window_count(
    x: Form, i: int, window: int, stride: int, low: int, high: int, dilation: int = 1, ceil: bool = False
) -> int:
    """With `ceil`, a last window may overhang, as long as it starts before the high padding."""
    size, extent = x.shape[i], extent_of(window, dilation)
    count = (size + low + high - extent + (stride - 1) * ceil) // stride + 1
    return count - (ceil and (count - 1) * stride >= size + low)


def too_small(x: Form, i: int, window: int, low: int, high: int, dilation: int = 1) -> ValueError:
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
        axis, tally=replace(axis, size=axis.size + low + high, first=axis.first + shift, last=axis.last + shift)
    )


def all_axes(x: Form, windowed: Mapping[int, Axis]) -> tuple[Axis, ...]:
    return tuple(windowed.get(i) or Axis.plain(size) for i, size in enumerate(x.shape))


def sum_dtype(dtype: DType) -> DType:
    return dtype if dtype.kind == "f" else np.dtype(np.uint64 if dtype.kind == "u" else np.int64)


def reduction(x: Form, op: str, windowed: Mapping[int, Axis], **fields: Any) -> Spec:
    """A max, min, sum or mean. A mean divides by the tallies of its axes, and by `divisor` if that is given."""
    fields.setdefault("dtype", sum_dtype(x.dtype) if op == "sum" else x.dtype)
    axes = all_axes(x, windowed)
    if op == "mean":
        op, divisor = "sum", fields.setdefault("divisor", 1)
        if fields["dtype"].kind != "f" and all(axis.count for axis in axes):
            if divisor < 0 and x.dtype.kind in "ub":
                raise ValueError(f"a mean of {x.dtype} cannot be divided by {divisor}")
            if any(axis.tally and axis.tally.has_empty_window for axis in axes):
                raise ValueError(
                    f"a window holds no cell of shape {x.shape}, and {fields['dtype']} has no NaN for its mean"
                )
    return Spec(axes=axes, op=op, **fields)


def lowest_where_empty(x: Form, windowed: Mapping[int, Axis], **fields: Any) -> Spec:
    """A maximum that gives the lowest finite float for a window with no cell, as inference engines do."""
    if x.dtype.kind == "f" and any(axis.has_empty_window for axis in windowed.values()):
        windowed = {i: counting(axis) for i, axis in windowed.items()}
        fields["floored"] = True
    return reduction(x, "max", windowed, **fields)
