"""numpy's real-valued ufuncs. The shaders have the basic ones, and the others are written here in terms of those."""

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from ..._form import DType, kind_of
from ..._ir import ElementType
from ..._primitives.map.elementwise import OPERATIONS, apply
from ..._primitives.map.promotion import common_type, float_type, scalar_as
from ..core import compute, leader_of
from ..dispatch import TABLE, implements
from ..symbolic import Symbolic, composed

# A function of the shaders, by name.
SHADER = {name: partial(compute, name, partial(apply, name)) for name in OPERATIONS}
TABLE.update({ufunc: SHADER[name] for name in OPERATIONS if isinstance(ufunc := getattr(np, name, None), np.ufunc)})
LN2 = math.log(2)


def _cast(operands: tuple[Any, ...], rule: Callable[..., ElementType]) -> list[Any]:
    """Each operand as an array of the type that a rule of promotion gives them."""
    element, own = rule([x.value if isinstance(x, Symbolic) else x for x in operands]), leader_of(operands)
    arrays = (x if isinstance(x, Symbolic) else own._adopt(np.asarray(scalar_as(x, element))) for x in operands)
    return [x.astype(element.dtype, copy=False) for x in arrays]  # type: ignore[attr-defined, union-attr, unused-ignore]


def _of_floats(*ufuncs: np.ufunc) -> Callable[[Callable[..., Any]], None]:
    """Enters a function of floats of 32 or 64 bits. Narrower ones are computed in float32."""

    def enter(function: Callable[..., Any]) -> None:
        @wraps(function)
        def in_floats(*operands: Any) -> Any:
            arrays = _cast(operands, float_type)
            dtype = arrays[0].dtype
            found = function(*(x.astype("f4" if dtype.itemsize < 4 else dtype, copy=False) for x in arrays))
            results = found if isinstance(found, tuple) else [found]
            return [x.astype(dtype, copy=False) if kind_of(x.dtype) == "f" else x for x in results]

        implements(*ufuncs)(composed(in_floats))

    return enter


@_of_floats(np.arcsin)
def _arcsin(x: Any) -> Any:
    return np.arctan2(x, np.sqrt((1 - x) * (1 + x)))


@_of_floats(np.arccos)
def _arccos(x: Any) -> Any:
    return np.arctan2(np.sqrt((1 - x) * (1 + x)), x)


def _half_exp(x: Any) -> Any:
    """e^x / 2, also where e^x itself overflows."""
    root = np.exp(x / 2)
    return root / 2 * root


@_of_floats(np.sinh)
def _sinh(x: Any) -> Any:
    grown = np.expm1(abs(x))
    return np.copysign(np.where(abs(x) > 80, _half_exp(abs(x)), (grown + grown / (grown + 1)) / 2), x)


@_of_floats(np.cosh)
def _cosh(x: Any) -> Any:
    grown = np.exp(abs(x))
    return np.where(abs(x) > 80, _half_exp(abs(x)), (grown + 1 / grown) / 2)


@_of_floats(np.arcsinh)
def _arcsinh(x: Any) -> Any:
    size = abs(x)
    return np.copysign(np.where(size > 1e9, np.log(size) + LN2, np.log1p(size + x * x / (1 + np.sqrt(1 + x * x)))), x)


@_of_floats(np.arccosh)
def _arccosh(x: Any) -> Any:
    return np.where(x > 1e9, np.log(x) + LN2, np.log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1)))


@_of_floats(np.arctanh)
def _arctanh(x: Any) -> Any:
    return np.copysign(np.log1p(2 * abs(x) / (1 - abs(x))) / 2, x)


@_of_floats(np.cbrt)
def _cbrt(x: Any) -> Any:
    """A third is not exact as an exponent, so one step of Newton's method follows."""
    root = np.copysign(abs(x) ** (1 / 3), x)
    return np.where(np.isfinite(x) & (x != 0), root + (x / (root * root) - root) / 3, x)


@_of_floats(np.deg2rad, np.radians)
def _radians(x: Any) -> Any:
    return x * (math.pi / 180)


@_of_floats(np.rad2deg, np.degrees)
def _degrees(x: Any) -> Any:
    return x * (180 / math.pi)


@_of_floats(np.logaddexp)
def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.where(a == b, LN2, np.log1p(np.exp(-abs(a - b))))


