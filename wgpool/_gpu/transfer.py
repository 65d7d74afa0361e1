"""Moves numpy arrays to and from a device, by the way that suits their size and the adapter."""

import contextlib
import time
from collections.abc import Iterator
from typing import Literal

import numpy as np

from .._form import NDArray
from .._interrupts import interrupt_deferred
from .._program import round_up
from . import direct, staging
from .batch import Copy
from .buffers import Storage
from .copiers import MAX_COPIERS
from .jobs import Job
from .recorder import Recorder, TransferEvent
from .runtime import Runtime
from .staged_transfer import StagedTransfer

# Up to this size, the queue's own staging is quicker than mapping ours.
SMALL_BYTES = 256 << 10
# A caller that is itself one of several threads asks for one thread, and then does its own copying.
MAX_THREADS = MAX_COPIERS


def upload(runtime: Runtime, source: NDArray, threads: int = MAX_THREADS) -> Storage:
    """The elements of `source`, which may have any strides and byte order, in C order."""
    if not (recorder := runtime.recorder):
        return _upload(runtime, source, threads)
    with _timed(runtime, recorder, "upload", source.nbytes):
        return _upload(runtime, source, threads)


@contextlib.contextmanager
def _timed(
    runtime: Runtime, recorder: Recorder, direction: Literal["upload", "download"], nbytes: int
) -> Iterator[None]:
    """Earlier work is waited for first, so that a download is not charged for the kernels before it."""
    with runtime.lock, runtime:
        runtime.batch.synchronize()
    start = time.perf_counter()
    yield
    with runtime.lock, runtime:
        if direction == "upload":
            runtime.batch.synchronize()
        recorder.events.append(TransferEvent(direction=direction, nbytes=nbytes, seconds=time.perf_counter() - start))


def _upload(runtime: Runtime, source: NDArray, threads: int) -> Storage:
    nbytes = source.nbytes
    with runtime.lock, runtime:
        runtime.reserve(nbytes)
        storage = runtime.pool.allocate(nbytes, writable=runtime.shares_memory and nbytes > SMALL_BYTES)
        runtime.counters.bytes_uploaded += nbytes
        if nbytes <= SMALL_BYTES:
            native = source if source.dtype.isnative else source.astype(source.dtype.newbyteorder())
            runtime.dispatcher.write(storage, native.tobytes())
            return storage
    if runtime.shares_memory:
        direct.upload(runtime, source, storage, threads)
    else:
        staged = StagedTransfer(runtime, nbytes, 0, threads)
        staged.upload([(source, storage)])
        staged.run()
    return storage


def download(runtime: Runtime, storage: Storage, sink: NDArray, threads: int = MAX_THREADS) -> None:
    """Fills `sink`, which may have any strides and byte order, in C order."""
    if not (recorder := runtime.recorder):
        return _download(runtime, storage, sink, threads)
    with _timed(runtime, recorder, "download", sink.nbytes):
        return _download(runtime, storage, sink, threads)


def _download(runtime: Runtime, storage: Storage, sink: NDArray, threads: int) -> None:
    dtype, nbytes = sink.dtype if sink.dtype.isnative else sink.dtype.newbyteorder(), sink.nbytes
    with runtime.lock, runtime:
        runtime.dispatcher.raise_if_bad(storage)
        runtime.counters.bytes_downloaded += nbytes
        if not storage.pool:
            storage = _snapshot(runtime, storage, nbytes)
        if not nbytes:
            return
        # A direct download holds the lock while it copies, so threads that stream side by side would take turns.
        is_direct = threads > 1 and direct.can_read(storage)
        if storage.only and nbytes <= (SMALL_BYTES if is_direct or threads == 1 else staging.LEAST_CHUNK_BYTES):
            buffer = staging.borrow(runtime, staging.DOWN, staging.size_for(runtime, nbytes))
            size, job = round_up(nbytes, 4), Job([storage])
            runtime.batch.add(Copy(storage.only.raw, 0, buffer, 0, size), job, 0)
            runtime.dispatcher.submit_now(job)
            runtime.batch.read(buffer, size, lambda memory: np.copyto(sink, np.ndarray(sink.shape, dtype, memory)))
            staging.keep(runtime, staging.DOWN, buffer)
            runtime.dispatcher.confirm_done()
            return
        if is_direct:
            direct.download(runtime, storage, sink, threads)
            return
    staged = StagedTransfer(runtime, 0, nbytes, threads)
    staged.download(storage, sink)
    staged.run()


def _snapshot(runtime: Runtime, theirs: Storage, nbytes: int) -> Storage:
    """A copy of a caller's buffer, which may not be copyable by the queue, or not stay usable."""
    dispatcher = runtime.dispatcher
    dispatcher.check(theirs)
    job, ours = Job([theirs]), runtime.pool.allocate(nbytes)
    with interrupt_deferred():
        for buffer, there, here, length in ours.ranges(0, round_up(nbytes, 4)):
            dispatcher.copy(theirs.buffers[0], here, buffer, there, length, job)
        dispatcher.submit_now(job)
    return ours
