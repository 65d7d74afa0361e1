"""A reducer made of a user's WGSL expressions. Each is compiled by itself, so a mistake is shown in their own text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..._errors import ShaderError
from ..._ir import F32, F64, I32, I64, U32, U64, ElementType
from ..._program import Limits
from ..._shaders.templates import wgsl
from .reducers import Fields, Reducer, require_native

SCALARS = {f"{each.kind}{8 * each.size}": each for each in (F32, U32, I32, F64, U64, I64)}


@dataclass(frozen=True)
class Expressions:
    """What the user wrote, once it is known that each piece is a single expression."""

    identity: str
    lift: str
    combine: str
    finish: str
    element: str  # these two are keys of `SCALARS`
    result: str
    accumulator: str  # a scalar or vector type, or "Accumulator" for a struct
    members: tuple[tuple[str, str], ...]  # the name and the type of each scalar in it
    idempotent: bool

    @property
    def is_wide(self) -> bool:
        return any(SCALARS[name].size == 8 for name in (self.element, self.result, *dict(self.members).values()))

    @property
    def uses_count(self) -> bool:
        return bool(re.search(r"(?<![\w.])count\b", self.finish))


@dataclass(frozen=True)
class UserReducer(Reducer):
    code: Expressions
    propagates_nan: bool  # whether a float of the accumulator notes a NaN among the elements, which is then the result
    shader = "user"

    @property
    def fields(self) -> Fields:
        members = {f"member{i}": SCALARS[scalar] for i, (_, scalar) in enumerate(self.code.members)}
        has_float = any(element.kind == "f" for element in members.values())
        return members | {"spare": F32} if self.propagates_nan and not has_float else members

    def without_nan(self) -> Reducer:
        return replace(self, propagates_nan=False)

    @property
    def element(self) -> ElementType:
        return SCALARS[self.code.element]

    @property
    def result(self) -> ElementType:
        return SCALARS[self.code.result]

    @property
    def count_type(self) -> ElementType | None:
        return U32 if self.code.uses_count else None

    @property
    def idempotent(self) -> bool:
        return self.code.idempotent

    def cost(self, limits: Limits) -> int:
        return (1 + len(self.code.lift + self.code.combine) // 8) * (16 if self.code.is_wide else 1)

    def require(self, limits: Limits) -> None:
        if self.code.is_wide:
            require_native(limits, "a Reducer with 64-bit types", "use f32, u32 or i32")


MEMBERS = "accumulator", "identity", "lift", "combine", "finish"
_NAMES = {"identity": "inf", "lift": "x and inf", "combine": "a, b and inf", "finish": "a, count and inf"}
# Vulkan has none of these in float64, and drivers compile them to garbage.
_SINGLE_ONLY = re.compile(r"\b(exp2?|log2?|pow|a?(sin|cos|tan)h?|atan2)\s*\(")


def check_expressions(code: Expressions, limits: Limits, compile_error: Callable[[str], str]) -> None:
    for member in MEMBERS:
        text = wgsl("window/reducers/user_alone", limits, code=code, part=member).code
        if error := compile_error(text):
            raise ShaderError(_message(code, member, text, error))
        expression = getattr(code, member)
        for call in _SINGLE_ONLY.finditer(expression if code.is_wide else ""):
            # A product with a float32 compiles unless the function gives a float64.
            changed: dict[str, Any] = {member: f"{expression[: call.start()]}1f * {expression[call.start() :]}"}
            trial = replace(code, **changed)
            if compile_error(wgsl("window/reducers/user_alone", limits, code=trial, part=member).code):
                reason = f"GPUs have no float64 {call[1]}; give it an f32, as in {call[1]}(f32(x))"
                raise ShaderError(f"Reducer: {member}: {reason}\n    {expression}\n    {' ' * call.start()}^")


def _message(code: Expressions, member: str, text: str, error: str) -> str:
    first = re.search(r"Shader .*?error: (.*)", error)
    notes = [note for note in re.findall(r"^\s*= (.*)", error, re.MULTILINE) if not note.startswith("note")]
    # After parsing, naga's first line only names the function, and its notes say what is wrong.
    reason = notes[-1] if notes and "validation" in error.partition("┌")[0] else first[1] if first else error
    if member == "accumulator":
        return f"Reducer: accumulator has the members {list(dict(code.members))}: {reason}"
    expression: str = getattr(code, member)
    lines = [f"Reducer: {member}: {reason}", f"    {expression}"]
    for line, column in re.findall(r"┌─ \S*:(\d+):(\d+)", error):
        if text.splitlines()[int(line) - 1] == expression:
            lines.append(" " * (3 + int(column)) + "^")
    kind = code.result if member == "finish" else code.accumulator
    return "\n".join([*lines, f"It may use {_NAMES[member]}, and must be of type {kind}."])
