"""Streams a host array through a device in tiles, on several threads so that transfers overlap."""

import contextlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _threads
from .._array import uploaded
from .._errors import WgpoolError, missing_extra
from .._form import Form, NDArray
from .._gpu import transfer
from .._gpu.device import Device
from .._host import unmasked
from .._plan.spec import Windowed
from .._plan.tiles import Tile, hull, tile_count, tile_steps, tiles
from .plans import Prepared, prepare
from .resident import run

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


def tile_bytes(prepared: Prepared, cells: int, outputs: int) -> int:
    """The memory that a tile needs."""
    task, itemsize = prepared.task, prepared.inputs[0].dtype.itemsize
    assert isinstance(task, Windowed)
    results = prepared.nbytes * outputs // max(1, math.prod(axis.count for axis in task.axes))
    return HEADROOM * (cells * (COPIES * itemsize + max(SCRATCH_PER_CELL, 2 * itemsize)) + COPIES * results)


class Stream:
    def __init__(self, prepared: Prepared, source: Any, outs: Sequence[Any], budget: int | None) -> None:
        assert isinstance(prepared.task, Windowed)
        self.task, self.form, self.source = prepared.task, prepared.inputs[0], source
        self.axes = axes = self.form.laid_out(self.task.axes)
        total = DEFAULT_BUDGET if budget is None else budget

        def cost(steps: Sequence[int]) -> int:
            return tile_bytes(prepared, hull(axes, steps), math.prod(steps))

        if budget is not None and (least := cost([1] * len(axes))) > budget:
            raise ValueError(f"memory_budget is {budget:,}, but one window needs {least:,} bytes")
        grains = self.form.laid_out(self._grains(outs))
        # Whole chunks of a store and long halos are worth larger tiles, on fewer threads.
        whole = [min(max(grain, 4 * axis.extent // max(axis.num, 1) if axis.extent > axis.num else 1), axis.count)
                 for axis, grain in zip(axes, grains, strict=True)]  # fmt: skip
        cells = transfer.CHUNK_BYTES // self.form.dtype.itemsize
        usual = tile_bytes(prepared, cells, cells * math.prod(a.count for a in axes) // max(self.form.size, 1))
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
        axes, grains = self.task.axes, [1] * self.form.ndim
        if chunks := getattr(self.source, "chunks", None):
            grains = [max(1, chunk * axis.den // max(axis.num, 1)) for axis, chunk in zip(axes, chunks, strict=True)]
        if outs and (chunks := getattr(outs[0], "shards", None) or getattr(outs[0], "chunks", None)):
            kept = [i for i in range(len(axes)) if i not in self.task.drop]
            for i, chunk, size in zip(kept, chunks, outs[0].shape, strict=True):
                grains[i] = max(grains[i], chunk // max(1, round(size / max(axes[i].count, 1))))
        return grains

    def __iter__(self) -> Iterator[tuple[Tile, Prepared]]:
        logical = np.argsort(self.form.order)
        for laid in tiles(self.axes, self.steps):
            tile = Tile(*(tuple(field[i] for i in logical) for field in laid))
            form = Form.of([axis.size for axis in tile.axes], self.form.dtype, self.form.order)
            yield tile, prepare(self.task.tile(tile), (form,))

    def run(self, outs: Sequence[Any], device: Device, family: str, progress: bool) -> None:
        # Two threads must not rewrite one chunk of a store at once.
        writing = threading.Lock()

        def work(jobs: Iterator[tuple[Tile, Prepared]]) -> None:
            for tile, prepared in jobs:
                program = prepared.program(device, family)
                results = run(prepared, program, [uploaded(self._read(tile), prepared.inputs[0], device, threads=1)])
                places = self.task.places(tile)
                for i, (result, out) in enumerate(zip(results, outs, strict=True)):
                    corner = places[min(i, len(places) - 1)]
                    box: Any = (*(slice(at, at + n) for at, n in zip(corner, result.shape, strict=True)), ...)
                    if isinstance(out, np.ndarray):
                        result._read_into(out[box], threads=1)
                    elif result.size:
                        host = result.numpy()
                        with writing:
                            out[box] = host
                with writing:
                    advance()

        with _progress(self.count, progress) as advance:
            _threads.share(self, work, self.threads)

    def _read(self, tile: Tile) -> NDArray:
        pieces = list(tile.pieces())
        if len(pieces) == 1:
            return read_box(self.source, pieces[0][0])
        cells = np.empty([axis.size for axis in tile.axes], self.form.dtype)
        for runs, place in pieces:
            cells[tuple(slice(run.start, run.stop) for run in place)] = read_box(self.source, runs)
        return cells


def forward(run: range) -> slice:
    return slice(run.start, run.stop) if run.step > 0 else slice(run[-1], run.start + 1)


def read_box(source: Any, runs: Sequence[range]) -> NDArray:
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
