"""Builds a Dask graph for a graph of ours. Each chunk of a result is a tile, run on its worker's own device."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._form import Form, NDArray
from .._gpu.device import resolve
from .._host import unmasked_chunks
from .._ir.axis import Axis, Runs
from .._ir.graph import Graph
from .._plan.regions import Tiling, split
from .._program import ceil_div
from .host import run_on_host
from .mode import changed
from .plans import prepare
from .stream import forward


def on_dask(graph: Graph, x: Any, family: str) -> list[Any]:
    """A Dask task gives one array, so each output after the first must be computed from the one before."""
    results = []
    while graph.outputs:
        first, graph = split(graph, 1) or (None, graph)
        if not first or not (tiling := Tiling.of(first)):
            raise TypeError("this call does not take a Dask array; compute it first")
        results.append(x := _one_output(tiling, x, family))
    return results


def _one_output(tiling: Tiling, x: Any, family: str) -> Any:
    import dask.array as da

    (result,), (reach,) = tiling.graph.results, tiling.outputs
    if not result.size:
        return da.empty(result.shape, dtype=result.dtype, chunks=-1)
    spans = [_spans(axis, chunks) for axis, chunks in zip(tiling.axes, x.chunks, strict=True)]
    x = _with_halos(x, [[tiling.runs(i, span) for span in along] for i, along in enumerate(spans)])
    chunks = [tuple(map(len, spans[i])) for i in reach.kept]
    dropped = [i for i in range(x.ndim) if i not in reach.kept]
    meta = np.empty((0,) * result.ndim, result.dtype)
    return x.map_blocks(_Tiles(tiling, family), chunks=chunks, drop_axis=dropped or None, meta=meta, dtype=result.dtype)


def _with_halos(x: Any, needed: Sequence[Sequence[Runs]]) -> Any:
    """`x` with one chunk for each tile, which holds the cells under it, halo and all."""
    import dask.array as da

    sizes = [tuple(sum(map(len, runs)) for runs in along) for along in needed]
    if not x.size:
        return da.empty(tuple(map(sum, sizes)), dtype=x.dtype, chunks=tuple(sizes))
    x = unmasked_chunks(x)
    for i, along in enumerate(needed):
        runs = [run for runs in along for run in runs]
        edges = [0, *itertools.accumulate(sizes[i])]
        if [run.start for run in runs] + [runs[-1].stop] != edges or edges[-1] != x.shape[i]:
            before = (slice(None),) * i
            parts = [x[(*before, forward(run))][(*before, slice(None, None, run.step))] for run in runs]
            x = da.concatenate(parts, axis=i)
        x = x.rechunk({i: sizes[i]})
    return x


def _spans(axis: Axis, chunks: tuple[int, ...]) -> list[range]:
    """An output goes with the chunk that holds the middle of its window, and a filter keeps the chunks."""
    if not axis.size:
        return [range(axis.count)]
    middle = 0 if axis.count == axis.size else (axis.first + axis.last - axis.den) // 2
    ends = (ceil_div(end * axis.den - middle, max(axis.num, 1)) for end in itertools.accumulate(chunks[:-1]))
    edges = sorted({0, axis.count, *(min(max(end, 0), axis.count) for end in ends)})
    return [range(*pair) for pair in itertools.pairwise(edges)]


class _Tiles:
    """What a worker is sent. It holds no device, and nothing that grows with the number of chunks."""

    __name__ = "wgpool"

    def __init__(self, tiling: Tiling, family: str) -> None:
        self.tiling, self.family = tiling, family

    def __call__(self, block: NDArray, block_info: Any = None) -> NDArray:
        place = dict(zip(self.tiling.outputs[0].kept, block_info[None]["array-location"], strict=True))
        box, block = tuple(range(*place.get(i, (1,))) for i in range(block.ndim)), np.asarray(block)
        prepared = prepare(self.tiling.cut(box, Form.of_host(block).order).graph)
        with changed(family=self.family, planned=None):
            return np.asarray(run_on_host(prepared, [block], [], resolve(None))[0])
