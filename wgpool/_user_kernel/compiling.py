"""Finds a way to compile a user's shader, or else the line that stands in the way."""

import bisect
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from .._errors import ShaderError
from .._program import Limits, Shader
from .._shaders.loader.glsl import GlslSource
from .._shaders.loader.source import Build, Source, TextSource
from .._shaders.loader.spirv import SpirvSource
from .._shaders.loader.tokens import Line, Token, text_of, tokens_of
from .messages import capability_lacking, lacking, plain
from .trial import kind_of, trial

Trial = Callable[[Shader], str]


def compilable(source: Source, gpu: Any, limits: Limits) -> Shader:
    """GLSL that naga cannot read goes through glslc, if that is installed."""
    shader, kind = source.shader(limits), kind_of(gpu)
    if source.shared_bytes > limits.shared_bytes:
        raise ShaderError(
            f"{source.name}: {source.shared_bytes} bytes of workgroup memory exceed {limits.shared_bytes}"
        )
    if not (message := trial(kind, shader)):
        return shader
    if not isinstance(source, GlslSource):
        raise refusal(source, shader, message)
    if glslc := shutil.which("glslc"):
        translated = _through_glslc(glslc, source, shader, limits)
        if not (second := trial(kind, translated)):
            return translated
    if found := lacking(source, gpu.features, second if glslc else None):
        raise found
    raise refusal(source, shader, message, lambda part: trial(kind, part))


def _through_glslc(glslc: str, source: GlslSource, shader: Shader, limits: Limits) -> Shader:
    code = source.text_for_glslc(shader.uniform)
    command = [glslc, "-fshader-stage=compute", "--target-env=vulkan1.1", "-o", "-", "-"]
    done = subprocess.run(command, input=code.encode(), capture_output=True)
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        if found := re.search(r"<stdin>:(\d+): error: (?:'' : +)?(.*)", errors):
            raise _line(source, int(found[1]) - 1).error(found[2].replace("' : ", "': ").strip())
        raise ShaderError(f"{source.name}: {errors.strip() or 'glslc failed'}")
    return shader._replace(code=code, binary=SpirvSource(done.stdout, Build(), source.name).shader(limits).binary)


def _line(source: TextSource, row: int) -> Line:
    return source.lines[min(max(row, 0), len(source.lines) - 1)] if source.lines else Line("", source.name, 1)


def refusal(source: Source, shader: Shader, message: str, attempt: Trial | None = None) -> ShaderError:
    """A compiler's message in plain words, with the file and the line that it is about."""
    if isinstance(source, SpirvSource):
        return ShaderError(f"{source.name}: {capability_lacking(source.capabilities) or plain(message)}")
    assert isinstance(source, TextSource)
    if not source.declarations:
        return ShaderError(f"{source.name}: the source is empty")
    if source.language == "wgsl":
        place = re.search(r"┌─ \S*:(\d+):\d+", message)
        return (
            _line(source, int(place[1]) - 1).error(plain(message))
            if place
            else ShaderError(f"{source.name}: {plain(message)}")
        )
    if span := re.search(r"meta: Span \{ start: (\d+), end: ([1-9]\d*)", message):
        code, start = shader.code.encode(), int(span[1])
        return _line(source, code.count(b"\n", 0, start) - 1).error(
            plain(message, code[start : int(span[2])].decode(errors="replace"))
        )
    # naga keeps no place for what it finds after parsing GLSL. So ever shorter beginnings of the source are tried.
    tokens = list(tokens_of(shader.code.partition("\n")[2]))
    cuts, words = list(_cuts(tokens)), plain(message)

    def has_the_fault(cut: tuple[int, str]) -> bool:
        code = f"#version 450\n{text_of(list(tokens[: cut[0] + 1]))}{cut[1]}"
        return not attempt or plain(attempt(shader._replace(code=code))) == words

    at = bisect.bisect_left(cuts, True, key=has_the_fault)
    if not 0 < at < len(cuts):
        return ShaderError(f"{source.name}: {words}")
    return _line(source, tokens[cuts[at][0]].row).error(words)


def _cuts(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """The last token of each statement and of each block's head, with the text that makes a whole shader of it."""
    ends: list[str | None] = []  # for each open bracket what closes it, or None if it holds no statements
    has_main = False
    for i, (before, token) in enumerate(zip(["", *tokens], tokens, strict=False)):
        has_main |= (before, token) == ("void", "main")
        if token in ("(", "[", "{"):
            holds_statements = token == "{" and (
                before == ")" or (bool(ends) and before not in ("=", ",") and ends[-1])
            )
            ends.append(("} while (false);" if before == "do" else "}") if holds_statements else None)
        elif token in (")", "]", "}"):
            ends.pop()
        if token in (";", "{") and None not in ends:
            yield i, "".join(map(str, reversed(ends))) + " void main() {}" * (not has_main)
