"""Has the system clear the pages of a new result while the input is still going up.

A new array gets its pages when they are first written, and that can take longer than the writing itself.
"""

import contextlib
import ctypes
import functools
import mmap
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import _threads
from .._form import NDArray
from .._gpu.copiers import MAX_COPIERS, Copies

# The allocator usually makes a smaller array from pages that it already has.
LEAST_BYTES = 32 << 20
STEP_BYTES = 4 << 20
# Half of the copiers, so that the upload goes on.
THREADS = MAX_COPIERS // 2
# Linux's MADV_POPULATE_WRITE changes no contents, so it may race with a download. Before 5.14 it just fails.
POPULATE = 23
UNCLAIMED = contextlib.nullcontext()


@contextlib.contextmanager
def claimed(outs: Sequence[Any]) -> Iterator[None]:
    """During the block, spare cores ask for the pages of those arrays that are large and have their own memory."""
    threads = min(THREADS, _threads.cores() // 2) if sys.platform == "linux" else 0
    outs = [out for out in outs if isinstance(out, np.ndarray)]
    owners = [out.base if isinstance(out.base, np.ndarray) and out.base.nbytes == out.nbytes else out for out in outs]
    large = [owner for owner in owners if owner.flags.owndata and owner.nbytes >= LEAST_BYTES]
    if threads < 2 or not large:
        yield
        return
    starts = (range(0, each.nbytes, STEP_BYTES) for each in large)
    steps = sorted((at / run.stop, i, at) for i, run in enumerate(starts) for at in run)
    with Copies(threaded=True) as copies:
        for first in range(threads):
            copies.add(functools.partial(_claim, [(large[i], at) for _, i, at in steps[first::threads]]))
        yield


def _claim(steps: list[tuple[NDArray, int]]) -> None:
    for array, at in steps:
        start = array.ctypes.data + at
        _madvise()(start - start % mmap.PAGESIZE, min(STEP_BYTES, array.nbytes - at), POPULATE)


@functools.cache
def _madvise() -> Any:
    prototype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return prototype(("madvise", ctypes.CDLL(None)))
