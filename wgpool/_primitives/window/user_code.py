"""Compiles each expression of a user's reducer by itself, so that a mistake is shown in their own text."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._errors import ShaderError
from ..._program import Limits
from ..._shaders.templates import wgsl
from .user_reducer import Expressions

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
