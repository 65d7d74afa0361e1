"""Reads a SPIR-V module, and mends it for naga: constants are frozen, views get bindings, and access is stated.

The numbers are those of Khronos' specification.
"""

import operator
import struct
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import ShaderError
from .blocks import Block, Member
from .buffer_types import types_in_words
from .integers import quotient
from .limits import MAX_BLOCK_NUMBERS, MAX_SPIRV_BYTES
from .source import Build, Source, as_scalar

MAGIC = 0x07230203
# Instructions
NAME, MEMBER_NAME, ENTRY_POINT, MODE, MODE_ID, VARIABLE, FUNCTION, DECORATE, DECORATE_MEMBER = (
    5,
    6,
    15,
    16,
    331,
    59,
    54,
    71,
    72,
)
BOOL, INT, FLOAT, VECTOR, MATRIX, ARRAY, RUNTIME_ARRAY, STRUCT, POINTER = 20, 21, 22, 23, 24, 28, 29, 30, 32
TRUE, FALSE, CONSTANT, COMPOSITE, SPEC_TRUE, SPEC_FALSE, SPEC, SPEC_COMPOSITE, SPEC_OP = (
    41,
    42,
    43,
    44,
    48,
    49,
    50,
    51,
    52,
)
CAPABILITY, EXTRACT, REMAINDER, MODULUS = 17, 81, 138, 139
# Decorations, storage classes, execution modes and a built-in
SPEC_ID, BUFFER_BLOCK, STRIDE, BUILT_IN, NON_WRITABLE, NON_READABLE, BINDING, SET, OFFSET = (
    1,
    3,
    6,
    11,
    24,
    25,
    33,
    34,
    35,
)
IMAGES, UNIFORM, WORKGROUP, PUSHED, STORAGE = 0, 2, 4, 9, 12
UNHEEDED = 0, 19, 20, 42  # RelaxedPrecision, Restrict, Aliased and NoContraction, of each of which naga would warn
LOCAL_SIZE, LOCAL_SIZE_ID, WORKGROUP_SIZE = 17, 38, 25

# What `SPEC_OP` may compute. Those of the second table take their operands as signed.
_UNSIGNED: dict[int, Callable[..., Any]] = {
    113: int,
    126: operator.neg,
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    134: quotient,
    137: operator.mod,
    164: operator.eq,
    165: operator.ne,
    166: operator.or_,
    167: operator.and_,
    168: operator.not_,
    169: lambda chooser, a, b: a if chooser else b,
    170: operator.eq,
    171: operator.ne,
    172: operator.gt,
    174: operator.ge,
    176: operator.lt,
    178: operator.le,
    194: operator.rshift,
    196: lambda a, b: a << min(b, 32),
    197: operator.or_,
    198: operator.xor,
    199: operator.and_,
    200: operator.invert,
}
_SIGNED: dict[int, Callable[..., Any]] = {
    114: int,
    135: quotient,
    138: lambda a, b: a - b * quotient(a, b),
    139: operator.mod,
    173: operator.gt,
    175: operator.ge,
    177: operator.lt,
    179: operator.le,
    195: operator.rshift,
}

Instruction = list[int]  # its number, and then its operands


