"""numpy's element-wise functions, each as one `Map` node."""

import operator
from collections.abc import Sequence

import numpy as np

from ..._ir import F32, F64, I64, U64, ElementType, Value, integer
from .formula import Formula, Term
from .node import Map
from .promotion import BOOL, Operand, common_type, fits, float_type, scalar_as, type_of

_COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}
_LOGICAL = {"logical_and": "bitwise_and", "logical_or": "bitwise_or", "logical_xor": "bitwise_xor"}
# What these tests give for any integer.
_TESTS = {"isnan": False, "isinf": False, "isfinite": True}
_OF_FLOATS = {"sqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "rint", "fabs", "hypot"}
_OF_FLOATS |= {"sin", "cos", "tan", "arctan", "arctan2", "tanh", "copysign"}
# Both take and give floats: `ldexp(x, n)` is x * 2^n, and `logb(x)` is the n that brings a finite x between 1 and 2.
_OF_FLOATS |= {"ldexp", "logb"}
_OF_INTEGERS = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift", "gcd"}
_OF_INTEGERS |= {"leading_zeros"}  # of 32 bits only
_NOT_OF_BOOLS = {"subtract", "negative", "positive", "sign", "gcd"}
_BOOLS_AS_INT8 = {"floor_divide", "remainder", "fmod", "power", "square", "reciprocal", "left_shift", "right_shift"}
_ROUNDINGS = {"floor", "ceil", "trunc"}
_OTHERS = {"add", "multiply", "divide", "absolute", "logical_not", "where"}
_OTHERS |= {"minimum", "maximum", "fmin", "fmax", "clip"}
# As in numpy, a float to one of these scalar powers is computed by a simpler function.
_SIMPLE_POWERS = {2.0: "square", 0.5: "sqrt", -1.0: "reciprocal"}

OPERATIONS = frozenset().union(
    _COMPARISONS, _LOGICAL, _TESTS, _OF_FLOATS, _OF_INTEGERS, _NOT_OF_BOOLS, _BOOLS_AS_INT8, _ROUNDINGS, _OTHERS
)


def apply(op: str, *operands: Operand | None) -> Value:
    """The function of that name in numpy 2, with its types and errors. Only a bound of "clip" may be None."""
    if op not in OPERATIONS:
        raise ValueError(f"{op!r} is not one of the element-wise functions {sorted(OPERATIONS)}")
    if len(operands) != (
        count := {"where": 3, "clip": 3, "logb": 1, "leading_zeros": 1}.get(op) or getattr(np, op).nin
    ):
        raise TypeError(f"{op} takes {count} operands, not {len(operands)}")
    given = [x for x in operands if x is not None]
    if operands[0] is None or (len(given) < count and op != "clip"):
        raise TypeError("an operand must be an array or a real number, not None")
    writer = _Writer(given)
    if op == "clip":
        _clip(writer, given[0], operands[1], operands[2])
    elif op == "where":
        element = common_type(given[1:])
        writer.term("where", element, writer.read(given[0], BOOL), *(writer.read(x, element) for x in given[1:]))
    elif op in _COMPARISONS:
        _compare(writer, op, *given)
    elif op in _LOGICAL:
        writer.call(_LOGICAL[op], BOOL, *(writer.read(x, BOOL) for x in given))
    elif op == "logical_not" or (op == "invert" and common_type(given) == BOOL):
        writer.call("equal", BOOL, writer.read(given[0], BOOL), writer.read(False, BOOL))
    elif op in _TESTS and (element := common_type(given)).kind == "f":
        writer.call(op, BOOL, writer.read(given[0], element))
    elif op in _TESTS:
        writer.read(_TESTS[op], BOOL)
    else:
        _compute(writer, op, given)
    return writer.finished()


def filled(like: Value, element: np.generic) -> Value:
    """An array of one element throughout. It has the shape of another, and so on Dask its chunks."""
    writer = _Writer([like])
    writer.read(element, type_of(element))
    return writer.finished()


class _Writer:
    """Collects the terms of a formula. Its methods take and give the numbers of the formula's values."""

    def __init__(self, operands: Sequence[Operand]) -> None:
        self.arrays = list(dict.fromkeys(x for x in operands if isinstance(x, Value)))
        self.elements = [type_of(x) for x in self.arrays]
        self.terms: list[Term] = []

    def term(self, op: str, element: ElementType, *args: int, bits: int = 0) -> int:
        self.terms.append(Term(op, args, element, bits))
        self.elements.append(element)
        return len(self.elements) - 1

    def cast(self, number: int, element: ElementType) -> int:
        return number if self.elements[number] == element else self.term("cast", element, number)

    def read(self, x: Operand, element: ElementType) -> int:
        if isinstance(x, Value):
            return self.cast(self.arrays.index(x), element)
        type_of(x)
        return self.term("constant", element, bits=int(scalar_as(x, element).view(f"u{element.size}")))

    def call(self, op: str, result: ElementType, *args: int) -> int:
        """Shaders compute in 32 or 64 bits, so narrower arguments are widened, and the result is narrowed again."""
        element = self.elements[args[0]]
        work = element if element.size > 2 else F32 if element.kind == "f" else integer(4, element.kind == "i")
        widened = {number: self.cast(number, work) for number in dict.fromkeys(args)}
        gives = BOOL if op in _COMPARISONS or op in _TESTS else work
        return self.cast(self.term(op, gives, *(widened[number] for number in args)), result)

    def finished(self) -> Value:
        if not self.terms:
            self.term("cast", self.elements[0], 0)
        try:
            np.broadcast_shapes(*(x.shape for x in self.arrays))
        except ValueError:
            shapes = " ".join(str(x.shape) for x in self.arrays)
            raise ValueError(f"operands could not be broadcast together with shapes {shapes}") from None
        return Map(Formula(tuple(self.elements[: len(self.arrays)]), tuple(self.terms)))(*self.arrays)


def _result_type(op: str, operands: Sequence[Operand]) -> ElementType:
    element = float_type(operands) if op in _OF_FLOATS else common_type(operands)
    if op in _OF_INTEGERS and element.kind == "f":
        raise TypeError(f"{op} needs bools or integers, but its operands have the common type {element.name}")
    if op in _NOT_OF_BOOLS and element == BOOL:
        hint = {"subtract": "use ^ or ", "negative": "use ~ or "}.get(op, "")
        raise TypeError(f"{op} is not defined for bool; {hint}cast with astype")
    if op == "divide" and element.kind != "f":
        return F64
    return integer(1, signed=True) if op in _BOOLS_AS_INT8 and element == BOOL else element


def _compute(writer: _Writer, op: str, operands: Sequence[Operand]) -> None:
    element = _result_type(op, operands)
    if op == "power" and not isinstance(operands[1], Value):
        exponent = float(scalar_as(operands[1], element).item())
        if element.kind != "f" and exponent < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
        if exponent == 2 or (element.size > 2 and exponent in _SIMPLE_POWERS):
            op, operands = _SIMPLE_POWERS[exponent], operands[:1]
    args = [writer.read(x, element) for x in operands]
    if op == "square":
        op, args = "multiply", args * 2
    elif op == "fabs":
        op = "absolute"
    elif op in ("fmin", "fmax") and element.kind != "f":
        op = "minimum" if op == "fmin" else "maximum"
    if op != "positive" and (element.kind == "f" or op not in _ROUNDINGS):
        writer.call(op, element, *args)


def _compare(writer: _Writer, op: str, a: Operand, b: Operand) -> None:
    """Integers compare exactly, even where no type holds both."""
    if op in _MIRRORED:
        op, a, b = _MIRRORED[op], b, a
    element, holds = common_type([a, b]), _COMPARISONS[op]
    if element.kind in "iu" and any(isinstance(x, int) and not fits(x, element) for x in (a, b)):
        # Every element lies on the same side of such a number as 0 does.
        writer.read(holds(*(x if isinstance(x, int) else 0 for x in (a, b))), BOOL)
    elif element.kind == "f" and "f" not in (type_of(a).kind, type_of(b).kind):
        # One is a uint64 and the other is signed. If that is negative it is the lesser, and else it fits a uint64.
        first_is_signed = type_of(a).kind == "i"
        negative = writer.call("less", BOOL, writer.read(a if first_is_signed else b, I64), writer.read(0, I64))
        otherwise = writer.call(op, BOOL, writer.read(a, U64), writer.read(b, U64))
        then = writer.read(holds(-1, 0) if first_is_signed else holds(0, -1), BOOL)
        writer.term("where", BOOL, negative, then, otherwise)
    else:
        writer.call(op, BOOL, writer.read(a, element), writer.read(b, element))


def _clip(writer: _Writer, x: Operand, low: Operand | None, high: Operand | None) -> None:
    def is_idle(bound: Operand, sign: int) -> bool:
        """Whether a bound is a Python integer beyond that end of the range of `x`."""
        own = type_of(x)
        return own.kind in "iu" and type(bound) is int and bound * sign > 0 and not fits(bound, own)

    ends = ("maximum", low, -1), ("minimum", high, 1)
    bounds: dict[str, Operand] = {op: end for op, end, sign in ends if end is not None and not is_idle(end, sign)}
    # numpy makes an array of `x` first, so it is strong even if it is a Python number.
    strong = x if isinstance(x, Value) else scalar_as(x, type_of(x))
    element = common_type([strong, *bounds.values()])
    number = writer.read(strong, element)
    for op, bound in bounds.items():
        number = writer.call(op, element, number, writer.read(bound, element))
