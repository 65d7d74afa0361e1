"""Weighted sums over windows, and the two ways in which derivatives along several axes are joined."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..._form import DType, NDArray, kind_of
from ..._frontend.arguments import real_number
from ..._ir import Missing, Value
from ..._primitives.complex_numbers import joined, part_dtype, split
from ..._primitives.copy.complex_views import view_as_complex, view_as_real
from ..._primitives.map.elementwise import apply
from ..._primitives.map.node import as_dtype, cast
from ..._primitives.window.reductions import reads_constant
from ..._primitives.window.weighted import correlation
from .complex_input import any_dtype, complex_dtype, linear, square_root
from .convention import Windows

F32, F64 = np.dtype(np.float32), np.dtype(np.float64)


def weighted(
    x: Value,
    windowed: Windows,
    weights: NDArray | dict[int, NDArray],
    dtype: DType,
    cval: Any,
    missing: Missing | None = None,
    **options: Any,
) -> Value:
    """`correlation`, of an array that may be complex."""

    def real_filter(part: Value, dtype: DType, cval: Any) -> Value:
        return correlation(part, windowed, weights, dtype=dtype, cval=cval, missing=missing, **options)

    return linear(real_filter, x, windowed, dtype, cval, missing)


def correlated(
    x: Value, windowed: Windows, weights: NDArray, output: Any, cval: Any, separable: bool, missing: Missing | None
) -> Value:
    """With a caller's weights, which may be complex too. They lie along one axis if they are `separable`."""

    def with_real(weights: NDArray, dtype: DType, part: Value = x, cval: Any = cval) -> Value:
        laid = dict.fromkeys(windowed, weights) if separable else weights
        return weighted(part, windowed, laid, dtype, cval, missing)

    if weights.dtype.kind != "c":
        return with_real(weights, any_dtype(x, output))
    dtype = complex_dtype(x, output)
    if x.dtype.kind != "c":
        return joined(with_real(weights.real, part_dtype(dtype)), with_real(weights.imag, part_dtype(dtype)), dtype)
    cval = complex(real_number("cval", cval, complex_too=True)) if reads_constant(windowed) else 0j
    by_real, by_imaginary = (
        [with_real(side, part_dtype(dtype), *given) for given in zip(split(x), (cval.real, cval.imag), strict=True)]
        for side in (weights.real, weights.imag)
    )
    return joined(apply("subtract", by_real[0], by_imaginary[1]), apply("add", by_real[1], by_imaginary[0]), dtype)


def working_dtype(x: Value, dtype: DType) -> DType:
    """The dtype of a compound filter's terms. It is so wide that only the result's own rounding shows."""
    if kind_of(dtype) in "fc":
        return np.promote_types(dtype, F32)
    return F32 if x.dtype.itemsize == dtype.itemsize == 1 else F64


def converted(x: Value, dtype: DType, nearest: bool = False) -> Value:
    """A new value of this dtype. An integer is truncated, or is the `nearest`."""
    if x.dtype.kind == "c":
        return view_as_complex(cast(view_as_real(x), part_dtype(dtype)))
    if dtype.kind == "c":
        return joined(x, apply("logical_and", x, False), dtype)
    return cast(apply("rint", x) if nearest and kind_of(dtype) != "f" else x, dtype)


def _added(terms: Sequence[Value]) -> Value:
    return reduce(partial(apply, "add"), terms)


def total(terms: Sequence[Value], dtype: DType, nearest: bool = False) -> Value:
    """The sum of arrays of one dtype."""
    if terms[0].dtype.kind == "c":
        return view_as_complex(cast(_added([view_as_real(term) for term in terms]), part_dtype(dtype)))
    return converted(_added(terms), dtype, nearest)


def magnitude(terms: Sequence[Value], dtype: DType, nearest: bool = False) -> Value:
    """The root of the sum of the squares of arrays of one dtype. As in scipy, no complex term is conjugated."""
    if terms[0].dtype.kind == "c":
        sides = [split(term) for term in terms]
        real = _added([apply("subtract", apply("square", a), apply("square", b)) for a, b in sides])
        imaginary = apply("multiply", _added([apply("multiply", a, b) for a, b in sides]), 2)
        return joined(*square_root(real, imaginary), dtype)
    terms = [as_dtype(term, working_dtype(term, dtype)) for term in terms]
    if kind_of(dtype) == "f":
        # Squares could overflow, or vanish.
        return converted(reduce(partial(apply, "hypot"), terms[1:], apply("fabs", terms[0])), dtype)
    # The root of a whole square is exact, so that truncating it is safe.
    return converted(apply("sqrt", _added([apply("square", term) for term in terms])), dtype, nearest)
