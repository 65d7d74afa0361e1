"""Stores a Dask array in one computation, since reading it by tiles would repeat the tasks that they share."""

import contextlib
import functools
import itertools
import math
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from zarr.codecs import ZstdCodec

from .. import _threads
from .._form import DType, NDArray
from .._host import unmasked
from .._store import as_declared
from .arrays import Encoding, Stored, create
from .boxes import Shape
from .layout import Chunking

# A chunk exists as what Dask made it from, as itself, cut up, and compressed.
COPIES = 4


def _write_chunk(chunk: Any, folder: Path, chunks: Any, declared: DType, block_id: Any = None) -> NDArray:
    """Opens the array for each write, so that a worker that cannot see the folder fails, and does not make its own."""
    along = list(zip(chunks, block_id, strict=True))
    elements = as_declared(unmasked(chunk), declared, [sizes[i] for sizes, i in along])
    Stored(folder)[tuple(slice(sum(sizes[:i]), sum(sizes[: i + 1])) for sizes, i in along)] = elements
    return np.zeros((1,) * len(along), bool)


def _checked(chunk: Any, declared: DType) -> NDArray:
    return as_declared(elements := unmasked(chunk), declared, elements.shape)


def largest_chunk(x: Any) -> Shape:
    return tuple(map(max, x.chunks))


def has_whole_files(x: Any, file: Shape) -> bool:
    """Whether each of Dask's chunks is made of whole files of this size."""
    along = zip(x.chunks, file, strict=True)
    return all(edge % side == 0 for sizes, side in along for edge in itertools.accumulate(sizes[:-1]))


def store(x: Any, array: Stored, budget: int, progress: bool) -> None:
    """Each chunk of `x` must be made of whole files of `array`."""
    import dask

    held = COPIES * array.dtype.itemsize * math.prod(largest_chunk(x))
    threads = max(1, min(dask.config.get("num_workers", None) or _threads.cores(), budget // held))
    with contextlib.ExitStack() as stack:
        # Dask's own pool would go on writing after a failure. A cluster ignores this one.
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        if progress:
            from tqdm.dask import TqdmCallback

            stack.enter_context(TqdmCallback(unit="task"))
        write = functools.partial(_write_chunk, folder=array.folder, chunks=x.chunks, declared=x.dtype)
        done = x.map_blocks(write, chunks=(1,) * x.ndim, meta=np.empty((0,) * x.ndim, bool))
        done.compute(pool=pool)


@contextlib.contextmanager
def stored_apart(x: Any, dtype: DType, axes: str, folder: Path, budget: int, progress: bool) -> Iterator[Stored]:
    """A temporary array in Dask's own chunks. To rechunk planes to cubes, Dask would hold most of them in memory."""
    array = create(folder, x.shape, dtype, axes, Chunking(largest_chunk(x), None), Encoding(3, ZstdCodec(level=1)))
    # Joining chunks may drop a mask or change a dtype, so each is checked first.
    checked = x.map_blocks(_checked, x.dtype, meta=np.empty((0,) * x.ndim, x.dtype))
    store(checked.rechunk(largest_chunk(x)), array, budget, progress)
    yield array
    shutil.rmtree(folder)
