"""A user's own reduction."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import ShaderError, named
from .._form import is_real
from .._ir import ElementType
from .._primitives.window.statistics import Statistic
from .._primitives.window.user_reducer import SCALARS, Expressions, UserReducer
from .arguments import choice, flag

MAX_CHARACTERS = 2000
MAX_NESTING = 32
MAX_MEMBERS = 4

_FOREIGN = re.compile(r"[^\w .,()\[\]<>=!&|^~+\-*/%]|//|/\*|\*/", re.ASCII)


class Reducer:
    """Your own reduction, from WGSL expressions. It is an `op` wherever one is taken.

    The result for a window is `finish` of the `combine` of each element's `lift`. Kernels combine in any order and
    grouping, so `combine` must be commutative and associative, and `identity` must change nothing. Every expression
    may use `inf`, which is an `f32`. A window that holds a NaN gives NaN, if the result is a float.

    Args:
        identity: The accumulator of no elements.
        combine: One accumulator from two, `a` and `b`.
        lift: The accumulator of one element, `x`.
        finish: The result, from the accumulator `a`. It may use `count`, the window's number of elements as a `u32`.
        accumulator: Its type: "f32", "u32" or "i32", a vector such as "vec2<f32>", or a mapping from up to four
            names to scalar types, which is built with `Accumulator(...)`. "f64", "u64" and "i64" need a device with
            `shader-f64` and `shader-int64`.
        cell: The type of `x`; by default the accumulator's first scalar. It must hold every value of the input's dtype.
        result: The type of `finish`; by default `cell`. It gives the result's dtype.
        keep_dtype: Cast the result to the input's dtype instead.
        idempotent: Whether `combine(a, a)` is always `a`, as for a maximum. Some kernels are then faster.

    Raises:
        ShaderError: With the expression at fault. Names and types are checked at the first call on a device.
    """

    __slots__ = ("_code", "_keep_dtype")

    def __init__(
        self,
        *,
        identity: str | float,
        combine: str,
        lift: str = "x",
        finish: str = "a",
        accumulator: str | Mapping[str, str] = "f32",
        cell: str | None = None,
        result: str | None = None,
        keep_dtype: bool = False,
        idempotent: bool = False,
    ) -> None:
        with named("Reducer"):
            kind, members = _accumulator(accumulator)
            element = members[0][1] if cell is None else choice("cell", cell, SCALARS)
            result = element if result is None else choice("result", result, SCALARS)
            if is_real(identity) and not isinstance(identity, bool):
                identity = f"{kind}({identity})"
            parts = {"identity": identity, "lift": lift, "combine": combine, "finish": finish}
            texts = {part: _expression(part, text) for part, text in parts.items()}
            self._keep_dtype = flag("keep_dtype", keep_dtype)
            types = {"element": element, "result": result, "accumulator": kind}
            self._code = Expressions(**texts, **types, members=members, idempotent=flag("idempotent", idempotent))

    def __repr__(self) -> str:
        code = self._code
        accumulator = dict(code.members) if code.accumulator == "Accumulator" else code.accumulator
        shown = {name: getattr(code, name) for name in ("identity", "combine", "lift", "finish")}
        shown |= {"accumulator": accumulator, "cell": code.element, "result": code.result}
        shown |= {name: True for name, on in (("keep_dtype", self._keep_dtype), ("idempotent", code.idempotent)) if on}
        return f"wgpool.Reducer({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def _takes(self, source: ElementType) -> bool:
        element = SCALARS[self._code.element]
        # numpy calls the cast from a 64-bit integer to float64 safe, though it rounds.
        return np.can_cast(source.dtype, element.dtype) and (source.size < 8 or source == element)

    def _statistic(self) -> Statistic:
        code = self._code

        def reducer(source: ElementType, sink: ElementType, taps: int) -> UserReducer:
            if not self._takes(source):
                raise TypeError(
                    f"the Reducer's `cell` type {code.element} cannot hold every {source.name}; "
                    f"give it a wider one, or cast the input with x.astype(numpy.{SCALARS[code.element].name})"
                )
            if code.uses_count and taps >> 32:
                raise ValueError(
                    f"a window of {taps:,} elements is above the limit of 2^32 for a Reducer that uses count"
                )
            return UserReducer(source, sink, code, propagates_nan=source.kind == sink.kind == "f")

        return Statistic(reducer, lambda source: source if self._keep_dtype else SCALARS[code.result])


def _accumulator(given: Any) -> tuple[str, tuple[tuple[str, str], ...]]:
    """Its WGSL type, and the name and type of each scalar in it. A lone scalar has no name."""
    if isinstance(given, Mapping):
        if not 1 <= len(given) <= MAX_MEMBERS:
            raise ValueError(f"accumulator must have 1 to {MAX_MEMBERS} members, but has {len(given)}")
        for name, scalar in given.items():
            if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
                raise ValueError(f"accumulator's members need names of lower-case letters, digits and _, not {name!r}")
            choice(f"accumulator[{name!r}]", scalar, SCALARS)
        return "Accumulator", tuple(given.items())
    text = "".join(given.split()) if isinstance(given, str) else ""
    if text in SCALARS:
        return text, (("", text),)
    vector = re.fullmatch(r"vec([234])(?:<(\w+)>|([fui]))", text)
    if not vector or (scalar := vector[2] or f"{vector[3]}32") not in SCALARS:
        raise ValueError(f"accumulator must be one of {list(SCALARS)}, a vector of one, or a mapping, not {given!r}")
    return f"vec{vector[1]}<{scalar}>", tuple((name, scalar) for name in "xyzw"[: int(vector[1])])


def _expression(part: str, given: Any) -> str:
    """The text on one line, once it is sure that it cannot be anything but an expression where it is put."""
    if not isinstance(given, str):
        raise TypeError(f"{part} must be a WGSL expression in a string, not {given!r}")
    if len(given) > 10 * MAX_CHARACTERS or len(text := " ".join(given.split())) > MAX_CHARACTERS:
        raise ValueError(f"{part} is longer than the limit of {MAX_CHARACTERS:,} characters")
    if not text:
        raise ValueError(f"{part} is empty")
    if found := _FOREIGN.search(text):
        raise _fault(part, text, found.start(), f"{found[0]!r} has no place in one expression without comments")
    opened: list[int] = []
    for at, character in enumerate(text):
        if character in "([":
            opened.append(at)
        elif character in ")]" and (not opened or text[opened.pop()] + character not in ("()", "[]")):
            raise _fault(part, text, at, "this bracket closes nothing")
        if len(opened) > MAX_NESTING:
            raise _fault(part, text, at, f"brackets lie deeper than the limit of {MAX_NESTING}")
    if opened:
        raise _fault(part, text, opened[-1], "this bracket is never closed")
    return text


def _fault(part: str, text: str, at: int, reason: str) -> ShaderError:
    return ShaderError(f"Reducer: {part}: {reason}\n    {text}\n    {' ' * at}^")
