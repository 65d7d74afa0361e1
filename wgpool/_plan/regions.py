"""Cuts a graph into tiles, each a smaller graph, by asking every node which region of its input it needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._form import Form
from .._ir.axis import Axis, Runs
from .._ir.graph import Graph, Value
from .._ir.nodes.views import Take
from .._ir.window import Box, Region, shape_of
from .._program import ceil_div


class Cut(NamedTuple):
    graph: Graph
    region: Region  # of the whole graph's input, which is this graph's
    boxes: list[Box]  # where its results lie in the whole graph's


class _Reach(NamedTuple):
    """How an array of a graph depends on the input."""

    axes: tuple[Axis, ...]  # for each axis of the input, windows that hold all that a cell needs
    kept: tuple[int, ...]  # the input's axes that the array still has


@dataclass(frozen=True)
class Tiling:
    """Tiles are boxes of a grid, which has a cell for each cell of the graph's last output."""

    graph: Graph
    axes: tuple[Axis, ...]  # for each axis of the input, the cells that a cell of the grid needs
    outputs: tuple[_Reach, ...]

    @staticmethod
    def of(graph: Graph) -> "Tiling | None":
        """None if the graph can only be computed whole."""
        if len(graph.inputs) != 1 or not graph.outputs:
            return None
        shape = graph.inputs[0].shape
        reaches = [_Reach(tuple(map(Axis.plain, shape)), tuple(range(len(shape))))]
        for node, args, results in graph.steps:
            if len(args) != 1 or not (window := node.reach(graph.forms[args[0]])):
                return None
            axes, kept = list(reaches[args[0]].axes), reaches[args[0]].kept
            for i, axis in zip(kept, window.axes, strict=True):
                # A tile at one end would need a node before it to compute the other end too.
                if axis.border == "wrap" and not axes[i].is_plain:
                    return None
                axes[i] = axis.over(axes[i])
            reaches += [_Reach(tuple(axes), tuple(kept[i] for i in window.kept))] * len(results)
        outputs = tuple(reaches[i] for i in graph.outputs)
        grid = tuple(map(_grid_axis, zip(*(reach.axes for reach in outputs), strict=True)))
        return Tiling(graph, grid, outputs)

    def cut(self, box: Box, order: Sequence[int] | None = None) -> Cut:
        """The tile for a box of the grid. Its input lies in memory in `order`, or as the whole one does."""
        graph, boxes = self.graph, [self._share(box, reach) for reach in self.outputs]
        results: list[tuple[int, Region]] = [
            (i, tuple((run,) for run in own)) for i, own in zip(graph.outputs, boxes, strict=True)
        ]
        wanted: defaultdict[int, set[Region]] = defaultdict(set)
        for i, region in results:
            wanted[i].add(region)
        held: dict[int, Region] = {}
        nodes = []
        for node, (arg,), numbers in reversed(graph.steps):
            region = _covering({each for i in numbers for each in wanted[i]}, node.is_pointwise)
            held.update(dict.fromkeys(numbers, region))
            cropped, needed = node.cropped(region)
            wanted[arg].add(needed)
            nodes.append((cropped, arg, needed))
        held[0] = _covering(wanted[0], True)

        form = graph.inputs[0]
        values = [Value.input(Form.of(shape_of(held[0]), form.dtype, form.order if order is None else order))]
        for cropped, arg, needed in reversed(nodes):
            values += cropped.apply(_part(values[arg], held[arg], needed))
        return Cut(Graph.of(values[:1], [_part(values[i], held[i], region) for i, region in results]), held[0], boxes)

    def runs(self, i: int, span: range) -> Runs:
        """Along axis `i`, the input cells that any tile over this span of the grid reads."""
        return self.cut(tuple(span if j == i else range(axis.count) for j, axis in enumerate(self.axes))).region[i]

    def _share(self, box: Box, reach: _Reach) -> Box:
        """The box of one output that goes with a box of the grid. Such boxes cover the output exactly once."""

        def edge(i: int, at: int) -> int:
            grid, axis = self.axes[i], reach.axes[i]
            return axis.count if at == grid.count else min(_rescaled(at, grid, axis), axis.count)

        return tuple(range(edge(i, box[i].start), edge(i, box[i].stop)) for i in reach.kept)


def _grid_axis(outputs: Sequence[Axis]) -> Axis:
    """That of the last output. Earlier levels of a pyramid that trims reach further; the last tile takes the rest."""
    last = replace(outputs[-1], count=max(outputs[-1].count, 1))
    further = max(axis.stop(axis.count - 1) for axis in outputs) - last.stop(last.count - 1)
    return replace(last, last=last.last + max(further, 0) * last.den)


def _rescaled(outputs: int, axis: Axis, other: Axis) -> int:
    """How many outputs of `other` span as many cells as so many of `axis`."""
    if (axis.num, axis.den) == (other.num, other.den):
        return outputs
    return ceil_div(outputs * axis.num * other.den, axis.den * other.num)


def _covering(regions: set[Region], any_region: bool) -> Region:
    """A region that holds all of these. It is a box, unless there is just one and `any_region` will do."""
    if len(regions) == 1 and any_region:
        return next(iter(regions))

    def span(along: Sequence[Runs]) -> Runs:
        ends = [end for runs in along for run in runs if run for end in (run[0], run[-1])]
        return (range(min(ends, default=0), max(ends, default=-1) + 1),)

    return tuple(map(span, zip(*regions, strict=True)))


def _part(value: Value, held: Region, region: Region) -> Value:
    """A region of an array, from a value that holds at least that much of it."""
    if region == held:
        return value
    shifted = (
        tuple(range(run.start - own.start, run.stop - own.start, run.step) for run in runs)
        for runs, (own,) in zip(region, held, strict=True)
    )
    return Take(tuple(shifted))(value)


def split(graph: Graph, outputs: int) -> tuple[Graph, Graph] | None:
    """A graph for so many of the outputs, and one that computes the rest from the last of those, if that can be."""
    inputs = [Value.input(form) for form in graph.inputs]
    values = graph.apply(*inputs)
    try:
        return Graph.of(inputs, values[:outputs]), Graph.of([values[outputs - 1]], values[outputs:])
    except LookupError:
        return None
