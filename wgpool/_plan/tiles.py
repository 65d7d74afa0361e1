"""Cuts the outputs of some axes into boxes, each a smaller problem of the same kind."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .._program import ceil_div
from .axis import Axis


class Tile(NamedTuple):
    axes: tuple[Axis, ...]
    outputs: tuple[range, ...]
    runs: tuple[list[range], ...]  # for each axis, the input cells that are laid end to end

    def pieces(self) -> Iterator[tuple[tuple[range, ...], tuple[range, ...]]]:
        """The boxes of the input that make up the tile's, each with its place there."""
        placed = []
        for runs in self.runs:
            ends = itertools.accumulate(map(len, runs))
            placed.append([(run, range(end - len(run), end)) for run, end in zip(runs, ends, strict=True)])
        for piece in itertools.product(*placed):
            yield tuple(run for run, _ in piece), tuple(place for _, place in piece)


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
    # An axis that is nearly all halo may have given way for nothing, before another made the room.
    for i, halo in enumerate(halos):
        if steps[i] < min(halo, axes[i].outputs) and fits(steps):
            longest(i, steps[i], axes[i].outputs)
    return steps


def tile_count(axes: Sequence[Axis], steps: Sequence[int]) -> int:
    return math.prod(ceil_div(axis.outputs, step) for axis, step in zip(axes, steps, strict=True))


def hull(axes: Sequence[Axis], steps: Sequence[int]) -> int:
    """The most input cells of such a tile."""
    return math.prod(axis.hull(step) for axis, step in zip(axes, steps, strict=True))


def tiles(axes: Sequence[Axis], steps: Sequence[int]) -> Iterator[Tile]:
    per_axis = [
        [(*axis.cropped(outputs), outputs) for outputs in axis.ranges(step)]
        for axis, step in zip(axes, steps, strict=True)
    ]
    for cuts in itertools.product(*per_axis):
        yield Tile(tuple(cut[0] for cut in cuts), tuple(cut[2] for cut in cuts), tuple(cut[1] for cut in cuts))
