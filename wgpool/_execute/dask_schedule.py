"""Runs a graph on Dask arrays, as passes of one task for each chunk."""

import itertools
import math
from bisect import bisect_left
from collections import ChainMap
from collections.abc import Sequence
from functools import partial
from typing import Any

from .._form import Form
from .._ir import Application, Axis, Graph, Value, shape_of
from .._plan.host_merge import HostMerge
from .._program import ceil_div
from .._tiling.regions import Needs
from .._tiling.scheduler import Scheduler, between, spreads
from .._tiling.tile_choice import MAX_REREADS
from .dask_tasks import merged_by_one_task, one_task_a_chunk
from .storage import Resident

Edges = list[set[int]]  # for each axis of an array, where its chunks start and end
# A task merges the partial results of at most this many chunks, so that more are merged in a tree.
FAN_IN = 64
# A chain with more windows than this is cut if its halos add up to much more than a chunk.
LONG_CHAIN = 16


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
        self._known_edges: dict[Value, Edges] = {}

    def is_cheap(self, targets: Sequence[Value], sinks: Sequence[Any]) -> bool:
        """A task gives results of one shape, and no task reads all the chunks along an axis."""
        graph, read, nodes = between(self.stored, targets)
        if len({value.shape for value in targets}) > 1 or any(map(self.blocks, nodes)):
            return False
        if sum(map(spreads, nodes)) <= LONG_CHAIN or not targets[0].form.size:
            return True
        chunk = tuple(range(*along[len(along) // 2 - 1 :][:2]) for along in map(sorted, self._edges(targets[0])))
        needed = zip(Needs(graph, [chunk] * len(targets)).inputs, read, strict=True)
        return all(math.prod(shape_of(own)) <= MAX_REREADS * math.prod(self.stored[x].chunksize) for own, x in needed)

    def blocks(self, source: Application) -> dict[int, int]:
        """The blocks are the chunks, or else groups of chunks that are one element long."""
        if not (axes := source.global_axes) or not source.forms[0].size or not source.args[0].form.size:
            return {}
        edges, shape = self._edges(source.args[0]), source.args[0].shape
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
            edges = [sorted(_joined(along)) for along in zip(*map(self._edges, wanted), strict=True)]
            # A node that needs whole lines takes them in one task, and its result is then cut up again.
            whole = {i for value in wanted if self.blocks(value.source) for i in value.source.global_axes}
            joined = [[own[0], own[-1]] if i in whole else own for i, own in enumerate(edges)]
            results = one_task_a_chunk(graph, [found[x] for x in read], joined, self.family)
            chunks = tuple(tuple(b - a for a, b in itertools.pairwise(own)) for own in edges)
            found |= zip(wanted, (x.rechunk(chunks) if joined != edges else x for x in results), strict=True)
        return [found[value] for value in targets]

    def add_merge(self, merge: HostMerge, partial: Any, result: Form) -> Any:
        return merged_by_one_task(merge, partial, result)

    def _edges(self, target: Value) -> Edges:
        """A result is cut where its inputs are, so a filter keeps the chunks."""
        known = self._known_edges
        if target in self.stored:
            return [{0, *itertools.accumulate(sizes)} for sizes in self.stored[target].chunks]
        for source in [] if target in known else between(ChainMap(self.stored, known), [target])[2]:
            assert source.node
            cuts: list[list[set[int]]] = [[] for _ in source.forms[0].shape]
            for link in source.node.follows(*(value.form for value in source.args)) or []:
                inner = self._edges(source.args[link.input])[link.input_axis]
                result_at = link.result_at or partial(_output_at, link.windows)
                cuts[link.result_axis].append({result_at(edge) for edge in inner if 0 < edge < link.windows.size})
            sides = zip(source.forms[0].shape, cuts, strict=True)
            edges = [{0, size, *_joined(along)} for size, along in sides]
            known |= dict.fromkeys(source.values, edges)
        return known[target]


def _joined(cuts: Sequence[set[int]]) -> set[int]:
    """The first cuts, and those of the others that would leave no sliver. Slivers would multiply along a chain."""
    kept: list[int] = []
    for own in map(sorted, cuts):
        near = min((b - a for a, b in itertools.pairwise([0, *own]) if b), default=0) // 2
        kept = sorted({*kept, *(at for at in own if bisect_left(kept, at - near) == bisect_left(kept, at + near))})
    return set(kept)


def _output_at(axis: Axis, element: int) -> int:
    """An output goes with the chunk that holds the middle of its window."""
    middle = 0 if axis.count == axis.size else (axis.first + axis.last - axis.den) // 2
    return min(max(ceil_div(element * axis.den - middle, max(axis.num, 1)), 0), axis.count)
