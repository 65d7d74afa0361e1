"""Streams a host array through a device in tiles, on several threads so that transfers overlap."""

import contextlib
import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _threads
from .._errors import WgpoolError, missing_extra
from .._form import DType, NDArray
from .._gpu import transfer
from .._gpu.device import Device
from .._host import unmasked
from .._ir.nodes.reduce import Reduce
from .._ir.window import Box, Region, pieces, shape_of
from .._plan.regions import Cut, Tiling, split
from .._plan.tiles import hull, tile_count, tile_steps
from .plans import Prepared, prepare
from .resident import run
from .storage import Resident

# Smaller arrays in memory go whole.
LEAST_BYTES = 2 * transfer.CHUNK_BYTES
DEFAULT_BUDGET = 1 << 30
MAX_TILES = 1 << 22
# A tile's cells are on the host, in a staging buffer and on the device; and passes leave partial results.
COPIES = 3
SCRATCH_PER_CELL = 8
# Pools round sizes up, and keep the buffers of the smaller tiles at the edges.
HEADROOM = 2


class Streaming(NamedTuple):
    budget: int | None = None
    progress: bool = False


def streaming(memory_budget: Any, progress: Any) -> Streaming | None:
    if memory_budget is None:
        return Streaming(None, True) if progress else None
    if isinstance(memory_budget, bool) or not isinstance(memory_budget, int | float | np.number):
        raise TypeError(f"memory_budget must be a number of bytes, not {memory_budget!r}")
    if not 0 < memory_budget < float("inf"):
        raise ValueError(f"memory_budget must be a positive number of bytes, not {memory_budget}")
    return Streaming(int(memory_budget), bool(progress))


def tile_bytes(tiling: Tiling, cells: int, outputs: int) -> int:
    """The memory that a tile needs, if it reads so many cells for so many of the grid's."""
    graph = tiling.graph
    itemsize = graph.inputs[0].dtype.itemsize
    results = sum(form.nbytes for form in graph.results) * outputs // math.prod(axis.count for axis in tiling.axes)
    partials = [node.wrapped.stride for node, _, _ in graph.steps if isinstance(node, Reduce)]
    return HEADROOM * (cells * (COPIES * itemsize + max(SCRATCH_PER_CELL, 2 * itemsize, *partials)) + COPIES * results)


def stages(tiling: Tiling, budget: int | None) -> Iterator[Tiling]:
    """The graph as one stream or, if even its least tile is large, as several that each read the last one's output.

    That is so for a deep pyramid, whose last level has blocks as large as the array.
    """

    def fits(each: Tiling) -> bool:
        cells = hull(each.axes, [1] * len(each.axes))
        small = cells * each.graph.inputs[0].dtype.itemsize <= LEAST_BYTES
        return small and (budget is None or tile_bytes(each, cells, 1) <= budget)

    while True:
        first, rest = tiling, None
        while not fits(first) and len(first.outputs) > 1 and (parts := split(tiling.graph, len(first.outputs) - 1)):
            first, rest = Tiling.of(parts[0]) or first, Tiling.of(parts[1])
        yield first
        if not rest or not any(form.size for form in rest.graph.results):
            return
        tiling = rest


