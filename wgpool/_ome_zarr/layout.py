"""Checks what the caller asked for, and works out the axes, levels and chunks of an image. It touches no store."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._form import is_real
from .._frontend.arguments import integer, is_sequence, per_axis
from .._ops.blocks import MAX_LEVELS, is_for_each_level, level_factors
from .._program import ceil_div, round_up
from .boxes import Shape, elements_within, grown

SPACE = "zyx"
# By default, levels are added until no axis that they reduce is longer than this.
LAST_SIZE = 256
CHUNK_BYTES, SHARD_BYTES = 2 << 20, 32 << 20
# A small budget must still hold this many chunks, or shards, so it makes the default ones smaller.
CHUNKS_IN_BUDGET, SHARDS_IN_BUDGET = 32, 16
# By default, an image of more chunks than this is sharded.
MAX_FILES = 4096


class Level(NamedTuple):
    shape: Shape
    factors: Shape  # from the level before
    scale: tuple[float, ...]
    translation: tuple[float, ...]


class ImageLayout(NamedTuple):
    axes: str
    units: tuple[str | None, ...]
    levels: list[Level]  # the first is at full resolution
    chunks: Shape | None  # None for the default
    shards: Shape | str | None  # "auto" for the default


class Chunking(NamedTuple):
    chunks: Shape
    shards: Shape | None

    @property
    def file(self) -> Shape:
        """The elements of one file, which must be written together."""
        return self.shards or self.chunks


def image_layout(
    shape: Shape, axes: Any, scale: Any, shift: Any, units: Any, levels: Any, factors: Any, chunks: Any, shards: Any
) -> ImageLayout:
    names = _axis_names(axes, shape)
    if 0 in shape:
        raise ValueError(f"x has no elements: its shape is {shape}")
    sizes = tuple(_number("scale", each) for each in _by_axis("scale", scale, names, 1))
    if min(sizes) <= 0:
        raise ValueError(f"scale must be positive, but is {scale!r}")
    origin = tuple(_number("translation", each) for each in _by_axis("translation", shift, names, 0))
    own_units = tuple(_by_axis("units", units, names, None))
    if not all(isinstance(each, str | None) for each in own_units):
        raise TypeError(f'units must be names such as "micrometer", not {units!r}')
    if factors is None and len({own_units[i] for i in _space(names)}) > 1:
        raise ValueError(f"the axes of space must have one unit unless factors are given, but units is {units!r}")
    found = _levels(Level(shape, (1,) * len(shape), sizes, origin), names, levels, factors)

    if isinstance(shards, str) and shards != "auto":
        raise ValueError(f'shards must be "auto", None or a size, not {shards!r}')
    if shards is not None and not isinstance(shards, str):
        if chunks is None:
            raise ValueError("shards must be multiples of chunks, so give chunks too")
        inner = _sizes("chunks", chunks, names)
        outer = tuple(integer("shards", each, 1) for each in _by_axis("shards", shards, names, inner))
        if any(shard % chunk for shard, chunk in zip(outer, inner, strict=True)):
            raise ValueError(f"shards must be multiples of chunks, but they are {outer} and {inner}")
        shards = outer
    return ImageLayout(names, own_units, found, None if chunks is None else _sizes("chunks", chunks, names), shards)


def label_layout(image: ImageLayout, name: str, shape: Shape) -> ImageLayout:
    """A label image may lack the channel axis, or that and time, or have one element along them."""
    full = dict(zip(image.axes, image.levels[0].shape, strict=True))
    choices = image.axes, image.axes.replace("c", ""), image.axes.lstrip("tc")
    axes = next((each for each in choices if len(each) == len(shape)), "")
    if not axes or any(n != full[axis] and (n != 1 or axis in SPACE) for axis, n in zip(axes, shape, strict=True)):
        raise ValueError(
            f"labels[{name!r}] has shape {shape}, but must have the image's, {tuple(full.values())}. "
            "It may leave out c, or t and c, or have one element along them."
        )

    def kept(values: Any) -> Any:
        return tuple(values[image.axes.index(axis)] for axis in axes) if isinstance(values, tuple) else values

    def own(level: Level) -> Level:
        sizes = tuple(map(min, kept(level.shape), shape))
        return Level(sizes, kept(level.factors), kept(level.scale), kept(level.translation))

    return ImageLayout(axes, kept(image.units), list(map(own, image.levels)), kept(image.chunks), kept(image.shards))


def chunkings(layout: ImageLayout, itemsize: int, budget: int) -> list[Chunking]:
    """One for each level. They are all the same, but that none is larger than its level needs."""
    shape, space = layout.levels[0].shape, _space(layout.axes)
    if layout.levels[1:]:
        # A tile holds whole files and whole blocks. The default sides are powers of two, so odd factors take several.
        budget //= math.prod(factor // (factor & -factor) for factor in layout.levels[1].factors)
    elements = min(CHUNK_BYTES, budget // CHUNKS_IN_BUDGET) // itemsize
    chunks, shards = layout.chunks or grown((1,) * len(shape), shape, elements, space), layout.shards
    if isinstance(shards, str):
        elements = min(SHARD_BYTES, budget // SHARDS_IN_BUDGET) // itemsize
        # A shard spans time and channels only once it holds all of space.
        shards = grown(grown(chunks, shape, elements, space), shape, elements)
        few = math.prod(map(ceil_div, shape, chunks)) <= MAX_FILES
        shards = None if few or elements_within(shards, shape) == elements_within(chunks, shape) else shards

    def clipped(shape: Shape) -> Chunking:
        inner = tuple(map(min, chunks, shape))
        return Chunking(inner, shards and tuple(map(min, shards, map(round_up, shape, inner))))

    return [clipped(level.shape) for level in layout.levels]


def _axis_names(axes: Any, shape: Shape) -> str:
    if not isinstance(axes, Sequence) or not all(isinstance(each, str) and len(each) == 1 for each in axes):
        raise TypeError(f'axes must have a letter for each axis, like "czyx", not {axes!r}')
    names = "".join(axes)
    if len(names) != len(shape):
        raise ValueError(f"axes is {names!r}, but x has shape {shape}")
    if not re.fullmatch("t?c?[zyx]{2,3}", names) or len(set(names)) < len(names):
        raise ValueError(
            f"axes is {names!r}, but OME-Zarr needs t and c first, if there are any, and then two or three of z, y "
            "and x. numpy.moveaxis reorders an array without copying it."
        )
    return names


def _space(axes: str) -> list[int]:
    return [i for i, axis in enumerate(axes) if axis in SPACE]


def _by_axis(name: str, value: Any, axes: str, default: Any) -> list[Any]:
    """From a value for each axis, a mapping from some of their letters, or one value for all the axes of space."""
    if is_sequence(value):
        return per_axis(name, value, len(axes))
    if not isinstance(value, Mapping):
        value = {axes[i]: value for i in _space(axes) if value is not None}
    if unknown := set(value) - set(axes):
        raise ValueError(f"{name} names {unknown.pop()!r}, but axes is {axes!r}")
    return list(map(value.get, axes, per_axis(name, default, len(axes))))


def _sizes(name: str, value: Any, axes: str) -> Shape:
    return tuple(integer(name, each, 1) for each in _by_axis(name, value, axes, 1))


def _number(name: str, value: Any) -> float:
    if not is_real(value):
        raise TypeError(f"{name} must hold numbers, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value!r}")
    return float(value)


def _levels(first: Level, axes: str, levels: Any, factors: Any) -> list[Level]:
    count = None if levels is None else integer("levels", levels, 0, MAX_LEVELS)
    if is_sequence(factors):
        factors = [_sizes("factors", each, axes) if isinstance(each, Mapping) else each for each in factors]
    if is_for_each_level(factors):
        count = integer("levels", len(factors), 0, MAX_LEVELS) if count is None else count
        steps = [_factors(each, axes) for each in level_factors(factors, count, len(axes))]
    else:
        steps = [] if factors is None else [_factors(factors, axes)] * MAX_LEVELS

    found, reduced = [first], [i for i in _space(axes) if not steps or steps[0][i] > 1]
    while len(found) <= count if count is not None else max(found[-1].shape[i] for i in reduced) > LAST_SIZE:
        last = found[-1]
        found.append(_reduced(last, steps[len(found) - 1] if steps else _toward_cubes(last, axes)))
        if found[-1].shape == last.shape:
            raise ValueError(f"level {len(found) - 1} would be no smaller than the one before, of shape {last.shape}")
    return found


def _factors(value: Any, axes: str) -> Shape:
    factors = _sizes("factors", value, axes)
    if any(factor > 1 and axis not in SPACE for axis, factor in zip(axes, factors, strict=True)):
        raise ValueError(f"time and channels are never reduced, but factors has {factors} for the axes {axes!r}")
    if max(factors) == 1:
        raise ValueError("factors must be above 1 along some axis")
    return factors


def _toward_cubes(level: Level, axes: str) -> Shape:
    """Halves the finest axis of space, and any other that is nearer to its scale than to twice that."""
    reducible = [i for i in _space(axes) if level.shape[i] > 1]
    finest = min((level.scale[i] for i in reducible), default=0)
    return tuple(2 if i in reducible and size < finest * math.sqrt(2) else 1 for i, size in enumerate(level.scale))


def _reduced(level: Level, factors: Shape) -> Level:
    """A translation is the centre of the first element, which moves to the middle of the first block."""
    factors = tuple(factor if size > 1 else 1 for size, factor in zip(level.shape, factors, strict=True))
    along = list(zip(factors, level.scale, level.translation, strict=True))
    scales = tuple(scale * factor for factor, scale, _ in along)
    centres = tuple(centre + scale * (factor - 1) / 2 for factor, scale, centre in along)
    return Level(tuple(map(ceil_div, level.shape, factors)), factors, scales, centres)
