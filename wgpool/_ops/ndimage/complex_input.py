"""Complex arrays pass through the filters as pairs of real ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._form import DType, supported
from ..._frontend.arguments import real_number
from ..._ir import Missing, Value
from ..._primitives.complex_numbers import joined, part_dtype, sides
from ..._primitives.copy import indexing
from ..._primitives.copy.complex_views import view_as_complex, view_as_real
from ..._primitives.map.elementwise import apply
from ..._primitives.window.reductions import reads_constant
from .convention import Windows, result_dtype

# A filter of a real array, given the dtype of its result and the constant beyond the edge.
RealFilter = Callable[[Value, DType, Any], Value]


def complex_dtype(x: Value, output: Any) -> DType:
    """The dtype of a complex result: the narrowest that holds the one that was asked for."""
    return np.promote_types(x.dtype if output is None else supported(output, complex=True), np.complex64)


def any_dtype(x: Value, output: Any) -> DType:
    return complex_dtype(x, output) if x.dtype.kind == "c" else result_dtype(x, output)


def linear(
    real_filter: RealFilter, x: Value, windowed: Windows, dtype: DType, cval: Any, missing: Missing | None
) -> Value:
    """A filter with real weights, of an array that may be complex. If NaN is left out, one NaN part hides both."""
    cval = real_number("cval", cval, complex_too=x.dtype.kind == "c") if reads_constant(windowed) else 0
    if x.dtype.kind != "c":
        return real_filter(x, dtype, cval)
    pairs, cval = view_as_real(x), complex(cval)
    if missing and missing.nan:
        has_nan = apply("logical_or", *(apply("isnan", part) for part in sides(pairs)))
        pairs = apply("where", indexing.stack([has_nan], -1), np.nan, pairs)
        cval = cval if cval == cval else complex(np.nan, np.nan)
    if cval.real == cval.imag:
        return view_as_complex(real_filter(pairs, part_dtype(dtype), cval.real))
    real, imaginary = sides(pairs)
    part = part_dtype(dtype)
    return joined(real_filter(real, part, cval.real), real_filter(imaginary, part, cval.imag), dtype)


def square_root(real: Value, imaginary: Value) -> tuple[Value, Value]:
    """The parts of the root whose real part is not negative. Neither is found by a subtraction, which could cancel."""
    larger = apply("sqrt", apply("multiply", apply("add", apply("hypot", real, imaginary), apply("fabs", real)), 0.5))
    smaller = apply("divide", apply("fabs", imaginary), apply("multiply", larger, 2))
    smaller = apply("where", apply("equal", larger, 0), 0, smaller)
    left = apply("less", real, 0)
    height = apply("where", left, larger, smaller)
    below = apply("less", imaginary, 0)
    return apply("where", left, smaller, larger), apply("where", below, apply("negative", height), height)
