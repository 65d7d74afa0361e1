"""Cuts a tile out of a graph, by asking each node which regions of its inputs a region of its results needs."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._form import Form
from .._ir import Box, Graph, Node, Region, Runs, Value, shape_of
from .._primitives.copy.nodes import Concatenate, Zeros
from .._primitives.copy.views import Take

# More runs than this along an axis are computed as one, with the gaps between them.
MAX_RUNS = 3


class Cut(NamedTuple):
    graph: Graph
    regions: list[Region]  # of each of the whole graph's inputs; these are this graph's inputs


class _Piece(NamedTuple):
    """A node for one box of what a step must compute, with the regions that it takes."""

    node: Node
    needs: Sequence[Region]


class Needs:
    """The region of each array of a graph that some boxes of its outputs depend on."""

    def __init__(self, graph: Graph, boxes: Sequence[Box]) -> None:
        self.graph, self.results = graph, [as_region(box) for box in boxes]
        self.held: dict[int, Region] = {}  # an array that is missing here is not needed at all
        self._pieces: dict[int, list[_Piece]] = {}
        wanted: defaultdict[int, set[Region]] = defaultdict(set)
        for i, region in zip(graph.outputs, self.results, strict=True):
            wanted[i].add(region)
        for node, args, numbers in reversed(graph.steps):
            regions = [region for i in numbers for region in wanted[i] if 0 not in shape_of(region)]
            if not regions:
                continue
            forms = [graph.forms[i] for i in args]
            if node.follows(*forms) is None:
                held, pieces = _whole(graph.forms[numbers[0]]), [_Piece(node, list(map(_whole, forms)))]
            else:
                held = node.widened(_union(regions))
                parts = [held] if node.is_pointwise else map(as_region, itertools.product(*held))
                pieces = [_Piece(*node.cropped(part, *forms)) for part in parts]
            self.held.update(dict.fromkeys(numbers, held))
            self._pieces[numbers[0]] = pieces
            for piece in pieces:
                for i, region in zip(args, piece.needs, strict=True):
                    wanted[i].add(region)
        for i, form in enumerate(graph.inputs):
            regions = [region for region in wanted[i] if 0 not in shape_of(region)]
            # The host can gather a mirrored border as it reads, which saves the device a copy.
            self.held[i] = regions[0] if len(regions) == 1 else _union(regions) if regions else _nothing(form)

    @property
    def inputs(self) -> list[Region]:
        return [self.held[i] for i in range(len(self.graph.inputs))]

    def cut(self, whole_inputs: bool = False, orders: Sequence[Sequence[int]] = ()) -> Cut:
        """The graph that computes the boxes from the regions of the inputs, or from the `whole_inputs`.

        Its inputs lie in memory in these `orders`, or as the whole graph's do.
        """
        graph, held = self.graph, dict(self.held)
        if whole_inputs:
            held.update(enumerate(map(_whole, graph.inputs)))
        inputs = [
            Value.input(Form.of(shape_of(held[i]), form.dtype, orders[i] if orders else form.order))
            for i, form in enumerate(graph.inputs)
        ]
        values = dict(enumerate(inputs))
        parts: dict[tuple[int, Region], Value] = {}

        def part(i: int, region: Region) -> Value:
            if (i, region) not in parts:
                if 0 in shape_of(region):
                    parts[i, region] = Zeros(Form.of(shape_of(region), graph.forms[i].dtype))()
                else:
                    parts[i, region] = values[i] if region == held[i] else Take(_within(held[i], region))(values[i])
            return parts[i, region]

        for _, args, numbers in graph.steps:
            if pieces := self._pieces.get(numbers[0]):
                found = [node.apply(*map(part, args, needs)) for node, needs in pieces]
                for i, each in zip(numbers, zip(*found, strict=True), strict=True):
                    values[i] = _joined(list(each), held[i])
        outputs = list(map(part, graph.outputs, self.results))
        return Cut(Graph.of(inputs, outputs), [held[i] for i in range(len(inputs))])


def as_region(box: Iterable[range]) -> Region:
    return tuple((run,) for run in box)


def _whole(form: Form) -> Region:
    return as_region(map(range, form.shape))


def _nothing(form: Form) -> Region:
    """An array with no axes always has its one element."""
    return as_region([range(0)] * form.ndim)


def _union(regions: Sequence[Region]) -> Region:
    """A region that holds all of these, in runs that go forward and lie apart."""

    def along(all_runs: Sequence[Runs]) -> Runs:
        merged: list[range] = []
        for low, high in sorted(sorted((run[0], run[-1])) for runs in all_runs for run in runs if run):
            if merged and low <= merged[-1].stop:
                merged[-1] = range(merged[-1].start, max(merged[-1].stop, high + 1))
            else:
                merged.append(range(low, high + 1))
        return tuple(merged) if len(merged) <= MAX_RUNS else (range(merged[0].start, merged[-1].stop),)

    return tuple(map(along, zip(*regions, strict=True)))


def _within(held: Region, region: Region) -> Region:
    """Where a region of an array lies in a value that holds a union of regions."""

    def placed(run: range, runs: Runs) -> range:
        before = 0
        for own in runs:
            if run[0] in own:
                return range(run.start + before - own.start, run.stop + before - own.start, run.step)
            before += len(own)
        raise AssertionError("the region is not held")

    return tuple(tuple(placed(run, own) for run in runs if run) for runs, own in zip(region, held, strict=True))


def _joined(pieces: list[Value], region: Region) -> Value:
    """One array from the boxes of a region, which come in C order."""
    for axis in reversed(range(len(region))):
        if len(pieces) > 1 and (n := len(region[axis])) > 1:
            pieces = [Concatenate(axis)(*pieces[i : i + n]) for i in range(0, len(pieces), n)]
    return pieces[0]
