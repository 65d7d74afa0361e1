"""Runs a graph on Dask arrays, as passes of one task for each chunk."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from .._ir import Application, Axis, Graph, Value
from .._program import ceil_div
from .._tiling.scheduler import Scheduler, between
from .dask_tasks import one_task_a_chunk
from .storage import Resident

Edges = list[set[int]]  # for each axis of an array, where its chunks start and end
# A task merges the partial results of at most this many chunks, so that more are merged in a tree.
FAN_IN = 64


def on_dask(graph: Graph, arrays: Sequence[Any], family: str) -> list[Any]:
    import dask.array as da

    if graph.uncut_nodes() or any(isinstance(x, Resident) for x in arrays):
        raise TypeError("this call does not take a Dask array; compute it first")
    inputs = [Value.input(form) for form in graph.inputs]
    lazy = (x if isinstance(x, da.Array) else da.from_array(x) for x in arrays)
    scheduler, outputs = _DaskScheduler(dict(zip(inputs, lazy, strict=True)), family), graph.apply(*inputs)
    # A later shape may be computed from an earlier one, as in a pyramid.
    for shape in dict.fromkeys(value.shape for value in outputs):
        targets = [value for value in dict.fromkeys(outputs) if value.shape == shape]
        if 0 in shape:
            scheduler.stored.update({value: da.empty(shape, dtype=value.dtype, chunks=-1) for value in targets})
        else:
            scheduler.compute(targets)
    return [scheduler.stored[value] for value in outputs]


class _DaskScheduler(Scheduler[Any]):
    def __init__(self, stored: dict[Value, Any], family: str) -> None:
        super().__init__(stored)
        self.family = family

    def is_cheap(self, targets: Sequence[Value], sinks: Sequence[Any]) -> bool:
        """A task gives results of one shape, and no task reads all the chunks along an axis."""
        one_shape = len({value.shape for value in targets}) == 1
        return one_shape and not any(map(self.blocks, between(self.stored, targets)[2]))

    def blocks(self, source: Application) -> dict[int, int]:
        """The blocks are the chunks, or else groups of chunks that are one element long."""
        if not (axes := source.global_axes) or not source.forms[0].size:
            return {}
        (edges,), shape = _edges(self.stored, source.args[:1]), source.args[0].shape
        blocks = {i: max(b - a for a, b in itertools.pairwise(sorted(edges[i]))) for i in axes}
        if max(blocks.values()) == 1:
            longest = max(axes, key=shape.__getitem__)
            return blocks | {longest: FAN_IN} if math.prod(shape[i] for i in axes) > FAN_IN else {}
        return blocks if any(block < shape[i] for i, block in blocks.items()) else {}

    def add_pass(self, targets: Sequence[Value], sinks: Sequence[Any]) -> list[Any]:
        # An input that is also an output goes through a task too, which checks its chunks and copies them.
        found = dict(self.stored)
        if wanted := [value for value in targets if value not in found or value.source.node is None]:
            graph, read, _ = between(self.stored, wanted)
            edges = [sorted(set.union(*along)) for along in zip(*_edges(self.stored, wanted), strict=True)]
            found |= zip(wanted, one_task_a_chunk(graph, [found[x] for x in read], edges, self.family), strict=True)
        return [found[value] for value in targets]


def _edges(stored: dict[Value, Any], targets: Sequence[Value]) -> list[Edges]:
    """A result is cut wherever one of its inputs is, so a filter keeps the chunks."""
    graph, read, _ = between(stored, targets)
    edges = [[{0, *itertools.accumulate(sizes)} for sizes in stored[value].chunks] for value in read]
    for node, args, numbers in graph.steps:
        own = [{0, size} for size in graph.forms[numbers[0]].shape]
        for result_axis, arg, input_axis, windows in node.follows(*(graph.forms[i] for i in args)) or []:
            inner = (edge for edge in edges[args[arg]][input_axis] if 0 < edge < windows.size)
            own[result_axis] |= {_output_at(windows, edge) for edge in inner}
        edges += [own] * len(numbers)
    return [edges[i] for i in graph.outputs]


def _output_at(axis: Axis, element: int) -> int:
    """An output goes with the chunk that holds the middle of its window."""
    middle = 0 if axis.count == axis.size else (axis.first + axis.last - axis.den) // 2
    return min(max(ceil_div(element * axis.den - middle, max(axis.num, 1)), 0), axis.count)