def _text(words: list[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode(errors="replace")


class SpirvSource(Source):
    language = "spirv"

    def __init__(self, data: bytes, build: Build, name: str = "<source>") -> None:
        super().__init__(name, build)
        if len(data) > MAX_SPIRV_BYTES:
            raise ShaderError(f"{name}: the module has more than the limit of {MAX_SPIRV_BYTES:,} bytes")
        order = {MAGIC.to_bytes(4, "little"): "<", MAGIC.to_bytes(4, "big"): ">"}.get(data[:4])  # type: ignore[call-overload, unused-ignore]
        if not order or len(data) % 4 or len(data) < 20:
            raise ShaderError(f"{name}: this is not a SPIR-V module")
        words = np.frombuffer(data, f"{order}u4").tolist()
        self._header, self._module, at = words[:5], list[Instruction](), 5
        while at < len(words):
            if not 0 < (count := words[at] >> 16) <= len(words) - at:
                raise ShaderError(f"{name}: the module is damaged or cut short at byte {4 * at:,}")
            self._module.append([words[at] & 0xFFFF, *words[at + 1 : at + count]])
            at += count
        try:
            self._index()
            self._freeze()
            self._bind()
        except (LookupError, RecursionError, ZeroDivisionError, StopIteration, struct.error):
            raise ShaderError(f"{name}: the module is not that of a valid compute shader") from None

    def _all(self, *kinds: int) -> list[Instruction]:
        return [each for each in self._module if each[0] in kinds]

    def _index(self) -> None:
        self._types = {each[1]: each for each in self._all(*range(BOOL, POINTER + 1))}
        self._names: dict[Any, str] = {each[1]: _text(each[2:]) for each in self._all(NAME)}
        self._names |= {(each[1], each[2]): _text(each[3:]) for each in self._all(MEMBER_NAME)}
        # By the target, which for a member is its struct and its place. Each has the instruction, whose last word is
        # its value.
        self._marks: defaultdict[Any, dict[int, Instruction]] = defaultdict(dict)
        for each in self._all(DECORATE, DECORATE_MEMBER):
            self._marks[each[1] if each[0] == DECORATE else (each[1], each[2])][each[2 + (each[0] != DECORATE)]] = each
        entries = {_text(each[3:]): each[2] for each in self._all(ENTRY_POINT) if each[1] == 5}
        self._entry = next(iter(entries)) if len(entries) == 1 else "main"
        self._entry_number = entries[self._entry]
        self.capabilities = {each[1] for each in self._all(CAPABILITY)}

    def _scalar(self, kind: int) -> str:
        """The GLSL name of a scalar type of 32 bits, or else ""."""
        kind, _, *details = self._types[kind]
        return {(BOOL,): "bool", (INT, 32, 1): "int", (INT, 32, 0): "uint", (FLOAT, 32): "float"}.get(
            (kind, *details), ""
        )

    def _freeze(self) -> None:
        numbers = {target: marks[SPEC_ID][-1] for target, marks in self._marks.items() if SPEC_ID in marks}
        keys = {key: number for target, number in numbers.items() for key in (number, self._names.get(target, number))}
        given, constants = self._values(keys), {each[2]: each for each in self._all(*range(TRUE, SPEC_OP + 1))}
        (mode,) = [
            each
            for each in self._all(MODE, MODE_ID)
            if each[1:3] in ([self._entry_number, LOCAL_SIZE], [self._entry_number, LOCAL_SIZE_ID])
        ] or [[]]
        built_in = [constants[n] for n, marks in self._marks.items() if marks.get(BUILT_IN, [0])[-1] == WORKGROUP_SIZE]
        sides = built_in[0][3:] if built_in else mode[3:] if mode[2] == LOCAL_SIZE_ID else []
        # A side shares its number with any constant that has its value. Its own default is 1, and the other is meant.
        defaults = sorted((each[3], numbers[n]) for n, each in constants.items() if each[0] == SPEC and n in numbers)
        given = {number: default for default, number in defaults if number in map(numbers.get, sides)} | given
        for n, side in zip(sides, self.build.workgroup_size or (), strict=False):
            if n in numbers:
                given[numbers[n]] = side
            elif constants[n][3] != side:
                raise ValueError("workgroup_size cannot change a side that the module has compiled into a constant")
        self._values_of: dict[int, int] = {}
        for number, each in constants.items():
            if numbers.get(number) in given:
                kind = self._scalar(each[1])
                value = as_scalar(given[numbers[number]], kind, self._names.get(number, numbers[number]))
                if not kind:
                    raise ValueError(f"constant {numbers[number]} cannot be set, since it does not have 32 bits")
                self._set(
                    each, int.from_bytes(np.float32(value).tobytes(), "little") if kind == "float" else int(value)
                )
            elif each[0] == SPEC_OP:
                self._set(each, self._computed(each[3], each[4:], constants))
            elif each[0] >= SPEC_TRUE:
                each[0] -= SPEC_TRUE - TRUE
            self._values_of[number] = each[3] if each[0] == CONSTANT else each[0] == TRUE
        size = self.build.workgroup_size or [self._values_of[n] for n in sides] or mode[3:]
        mode[:] = MODE, self._entry_number, LOCAL_SIZE, *size

    def _set(self, constant: Instruction, value: int) -> None:
        is_bool = self._types[constant[1]][0] == BOOL
        constant[:] = (
            [TRUE if value else FALSE, *constant[1:3]] if is_bool else [CONSTANT, *constant[1:3], value % (1 << 32)]
        )

    def _computed(self, op: int, operands: list[int], constants: dict[int, Instruction]) -> int:
        if op == EXTRACT:
            return self._values_of[constants[operands[0]][3 + operands[1]]]
        if op not in _UNSIGNED | _SIGNED or not all(
            self._scalar(constants[n][1]) in ("int", "uint", "bool") for n in operands
        ):
            raise ShaderError(
                f"{self.name}: of specialization constants, only 32-bit integers and bools can be combined"
            )
        values = [self._values_of[n] for n in operands]
        try:
            return int(_SIGNED[op](*(n - (n >> 31 << 32) for n in values)) if op in _SIGNED else _UNSIGNED[op](*values))
        except (TypeError, ValueError):
            raise LookupError from None

    def _bind(self) -> None:
        start, views = (
            next(i for i, each in enumerate(self._module) if each[0] == FUNCTION),
            defaultdict[int, list[Any]](list),
        )
        mentioned = {word for each in self._module[start:] for word in each[1:]}
        for _, pointer, number, space, *_ in (each for each in self._module[:start] if each[0] == VARIABLE):
            kind, marks = self._types[pointer][3], self._marks[number]
            if space == WORKGROUP:
                self.shared_bytes += self._least_bytes(kind)
            elif space == IMAGES or marks.get(SET, [0])[-1]:
                raise ShaderError(f"{self.name}: only buffers can be bound, and only in set 0")
            elif space == STORAGE or (space == UNIFORM and BUFFER_BLOCK in self._marks[kind]):
                is_written = NON_WRITABLE not in marks and any(
                    NON_WRITABLE not in self._marks[kind, i] for i in range(len(self._types[kind]) - 2)
                )
                views[marks[BINDING][-1]].append((number not in mentioned, is_written, number, kind))
            elif space in (UNIFORM, PUSHED):
                if self.block:
                    raise ShaderError(f"{self.name}: a kernel may have only one uniform or push-constant block")
                self._pushed, self.uniform = number, marks[BINDING][-1] if space == UNIFORM else None
                self._take_parameters(kind)
        self._stated: list[Instruction] = []
        self.buffers = {
            n: any(written for unused, written, *_ in own if unused == min(own)[0]) for n, own in views.items()
        }
        for binding, own in sorted(views.items()):
            for i, (is_unused, _, number, _) in enumerate(sorted(own)):
                self._marks[number][BINDING][-1] = self._new_view(binding) if i and not is_unused else binding
                self._stated += [] if self.buffers[binding] else [[DECORATE, number, NON_WRITABLE]]
            self.element_types.append(types_in_words({name for *_, kind in own for name in self._dtypes(kind)}))

    def _dtypes(self, kind: int) -> set[str]:
        op, _, *parts = self._types[kind]
        if op in (INT, FLOAT):
            return {f"{'float' if op == FLOAT else 'int' if parts[1] else 'uint'}{parts[0]}"} & {*np.sctypeDict}
        return set().union(*map(self._dtypes, set(parts if op == STRUCT else parts[:1])))

    def _least_bytes(self, kind: int) -> int:
        op, _, *parts = self._types[kind]
        if op in (VECTOR, MATRIX, ARRAY):
            return self._least_bytes(parts[0]) * (self._values_of[parts[1]] if op == ARRAY else parts[1])
        return parts[0] // 8 if op in (INT, FLOAT) else 4

    def _take_parameters(self, block: int) -> None:
        members = list[Member]()
        for i, kind in enumerate(self._types[block][2:]):
            starts, width = range(first := self._marks[block, i][OFFSET][-1], first + 1), 1
            if self._types[kind][0] == ARRAY:
                stride, (kind, length) = self._marks[kind][STRIDE][-1], self._types[kind][2:4]
                starts = range(first, first + stride * self._values_of[length], stride or 1)
                self.portable &= stride % 16 == 0
            if self._types[kind][0] == VECTOR:
                kind, width = self._types[kind][2:4]
            code = {"int": "i", "uint": "I", "float": "f"}.get(self._scalar(kind))
            if not code or not starts or not 0 < width <= 4 or starts.stop > 4 * MAX_BLOCK_NUMBERS:
                self.block = Block(None)
                return
            members.append(
                Member(
                    self._names.get((block, i), str(i)), code, tuple(at + 4 * j for at in starts for j in range(width))
                )
            )
        self.block = Block(tuple(members))

    def _written(self, uniform: int | None) -> dict[str, Any]:
        def is_kept(each: Instruction) -> bool:
            mark = each[2] if each[0] == DECORATE else each[3] if each[0] == DECORATE_MEMBER else None
            return mark not in (SPEC_ID, NON_WRITABLE, NON_READABLE, *UNHEEDED) and (mark, each[-1]) != (
                BUILT_IN,
                WORKGROUP_SIZE,
            )

        module, stated = [list(each) for each in self._module if is_kept(each)], list(self._stated)
        for each in module:
            # naga would take the modulus in float32. Vulkan defines neither of the two for negative numbers.
            each[0] = REMAINDER if each[0] == MODULUS else each[0]
        if uniform is not None and self.uniform is None:
            stated += [DECORATE, self._pushed, SET, 0], [DECORATE, self._pushed, BINDING, uniform]
            for each in module:
                if each[0] in (POINTER, VARIABLE) and each[(at := 2 + (each[0] == VARIABLE)) :][:1] == [PUSHED]:
                    each[at] = UNIFORM
        at = next(
            (i for i, each in enumerate(module) if each[0] in (DECORATE, DECORATE_MEMBER) or each[0] in range(19, 33)),
            0,
        )
        module[at:at] = stated
        words = [*self._header, *(word for op, *rest in module for word in (len(rest) + 1 << 16 | op, *rest))]
        code = f"// SPIR-V of {len(module):,} instructions, with the entry point {self._entry}"
        return {"code": code, "binary": np.array(words, "=u4").tobytes(), "entry_point": self._entry}