class Stream:
    def __init__(self, tiling: Tiling, source: Any, outs: Sequence[Any], budget: int | None) -> None:
        self.tiling, self.form, self.source = tiling, tiling.graph.inputs[0], source
        self.axes = axes = self.form.laid_out(tiling.axes)
        total = DEFAULT_BUDGET if budget is None else budget

        def cost(steps: Sequence[int]) -> int:
            return tile_bytes(tiling, hull(axes, steps), math.prod(steps))

        if budget is not None and (least := cost([1] * len(axes))) > budget:
            raise ValueError(f"memory_budget is {budget:,}, but one window needs {least:,} bytes")
        grains = self.form.laid_out(self._grains(outs))
        # Whole chunks of a store and long halos are worth larger tiles, on fewer threads.
        whole = [min(max(grain, 4 * axis.extent // max(axis.num, 1) if axis.extent > axis.num else 1), axis.count)
                 for axis, grain in zip(axes, grains, strict=True)]  # fmt: skip
        cells = transfer.CHUNK_BYTES // self.form.dtype.itemsize
        usual = tile_bytes(tiling, cells, cells * math.prod(a.count for a in axes) // max(self.form.size, 1))
        allowed = min(total, max(usual, cost(whole)))
        self.steps = tile_steps(axes, lambda steps: cost(steps) <= allowed, grains)
        self.count = tile_count(axes, self.steps)
        if self.count > MAX_TILES:
            raise WgpoolError(
                f"{self.count:,} tiles are above the limit of {MAX_TILES:,}; raise memory_budget or use Dask"
            )
        self.threads = max(
            1, min(_threads.cores(), transfer.MAX_THREADS, self.count, total // max(1, cost(self.steps)))
        )

    def _grains(self, outs: Sequence[Any]) -> list[int]:
        """Along each axis, the outputs that make up whole chunks of the stores that are read and written."""
        axes, grains = self.tiling.axes, [1] * self.form.ndim
        if chunks := getattr(self.source, "chunks", None):
            grains = [max(1, chunk * axis.den // max(axis.num, 1)) for axis, chunk in zip(axes, chunks, strict=True)]
        if outs and (chunks := getattr(outs[0], "shards", None) or getattr(outs[0], "chunks", None)):
            for i, chunk, size in zip(self.tiling.outputs[0].kept, chunks, outs[0].shape, strict=True):
                grains[i] = max(grains[i], chunk // max(1, round(size / max(axes[i].count, 1))))
        return grains

    def __iter__(self) -> Iterator[tuple[Cut, Prepared]]:
        logical = np.argsort(self.form.order)
        for box in itertools.product(*(axis.ranges(step) for axis, step in zip(self.axes, self.steps, strict=True))):
            cut = self.tiling.cut(tuple(box[i] for i in logical))
            yield cut, prepare(cut.graph)

    def run(self, outs: Sequence[Any], device: Device, family: str, progress: bool) -> None:
        # Two threads must not rewrite one chunk of a store at once.
        writing = threading.Lock()

        def work(jobs: Iterator[tuple[Cut, Prepared]]) -> None:
            for cut, prepared in jobs:
                program, cells = prepared.program(device, family), read(self.source, cut.region, self.form.dtype)
                results = run(prepared, program, [Resident._uploaded(cells, prepared.inputs[0], device, threads=1)])
                del cells
                for result, out, own in zip(results, outs, cut.boxes, strict=True):
                    box: Any = (*map(forward, own), ...)
                    if isinstance(out, np.ndarray):
                        result._read_into(out[box], threads=1)
                    elif result._form.size:
                        host = result._downloaded()
                        with writing:
                            out[box] = host
                with writing:
                    advance()

        with _progress(self.count, progress) as advance:
            _threads.share(self, work, self.threads)


def read(source: Any, region: Region, dtype: DType) -> NDArray:
    parts = list(pieces(region))
    if len(parts) == 1:
        return _read_box(source, parts[0][0])
    cells = np.empty(shape_of(region), dtype)
    for box, place in parts:
        cells[tuple(map(forward, place))] = _read_box(source, box)
    return cells


def forward(run: range) -> slice:
    return slice(run.start, run.stop) if run.step > 0 else slice(run[-1], run.start + 1)


def _read_box(source: Any, runs: Box) -> NDArray:
    """Stores cannot step backward, so mirrored runs are read forward and turned."""
    turned: Any = (*(slice(None, None, run.step) for run in runs), ...)
    return np.asarray(unmasked(source[(*map(forward, runs), ...)])[turned])


@contextlib.contextmanager
def _progress(total: int, shown: bool) -> Iterator[Any]:
    if not shown:
        yield lambda: None
        return
    with missing_extra("progress=True", "progress"):
        from tqdm.auto import tqdm
    with tqdm(total=total, unit="tile") as bar:
        yield bar.update
