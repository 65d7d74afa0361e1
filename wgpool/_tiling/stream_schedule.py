"""Plans a stream: one pass over the input where that is cheap, and else several, with stored arrays between them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from .._errors import WgpoolError
from .._form import Form, cubic_blocks
from .._ir import Application, Graph, Value
from .._plan.host_merge import HostMerge
from .grid import Grid
from .scheduler import Scheduler, between
from .tile_choice import MAX_REREADS, Chunks, Setting, Tiles, choose_tiles

MAX_TILES = 1 << 22
# A reduction of whole axes is first taken over blocks of at most this many elements, and a part of the budget.
BLOCK_ELEMENTS, BLOCKS_IN_BUDGET = 1 << 14, 512
# A block that gives many partial results is this many times as large as those, if it stays within a larger part.
BLOCK_GROWTH, LARGEST_BLOCKS_IN_BUDGET = 64, 128


class Stage(NamedTuple):
    """One pass. Its stores are numbered: the graph's inputs, then its outputs, then the temporaries."""

    tiles: Tiles
    sources: list[int]
    sinks: list[int]


class Schedule(NamedTuple):
    stages: list[Stage]
    temporaries: list[Form | HostMerge]  # a merge is written as its input, and read as its result


def schedule(graph: Graph, chunks: Sequence[Chunks], setting: Setting, strict: bool) -> Schedule:
    """`chunks` are those of the inputs and then the outputs. Only a `strict` budget is never exceeded."""
    inputs = [Value.input(form) for form in graph.inputs]
    planner = _StreamScheduler({value: i for i, value in enumerate(inputs)}, list(chunks), setting, strict)
    planner.written_chunks = {form.shape: own for form, own in zip(graph.results, chunks[len(inputs) :], strict=True)}
    targets = [(value, i) for i, value in enumerate(graph.apply(*inputs), len(inputs)) if value.form.size]
    planner.compute([value for value, _ in targets], [i for _, i in targets])
    if (count := sum(stage.tiles.count for stage in planner.stages)) > MAX_TILES:
        raise WgpoolError(f"{count:,} tiles are above the limit of {MAX_TILES:,}; raise memory_budget or use Dask")
    return Schedule(planner.stages, planner.temporaries)


class _StreamScheduler(Scheduler[int]):
    def __init__(self, stored: dict[Value, int], chunks: list[Chunks], setting: Setting, strict: bool) -> None:
        super().__init__(stored)
        self.chunks, self.setting, self.strict = chunks, setting, strict
        self.written_chunks: dict[tuple[int, ...], Chunks] = {}  # those of the outputs, by their shape
        self.stages: list[Stage] = []
        self.temporaries: list[Form | HostMerge] = []
        self._choose_tiles = functools.cache(choose_tiles)

    def _tiles(self, targets: Sequence[Value], sinks: Sequence[int | None]) -> tuple[Tiles | None, list[int]]:
        """The tiles of a pass if its results share a grid, and the stores that it reads."""
        graph, read, _ = between(self.stored, targets)
        grid, sources = Grid.of(graph), [self.stored[value] for value in read]
        reads, writes = (tuple(None if i is None else self.chunks[i] for i in each) for each in (sources, sinks))
        return self._choose_tiles(grid, reads, writes, self.setting) if grid else None, sources

    def is_cheap(self, targets: Sequence[Value], sinks: Sequence[int | None]) -> bool:
        tiles, _ = self._tiles(targets, sinks)
        return bool(tiles and tiles.nbytes <= self.setting.budget and tiles.rereads <= MAX_REREADS)

    def blocks(self, source: Application) -> dict[int, int]:
        """The blocks are long in memory."""
        axes, (limits, _, budget, _) = source.global_axes, self.setting
        if not axes or not source.node or budget < 2 * BLOCKS_IN_BUDGET:
            return {}
        # A block has room for all the steps that lead up to it, unless those are so many that some are stored.
        form, steps = source.args[0].form, between(self.stored, source.args)[0].forms
        weight = 96 + 4 * sum(each.nbytes for each in steps) // max(form.size, 1)
        most = budget // min(max(weight, LARGEST_BLOCKS_IN_BUDGET), 2 * BLOCKS_IN_BUDGET)
        if source.node.takes_large_blocks:
            shape = form.shape
            cube = cubic_blocks(shape, min(most, limits.binding_bytes // 64), self.written_chunks.get(shape))
            return {i: cube[i] for i in axes} if cube != shape else {}
        usual = min(BLOCK_ELEMENTS, budget // BLOCKS_IN_BUDGET, limits.binding_bytes // 8)
        results = source.node.partial_size(*(value.form for value in source.args))
        blocks = form.blocks(axes, max(usual, min(BLOCK_GROWTH * results, most)))
        return blocks if any(block < form.shape[i] for i, block in blocks.items()) else {}

    def add_pass(self, targets: Sequence[Value], sinks: Sequence[int | None]) -> list[int]:
        tiles, sources = self._tiles(targets, sinks)
        assert tiles
        if self.strict and tiles.nbytes > self.setting.budget:
            raise ValueError(f"memory_budget is {self.setting.budget:,}, but one window needs {tiles.nbytes:,} bytes")
        stores = [self._temporary(x.form) if i is None else i for x, i in zip(targets, sinks, strict=True)]
        self.stages.append(Stage(tiles, sources, stores))
        return stores

    def sink_for(self, merge: HostMerge, partial: Form) -> int:
        return self._temporary(merge, merge.grain(partial))

    def add_merge(self, merge: HostMerge, partial: int, result: Form) -> int:
        self.chunks[partial] = merge.grain(result)
        return partial

    def _temporary(self, kind: Form | HostMerge, chunks: Chunks = None) -> int:
        self.temporaries.append(kind)
        self.chunks.append(chunks)
        return len(self.chunks) - 1
