"""Turns GLSL or WGSL text into a `Shader`: finds its bindings and steps round naga's traps."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import ShaderError
from .._program import Shader, round_up
from .blocks import Block
from .preprocess import Line, Preprocessor, evaluate

_QUALIFIERS = r"((?:\b(?:layout\s*\([^)]*\)|(?:readonly|writeonly|restrict|coherent|volatile)\b)\s*)+)"
_GLSL_BLOCK = re.compile(_QUALIFIERS + r"(buffer|uniform)\s+(\w+)\s*\{([^}]*)\}(\s*)(\w*)")
_GLSL_CONSTANT = re.compile(r"constant_id\s*=([^)]*)\)\s*const\s+\w+\s+(\w+)")
_WGSL_VARIABLE = re.compile(
    r"((?:@\w+\s*\([^)]*\)\s*)*)var\s*<\s*(storage|uniform|immediate)\b([^>]*)>\s*(\w+)\s*:([^;]*);"
)
_WGSL_CONSTANT = re.compile(r"(?:@id\s*\(([^)]*)\)\s*)?override\s+(\w+)")


class Source:
    """A preprocessed shader, with what it binds."""

    def __init__(
        self,
        text: str,
        language: str,
        defines: Mapping[str, Any],
        include_dirs: Sequence[Path] = (),
        path: Path | None = None,
    ) -> None:
        self.language, self.name = language, path.name if path else "<source>"
        reader = Preprocessor(include_dirs, {"__VERSION__": "450", "VULKAN": "100"} if language == "glsl" else {})
        reader.feed("".join(f"#define {name} {_literal(value)}\n" for name, value in defines.items()), "<defines>")
        reader.feed(text, str(path or self.name), path)
        self.lines, self.expanded = reader.lines, "\n".join(reader.expanded)
        self.buffers: dict[int, bool] = {}
        self.block: Block | None = None
        self.uniform: int | None = None  # the block's binding, unless it holds push constants
        self._portable = True  # whether push constants would lie the same in a uniform block
        self.constant_keys: dict[int | str, int | str] = {}
        if language == "glsl":
            self._read_glsl()
        else:
            self._read_wgsl()
        self.shared_bytes = _shared_bytes(self.expanded)

    @staticmethod
    def read(path: Path, language: str, defines: Mapping[str, Any], include_dirs: Sequence[Path] = ()) -> "Source":
        return Source(path.read_text("utf-8", "replace"), language, defines, include_dirs, path)

    def line_at(self, match: re.Match[str]) -> Line:
        return self.lines[self.expanded.count("\n", 0, match.start())]

    def _number(self, match: re.Match[str], text: str, pattern: str) -> int:
        found = re.search(pattern, text)
        try:
            return evaluate(found[1]) if found else 0
        except ValueError:
            raise self.line_at(match).error("binding, group and constant numbers must be literals or macros") from None

    def _declare(self, match: re.Match[str], space: str, group: int, binding: int, written: bool, body: str) -> None:
        if group:
            raise self.line_at(match).error(f"everything must be bound in group (set) 0, not {group}")
        if space != "immediate" and (binding in self.buffers or binding == self.uniform):
            raise self.line_at(match).error(f"binding {binding} is declared twice")
        if space == "storage":
            self.buffers[binding] = written
            return
        if self.block:
            raise self.line_at(match).error("a kernel may have only one uniform or push-constant block")
        self.block = Block.parse(body, self.language, padded_arrays=space == "uniform" and "std430" not in match[1])
        self.uniform = binding if space == "uniform" else None
        self._portable = self.block == Block.parse(body, self.language, padded_arrays=True)

    def _read_glsl(self) -> None:
        for match in _GLSL_BLOCK.finditer(self.expanded):
            qualifiers = match[1]
            space = "storage" if match[2] == "buffer" else "immediate" if "push_constant" in qualifiers else "uniform"
            group, binding = (self._number(match, qualifiers, rf"\b{key}\s*=([^,)]*)") for key in ("set", "binding"))
            self._declare(match, space, group, binding, "readonly" not in qualifiers, match[4])
        for match in _GLSL_CONSTANT.finditer(self.expanded):
            number = self._number(match, match[1], "(.+)")
            self.constant_keys |= {match[2]: number, number: number, str(number): number}

    def _read_wgsl(self) -> None:
        for match in _WGSL_VARIABLE.finditer(self.expanded):
            group, binding = (self._number(match, match[1], rf"@{key}\s*\(([^)]*)") for key in ("group", "binding"))
            struct = re.search(rf"\bstruct\s+{re.escape(match[5].strip())}\s*\{{([^}}]*)", self.expanded)
            body = struct[1] if struct else f"{match[4]}: {match[5]}"
            self._declare(match, match[2], group, binding, "read_write" in match[3], body)
        for match in _WGSL_CONSTANT.finditer(self.expanded):
            key = self._number(match, match[1], "(.+)") if match[1] else match[2]
            self.constant_keys |= {match[2]: key, key: key, str(key): key}

    def resolve(self, constants: Mapping[Any, Any]) -> tuple[tuple[int | str, float], ...]:
        """Specialization constants, given by name or number, as wgpu wants them."""
        resolved = {}
        for name, value in constants.items():
            value = value.item() if isinstance(value, np.generic) else value
            if name not in self.constant_keys:
                names = [key for key in self.constant_keys if isinstance(key, str) and not key.isdigit()]
                raise ValueError(f"constants has {name!r}, but the shader's constants are {names}")
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise ValueError(f"constants[{name!r}] must be a finite number, not {value!r}")
            resolved[self.constant_keys[name]] = value
        return tuple(resolved.items())

    def shader(self, constants: Mapping[Any, Any], max_immediate_bytes: int) -> Shader:
        """Push constants become a uniform block where the device has too little room for them."""
        uniform, immediate_bytes = self.uniform, 0
        if self.block and uniform is None:
            immediate_bytes = round_up(self.block.size, 16) or max_immediate_bytes
            if not 0 < immediate_bytes <= max_immediate_bytes:
                if not self._portable:
                    raise ShaderError(f"{self.name}: this device cannot take arrays in push constants; use vectors")
                uniform, immediate_bytes = min(set(range(len(self.buffers) + 1)) - set(self.buffers)), 0
        code, entry_point = self.expanded, "main"
        if self.language == "glsl":
            # wgpu knows GLSL by its first line, and naga reads only version 450.
            text = "\n".join(line.text for line in self.lines)
            code = "#version 450\n" + _GLSL_BLOCK.sub(lambda match: _glsl_block(match, uniform), text)
            # naga lacks this one, and its `barrier()` does the same.
            code = re.sub(r"\bmemoryBarrierShared\s*\(\s*\)", "", code)
        else:
            if uniform is not None:
                code = re.sub(r"var\s*<\s*immediate\s*>", f"@group(0) @binding({uniform}) var<uniform>", code)
            names = re.findall(r"@compute\b[^{;]*?\bfn\s+(\w+)", code)
            entry_point = names[0] if len(names) == 1 else "main"
        buffers = tuple(sorted(self.buffers.items()))
        return Shader(self.name, code, buffers, uniform, immediate_bytes, self.resolve(constants), entry_point)

    def located(self, shader: Shader, message: str) -> ShaderError:
        """A compiler's message, with the file and line that it is about."""
        header = self.language == "glsl"
        if span := re.search(r"kind: (.*?), meta: Span \{ start: (\d+)", message, re.DOTALL):
            return self.lines[shader.code.encode().count(b"\n", 0, int(span[2])) - header].error(span[1])
        message = message.split("label = ", 1)[-1].partition("\n")[2].strip() or message
        if self.language == "wgsl" and (place := re.search(r"┌─ \S*:(\d+):\d+", message)):
            notes = [
                re.sub(r"^Shader .*?error: ", "", message.splitlines()[0]),
                *re.findall(r"= (.*)", message[place.end() :]),
            ]
            return self.lines[min(int(place[1]), len(self.lines)) - 1].error("; ".join(notes[:1] + notes[2:]))
        # naga keeps no position for what it finds after parsing GLSL, but it names the function.
        name = re.search(r"Function \[\d+\] '(\w+)'", message)
        definition = name and re.search(rf"\w[ \t]+{name[1]}\s*\([^)]*\)\s*\{{", self.expanded)
        detail = "; ".join(re.findall(r"^\s*= (.*)", message, re.MULTILINE)) or message
        if name and definition:
            return self.line_at(definition).error(f"in function {name[1]}: {detail}")
        return ShaderError(f"{self.name}: {detail}")


