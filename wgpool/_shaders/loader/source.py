"""What a shader binds and takes, in any language. glsl.py, wgsl.py and spirv.py each read one."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._errors import ShaderError
from ..._program import Limits, Shader, round_up
from .blocks import Block, Declared
from .buffer_types import ElementTypes
from .integers import evaluate
from .limits import MAX_BUFFERS
from .outline import outline
from .preprocess import Preprocessor
from .tokens import Items, Line, flat


class Build(NamedTuple):
    """What a build system and a program would set."""

    defines: Mapping[str, Any] = {}
    constants: Mapping[Any, Any] = {}
    include_dirs: Sequence[Path] = ()
    workgroup_size: tuple[int, ...] | None = None  # three sides


class Source:
    language = ""

    def __init__(self, name: str, build: Build) -> None:
        self.name, self.build = name, build
        self.buffers: dict[int, bool] = {}  # whether the array for each of the user's binding numbers is written
        # A second view of a binding gets a number of its own. These are those numbers, each with the user's.
        self.views: dict[int, int] = {}
        self.element_types: list[ElementTypes] = []  # of each array
        self.block: Block | None = None
        self.uniform: int | None = None  # the block's binding, unless it holds push constants
        self.portable = True  # whether push constants would lie the same in a uniform block
        self.overrides: tuple[tuple[int | str, float], ...] = ()  # the constants that are left for wgpu to set
        self.has_overrides = False  # whether it has any such, given or not
        self.shared_bytes = 0  # a lower bound. wgpu does not hold workgroup memory to the device's limit.

    def _written(self, uniform: int | None) -> dict[str, Any]:
        """The fields of a `Shader` that hold its code, with any push constants at that binding."""
        raise NotImplementedError

    @property
    def places(self) -> list[int]:
        """For each storage binding of the shader, the place of its array among a call's."""
        numbers = sorted(self.buffers)
        return [*range(len(numbers)), *map(numbers.index, self.views.values())]

    def shader(self, limits: Limits) -> Shader:
        """Push constants become a uniform block where the device has too little room for them."""
        uniform, immediate_bytes = self.uniform, 0
        buffers = (*sorted(self.buffers.items()), *((view, self.buffers[own]) for view, own in self.views.items()))
        room = limits.immediate_bytes * (limits.immediates_with_constants or not self.has_overrides)
        if self.block and uniform is None:
            immediate_bytes = round_up(self.block.size, 16) or room
            if not 0 < immediate_bytes <= room:
                if not self.portable:
                    raise ShaderError(f"{self.name}: this device cannot take arrays in push constants; use vectors")
                uniform, immediate_bytes = min(set(range(len(buffers) + 1)) - dict(buffers).keys()), 0
        fields: dict[str, Any] = {"uniform": uniform, "immediate_bytes": immediate_bytes, "constants": self.overrides}
        return Shader(self.name, buffers=buffers, **fields | self._written(uniform))

    def _new_view(self, binding: int) -> int:
        self.views[number := max([*self.buffers, *self.views, self.uniform or 0]) + 1] = binding
        return number

    def _values(self, keys: Mapping[Any, int | str]) -> dict[int | str, float]:
        """The constants that are given, by the key that `keys` has for each name and number of the shader's."""
        values = {}
        for name, value in self.build.constants.items():
            value = value.item() if isinstance(value, np.generic) else value
            if (key := keys.get(int(name) if isinstance(name, str) and name.isdecimal() else name)) is None:
                names = [each for each in keys if isinstance(each, str)] or list(keys)
                raise ValueError(f"constants has {name!r}, but the shader's constants are {names}")
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise ValueError(f"constants[{name!r}] must be a finite number, not {value!r}")
            values[key] = value
        return values


def as_scalar(value: float, kind: str, name: object) -> float:
    """A constant's value, in a GLSL scalar type."""
    low, high = {"int": (-(1 << 31), 1 << 31), "uint": (0, 1 << 32)}.get(kind, (-math.inf, math.inf))
    if not low <= value < high or (high < math.inf and value != int(value)):
        raise ValueError(f"constants[{name!r}] is {value!r}, which the shader's {kind} cannot hold")
    return bool(value) if kind == "bool" else int(value) if high < math.inf else float(value)


class TextSource(Source):
    def __init__(self, text: str, build: Build, path: Path | None = None) -> None:
        super().__init__(path.name if path else "<source>", build)
        reader = Preprocessor(self.language, build.include_dirs)
        reader.feed(
            "".join(f"#define {name} {_literal(value)}\n" for name, value in build.defines.items()), "<defines>"
        )
        reader.feed(text, str(path or self.name), path)
        self.lines, self.extensions = reader.lines, reader.extensions
        self.declarations = outline(reader.text(), self.lines, self.language)

    def _number(self, line: Line, items: Items | None) -> int | None:
        """That of a binding, a group or a constant, if there is one."""
        with contextlib.suppress(ValueError):
            if items is None or 0 <= (number := evaluate(flat(items))) < 1 << 32:
                return None if items is None else number
        raise line.error("binding, group and constant numbers must be literals or macros, from 0 to 2^32 - 1")

    def _binding(self, line: Line, group: Items | None, binding: Items | None, lack: str) -> int:
        """`lack` says what is wrong if there is none."""
        if number := self._number(line, group):
            raise line.error(f"everything must be bound in group (set) 0, not {number}")
        if (number := self._number(line, binding)) is None:
            raise line.error(lack)
        if number == self.uniform:
            raise line.error(f"binding {number} is declared twice")
        if len(self.buffers) >= MAX_BUFFERS:
            raise line.error(f"there are more storage buffers than the limit of {MAX_BUFFERS:,}")
        return number

    def _take_block(
        self, line: Line, binding: int | None, declared: Sequence[Declared | None], padded_arrays: bool
    ) -> None:
        if self.block:
            raise line.error("a kernel may have only one uniform or push-constant block")
        if binding in self.buffers:
            raise line.error(f"binding {binding} is declared twice")
        try:
            self.block, self.uniform = Block.of(declared, padded_arrays), binding
        except OverflowError as error:
            raise line.error(str(error)) from None
        self.portable = self.block == Block.of(declared, padded_arrays=True)


def _literal(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return "" if value is None else " ".join(str(value).split())
