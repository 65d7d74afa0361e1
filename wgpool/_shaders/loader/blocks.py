"""The memory layout of a shader's parameter block, and packing Python values into it."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._program import round_up
from .limits import MAX_BLOCK_NUMBERS


class Declared(NamedTuple):
    """A member as a shader declares it."""

    name: str
    code: str  # of its scalars, for `struct`
    width: int  # of its vectors
    length: int | None = None  # if it is an array
    alignment: int = 0  # these three are given by attributes, if at all
    size: int = 0
    offset: int = 0


class Member(NamedTuple):
    name: str
    code: str  # of `struct`
    offsets: tuple[int, ...]  # one for each scalar


class Block(NamedTuple):
    """`members` is None if the block has a type that is not a 32-bit scalar, a vector or an array of them."""

    members: tuple[Member, ...] | None

    @staticmethod
    def of(declared: Sequence[Declared | None], padded_arrays: bool) -> "Block":
        """None stands for a member of another type. Raises OverflowError if the block is too large to lay out."""
        known = [each for each in declared if each and each.length != 0]
        if sum(each.width * (each.length or 1) for each in known) > MAX_BLOCK_NUMBERS:
            raise OverflowError(
                f"the block has more than the limit of {MAX_BLOCK_NUMBERS:,} numbers; use a storage buffer"
            )
        members, end = [], 0
        for name, code, width, length, alignment, size, offset in known:
            stride = 16 if width > 2 or (length and padded_arrays) else 4 * width
            start = round_up(max(end, offset), max(stride, alignment))
            members.append(
                Member(name, code, tuple(start + stride * i + 4 * j for i in range(length or 1) for j in range(width)))
            )
            end = start + (size or (stride * length if length else 4 * width))
        return Block(tuple(members) if len(known) == len(declared) else None)

    @property
    def size(self) -> int:
        return max(member.offsets[-1] for member in self.members) + 4 if self.members else 0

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
