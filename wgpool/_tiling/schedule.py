"""Plans a stream: one pass over the input where that is cheap, and else several, with stored arrays between them."""

from collections.abc import Sequence
from typing import NamedTuple

from .._errors import WgpoolError
from .._form import Form
from .._ir.graph import Application, Graph, Value
from .._primitives.copy.nodes import Alias
from .grid import Grid
from .splitting import between, by_axis, by_blocks, whole_axes
from .tile_choice import MAX_REREADS, Chunks, Setting, Tiles, choose_tiles

MAX_TILES = 1 << 22
MAX_SHARING = 8
# A reduction of whole axes is first taken over blocks of at most so many cells, and a part of the budget.
BLOCK_CELLS, BLOCKS_IN_BUDGET = 1 << 14, 512


class Stage(NamedTuple):
    """One pass. Its stores are numbered: the graph's inputs, then its outputs, then the temporaries."""

    tiles: Tiles
    sources: list[int]
    sinks: list[int]


class Schedule(NamedTuple):
    stages: list[Stage]
    temporaries: list[Form]


def schedule(graph: Graph, chunks: Sequence[Chunks], setting: Setting, strict: bool) -> Schedule:
    """`chunks` are those of the inputs and then the outputs. Only a `strict` budget is never exceeded."""
    inputs = [Value.input(form) for form in graph.inputs]
    planner = _Planner({value: i for i, value in enumerate(inputs)}, list(chunks), setting, strict)
    targets = [(value, i) for i, value in enumerate(graph.apply(*inputs), len(inputs)) if value.form.size]
    planner.compute([value for value, _ in targets], [i for _, i in targets])
    if (count := sum(stage.tiles.count for stage in planner.stages)) > MAX_TILES:
        raise WgpoolError(f"{count:,} tiles are above the limit of {MAX_TILES:,}; raise memory_budget or use Dask")
    return Schedule(planner.stages, planner.temporaries)


class _Planner:
    def __init__(self, stored: dict[Value, int], chunks: list[Chunks], setting: Setting, strict: bool) -> None:
        self.stored, self.chunks, self.setting, self.strict = stored, chunks, setting, strict
        self.stages: list[Stage] = []
        self.temporaries: list[Form] = []

    def compute(self, targets: Sequence[Value], sinks: Sequence[int]) -> None:
        """Adds the stages that put these values into these stores."""
        while not self._is_cheap(stage := self._stage(targets, sinks)):
            nodes = between(self.stored, targets)[2]
            # Whole-array statistics are small, so they are the first things to store.
            if inner := [each for each in nodes if whole_axes(each) and not set(each.values) >= set(targets)]:
                self._store_statistics(inner)
                continue
            if len({value.source for value in targets}) > 1:
                counts = range(len(targets) - 1, 1, -1)
                count = next((n for n in counts if self._is_cheap(self._stage(targets[:n], sinks[:n]))), 1)
                self.compute(targets[:count], sinks[:count])
                targets, sinks = targets[count:], sinks[count:]
            elif not nodes or not (simpler := self._simpler(targets, nodes)):
                break
            elif simpler != targets:
                self.compute(simpler, sinks)
                self.stored.update(zip(targets, sinks, strict=True))
                return
        assert stage
        if self.strict and stage.tiles.nbytes > self.setting.budget:
            raise ValueError(
                f"memory_budget is {self.setting.budget:,}, but one window needs {stage.tiles.nbytes:,} bytes"
            )
        self.stages.append(stage)
        self.stored.update(zip(targets, sinks, strict=True))

    def _store_statistics(self, statistics: Sequence[Application]) -> None:
        """The first, and any others of the same shape that do not depend on one, since those can share a pass."""
        first = statistics[0]

        def shares(other: Application) -> bool:
            alike = (other.args[0].shape, whole_axes(other)) == (first.args[0].shape, whole_axes(first))
            return alike and not any(map(whole_axes, between(self.stored, other.args)[2]))

        together = [first, *filter(shares, statistics[1:MAX_SHARING])]
        values = [value for each in together for value in each.values]
        if self._is_cheap(self._stage(values, [])):
            self._store(values)
        elif blocks := self._blocks(first):
            halves = [by_blocks(each, blocks) for each in together]
            self._store([value for partials, _ in halves for value in partials])
            for each, (_, results) in zip(together, halves, strict=True):
                self._store(results)
                self.stored.update(zip(each.values, (self.stored[value] for value in results), strict=True))
        else:
            self._store(first.values)

    def _simpler(self, targets: Sequence[Value], nodes: list[Application]) -> Sequence[Value] | None:
        """Stores part of the work for the results of one node. Gives them, or equal values that need less."""
        last = nodes[-1]
        halves = None
        if blocks := self._blocks(last):
            halves = by_blocks(last, blocks)
        else:
            spreading = [
                each for each in nodes if each.node and not each.node.is_pointwise and not isinstance(each.node, Alias)
            ]
            if len(spreading) > 1 or (spreading and spreading[0] is not last and by_axis(spreading[0])):
                self._store(spreading[(len(spreading) - 1) // 2].values)
                return targets
            halves = by_axis(last)
        if not halves:
            return None
        self._store(halves[0])
        return [halves[1][value.index] for value in targets]

    def _blocks(self, source: Application) -> dict[int, int]:
        """For a reduction of whole axes, blocks that are long in memory, if there are several."""
        axes, blocks = whole_axes(source), {}
        room = min(BLOCK_CELLS, self.setting.budget // BLOCKS_IN_BUDGET)
        if not axes or room < 2:
            return {}
        form = source.args[0].form
        for i in reversed(form.order):
            if i in axes:
                blocks[i] = min(form.shape[i], room)
                room //= blocks[i]
        return blocks if any(block < form.shape[i] for i, block in blocks.items()) else {}

    def _store(self, values: Sequence[Value]) -> None:
        first = len(self.chunks)
        self.temporaries += [value.form for value in values]
        self.chunks += [None] * len(values)
        self.compute(values, range(first, first + len(values)))

    def _stage(self, targets: Sequence[Value], sinks: Sequence[int]) -> Stage | None:
        graph, read, _ = between(self.stored, targets)
        if not (grid := Grid.of(graph)):
            return None
        sources = [self.stored[value] for value in read]
        reads, writes = [self.chunks[i] for i in sources], [self.chunks[i] for i in sinks] or [None] * len(targets)
        return Stage(choose_tiles(grid, reads, writes, self.setting), sources, list(sinks))

    def _is_cheap(self, stage: Stage | None) -> bool:
        return bool(stage and stage.tiles.nbytes <= self.setting.budget and stage.tiles.rereads <= MAX_REREADS)
