"""Compiles each expression of a user's reducer by itself, so that a mistake is shown in their own text."""

import functools
import re
import weakref
from dataclasses import replace
from typing import Any

from ..._errors import ShaderError
from ..._gpu.batch import is_loss
from ..._gpu.device import Device
from ..._gpu.runtime import Runtime
from ..._ir.graph import Graph
from ..._shaders.deep_stack import call_on_deep_stack
from ..._shaders.templates import wgsl
from .nodes import Reduce
from .user_reducer import Expressions, UserReducer

PARTS = "accumulator", "identity", "lift", "combine", "finish"
_NAMES = {"identity": "inf", "lift": "x and inf", "combine": "a, b and inf", "finish": "a, count and inf"}
# Vulkan has none of these in float64, and drivers compile them to garbage.
_SINGLE_ONLY = re.compile(r"\b(exp2?|log2?|pow|a?(sin|cos|tan)h?|atan2)\s*\(")


def check_user_code(graph: Graph, device: Device) -> None:
    for node, _, _ in graph.steps:
        if isinstance(node, Reduce) and isinstance(node.wrapped.reducer, UserReducer):
            _check(node.wrapped.reducer.code, weakref.ref(device))


@functools.lru_cache(maxsize=256)
def _check(code: Expressions, device: weakref.ref[Device]) -> None:
    alive = device()
    assert alive
    runtime = alive._runtime
    for part in PARTS:
        text = wgsl("window/reducers/user_alone", runtime.limits, code=code, part=part).code
        if error := _compile_error(runtime, text):
            raise ShaderError(_message(code, part, text, error))
        expression = getattr(code, part)
        for call in _SINGLE_ONLY.finditer(expression if code.is_wide else ""):
            # A product with a float32 compiles unless the function gives a float64.
            changed: dict[str, Any] = {part: f"{expression[: call.start()]}1f * {expression[call.start() :]}"}
            trial = replace(code, **changed)
            if _compile_error(runtime, wgsl("window/reducers/user_alone", runtime.limits, code=trial, part=part).code):
                reason = f"GPUs have no float64 {call[1]}; give it an f32, as in {call[1]}(f32(x))"
                raise ShaderError(f"Reducer: {part}: {reason}\n    {expression}\n    {' ' * call.start()}^")


def _compile_error(runtime: Runtime, text: str) -> str:
    with runtime.lock, runtime:
        try:
            call_on_deep_stack(functools.partial(runtime.gpu.create_shader_module, code=text))
        except Exception as error:
            if not type(error).__module__.startswith("wgpu") or is_loss(error):
                raise
            return str(error)
    return ""


def _message(code: Expressions, part: str, text: str, error: str) -> str:
    first = re.search(r"Shader .*?error: (.*)", error)
    notes = [note for note in re.findall(r"^\s*= (.*)", error, re.MULTILINE) if not note.startswith("note")]
    # After parsing, naga's first line only names the function, and its notes say what is wrong.
    reason = notes[-1] if notes and "validation" in error.partition("┌")[0] else first[1] if first else error
    if part == "accumulator":
        return f"Reducer: accumulator has the members {list(dict(code.members))}: {reason}"
    expression: str = getattr(code, part)
    lines = [f"Reducer: {part}: {reason}", f"    {expression}"]
    for line, column in re.findall(r"┌─ \S*:(\d+):(\d+)", error):
        if text.splitlines()[int(line) - 1] == expression:
            lines.append(" " * (3 + int(column)) + "^")
    kind = code.result if part == "finish" else code.accumulator
    return "\n".join([*lines, f"It may use {_NAMES[part]}, and must be of type {kind}."])
