"""Moves numpy arrays to and from a device, through staging buffers that are kept."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from .. import _threads
from .._form import NDArray
from .._interrupts import interrupt_deferred
from .._program import ceil_div, round_up
from .batch import Copy
from .buffers import Storage
from .calls import COPY_DST, COPY_SRC, MAP_READ, MAP_WRITE
from .jobs import Job
from .recorder import Recorder, TransferEvent
from .runtime import Runtime

# Up to this size, the queue's own staging is quicker than mapping ours.
SMALL_BYTES = 256 << 10
# A chunk takes a few times longer to copy than to wait for.
CHUNK_BYTES = 16 << 20
MAX_THREADS = 8
UP, DOWN = MAP_WRITE | COPY_SRC, MAP_READ | COPY_DST


def upload(runtime: Runtime, source: NDArray, threads: int = MAX_THREADS) -> Storage:
    """The cells of `source`, which may have any strides and byte order, in C order."""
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
    dtype = source.dtype if source.dtype.isnative else source.dtype.newbyteorder()
    with runtime.lock, runtime:
        runtime.reserve(source.nbytes)
        storage = runtime.pool.allocate(source.nbytes)
        runtime.counters.bytes_uploaded += source.nbytes
        if source.nbytes <= SMALL_BYTES:
            runtime.dispatcher.write(storage, source.astype(dtype, copy=False).tobytes())
            return storage

    def move(staging: Any, offset: int, size: int) -> None:
        padded = round_up(size, 4)
        with runtime.lock, runtime:
            runtime.batch.wait(lambda: staging.map_async(MAP_WRITE, 0, padded))
            memory = runtime.calls.memory_to_fill(staging, padded)
        mapped = np.frombuffer(memory, dtype, size // dtype.itemsize)
        for part, flat in _paired(source, offset // dtype.itemsize, mapped):
            np.copyto(flat, part)
        with runtime.lock, runtime:
            runtime.calls.unmap_filled(staging, memory)
            job = Job()
            for buffer, there, here, length in storage.ranges(offset, padded):
                runtime.batch.add(Copy(staging, here, buffer.raw, there, length), job, length)
            runtime.dispatcher.submit_now(job)

    _in_chunks(runtime, UP, source.nbytes, move, threads)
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
        runtime.counters.bytes_downloaded += nbytes
        if not storage.pool:
            storage = _snapshot(runtime, storage, nbytes)
        if not nbytes:
            return
        if nbytes <= SMALL_BYTES and storage.only:
            (staging,) = _borrow(runtime, DOWN, _chunk_bytes(runtime, nbytes), 1)
            size, job = round_up(nbytes, 4), Job([storage])
            runtime.batch.add(Copy(storage.only.raw, 0, staging, 0, size), job, 0)
            runtime.dispatcher.submit_now(job)
            sink[...] = np.ndarray(sink.shape, dtype, runtime.batch.read(staging, size))
            _keep(runtime, DOWN, [staging])
            return

    def move(staging: Any, offset: int, size: int) -> None:
        with runtime.lock, runtime:
            mapped = np.frombuffer(_mapped_copy(runtime, storage, staging, offset, size), dtype, size // dtype.itemsize)
        for part, flat in _paired(sink, offset // dtype.itemsize, mapped):
            np.copyto(part, flat)
        with runtime.lock, runtime:
            staging.unmap()

    _in_chunks(runtime, DOWN, nbytes, move, threads)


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


def _mapped_copy(runtime: Runtime, storage: Storage, staging: Any, offset: int, size: int) -> Any:
    """Memory that holds a range of `storage`. Touching it after `staging` is unmapped would crash."""
    size, job = round_up(size, 4), Job([storage])
    for buffer, there, here, length in storage.ranges(offset, size):
        runtime.batch.add(Copy(buffer.raw, there, staging, here, length), job, 0)
    runtime.dispatcher.submit_now(job)
    runtime.batch.wait(lambda: runtime.calls.map_for_reading(staging, size))
    return staging.read_mapped(0, size, copy=False)


def _chunk_bytes(runtime: Runtime, nbytes: int) -> int:
    return min(CHUNK_BYTES, runtime.pool.largest, max(4096, 1 << (nbytes - 1).bit_length()))


def _in_chunks(runtime: Runtime, usage: int, nbytes: int, move: Any, threads: int) -> None:
    chunk = _chunk_bytes(runtime, nbytes)
    threads = min(threads, _threads.cores(), ceil_div(nbytes, CHUNK_BYTES))
    with runtime.lock, runtime:
        buffers = _borrow(runtime, usage, chunk, threads)
    unclaimed = list(buffers)

    def work(offsets: Iterator[int]) -> None:
        staging = unclaimed.pop()
        for offset in offsets:
            move(staging, offset, min(chunk, nbytes - offset))

    _threads.share(range(0, nbytes, chunk), work, threads)
    with runtime.lock, runtime:
        _keep(runtime, usage, buffers)


def _borrow(runtime: Runtime, usage: int, size: int, count: int) -> list[Any]:
    """Staging buffers for one call's use alone."""
    idle, buffers = runtime.staging.get((usage, size)), []
    for _ in range(count):
        if idle:
            runtime.counters.buffers_reused += 1
        buffers.append(idle.pop() if idle else runtime.create_buffer(size, usage))
    return buffers


def _keep(runtime: Runtime, usage: int, buffers: list[Any]) -> None:
    """Only after success: a failure may leave a buffer stuck mapped, and using it then aborts the process."""
    for buffer in buffers:
        idle = runtime.staging.setdefault((usage, buffer.size), [])
        if len(idle) < MAX_THREADS:
            idle.append(buffer)


def _paired(array: NDArray, start: int, flat: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Views of the cells of `array` from `start` on in C order, each with its part of `flat`."""
    if array.flags.c_contiguous or array.ndim == 1:
        yield array.reshape(-1)[start : start + flat.size], flat
        return
    inner = array.size // len(array)
    while flat.size:
        index, within = divmod(start, inner)
        if within or flat.size < inner:
            size = min(inner - within, flat.size)
            yield from _paired(array[index], within, flat[:size])
        else:
            rows = array[index : index + flat.size // inner]
            size = rows.size
            yield rows, flat[:size].reshape(rows.shape)
        start, flat = start + size, flat[size:]