def _glsl_block(match: re.Match[str], uniform: int | None) -> str:
    """A block's declaration as naga needs it, on the same lines."""
    qualifiers, space, name, body, gap, instance = match.groups()
    qualifiers = re.sub(r"\bwriteonly\b", "", qualifiers)
    if "push_constant" in qualifiers:
        # Without std430, naga pads the elements of an array.
        qualifiers = "layout(push_constant, std430) " if uniform is None else f"layout(binding = {uniform}) "
    if space == "uniform" and instance:
        # naga leaks a named block's members into global scope, where they hide constants of the same name.
        qualifiers = " ".join(qualifiers.split())
        text = f"struct {name}_Members {{{body}}}; {qualifiers} uniform {name} {{ {name}_Members {instance}; }}"
    else:
        text = f"{qualifiers}{space} {name} {{{body}}}{gap}{instance}"
    return "\n" * (match[0].count("\n") - text.count("\n")) + text


def _literal(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return "" if value is None else " ".join(str(value).split())


def _shared_bytes(code: str) -> int:
    """At least this much workgroup memory is declared. wgpu does not hold it to the device's limit."""
    for name, value in re.findall(r"\bconst\s+(?:\w+\s+)?(\w+)\s*(?::\s*\w+\s*)?=([^;]*);", code)[::-1]:
        code = re.sub(rf"\b{name}\b", f"({value})".replace("\\", ""), code)
    total = 0
    for glsl, wgsl in re.findall(r"\bshared\s([^;]*);|var\s*<\s*workgroup\s*>[^:;]*:([^;]*);", code):
        lengths = re.findall(r"\[([^\]]*)\]", glsl.split(",")[0]) or re.findall(r",([^,]+?)>\s*(?=,|$)", wgsl)
        vector = re.search(r"vec([234])", glsl or wgsl)
        scalar = 2 if "16" in re.sub(r"\[.*|,.*", "", glsl or wgsl) else 4
        with contextlib.suppress(ValueError):
            total += scalar * (int(vector[1]) if vector else 1) * math.prod(map(evaluate, lengths))
    return total
