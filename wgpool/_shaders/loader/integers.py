"""The integer expressions of `#if`, binding numbers, constants and array lengths."""

import operator
from collections.abc import Callable, Iterable, Mapping

from .limits import MAX_NESTING
from .tokens import TOKEN, Items, flat


def quotient(a: int, b: int) -> int:
    """C rounds toward zero, where Python rounds down."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [  # by precedence, loosest first
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": quotient, "%": lambda a, b: a - b * quotient(a, b)},
]
_BINARY = {symbol: (level, apply) for level, symbols in enumerate(_LEVELS) for symbol, apply in symbols.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda a: -1 - a,
}
_FUNCTIONS: dict[str, Callable[..., int]] = {"min": min, "max": max, "bool": bool}
_FUNCTIONS |= dict.fromkeys(("int", "uint", "i32", "u32"), int)
# Python's integers have no bound, so without one a chain of products would take ever longer.
_MAX_BITS = 128


def evaluate(expression: str | Iterable[str], constants: Mapping[str, int | None] | None = None) -> int:
    """A C integer expression, as text or tokens. Raises ValueError if it is not one.

    With `constants` it is a shader's, and may name them. Each step must then give what both an `int` and a `uint` hold,
    so that the types cannot matter.
    """
    tokens = (TOKEN.findall(expression) if isinstance(expression, str) else list(map(str.strip, expression)))[::-1]

    def skip(token: str) -> None:
        if tokens.pop() != token:
            raise ValueError(f"a {token!r} is missing")

    def operand(depth: int) -> int:
        if (token := tokens.pop()) in _UNARY:
            return _UNARY[token](value_of(len(_LEVELS), depth))
        if constants is not None and (known := constants.get(token, {"false": 0, "true": 1}.get(token))) is not None:
            return known
        if token != "(" and token not in _FUNCTIONS:
            digits = token.rstrip("uUi")
            return int(digits, 8 if digits[0:1] == "0" and digits.isdigit() else 0)
        if token != "(":
            skip("(")
        values = [value_of(-1, depth)]
        if token in ("min", "max"):
            skip(",")
            values.append(value_of(-1, depth))
        skip(")")
        return _FUNCTIONS.get(token, int)(*values)

    def value_of(loosest: int, depth: int) -> int:
        """Reads one operand, and then the operators that bind at least as tightly as the level `loosest`."""
        if depth > MAX_NESTING:
            raise ValueError(f"it nests deeper than the limit of {MAX_NESTING}")
        value = operand(depth + 1)
        while value.bit_length() <= _MAX_BITS if constants is None else 0 <= value < 1 << 31:
            if loosest < 0 and tokens[-1:] == ["?"]:
                skip("?")
                first = value_of(-1, depth + 1)
                skip(":")
                return (value_of(-1, depth + 1), first)[bool(value)]
            if not tokens or tokens[-1] not in _BINARY or _BINARY[tokens[-1]][0] < loosest:
                return value
            level, apply = _BINARY[tokens.pop()]
            value = apply(value, value_of(level + 1, depth + 1))
        raise ValueError("a number is too large")

    try:
        value = value_of(-1, 0)
    except IndexError:
        raise ValueError("it ends too soon") from None
    except ZeroDivisionError:
        raise ValueError("it divides by zero") from None
    if tokens:
        raise ValueError(f"{tokens[-1]!r} is not an operator")
    return int(value)


def folded(items: Items, constants: Mapping[str, int | None]) -> int | None:
    """None if the expression cannot be evaluated here."""
    try:
        return evaluate(flat(items), constants)
    except ValueError:
        return None
