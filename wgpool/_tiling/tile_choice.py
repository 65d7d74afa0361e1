"""Chooses the tiles in which a graph streams: large enough to be worth their halos, and within a budget."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .._form import Form
from .._ir import Box, Region, shape_of
from .._plan.lower import lower
from .._program import Limits, ceil_div
from .grid import Grid
from .regions import Needs

# A tile's inputs and results are on the host, in a staging buffer and on the device.
COPIES = 3
# Pools round sizes up, and keep the buffers of the smaller tiles at the edges.
HEADROOM = 2
# Starting a tile, and starting a row of one, take about as long as moving this many bytes.
# Tiles start under the GIL, so more threads do not make that quicker.
TILE_BYTES, ROW_BYTES = 4 << 20, 256
# Tiles that read their inputs more often than this cost more than a further pass through the host would.
MAX_REREADS = 3

Chunks = tuple[int, ...] | None
Steps = tuple[int, ...]


class Setting(NamedTuple):
    limits: Limits
    family: str
    budget: int
    threads: int


@dataclass(frozen=True)
class Tiles:
    grid: Grid
    # The grid is cut into blocks of the first size, those into blocks of the next, and so on down to the tiles.
    # So all the tiles of a large chunk of an output come together.
    sizes: tuple[Steps, ...]
    nbytes: int  # the memory that one needs
    rereads: float  # the bytes that all of them read, over those that they need

    @property
    def count(self) -> int:
        def along(size: int, steps: Sequence[int]) -> int:
            if not steps or not size:
                return int(size > 0)
            return size // steps[0] * along(steps[0], steps[1:]) + along(size % steps[0], steps[1:])

        return math.prod(along(size, [each[i] for each in self.sizes]) for i, size in enumerate(self.grid.shape))

    def boxes(self) -> Iterator[Box]:
        order = self.grid.order

        def within(box: Box, sizes: Sequence[Steps]) -> Iterator[Box]:
            cuts = [[box[i][at : at + sizes[0][i]] for at in range(0, len(box[i]), sizes[0][i])] for i in order]
            for laid in itertools.product(*cuts):
                part = tuple(laid[order.index(i)] for i in range(len(box)))
                yield from within(part, sizes[1:]) if sizes[1:] else [part]

        return within(tuple(map(range, self.grid.shape)), self.sizes)

    def parts(self, box: Box, room: int) -> Iterator[tuple[Box, Needs]]:
        """A tile with what it needs. One that needs far more than was measured, as after a mask, comes in parts."""
        needs = self.grid.needs(box)
        if _memory(needs) > max(room, self.nbytes):
            for i in (i for i in self.grid.order if len(box[i]) > 1):
                middle = len(box[i]) // 2
                halves = [(*box[:i], run, *box[i + 1 :]) for run in (box[i][:middle], box[i][middle:])]
                if min(_memory(self.grid.needs(half)) for half in halves) < 0.75 * _memory(needs):
                    for half in halves:
                        yield from self.parts(half, room)
                    return
        yield box, needs


def _memory(needs: Needs) -> int:
    return _measure(needs, (), [None] * len(needs.graph.inputs), 1).nbytes


class _Size(NamedTuple):
    steps: Steps
    nbytes: int
    read: int  # bytes
    effort: int  # to read and write it, in bytes
    scratch: int


def choose_tiles(grid: Grid, reads: Sequence[Chunks], writes: Sequence[Chunks], setting: Setting) -> Tiles:
    """`reads` and `writes` are the chunks of the stores. If nothing fits the budget, the least tile is given."""
    scratch_share = 1.0
    while True:
        tiles, size = _choose(grid, reads, writes, setting, scratch_share)
        if tiles.nbytes > setting.budget:
            return tiles
        # The scratch was an estimate. The planner knows.
        scratch = lower(grid.needs(_middle(grid, size.steps)).cut().graph, setting.limits, setting.family).scratch_bytes
        if scratch <= size.scratch:
            return tiles
        scratch_share *= 1.25 * scratch / max(size.scratch, 1)


def _choose(
    grid: Grid, reads: Sequence[Chunks], writes: Sequence[Chunks], setting: Setting, scratch_share: float
) -> tuple[Tiles, _Size]:
    def measure(steps: Steps) -> _Size:
        corner = _measure(grid.needs(tuple(map(range, steps))), steps, reads, scratch_share)
        middle = _measure(grid.needs(_middle(grid, steps)), steps, reads, scratch_share)
        return middle._replace(nbytes=max(corner.nbytes, middle.nbytes))

    # A tile is made of whole chunks of as many outputs as it can be.
    least, blocks = measure((1,) * len(grid.shape)), list[Steps]()
    for grain in _grains(grid, writes):
        if not blocks and (aligned := measure(grain)).nbytes <= setting.budget:
            least = aligned
        else:
            blocks.insert(0, grain)
    most = blocks[-1] if blocks else grid.shape

    # It is doubled again and again, along whichever axis saves most.
    sizes = [least]
    while sizes[-1].nbytes <= setting.budget:
        steps = sizes[-1].steps
        doubled = [(*steps[:i], min(2 * steps[i], most[i]), *steps[i + 1 :]) for i in reversed(grid.order)]
        fitting = [size for each in doubled if each != steps and (size := measure(each)).nbytes <= setting.budget]
        if not fitting:
            break
        sizes.append(min(fitting, key=lambda size: size.effort / math.prod(size.steps)))

    needed = max(1, measure(grid.shape).read)

    def tiles(size: _Size) -> Tiles:
        count = math.prod(whole / step for whole, step in zip(grid.shape, size.steps, strict=True))
        return Tiles(grid, (*blocks, size.steps), size.nbytes, count * size.read / needed)

    def time(size: _Size) -> tuple[bool, float]:
        each = tiles(size)
        threads = max(1, min(setting.threads, each.count, setting.budget // max(size.nbytes, 1)))
        return each.rereads > MAX_REREADS, each.count * (TILE_BYTES + size.effort / threads**0.75)

    best = min(sizes, key=time)
    return tiles(best), best


def _grains(grid: Grid, writes: Sequence[Chunks]) -> list[Steps]:
    """The least blocks of the grid that hold whole chunks of one output, of two, and so on."""
    own = [
        tuple((Fraction(chunk) / ratio).numerator for chunk, ratio in zip(chunks, ratios, strict=True))
        for chunks, ratios in zip(writes, grid.ratios, strict=True)
        if chunks
    ]

    def joined(a: Steps, b: Steps) -> Steps:
        return tuple(map(min, map(math.lcm, a, b), grid.shape))

    return list(itertools.accumulate(sorted(own, key=math.prod), joined, initial=(1,) * len(grid.shape)))[1:]


def _middle(grid: Grid, steps: Steps) -> Box:
    starts = (size // step // 2 * step for size, step in zip(grid.shape, steps, strict=True))
    return tuple(range(start, start + step) for start, step in zip(starts, steps, strict=True))


def _measure(needs: Needs, steps: Steps, reads: Sequence[Chunks], scratch_share: float) -> _Size:
    graph = needs.graph
    elements = {i: math.prod(shape_of(region)) for i, region in needs.held.items()}
    nbytes = {i: count * graph.forms[i].dtype.itemsize for i, count in elements.items()}
    read = sum(nbytes[i] for i in range(len(graph.inputs)))
    outputs = zip(needs.results, graph.results, strict=True)
    written = sum(math.prod(shape_of(own)) * form.dtype.itemsize for own, form in outputs)
    scratch = 0
    for node, args, results in graph.steps:
        between = sum(nbytes.get(i, 0) for i in (*args, *results) if i >= len(graph.inputs) and i not in graph.outputs)
        scratch = max(scratch, between + node.scratch_bytes * max((elements.get(i, 0) for i in args), default=0))
    scratch = math.ceil(max(scratch, 1) * scratch_share)
    effort = written + sum(map(_effort, graph.inputs, needs.inputs, reads))
    return _Size(steps, HEADROOM * (COPIES * (read + written) + scratch), read, effort, scratch)


def _effort(form: Form, region: Region, chunks: Chunks) -> int:
    """A store reads whole chunks, and memory is read a row at a time."""
    shape = shape_of(region)
    if chunks and 0 not in shape:
        touched = (
            chunk
            * sum(ceil_div(max(run[0], run[-1]) + 1, chunk) - min(run[0], run[-1]) // chunk for run in runs if run)
            for runs, chunk in zip(region, chunks, strict=True)
        )
        return math.prod(touched) * form.dtype.itemsize
    rows = list(form.order)
    while rows and shape[rows[-1]] == form.shape[rows[-1]]:
        rows.pop()
    return math.prod(shape) * form.dtype.itemsize + ROW_BYTES * math.prod(shape[i] for i in rows[:-1])
