"""Checks `nan_policy`, `min_count` and `nodata`, which say what a window leaves out."""

import math
import numbers
from typing import Any

import numpy as np

from .._form import DType, kind_of
from .._ir.cells import Cell
from .._ir.elementwise import apply
from .._ir.gaps import Gaps
from .._ir.graph import Value
from .arguments import integer, omits_nan


class _StandIn(int):
    """A zero, which every dtype holds, that can be told from a caller's own."""


# The `nodata` with which a call on a masked array is translated. `masks.with_masks` then puts the mask in its place.
STAND_IN = _StandIn()


class CannotLeaveOutError(Exception):
    """A translator was given `STAND_IN`, but its other arguments ask for windows that need all their cells."""


def gaps_of(
    x: Value, result_dtype: DType, nan_policy: Any, min_count: Any, nodata: Any, may_be_empty: bool = False
) -> Gaps | None:
    """None if every cell counts and one is enough, unless some window `may_be_empty` even so.

    A `nodata` that no cell of `x` can hold matches none. The result must hold it, to mark windows with too few cells.
    """
    nan, cell = _left_out(x, nan_policy, nodata)
    min_count, empty = integer("min_count", min_count, 1, most=None), b""
    if (
        nodata is not None
        and nodata is not STAND_IN
        and not (empty := cell_of(real_number("nodata", nodata), result_dtype))
    ):
        raise ValueError(
            f"nodata is {nodata!r}, which the result's dtype {result_dtype} cannot hold; ask for a dtype that can"
        )
    return Gaps(nan, min_count, cell, empty) if nan or cell or min_count > 1 or may_be_empty else None


def gaps_of_a_total(x: Value, nan_policy: Any, nodata: Any) -> Gaps | None:
    """The same, for a sum or a count that gives 0 for a window of no cells."""
    nan, cell = _left_out(x, nan_policy, nodata)
    return Gaps(nan, 0, cell) if nan or cell else None


def _left_out(x: Value, nan_policy: Any, nodata: Any) -> tuple[bool, bytes]:
    """Whether NaN is left out, and the bits of any other cell that is."""
    nan, floats = omits_nan(nan_policy), kind_of(x.dtype) == "f"
    if nodata is None:
        return nan and floats, b""
    value = real_number("nodata", nodata)
    return (floats, b"") if value != value else (nan and floats, cell_of(value, x.dtype))


def is_nodata(x: Value, nodata: Any) -> Value | None:
    """None if no cell can be."""
    if nodata is None or not (cell := cell_of(nodata, x.dtype)):
        return None
    return apply("isnan", x) if nodata != nodata else apply("equal", x, np.frombuffer(cell, x.dtype)[0])


def holding(nodata: Any, condition: Value, x: Value) -> Value:
    """`x` with `nodata` wherever the condition is true. A dtype that cannot hold it is that of a count, say."""
    cell = cell_of(nodata, x.dtype)
    return apply("where", condition, np.frombuffer(cell, x.dtype)[0], x) if cell else x


def real_number(name: str, value: Any) -> Any:
    """A Python number, also from a numpy scalar or an array with no axes."""
    number = value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value
    if not isinstance(number, numbers.Real) or value is np.ma.masked:
        raise TypeError(f"{name} must be one real number, not {value!r}")
    return number


def cell_of(value: Any, dtype: DType) -> bytes:
    """The bits of `value` in `dtype`, or none if that cannot hold it.

    A float is rounded, as it was when it was stored: 1e30 stands for the float32 next to it. But no other value
    stands for zero or for an infinity.
    """
    if kind_of(dtype) != "f":
        low, high = Cell.of(dtype).bounds
        return np.array(int(value), dtype).tobytes() if low <= value <= high and value == int(value) else b""
    try:
        with np.errstate(all="ignore"):
            cell = np.array(float(value)).astype(dtype)
    except OverflowError:
        return b""
    return b"" if (cell == 0 or math.isinf(cell)) and float(cell) != value else cell.tobytes()
