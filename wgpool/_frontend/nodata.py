"""Which elements a `nodata` value matches, and how it is written into a result."""

import math
from typing import Any

import numpy as np

from .._form import DType, kind_of
from .._ir import ElementType, Value
from .._primitives.complex_numbers import joined, part_dtype, split
from .._primitives.map.elementwise import apply

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def element_of(value: Any, dtype: DType) -> bytes:
    """The bits of `value` in `dtype`, or none if that cannot hold it, or if it is None.

    A float is rounded, as it was when it was stored: 1e30 stands for the float32 next to it. But no other value
    stands for zero or for an infinity.
    """
    if value is None:
        return b""
    if dtype.kind == "c":
        real, imaginary = (element_of(part, part_dtype(dtype)) for part in (value.real, value.imag))
        return real and imaginary and real + imaginary
    if kind_of(dtype) != "f":
        low, high = ElementType.of(dtype).bounds
        return np.array(int(value), dtype).tobytes() if low <= value <= high and value == int(value) else b""
    try:
        with np.errstate(all="ignore"):
            element = np.array(float(value)).astype(dtype)
    except OverflowError:
        return b""
    return b"" if (element == 0 or math.isinf(element)) and float(element) != value else element.tobytes()


def scalar_of(value: Any, dtype: DType) -> Any:
    """`value` as a numpy scalar of a dtype that holds it."""
    return np.frombuffer(element_of(value, dtype), dtype)[0]


def one_step_from(nodata: Any, dtype: DType) -> Any:
    """The next number above a finite `nodata` in a real dtype that holds it, or the next below if there is none."""
    own, element = scalar_of(nodata, dtype), ElementType.of(dtype)
    if element.kind != "f":
        return dtype.type(int(own) + 1 if int(own) < element.bounds[1] else int(own) - 1)
    # The bits of a float count up with its magnitude.
    bits = np.dtype(f"u{dtype.itemsize}")
    grows = 0 < float(own) < element.greatest
    return np.array(1 if own == 0 else int(own.view(bits)) + (1 if grows else -1), bits).view(dtype)[()]


def _is_printed_extreme(nodata: Any, dtype: DType) -> bool:
    is_held = dtype in (np.float32, np.float64) and element_of(nodata, dtype)
    return bool(is_held) and f"{abs(nodata):.5e}" == "3.40282e+38"


def with_extreme_as(nodata: Any, x: Value) -> Value:
    """Tools print float32's extremes, which often mark holes, as -3.40282e+38. Such a `nodata` stands for them too."""
    if not _is_printed_extreme(nodata, x.dtype):
        return x
    own, extreme = scalar_of(nodata, x.dtype), x.dtype.type(math.copysign(_FLOAT32_MAX, nodata))
    return x if own == extreme else apply("where", apply("equal", x, extreme), own, x)


def is_nodata(x: Value, nodata: Any) -> Value | None:
    """None if no element can be. A NaN in either part of a complex `nodata` matches one in either part."""
    if not element_of(nodata, x.dtype):
        return None
    if x.dtype.kind != "c":
        return apply("isnan", x) if nodata != nodata else apply("equal", x, scalar_of(nodata, x.dtype))
    real, imaginary = split(x)
    if nodata != nodata:
        return apply("logical_or", apply("isnan", real), apply("isnan", imaginary))
    return apply("logical_and", is_nodata(real, nodata.real), is_nodata(imaginary, nodata.imag))


def matches(x: Any, nodata: Any) -> Any:
    """As `is_nodata`, for a real array of numpy's or of ours."""
    if not element_of(nodata, x.dtype):
        return None
    found = np.isnan(x) if nodata != nodata else x == scalar_of(nodata, x.dtype)
    return found | (x == math.copysign(_FLOAT32_MAX, nodata)) if _is_printed_extreme(nodata, x.dtype) else found


def holding(value: Any, condition: Value | None, x: Value) -> Value:
    """`x` with `value` wherever the condition is true. Its dtype must hold that."""
    if condition is None:
        return x
    if x.dtype.kind != "c":
        return apply("where", condition, scalar_of(value, x.dtype), x)
    real, imaginary = split(x)
    return joined(holding(value.real, condition, real), holding(value.imag, condition, imaginary), x.dtype)
