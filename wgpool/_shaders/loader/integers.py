"""The integer expressions of `#if`, binding numbers and array lengths."""

import operator
from collections.abc import Callable, Mapping

from .limits import MAX_NESTING
from .lines import TOKEN


def _quotient(a: int, b: int) -> int:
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
    {"*": operator.mul, "/": _quotient, "%": lambda a, b: a - b * _quotient(a, b)},
]
_BINARY = {symbol: (level, apply) for level, symbols in enumerate(_LEVELS) for symbol, apply in symbols.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda a: -1 - a,
}
# Python's integers have no bound, so without one a chain of products would take ever longer.
_MAX_BITS = 128


def evaluate(expression: str, constants: Mapping[str, int] | None = None) -> int:
    """A C integer expression, which may name `constants`. Raises ValueError if it is not one."""
    tokens = TOKEN.findall(expression)[::-1]

    def value_of(loosest: int, depth: int) -> int:
        """Reads one operand, and then the operators that bind at least as tightly as the level `loosest`."""
        if depth > MAX_NESTING:
            raise ValueError(f"it nests deeper than the limit of {MAX_NESTING}")
        token = tokens.pop()
        if token in _UNARY:
            value = _UNARY[token](value_of(len(_LEVELS), depth + 1))
        elif token == "(":
            value = value_of(0, depth + 1)
            if tokens.pop() != ")":
                raise ValueError("a parenthesis is not closed")
        elif constants and token in constants:
            value = constants[token]
        else:
            value = int(token.rstrip("uUi"), 0)
        while value.bit_length() <= _MAX_BITS:
            if not tokens or tokens[-1] not in _BINARY or _BINARY[tokens[-1]][0] < loosest:
                return value
            level, apply = _BINARY[tokens.pop()]
            value = apply(value, value_of(level + 1, depth + 1))
        raise ValueError("a number is too large")

    try:
        value = value_of(0, 0)
    except IndexError:
        raise ValueError("it ends too soon") from None
    except ZeroDivisionError:
        raise ValueError("it divides by zero") from None
    if tokens:
        raise ValueError(f"{tokens[-1]!r} is not an operator")
    return int(value)
