"""Checks that the front doors share. The function's name is added to each message on its way out."""

import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._form import DType, Form
from .._plan.axis import Axis
from .._plan.spec import MAX_REACH, Spec

Ints: TypeAlias = int | Sequence[int]
T = TypeVar("T")


def integer(name: str, value: Any, least: int | None = None, most: int | None = MAX_REACH) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least}, but is {number}")
    if most is not None and abs(number) > most:
        raise ValueError(f"{name} is {number:,}, beyond the limit of {most:,}")
    return number


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def per_axis(name: str, value: Any, n: int, repeat_single: bool = False) -> list[Any]:
    """One value for all of `n` axes, or one for each."""
    if not is_sequence(value):
        return [value] * n
    if len(value) != n and not (repeat_single and len(value) == 1):
        raise ValueError(f"{name} must be one value or {n}, one for each axis, but is {value!r}")
    return list(value) * n if len(value) != n else list(value)


def integers(
    name: str, value: Any, n: int, least: int | None = None, most: int | None = MAX_REACH, repeat_single: bool = False
) -> list[int]:
    return [integer(name, each, least, most) for each in per_axis(name, value, n, repeat_single)]


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: T, options: Collection[T]) -> T:
    if not isinstance(value, str | int | np.integer) or value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, not {value!r}")
    return value


def omits_nan(nan_policy: Any) -> bool:
    return bool(choice("nan_policy", nan_policy, ("propagate", "omit")) == "omit")


def axis_numbers(name: str, value: Any, ndim: int) -> list[int]:
    numbers = [integer(name, each) for each in (value if is_sequence(value) else [value])]
    if not all(-ndim <= number < ndim for number in numbers):
        raise ValueError(f"{name} is {value!r}, but the array has {ndim} axes")
    if len({number % ndim for number in numbers}) < len(numbers):
        raise ValueError(f"{name} is {value!r}, which names an axis twice")
    return [number % ndim for number in numbers]


def require_float(x: Form, what: str = "the input") -> None:
    if x.dtype.kind != "f":
        raise TypeError(f"{what} must be float16, float32 or float64, not {x.dtype}")


def fill_cell(value: Any, dtype: DType) -> bytes:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(value).astype(dtype).tobytes()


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
