"""Cuts the outputs of some axes into boxes, each a smaller problem of the same kind."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .._ir import Axis, Box, Region
from .._program import ceil_div


class Tile(NamedTuple):
    axes: tuple[Axis, ...]
    outputs: Box
    region: Region  # of the input


def tile_steps(axes: Sequence[Axis], fits: Callable[[list[int]], bool], grains: Sequence[int]) -> list[int]:
    """The outputs along each axis of a large tile that `fits`, or of the smallest if none does.

    Outer axes give way first, which keeps tiles contiguous. Steps are multiples of `grains` where
    they can be, and stay several halos long while another axis can still shrink.
    """
    steps = [axis.outputs for axis in axes]
    halos = [4 * max(0, ceil_div(axis.last - axis.first, max(axis.num, 1)) - 1) * axis.parts for axis in axes]

    def longest(i: int, least: int, most: int) -> None:
        while least < most:
            steps[i] = (least + most + 1) // 2
            least, most = (steps[i], most) if fits(steps) else (least, steps[i] - 1)
        steps[i] = least - least % grains[i] if grains[i] <= least < axes[i].outputs else least

    for floors in (map(max, halos, grains), grains, [1] * len(axes)):
        for i, floor in enumerate(floors):
            if not fits(steps):
                longest(i, max(1, min(floor, steps[i])), steps[i])
    # An outer axis may have been cut to less than its halos before an inner one was cut enough for the tile to
    # fit. Such a tile would be mostly halo, so that axis now gets whatever room is left.
    for i, halo in enumerate(halos):
        if steps[i] < min(halo, axes[i].outputs) and fits(steps):
            longest(i, steps[i], axes[i].outputs)
    # So do axes that were cut to one output in vain. In a transposition, each axis strains only one of the two arrays.
    for i in reversed(range(len(axes))):
        if steps[i] == 1 and fits(steps):
            longest(i, 1, axes[i].outputs)
    return steps


def tile_count(axes: Sequence[Axis], steps: Sequence[int]) -> int:
    return math.prod(ceil_div(axis.outputs, step) for axis, step in zip(axes, steps, strict=True))


def hull(axes: Sequence[Axis], steps: Sequence[int]) -> int:
    """The most input elements of such a tile."""
    return math.prod(axis.hull(step) for axis, step in zip(axes, steps, strict=True))


def tiles(axes: Sequence[Axis], steps: Sequence[int]) -> Iterator[Tile]:
    sides = zip(axes, steps, strict=True)
    per_axis = [[(*axis.cropped(outputs), outputs) for outputs in axis.ranges(step)] for axis, step in sides]
    for cuts in itertools.product(*per_axis):
        yield Tile(tuple(cut[0] for cut in cuts), tuple(cut[2] for cut in cuts), tuple(cut[1] for cut in cuts))
