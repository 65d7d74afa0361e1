"""Says in plain words why a shader cannot run."""

import re
from collections.abc import Collection

from .._errors import ShaderError
from .._shaders.loader.glsl import GlslSource
from .._shaders.loader.tokens import Token, flat

# What wgpu cannot run at all, by the names that show it in GLSL, and by SPIR-V's capabilities.
_NEVER = {
    "8- and 16-bit integers": (r"u?int(8|16)_t|[iu](8|16)vec\d|(un)?pack(8|16|32)", {22, 39, 4448, 4449}),
    "cooperative matrices": (r"[fiu]?coop[mM]at\w*", {5357, 6022}),
    "bfloat16 and 8-bit floats": (r"bfloat16_t|bf16vec\d|floate\dm\d_t|fe\dm\dvec\d", {4212, 5116}),
    "pointers to buffers": (r"buffer_reference", {5347}),
    "images and samplers": (r"[iu]?(image|sampler|texture)([123]D|Cube|Buffer)\w*", set[int]()),
    "clocks": (r"clock\w*(ARB|EXT)", {5055}),
    "Vulkan's memory model": (r"gl_(Scope|Semantics|StorageSemantics)\w+|\w+coherent", {5345}),
}
# What only glslc reads.
_WITH_GLSLC = {
    "atomics": r"atomic[A-Z]\w+",
    "subgroups": r"subgroup[A-Z]\w+|gl_(Num)?Subgroup\w+",
    "64-bit integers": r"u?int64_t|[iu]64vec\d",
    "these qualifiers": r"coherent|volatile|precise",
    "fences without a barrier()": r"(groupM|m)emoryBarrier\w*",
}
_FEATURES = {
    "subgroup-barrier": r"barrier",
    "subgroup": _WITH_GLSLC["subgroups"],
    "shader-f16": r"float16_t|f16(vec|mat)\w+",
    "shader-f64": r"double|d(vec|mat)[234x]+",
    "shader-int64": _WITH_GLSLC["64-bit integers"],
}
_SCALARS = {"Sint": "int", "Uint": "uint", "Float": "float", "Bool": "bool"}
_WIDTHS = {"Bi": 2, "Tri": 3, "Quad": 4}


def lacking(source: GlslSource, features: Collection[str], after_glslc: str | None) -> ShaderError | None:
    """The first use of a construct that cannot run. If glslc was tried, `after_glslc` is why its module was refused."""
    causes = {pattern: f"wgpu cannot run {what}" for what, (pattern, _) in _NEVER.items()}
    causes |= {
        own: f"this needs the feature {name!r}, which the device lacks"
        for name, own in _FEATURES.items()
        if name not in features
    }
    for what, pattern in _WITH_GLSLC.items():
        hint = f"only glslc reads {what}, and it is not installed (Debian and Ubuntu: apt-get install glslc)"
        causes.setdefault(
            pattern, hint if after_glslc is None else f"wgpu cannot run this use of {what} ({plain(after_glslc)})"
        )
    tokens = [token for token in flat(source.items(None)) if isinstance(token, Token)]
    for pattern, cause in causes.items():
        if token := next(filter(re.compile(pattern).fullmatch, tokens), None):
            return source.lines[token.row].error(f"{token}: {cause}")
    return None


def capability_lacking(capabilities: set[int]) -> str:
    return next((f"wgpu cannot run {what}" for what, (_, numbers) in _NEVER.items() if numbers & capabilities), "")


def plain(message: str, text: str = "") -> str:
    """Without the names of wgpu's functions, the numbers of naga's expressions, or Rust's notation.

    `text` is the part of the source that the message is about.
    """
    if found := re.search(r"kind: (\w+)(?:\((.*?)\))?, meta", message, re.DOTALL):
        kind, details = found[1], re.findall(r'"(.*?)"', found[2] or "")
        words = re.sub(r"\B(?=[A-Z])", " ", kind).lower()
        if kind == "InvalidToken":
            return f"{text!r} is not expected here"
        message = details[0] if kind == "SemanticError" and details else f"{words} {' '.join(details) or text}"
    else:
        lines = [
            line.strip(" =")
            for line in message.splitlines()
            if not re.search(r"[│┌]|^\s*In wgpu|Caused by|Validation Error$", line)
        ]
        lines = [re.sub(r"^Shader .*?error: ", "", line) for line in lines if line]
        message = "; ".join(dict.fromkeys([line for line in lines if not line.endswith("is invalid")] or lines))
    message = re.sub(
        r"Scalar \{ kind: (\w+), width: (\d) \}",
        lambda scalar: _SCALARS.get(scalar[1], scalar[1]) + {"2": "16", "8": "64"}.get(scalar[2], ""),
        message,
    )
    message = re.sub(
        r"Vector \{ size: (\w+), scalar: (\w+) \}",
        lambda vector: f"vector of {_WIDTHS[vector[1]]} {vector[2]}s",
        message,
    )
    message = re.sub(r"\[\d+\] \(of type (?:Scalar\((\w+)\)|([\w ]+))\)", r"\1\2", message)
    return re.sub(r" ?\[\d+\]", "", message).strip()[:400]
