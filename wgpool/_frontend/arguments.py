"""Checks that the translators share. The function's name is added to each message on its way out.

A translator never sees a caller's `nodata` or mask. It is given `STAND_IN` for either, and `masks.py` does the rest.
"""

import numbers
import operator
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._form import FLOAT_NAMES, DType, Form, kind_of
from .._ir import MAX_REACH, Missing, Value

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
    return isinstance(value, (list, tuple, range)) or (isinstance(value, np.ndarray) and value.ndim > 0)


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


def real_number(name: str, value: Any, complex_too: bool = False) -> Any:
    """A Python number, also from a numpy scalar or an array with no axes."""
    number = value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value
    if not isinstance(number, numbers.Complex if complex_too else numbers.Real) or value is np.ma.masked:
        raise TypeError(f"{name} must be a {'' if complex_too else 'real '}number, not {value!r}")
    return number


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (int, np.bool_, np.integer)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: T, options: Collection[T]) -> T:
    if not isinstance(value, str | int | np.integer) or value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, not {value!r}")
    return value


def omits_nan(nan_policy: Any) -> bool:
    return bool(choice("nan_policy", nan_policy, ("propagate", "omit")) == "omit")


def axis_numbers(name: str, value: Any, ndim: int) -> list[int]:
    axes = [integer(name, each) for each in (value if is_sequence(value) else [value])]
    if not all(-ndim <= axis < ndim for axis in axes):
        raise ValueError(f"{name} is {value!r}, but the array has {ndim} axes")
    if len({axis % ndim for axis in axes}) < len(axes):
        raise ValueError(f"{name} is {value!r}, which names an axis twice")
    return [axis % ndim for axis in axes]


def require_float(x: Value | Form, what: str = "the input") -> None:
    if kind_of(x.dtype) != "f":
        raise TypeError(f"{what} must be {FLOAT_NAMES}, not {x.dtype}")


def fill_element(value: Any, dtype: DType) -> bytes:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(value).astype(dtype).tobytes()


STAND_IN = "some elements are missing"


class CannotLeaveOutError(Exception):
    """A translator was given `STAND_IN`, but its other arguments ask for windows that need all their elements."""


def missing_of(x: Value, nan_policy: Any, min_count: int, nodata: Any, may_be_empty: bool = False) -> Missing | None:
    """None if every element counts and one is enough, unless some window `may_be_empty` even so."""
    nan, masked = omits_nan(nan_policy) and kind_of(x.dtype) == "f", nodata is STAND_IN
    return Missing(nan, min_count, masked=masked) if nan or masked or min_count > int(not may_be_empty) else None