@_of_floats(np.logaddexp2)
def _logaddexp2(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.where(a == b, 1, np.log1p(np.exp2(-abs(a - b))) / LN2)


@_of_floats(np.heaviside)
def _heaviside(x: Any, at_zero: Any) -> Any:
    return np.where(x == 0, at_zero, np.maximum(np.sign(x), 0))


@_of_floats(np.signbit)
def _signbit(x: Any) -> Any:
    return np.copysign(1, x) < 0


@_of_floats(np.modf)
def _modf(x: Any) -> Any:
    whole = np.trunc(x)
    return np.copysign(np.where(np.isinf(x), 0, x - whole), x), whole


@_of_floats(np.frexp)
def _frexp(x: Any) -> Any:
    exponent = np.where(np.isfinite(x) & (x != 0), SHADER["logb"](x) + 1, 0)
    return SHADER["ldexp"](x, -exponent), exponent.astype(np.int32)


@implements(np.ldexp)
@composed
def _ldexp(x: Any, exponent: Any) -> Any:
    if not np.can_cast(np.result_type(exponent), np.int64):
        raise TypeError("the exponent must be an integer that int64 holds")
    if not isinstance(x, Symbolic):
        x = exponent._adopt(np.asarray(x, np.ldexp(x, np.zeros(0, exponent.dtype)).dtype))
    (x,) = _cast((x,), float_type)
    work = "f8" if x.itemsize == 8 else "f4"
    return SHADER["ldexp"](x.astype(work), np.clip(exponent, -5000, 5000).astype(work)).astype(x.dtype)


@implements(np.nextafter)
@composed
def _nextafter(*operands: Any) -> Any:
    """The bits of a float count up with its magnitude. Of two equal ones, numpy gives the first only in float16."""
    a, b = _cast(operands, float_type)
    bits, sign = a.view(f"u{a.itemsize}"), 1 << 8 * a.itemsize - 1
    moved = np.where(a == 0, b.view(bits.dtype) & sign | 1, np.where((b > a) == (a > 0), bits + 1, bits - 1))
    return np.where(
        np.isnan(a) | ((a == b) & (a.dtype == np.float16)), a, np.where(np.isnan(b) | (a == b), b, moved.view(a.dtype))
    )


@implements(np.spacing)
@composed
def _spacing(x: Any) -> Any:
    """numpy steps away from zero, but for float16, where it steps upward."""
    (x,) = _cast((x,), float_type)
    toward = np.where((x < 0) & (x.dtype != np.float16), -np.inf, np.inf).astype(x.dtype)
    return np.where(np.isinf(x), x.dtype.type(np.nan), np.nextafter(x, toward) - x)


@implements(np.float_power)
@composed
def _float_power(*operands: Any) -> Any:
    return SHADER["power"](*(x.astype("f8") if isinstance(x, Symbolic) else np.float64(x) for x in operands))


@implements(np.divmod)
@composed
def _divmod(a: Any, b: Any) -> Any:
    return np.floor_divide(a, b), np.remainder(a, b)


@implements(np.lcm)
@composed
def _lcm(*operands: Any) -> Any:
    a, b = _cast(operands, common_type)
    unsigned: DType = np.dtype(f"u{a.itemsize}")
    divisor, one, other = (x.view(unsigned) for x in (np.gcd(a, b), abs(a), abs(b)))
    return (one // divisor * other).view(a.dtype)


@implements(np.conjugate)
@composed
def _conjugate(x: Any) -> Any:
    return +(x.astype(np.int8) if x.dtype == bool else x)


@implements(*filter(None, [getattr(np, "bitwise_count", None)]))
@composed
def _bitwise_count(x: Any) -> Any:
    """Neighbouring fields of 1, 2, 4 and more bits are added, until one holds the count."""
    if x.dtype.kind not in "biu":
        raise TypeError(f"it needs bools or integers, not {x.dtype}")
    bits, size = abs(x).astype(f"u{x.itemsize}"), 8 * x.itemsize
    for width in (1 << i for i in range(size.bit_length() - 1)):
        mask = ((1 << size) - 1) // ((1 << width) + 1)
        bits = (bits & mask) + (bits >> width & mask)
    return bits.astype(np.uint8)
