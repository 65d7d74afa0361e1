"""The grid that a graph's tiles are boxes of, and each output's share of a tile."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .._ir import Box, Graph
from .regions import Needs


class _Origin(NamedTuple):
    """An axis of an array runs along this axis of one of the graph's inputs, at a ratio of its elements to ours."""

    input: int
    axis: int
    scale: Fraction


@dataclass(frozen=True)
class Grid:
    """It has a point for each element of the graph's smallest output."""

    graph: Graph
    shape: tuple[int, ...]
    order: tuple[int, ...]  # of its axes in memory
    ratios: tuple[tuple[Fraction, ...], ...]  # for each output and axis, its elements to one of the grid's

    @staticmethod
    def of(graph: Graph) -> "Grid | None":
        """None unless the outputs have one shape, or differ only in scale, as the levels of a pyramid do."""
        origins = _origins(graph)
        lead = min(reversed(graph.outputs), key=lambda i: graph.forms[i].size)
        form, ratios = graph.forms[lead], []
        for i in graph.outputs:
            if graph.forms[i].shape == form.shape:
                ratios.append((Fraction(1),) * form.ndim)
                continue
            pairs = [(origins[i].get(axis), origins[lead].get(axis)) for axis in range(form.ndim)]
            found = [b.scale / a.scale for a, b in pairs if a and b and a[:2] == b[:2] and a.scale]
            if not graph.forms[i].ndim == form.ndim == len(found):
                return None
            ratios.append(tuple(found))
        return Grid(graph, tuple(max(size, 1) for size in form.shape), form.order, tuple(ratios))

    def boxes(self, box: Box) -> list[Box]:
        """The box of each output that goes with a box of the grid. Such boxes cover an output exactly once."""

        def edge(at: int, end: int, ratio: Fraction, size: int) -> int:
            return size if at == end else min(math.ceil(at * ratio), size)

        return [
            tuple(
                range(edge(run.start, end, ratio, size), edge(run.stop, end, ratio, size))
                for run, end, ratio, size in zip(box, self.shape, ratios, form.shape, strict=True)
            )
            for form, ratios in zip(self.graph.results, self.ratios, strict=True)
        ]

    def needs(self, box: Box) -> Needs:
        return Needs(self.graph, self.boxes(box))


def _origins(graph: Graph) -> list[dict[int, _Origin]]:
    # Inputs of one shape, such as an array and its mask, count as the first of them.
    shapes = [form.shape for form in graph.inputs]
    origins = [{i: _Origin(shapes.index(shape), i, Fraction(1)) for i in range(len(shape))} for shape in shapes]
    for node, args, numbers in graph.steps:
        own = {}
        for link in reversed(node.follows(*(graph.forms[i] for i in args)) or []):
            if origin := origins[args[link.input]].get(link.input_axis):
                own[link.result_axis] = origin._replace(scale=origin.scale * link.windows.num / link.windows.den)
        origins += [own] * len(numbers)
    return origins
