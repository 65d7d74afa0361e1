"""Runs a graph on Dask arrays. Whole-array statistics come first; all else is one task for each chunk."""

import itertools
from collections.abc import Sequence
from typing import Any

from .._ir.axis import Axis
from .._ir.graph import Graph, Value
from .._program import ceil_div
from .._tiling.splitting import between, by_blocks, whole_axes
from .dask_tasks import one_task_a_chunk
from .storage import Resident

Edges = list[set[int]]  # for each axis of an array, where its chunks start and end


def on_dask(graph: Graph, arrays: Sequence[Any], family: str) -> list[Any]:
    import dask.array as da

    if graph.uncut_nodes() or any(isinstance(x, Resident) for x in arrays):
        raise TypeError("this call does not take a Dask array; compute it first")
    inputs = [Value.input(form) for form in graph.inputs]
    stored = {
        value: x if isinstance(x, da.Array) else da.from_array(x) for value, x in zip(inputs, arrays, strict=True)
    }
    outputs = graph.apply(*inputs)
    # A task gives results of one shape. A later shape may be computed from an earlier one, as in a pyramid.
    for shape in dict.fromkeys(value.shape for value in outputs):
        targets = [value for value in dict.fromkeys(outputs) if value.shape == shape]
        if 0 in shape:
            stored.update({value: da.empty(shape, dtype=value.dtype, chunks=-1) for value in targets})
            continue
        _compute_statistics(stored, targets, family)
        _compute(stored, [value for value in targets if value not in stored or value in inputs], family)
    return [stored[value] for value in outputs]


def _compute_statistics(stored: dict[Value, Any], targets: Sequence[Value], family: str) -> None:
    """Reductions of whole axes that span several chunks. Each is reduced chunk by chunk, and then over the chunks."""
    for source in between(stored, targets)[2]:
        if axes := whole_axes(source):
            (edges,) = _edges(stored, source.args[:1])
            if source.forms[0].size and any(len(edges[i]) > 2 for i in axes):
                blocks = {i: max(b - a for a, b in itertools.pairwise(sorted(edges[i]))) for i in axes}
                partials, results = by_blocks(source, blocks)
                _compute(stored, partials, family)
                _compute(stored, results, family)
                stored.update(zip(source.values, map(stored.get, results), strict=True))


def _compute(stored: dict[Value, Any], targets: Sequence[Value], family: str) -> None:
    if targets:
        graph, read, _ = between(stored, targets)
        edges = [sorted(set.union(*along)) for along in zip(*_edges(stored, targets), strict=True)]
        found = one_task_a_chunk(graph, [stored[value] for value in read], edges, family)
        stored.update(zip(targets, found, strict=True))


def _edges(stored: dict[Value, Any], targets: Sequence[Value]) -> list[Edges]:
    """A result is cut wherever one of its inputs is, so a filter keeps the chunks."""
    graph, read, _ = between(stored, targets)
    edges = [[{0, *itertools.accumulate(sizes)} for sizes in stored[value].chunks] for value in read]
    for node, args, numbers in graph.steps:
        own = [{0, size} for size in graph.forms[numbers[0]].shape]
        for result_axis, arg, input_axis, windows in node.follows(*(graph.forms[i] for i in args)) or []:
            own[result_axis] |= {
                _output_at(windows, edge) for edge in edges[args[arg]][input_axis] if 0 < edge < windows.size
            }
        edges += [own] * len(numbers)
    return [edges[i] for i in graph.outputs]


def _output_at(axis: Axis, cell: int) -> int:
    """An output goes with the chunk that holds the middle of its window."""
    middle = 0 if axis.count == axis.size else (axis.first + axis.last - axis.den) // 2
    return min(max(ceil_div(cell * axis.den - middle, max(axis.num, 1)), 0), axis.count)
