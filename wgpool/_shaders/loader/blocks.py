"""The memory layout of a shader's parameter block, and packing Python values into it."""

import re
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._program import round_up
from .integers import evaluate
from .limits import MAX_BLOCK_NUMBERS

_SCALARS = {"int": "i", "uint": "I", "float": "f", "bool": "I", "i32": "i", "u32": "I", "f32": "f"}
_LETTERS = {"i": "i", "u": "I", "f": "f", "": "f", "b": "I"}


class Member(NamedTuple):
    name: str
    code: str  # of `struct`
    offsets: tuple[int, ...]  # one for each scalar


class Block(NamedTuple):
    """`members` is None if the block has a type that is not a 32-bit scalar, a vector or an array of them."""

    members: tuple[Member, ...] | None

    @staticmethod
    def parse(body: str, language: str, padded_arrays: bool) -> "Block":
        """Raises OverflowError if the block is too large to lay out."""
        try:
            return Block(_lay_out(_glsl_members(body) if language == "glsl" else _wgsl_members(body), padded_arrays))
        except (ValueError, KeyError):
            return Block(None)

    @property
    def size(self) -> int:
        return self.members[-1].offsets[-1] + 4 if self.members else 0

    def pack(self, params: Any) -> bytes:
        if isinstance(params, bytes | bytearray | memoryview | np.ndarray | np.void):
            data = params.tobytes() if isinstance(params, np.ndarray | np.void) else bytes(params)
            if len(data) < self.size:
                raise ValueError(f"params has {len(data)} bytes, but the shader's block has {self.size}")
            return data
        if self.members is None:
            raise TypeError("params must be bytes or a numpy array for a block with structs, matrices or 64-bit types")
        names = [member.name for member in self.members]
        if isinstance(params, Mapping):
            if set(params) != set(names):
                raise ValueError(f"params has the keys {list(params)}, but the shader's block has {names}")
            for member in self.members:
                if len(_flat(params[member.name])) != len(member.offsets):
                    raise ValueError(f"params[{member.name!r}] must hold {len(member.offsets)} numbers")
            params = [params[name] for name in names]
        places = [(member, offset) for member in self.members for offset in member.offsets]
        values = _flat(params)
        if len(values) != len(places):
            raise ValueError(f"params has {len(values)} numbers, but the shader's block {names} has {len(places)}")
        packed = bytearray(self.size)
        for (member, offset), value in zip(places, values, strict=True):
            try:
                struct.pack_into("<" + member.code, packed, offset, value)
            except (struct.error, OverflowError) as error:
                raise ValueError(f"params has {value!r} for {member.name}: {error}") from None
        return bytes(packed)


def _flat(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return [each for item in value for each in _flat(item)] if isinstance(value, list | tuple) else [value]


# A member's name, its scalars' code, the length of its vectors and, for an array, their number.
Declared = tuple[str, str, int, int | None]


def _glsl_members(body: str) -> list[Declared]:
    members = []
    for statement in filter(str.strip, re.sub(r"\b(highp|mediump|lowp)\b", "", body).split(";")):
        kind, names = statement.split(None, 1)
        vector = re.fullmatch(r"([iub]?)vec([234])", kind)
        code, width = (_LETTERS[vector[1]], int(vector[2])) if vector else (_SCALARS[kind], 1)
        for name in names.split(","):
            name, _, length = name.strip().partition("[")
            members.append((name.strip(), code, width, evaluate(length.rstrip().rstrip("]")) if length else None))
    return members


def _wgsl_members(body: str) -> list[Declared]:
    pattern = re.compile(r"(\w+):(?:array<([^,]+),([^>]+)>|([^,]+))(?:,|$)")
    body = re.sub(r"\s", "", body)
    members, position = [], 0
    while position < len(body):
        if not (match := pattern.match(body, position)):
            raise ValueError(body)
        (name, element, length, kind), position = match.groups(), match.end()
        vector = re.fullmatch(r"vec([234])<?([iuf])(?:32>)?", element or kind)
        code, width = (_LETTERS[vector[2]], int(vector[1])) if vector else (_SCALARS[element or kind], 1)
        members.append((name, code, width, evaluate(length) if length else None))
    return members


def _lay_out(declared: list[Declared], padded_arrays: bool) -> tuple[Member, ...]:
    if any(length is not None and length < 1 for *_, length in declared):
        raise ValueError("an array has no elements")
    if sum(width * (length or 1) for _, _, width, length in declared) > MAX_BLOCK_NUMBERS:
        raise OverflowError(f"the block has more than the limit of {MAX_BLOCK_NUMBERS:,} numbers; use a storage buffer")
    members, end = [], 0
    for name, code, width, length in declared:
        alignment = 16 if width > 2 or (length and padded_arrays) else 4 * width
        start = round_up(end, alignment)
        offsets = tuple(start + alignment * i + 4 * j for i in range(length or 1) for j in range(width))
        members.append(Member(name, code, offsets))
        end = start + (alignment * length if length else 4 * width)
    return tuple(members)
