"""Turns GLSL or WGSL text into a `Shader`: finds its bindings and steps round naga's traps."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import ShaderError
from ..._program import Limits, Shader, round_up
from .blocks import Block
from .buffer_types import ElementTypes, element_types
from .integers import evaluate
from .limits import MAX_BUFFERS
from .lines import TOKEN, Line
from .outline import Declaration, outline
from .preprocess import Preprocessor, read_source

_KEYWORDS = "readonly|writeonly|restrict|coherent|volatile|highp|mediump|lowp"
# Each pattern is tried only at the start of a declaration, and `*+` never gives back what it took. Otherwise the time
# to fail would grow with the square of the text.
_QUALIFIERS = rf"((?:(?:layout\s*+\([^)]*+\)|(?:{_KEYWORDS})\b)\s*+)*+)"
_ATTRIBUTES = r"((?:@\w++\s*+\([^)]*+\)\s*+)*+)"
_GLSL_BLOCK = re.compile(_QUALIFIERS + r"(buffer|uniform)\s++(\w++)\s*+\{([^}]*+)\}(\s*+)(\w*+)")
_GLSL_CONSTANT = re.compile(_QUALIFIERS + r"const\s++\w++\s++(\w+)")
_WGSL_VARIABLE = re.compile(_ATTRIBUTES + r"var\s*+<\s*+(storage|uniform|immediate)\b([^>]*+)>\s*+(\w++)\s*+:([^;]*+);")
_WGSL_CONSTANT = re.compile(_ATTRIBUTES + r"override\s++(\w+)")
_CONSTANT = re.compile(r"const\s++(?:\w++\s++(?=\w))?(\w++)\s*+(?::\s*+\w++\s*+)?=([^;]*+);")
_SHARED = re.compile(r"shared\s([^;]*+);|var\s*+<\s*+workgroup\s*+>[^:;]*+:([^;]*+);")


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
        reader = Preprocessor(language, include_dirs)
        reader.feed("".join(f"#define {name} {_literal(value)}\n" for name, value in defines.items()), "<defines>")
        reader.feed(text, str(path or self.name), path)
        self.lines, self.expanded = reader.lines, reader.text()
        self._declarations = outline(self.expanded, self.lines, language)
        # These are the structs and aliases, by name.
        self._types = {each.tokens[1]: each for each in self._declarations if each.tokens[0] in ("struct", "alias")}
        self.buffers: dict[int, bool] = {}
        self._buffer_types: dict[int, str] = {}
        self.block: Block | None = None
        self.uniform: int | None = None  # the block's binding, unless it holds push constants
        self._portable = True  # whether push constants would lie the same in a uniform block
        self.constant_keys: dict[int | str, int | str] = {}
        for declaration in self._declarations:
            if language == "glsl":
                self._read_glsl(declaration)
            else:
                self._read_wgsl(declaration)
        self.shared_bytes = _shared_bytes(self._declarations)

    @staticmethod
    def read(path: Path, language: str, defines: Mapping[str, Any], include_dirs: Sequence[Path] = ()) -> "Source":
        return Source(read_source(path), language, defines, include_dirs, path)

    def element_types(self) -> list[ElementTypes]:
        """What each storage buffer holds, in the order of their binding numbers."""
        named = {name: declaration.tokens for name, declaration in self._types.items()}
        spellings = [TOKEN.findall(text) for _, text in sorted(self._buffer_types.items())]
        return element_types(spellings, named, self.language, self.expanded)

    def _number(self, line: Line, qualifiers: str, key: str) -> int | None:
        """The number that `layout(key = ...)` or `@key(...)` gives, if it is among the qualifiers."""
        found = re.search(rf"\b{key}\s*=([^,)]*)" if self.language == "glsl" else rf"@{key}\s*\(([^)]*)", qualifiers)
        if not found:
            return None
        with contextlib.suppress(ValueError):
            if 0 <= (number := evaluate(found[1])) < 1 << 32:
                return number
        raise line.error("binding, group and constant numbers must be literals or macros, from 0 to 2^32 - 1")

    def _declare(self, line: Line, qualifiers: str, space: str, written: bool, body: str) -> None:
        glsl = self.language == "glsl"
        if group := self._number(line, qualifiers, "set" if glsl else "group"):
            raise line.error(f"everything must be bound in group (set) 0, not {group}")
        binding = None if space == "immediate" else self._number(line, qualifiers, "binding")
        if binding is None and space != "immediate":
            needed = "layout(binding = N)" if glsl else "@binding(N)"
            needed += " or layout(push_constant)" * (glsl and space == "uniform")
            raise line.error(f"this needs {needed}, but has {' '.join(qualifiers.split()) or 'no qualifier'}")
        if binding is not None and (binding in self.buffers or binding == self.uniform):
            raise line.error(f"binding {binding} is declared twice")
        if binding is not None and space == "storage":
            if len(self.buffers) >= MAX_BUFFERS:
                raise line.error(f"there are more storage buffers than the limit of {MAX_BUFFERS:,}")
            self.buffers[binding], self._buffer_types[binding] = written, body
            return
        if self.block:
            raise line.error("a kernel may have only one uniform or push-constant block")
        try:
            self.block = Block.parse(body, self.language, space == "uniform" and "std430" not in qualifiers)
        except OverflowError as error:
            raise line.error(str(error)) from None
        self.uniform = binding
        self._portable = self.block == Block.parse(body, self.language, padded_arrays=True)

    def _read_glsl(self, declaration: Declaration) -> None:
        if match := _GLSL_BLOCK.match(declaration.text):
            qualifiers = match[1]
            space = "storage" if match[2] == "buffer" else "immediate" if "push_constant" in qualifiers else "uniform"
            self._declare(declaration.line, qualifiers, space, "readonly" not in qualifiers, match[4])
        elif match := _GLSL_CONSTANT.match(declaration.text):
            number = self._number(declaration.line, match[1], "constant_id")
            if number is not None:
                self.constant_keys |= {match[2]: number, number: number, str(number): number}

    def _read_wgsl(self, declaration: Declaration) -> None:
        if match := _WGSL_VARIABLE.match(declaration.text):
            qualifiers, space, access, name, body = match.groups()
            if space != "storage":
                struct = self._types.get(body.strip())
                body = struct.text.partition("{")[2][:-1] if struct and "{" in struct.text else f"{name}: {body}"
            self._declare(declaration.line, qualifiers, space, "read_write" in access, body)
        elif match := _WGSL_CONSTANT.match(declaration.text):
            number = self._number(declaration.line, match[1], "id")
            key = match[2] if number is None else number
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

    def shader(self, constants: Mapping[Any, Any], limits: Limits) -> Shader:
        """Push constants become a uniform block where the device has too little room for them."""
        uniform, immediate_bytes = self.uniform, 0
        max_immediate_bytes = limits.immediate_bytes * (limits.immediates_with_constants or not self.constant_keys)
        if self.block and uniform is None:
            immediate_bytes = round_up(self.block.size, 16) or max_immediate_bytes
            if not 0 < immediate_bytes <= max_immediate_bytes:
                if not self._portable:
                    raise ShaderError(f"{self.name}: this device cannot take arrays in push constants; use vectors")
                uniform, immediate_bytes = min(set(range(len(self.buffers) + 1)) - set(self.buffers)), 0
        code, entry_point = self.expanded, "main"
        if self.language == "glsl":
            # wgpu knows GLSL by its first line, and naga reads only version 450.
            code = "#version 450\n" + self._with_mended_blocks(uniform)
            # naga lacks this one, and its `barrier()` does the same.
            code = re.sub(r"\bmemoryBarrierShared\s*\(\s*\)", "", code)
        else:
            if uniform is not None:
                code = re.sub(r"var\s*<\s*immediate\s*>", f"@group(0) @binding({uniform}) var<uniform>", code)
            names = [each.function for each in self._declarations if re.search(r"@compute\b", each.text)]
            entry_point = names[0] if len(names) == 1 else "main"
        buffers = tuple(sorted(self.buffers.items()))
        return Shader(self.name, code, buffers, uniform, immediate_bytes, self.resolve(constants), entry_point)

    def _with_mended_blocks(self, uniform: int | None) -> str:
        parts: list[str] = []
        position = 0
        for declaration in self._declarations:
            if match := _GLSL_BLOCK.match(declaration.text):
                parts += self.expanded[position : declaration.start], _glsl_block(match, uniform)
                position = declaration.start + match.end()
        return "".join(parts) + self.expanded[position:]

    def located(self, shader: Shader, message: str) -> ShaderError:
        """A compiler's message, with the file and line that it is about."""
        if not self.lines:
            return ShaderError(f"{self.name}: the source is empty")
        header = self.language == "glsl"
        if span := re.search(r"kind: (.*?), meta: Span \{ start: (\d+)", message, re.DOTALL):
            return self.lines[shader.code.encode().count(b"\n", 0, int(span[2])) - header].error(span[1])
        message = message.split("label = ", 1)[-1].partition("\n")[2].strip() or message
        if self.language == "wgsl" and (place := re.search(r"┌─ \S*:(\d+):\d+", message)):
            first = re.sub(r"^Shader .*?error: ", "", message.splitlines()[0])
            notes = [first, *re.findall(r"= (.*)", message[place.end() :])]
            return self.lines[min(int(place[1]), len(self.lines)) - 1].error("; ".join(notes[:1] + notes[2:]))
        # naga keeps no position for what it finds after parsing GLSL, but it names the function.
        name = re.search(r"Function \[\d+\] '(\w+)'", message)
        definition = next((each for each in self._declarations if name and each.function == name[1]), None)
        detail = "; ".join(re.findall(r"^\s*= (.*)", message, re.MULTILINE)) or message
        if name and definition:
            return definition.line.error(f"in function {name[1]}: {detail}")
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


def _shared_bytes(declarations: Sequence[Declaration]) -> int:
    """At least this much workgroup memory is declared. wgpu does not hold it to the device's limit."""
    constants: dict[str, int] = {}
    for match in filter(None, (_CONSTANT.match(each.text) for each in declarations)):
        with contextlib.suppress(ValueError):
            constants[match[1]] = evaluate(match[2], constants)
    total = 0
    for match in filter(None, (_SHARED.match(each.text) for each in declarations)):
        glsl, wgsl = match.groups("")
        lengths = re.findall(r"\[([^\[\]]*+)\]", glsl.split(",")[0]) or re.findall(r",([^,]+?)>\s*+(?=,|$)", wgsl)
        vector = re.search(r"vec([234])", glsl or wgsl)
        scalar = 2 if "16" in re.sub(r"\[.*|,.*", "", glsl or wgsl) else 4
        with contextlib.suppress(ValueError):
            # The first axes are enough for a lower bound, and keep the product small.
            elements = math.prod(evaluate(length, constants) for length in lengths[:32])
            total += scalar * (int(vector[1]) if vector else 1) * elements
    return total
