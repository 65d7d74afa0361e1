"""Fills the `Params` of a rendered kernel by name. The struct in the shader is the only record of its layout."""

import functools
import re
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._program import Shader, round_up

_COMMENT = re.compile(r"//.*")
_STRUCT = re.compile(r"struct (\w+) \{([^}]*)\}")
_MEMBER = re.compile(r"(@align\(16\) )?(\w+): (array<[\w<>]+, \d+>|[\w<>]+)")
_ARRAY = re.compile(r"array<([\w<>]+), (\d+)>")
_INTEGERS = {"u32": 4, "i32": 4, "vec2<u32>": 8, "vec4<u32>": 16}


class _Type(NamedTuple):
    size: int
    alignment: int
    pack: Callable[[Any], bytes]


def pack(shader: Shader, values: Mapping[str, Any]) -> bytes:
    """A struct is given as a mapping, an array as a list or as its first bytes, and a vector of words as one integer,
    low word first.

    `first_group` is left at 0 for the dispatcher to fill.
    """
    return _layout(shader.code).pack({"first_group": 0, **values})


@functools.lru_cache(maxsize=512)
def _layout(code: str) -> _Type:
    return _type("Params", dict(_STRUCT.findall(_COMMENT.sub("", code))))


def _type(name: str, structs: Mapping[str, str]) -> _Type:
    if size := _INTEGERS.get(name):
        mask = (1 << 8 * size) - 1
        return _Type(size, size, lambda value: (value & mask).to_bytes(size, "little"))
    if name == "f32":
        return _Type(4, 4, struct.Struct("<f").pack)
    if array := _ARRAY.fullmatch(name):
        element = _type(array[1], structs)
        size = element.size * int(array[2])

        def pack_elements(each: Any) -> bytes:
            return each.ljust(size, b"\0") if isinstance(each, bytes) else b"".join(map(element.pack, each))

        return _Type(size, element.alignment, pack_elements)
    return _struct(name, structs)


def _struct(name: str, structs: Mapping[str, str]) -> _Type:
    members, end, alignment = [], 0, 4
    for aligned, member, type_name in _MEMBER.findall(structs[name]):
        kind = _type(type_name, structs)
        alignment = max(alignment, own := 16 if aligned else kind.alignment)
        members.append((member, bytes(round_up(end, own) - end), kind.pack))
        end = round_up(end, own) + kind.size
    size = round_up(end, alignment)

    def pack_members(values: Mapping[str, Any]) -> bytes:
        assert len(values) == len(members), f"{name} has {[each[0] for each in members]}, not {list(values)}"
        return b"".join([gap + each(values[member]) for member, gap, each in members]).ljust(size, b"\0")

    return _Type(size, alignment, pack_members)
