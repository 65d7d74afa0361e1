"""Stores a Dask array in one computation, since reading it by tiles would repeat the tasks that they share."""

import contextlib
import itertools
import math
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from zarr.codecs import ZstdCodec

from .. import _threads
from .._form import DType, NDArray
from .arrays import Stored, create
from .boxes import Shape
from .layout import Chunking

# A chunk exists as what Dask made it from, as itself, cut up, and compressed.
COPIES = 4


class _Target:
    """Opens the array for each write, so that a worker that cannot see the folder fails, and does not make its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __setitem__(self, index: Any, cells: NDArray) -> None:
        Stored(self._folder)[index] = cells


def has_whole_files(x: Any, file: Shape) -> bool:
    """Whether each of Dask's chunks is made of whole files of this size."""
    along = zip(x.chunks, file, strict=True)
    return all(edge % side == 0 for sizes, side in along for edge in itertools.accumulate(sizes[:-1]))


def store(x: Any, array: Stored, budget: int, progress: bool) -> None:
    """Each chunk of `x` must be made of whole files of `array`."""
    import dask

    held = COPIES * array.dtype.itemsize * math.prod(x.chunksize)
    threads = max(1, min(dask.config.get("num_workers", None) or _threads.cores(), budget // held))
    with contextlib.ExitStack() as stack:
        # Dask's own pool would go on writing after a failure. A cluster ignores this one.
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        if progress:
            from tqdm.dask import TqdmCallback

            stack.enter_context(TqdmCallback(unit="task"))
        x.store(_Target(array.folder), lock=False, pool=pool)


@contextlib.contextmanager
def stored_apart(x: Any, dtype: DType, axes: str, folder: Path, budget: int, progress: bool) -> Iterator[Stored]:
    """A temporary array in Dask's own chunks. To rechunk planes to cubes, Dask would hold most of them in memory."""
    array = create(folder, x.shape, dtype, axes, Chunking(x.chunksize, None), ZstdCodec(level=1))
    store(x.rechunk(x.chunksize), array, budget, progress)
    yield array
    shutil.rmtree(folder)
