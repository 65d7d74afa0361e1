"""numpy 2's rules for the types of element-wise functions, whichever numpy is installed."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ..._form import supported
from ..._ir.element_types import BF16, CELLS, F16, F32, F64, I64, Cell
from ..._ir.graph import Value

# A Python number is weak: it takes the type of the other operands, if that is of its kind. A numpy scalar is strong.
Scalar: TypeAlias = bool | int | float | np.generic
Operand: TypeAlias = Value | Scalar

BOOL = CELLS["bool"]


def is_weak(x: Operand) -> bool:
    return not isinstance(x, Value | np.generic)


def type_of(x: Operand) -> Cell:
    """The type that an operand has alone."""
    if isinstance(x, Value | np.generic):
        return Cell.of(supported(x.dtype))
    if not isinstance(x, int | float):
        raise TypeError(f"an operand must be an array or a real number, not {type(x).__name__}")
    return BOOL if isinstance(x, bool) else I64 if isinstance(x, int) else F64


def common_type(operands: Sequence[Operand]) -> Cell:
    strong = [type_of(x) for x in operands if not is_weak(x)]
    cell = _promoted(strong)
    for weak in [type_of(x) for x in operands if is_weak(x)]:
        if _kind_rank(weak) > _kind_rank(cell):
            cell = weak
    return cell


def float_type(operands: Sequence[Operand]) -> Cell:
    """The type of a function that only floats have: the narrowest float that holds each operand."""
    strong = [type_of(x) for x in operands if not is_weak(x)]
    common = common_type(operands)
    if _kind_rank(common) > max(map(_kind_rank, strong), default=0):
        return F64
    least = BF16 if BF16 in strong else F16
    return _promoted([least, *(_promoted([least, cell]) for cell in strong)])


def fits(value: int, cell: Cell) -> bool:
    low, high = cell.bounds
    return low <= value <= high


def scalar_as(x: Scalar, cell: Cell) -> np.generic:
    if cell.kind in "iu" and isinstance(x, int) and not fits(x, cell):
        shown = x if x.bit_length() < 200 else f"of {x.bit_length()} bits"
        raise OverflowError(f"Python integer {shown} out of bounds for {cell.name}")
    with np.errstate(all="ignore"):
        converted: np.generic = x.astype(cell.dtype) if isinstance(x, np.generic) else cell.dtype.type(x)
    return converted


def _kind_rank(cell: Cell) -> int:
    return {"b": 0, "u": 1, "i": 1, "f": 2}[cell.kind]


def _promoted(cells: Sequence[Cell]) -> Cell:
    if BF16 in cells:
        # As in ml_dtypes: it holds every cell of one byte, and beside any other type it counts as a float32.
        if all(cell == BF16 or cell.size == 1 for cell in cells):
            return BF16
        cells = [F32 if cell == BF16 else cell for cell in cells]
    return Cell.of(np.result_type(np.bool_, *(cell.dtype for cell in cells)))
