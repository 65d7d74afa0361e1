"""Checks `nan_policy` and `min_count`, which with `nodata` say what a window leaves out.

A translator never sees a caller's `nodata` or mask. It is given `STAND_IN` for either, and `masks.py` does the rest.
"""

from typing import Any

from .._form import kind_of
from .._ir import Missing, Value
from .arguments import omits_nan

STAND_IN = "some elements are missing"


class CannotLeaveOutError(Exception):
    """A translator was given `STAND_IN`, but its other arguments ask for windows that need all their elements."""


def missing_of(x: Value, nan_policy: Any, min_count: int, nodata: Any, may_be_empty: bool = False) -> Missing | None:
    """None if every element counts and one is enough, unless some window `may_be_empty` even so."""
    nan, masked = omits_nan(nan_policy) and kind_of(x.dtype) == "f", nodata is STAND_IN
    return Missing(nan, min_count, masked=masked) if nan or masked or min_count > int(not may_be_empty) else None
