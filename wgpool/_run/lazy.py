"""Builds a Dask graph for a task. Each chunk of the result is a tile, run on its worker's own device."""

import itertools
from typing import Any

import numpy as np

from .._form import Form, NDArray
from .._host import unmasked_chunks
from .._plan.axis import Axis
from .._plan.spec import Windowed
from .._plan.tiles import Tile
from .._program import ceil_div
from .host import run_on_host
from .plans import Prepared, prepare
from .stream import forward

Cut = tuple[Axis, range, list[range]]


def on_dask(prepared: Prepared, x: Any, family: str) -> Any:
    import dask.array as da

    task = prepared.task
    if not isinstance(task, Windowed) or len(prepared.results) > 1:
        raise TypeError("this call does not take a Dask array; compute it first")
    (result,) = prepared.results
    if not result.size:
        return da.empty(result.shape, dtype=result.dtype, chunks=-1)
    cuts = [_cuts(axis, chunks) for axis, chunks in zip(task.axes, x.chunks, strict=True)]
    sizes = [tuple(axis.size for axis, _, _ in along) for along in cuts]
    x = _with_halos(x, cuts, sizes)
    chunks = [tuple(len(outputs) for _, outputs, _ in along) for i, along in enumerate(cuts) if i not in task.drop]
    meta = np.empty((0,) * result.ndim, result.dtype)
    return x.map_blocks(
        _Tiles(task, cuts, family), chunks=chunks, drop_axis=task.drop or None, meta=meta, dtype=result.dtype
    )


def _with_halos(x: Any, cuts: list[list[Cut]], sizes: list[tuple[int, ...]]) -> Any:
    """`x` with one chunk for each tile, which holds the cells under it, halo and all."""
    import dask.array as da

    if not x.size:
        return da.empty(tuple(map(sum, sizes)), dtype=x.dtype, chunks=tuple(sizes))
    x = unmasked_chunks(x)
    for i, along in enumerate(cuts):
        runs = [run for _, _, runs in along for run in runs]
        edges = [0, *itertools.accumulate(sizes[i])]
        if [run.start for run in runs] + [runs[-1].stop] != edges or edges[-1] != x.shape[i]:
            before = (slice(None),) * i
            parts = [x[(*before, forward(run))][(*before, slice(None, None, run.step))] for run in runs]
            x = da.concatenate(parts, axis=i)
        x = x.rechunk({i: sizes[i]})
    return x


def _cuts(axis: Axis, chunks: tuple[int, ...]) -> list[Cut]:
    """An output goes with the chunk that holds the middle of its window, and a filter keeps the chunks."""
    if not axis.size:
        return [(axis, range(axis.count), [range(0)])]
    middle = 0 if axis.count == axis.size else (axis.first + axis.last - axis.den) // 2
    ends = (ceil_div(end * axis.den - middle, max(axis.num, 1)) for end in itertools.accumulate(chunks[:-1]))
    edges = sorted({0, axis.count, *(min(max(end, 0), axis.count) for end in ends)})
    spans = [range(*pair) for pair in itertools.pairwise(edges)]
    return [(tile, outputs, runs) for outputs in spans for tile, runs in [axis.cropped(outputs)]]


class _Tiles:
    """What a worker is sent. It holds no device."""

    __name__ = "wgpool"

    def __init__(self, task: Windowed, cuts: list[list[Cut]], family: str) -> None:
        self.task, self.cuts, self.family = task, cuts, family

    def __call__(self, block: NDArray, block_id: tuple[int, ...] = ()) -> NDArray:
        numbers = iter(block_id)
        cuts = [along[0 if i in self.task.drop else next(numbers)] for i, along in enumerate(self.cuts)]
        tile = Tile(*(tuple(cut[field] for cut in cuts) for field in range(3)))  # type: ignore[arg-type]
        return _run(self.task.tile(tile), np.asarray(block), self.family)


def _run(task: Windowed, block: NDArray, family: str) -> NDArray:
    return np.asarray(run_on_host(prepare(task, (Form.of_host(block),)), [block], family=family)[0])
