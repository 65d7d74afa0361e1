"""Which dtypes a shader's storage buffer is meant for, going by its declaration."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType
from .outline import Declaration

# Each pattern matches the scalar, vector and matrix types that are made of one dtype.
_TYPES = {
    "glsl": {
        "float16": r"float16_t|f16(?:vec|mat)[234x]+",
        "float32": r"float|(?:vec|mat)[234x]+",
        "float64": r"double|d(?:vec|mat)[234x]+",
        "int32": r"int|ivec[234]",
        "uint32": r"uint|uvec[234]",
        "int64": r"int64_t|i64vec[234]",
        "uint64": r"uint64_t|u64vec[234]",
    },
    "wgsl": {
        "float16": r"f16|(?:vec|mat)[234x]+h",
        "float32": r"f32|(?:vec|mat)[234x]+f",
        "float64": r"f64",
        "int32": r"i32|vec[234]i",
        "uint32": r"u32|vec[234]u",
        "int64": r"i64",
        "uint64": r"u64",
    },
}
_PATTERNS = {
    language: re.compile("|".join(f"(?P<{dtype}>{pattern})" for dtype, pattern in types.items()))
    for language, types in _TYPES.items()
}
_WORD_VECTOR = re.compile(r"uvec[24]|vec[24](?:u|<u32>)")
_RAW = "vectors of words"
_REINTERPRETS = re.compile(r"\b(?:bitcast|u?intBitsToFloat|floatBitsToU?[iI]nt|(?:un)?pack[A-Za-z]*\dx\d|0[xX])")
_TAKES_BITS = re.compile(r"<<|>>|> > [\w(]|&\s*+\d|\b(?:extractBits|insertBits|bitfieldExtract|bitfieldInsert)\b")


class ElementTypes(NamedTuple):
    declared: tuple[str, ...]  # the names of the dtypes that the buffer is made of
    packed: frozenset[DType]  # those that the shader seems to keep in it on purpose, the declared ones included

    def suit(self, dtype: DType) -> bool:
        # No shader language has bfloat16, so it travels in words, as a float16 may.
        in_words = dtype.name == "bfloat16" and np.dtype(np.uint16) in self.packed
        return not self.declared or dtype in self.packed or in_words


def element_types(
    buffers: Iterable[Sequence[str]], named: Mapping[Any, Sequence[str]], language: str, used: Sequence[Declaration]
) -> list[ElementTypes]:
    """Each of `buffers` has the tokens of a type, and `named` those of each struct and alias."""
    code = " ".join(token for declaration in used for token in declaration.tokens)
    # Shaders have no 8-bit or 16-bit integers, so such elements travel in words. Nothing declares that, but a shader
    # that does it must take the words apart. These are numpy's letters for the dtypes that its words may hold.
    in_words = "?bBhHiIef" if _REINTERPRETS.search(code) else "?bBhHiI" if _TAKES_BITS.search(code) else ""
    named_parts = {name: _parts(tokens, named, language) for name, tokens in named.items()}
    results = []
    for tokens in buffers:
        parts = new = _parts(tokens, named, language)
        while new := set().union(*(named_parts.get(part, ()) for part in new)) - parts:
            parts |= new
        declared = parts & _TYPES[language].keys()
        # Vectors of unsigned words are the usual way to move any bytes at all.
        packed = "?bBhHiIqQefd" if _RAW in parts else in_words if declared & {"int32", "uint32"} else ""
        results.append(ElementTypes(tuple(sorted(declared)), frozenset(map(np.dtype, [*declared, *packed]))))
    return results


def types_in_words(declared: set[str]) -> ElementTypes:
    """For a shader that has no text to judge by, whose integers may hold anything."""
    packed = "?bBhHiIqQefd" if declared & {"int32", "uint32"} else ""
    return ElementTypes(tuple(sorted(declared)), frozenset(map(np.dtype, [*declared, *packed])))


def _parts(tokens: Sequence[str], named: Mapping[Any, Sequence[str]], language: str) -> set[str]:
    """The names of the dtypes, structs and aliases that a type mentions, and `_RAW` if it has vectors of words."""
    matches = map(_PATTERNS[language].fullmatch, set(tokens))
    parts = {match.lastgroup or "" for match in matches if match} | {token for token in tokens if token in named}
    return parts | {_RAW} if _WORD_VECTOR.search("".join(tokens)) else parts
