"""numpy 2's rules for the types of element-wise functions, whichever numpy is installed."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ..._errors import HostOnlyError
from ..._form import supported
from ..._ir import BF16, ELEMENT_TYPES, F16, F32, F64, I64, ElementType, Value

# A Python number is weak: it takes the type of the other operands, if that is of its kind. A numpy scalar is strong.
Scalar: TypeAlias = bool | int | float | np.generic
Operand: TypeAlias = Value | Scalar

BOOL = ELEMENT_TYPES["bool"]


def is_weak(x: Operand) -> bool:
    return not isinstance(x, Value | np.generic)


def type_of(x: Operand) -> ElementType:
    """The type that an operand has alone."""
    if isinstance(x, Value | np.generic):
        return ElementType.of(supported(x.dtype))
    if not isinstance(x, int | float):
        raise HostOnlyError(f"an operand must be an array or a real number, not {type(x).__name__}")
    return BOOL if isinstance(x, bool) else I64 if isinstance(x, int) else F64


def common_type(operands: Sequence[Operand]) -> ElementType:
    strong = [type_of(x) for x in operands if not is_weak(x)]
    element = _promoted(strong)
    for weak in [type_of(x) for x in operands if is_weak(x)]:
        if _kind_rank(weak) > _kind_rank(element):
            element = weak
    return element


def float_type(operands: Sequence[Operand]) -> ElementType:
    """The type of a function that only floats have: the narrowest float that holds each operand."""
    strong = [type_of(x) for x in operands if not is_weak(x)]
    common = common_type(operands)
    if _kind_rank(common) > max(map(_kind_rank, strong), default=0):
        return F64
    least = BF16 if BF16 in strong else F16
    return _promoted([least, *(_promoted([least, element]) for element in strong)])


def fits(value: int, element: ElementType) -> bool:
    low, high = element.bounds
    return low <= value <= high


def scalar_as(x: Scalar, element: ElementType) -> np.generic:
    if element.kind in "iu" and isinstance(x, int) and not fits(x, element):
        shown = x if x.bit_length() < 200 else f"of {x.bit_length()} bits"
        raise OverflowError(f"Python integer {shown} out of bounds for {element.name}")
    with np.errstate(all="ignore"):
        converted: np.generic = x.astype(element.dtype) if isinstance(x, np.generic) else element.dtype.type(x)
    return converted


def _kind_rank(element: ElementType) -> int:
    return {"b": 0, "u": 1, "i": 1, "f": 2}[element.kind]


def _promoted(elements: Sequence[ElementType]) -> ElementType:
    if BF16 in elements:
        # As in ml_dtypes: it holds every element of one byte, and beside any other type it counts as a float32.
        if all(element == BF16 or element.size == 1 for element in elements):
            return BF16
        elements = [F32 if element == BF16 else element for element in elements]
    return ElementType.of(np.result_type(np.bool_, *(element.dtype for element in elements)))
