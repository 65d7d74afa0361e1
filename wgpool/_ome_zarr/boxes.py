"""Sizes of blocks, and the boxes that cut an array into such blocks."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from .._ir import Box

Shape = tuple[int, ...]


def grown(block: Shape, shape: Shape, elements: int, axes: Iterable[int] | None = None) -> Shape:
    """Keeps doubling the shortest side of a block, until it covers `shape` or would exceed the limit on elements."""
    sides, axes = list(block), list(range(len(shape)) if axes is None else axes)
    while short := [i for i in reversed(axes) if sides[i] < shape[i]]:
        doubled = sides.copy()
        doubled[min(short, key=sides.__getitem__)] *= 2
        if elements_within(doubled, shape) > elements:
            break
        sides = doubled
    return tuple(sides)


def elements_within(block: Sequence[int], shape: Shape) -> int:
    return math.prod(map(min, block, shape))


def whole(shape: Shape) -> Box:
    return tuple(map(range, shape))


def cut(box: Box, block: Shape) -> Iterator[Box]:
    """The blocks of a box in C order. Those at its far edges may be smaller."""
    along = zip(box, block, strict=True)
    return itertools.product(*([run[at : at + side] for at in range(0, len(run), side)] for run, side in along))
