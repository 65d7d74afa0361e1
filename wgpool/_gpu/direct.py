"""Transfers with no staging copy, for an adapter that shares the host's memory: the array's own buffer is mapped.

Submitting work on a mapped buffer aborts the process. An upload's buffer is known to nobody else until it is
filled. A download's may be, so the device's lock is held and Ctrl-C is held back for as long as it is mapped.
"""

import time

from .. import _threads
from .._form import NDArray
from .._interrupts import interrupt_deferred
from .._program import round_up
from . import staging
from .buffers import Buffer, Storage
from .calls import MAP_READ, MAP_WRITE, Mapping
from .copiers import Copies
from .runtime import Runtime
from .staged_transfer import pause_after

# A download lets Ctrl-C in after this many bytes.
WINDOW_BYTES = 64 << 20


def upload(runtime: Runtime, source: NDArray, storage: Storage, threads: int) -> None:
    """Fills a writable storage that was just allocated. If this raises, the pool will not lend its buffer again."""
    for buffer, _, offset, size in storage.ranges(0, source.nbytes):
        with runtime.lock, runtime:
            # Work that is still queued may use the buffer under its last owner.
            runtime.batch.submit()
            mapping = _map(runtime, buffer, MAP_WRITE, 0, size)
        _copy(runtime, source, offset, size, mapping, threads)
        with runtime.lock, runtime:
            _unmap(buffer, mapping)


def can_read(storage: Storage) -> bool:
    return bool(storage.pool and storage.buffers[0].raw.usage & MAP_READ)


def download(runtime: Runtime, storage: Storage, sink: NDArray, threads: int) -> None:
    """Call this under the device's lock."""
    runtime.batch.synchronize()
    runtime.dispatcher.confirm_done()
    storage.writer.check()
    for start in range(0, sink.nbytes, WINDOW_BYTES):
        for buffer, there, here, size in storage.ranges(start, min(WINDOW_BYTES, sink.nbytes - start)):
            with interrupt_deferred():
                try:
                    mapping = _map(runtime, buffer, MAP_READ, there, size)
                    try:
                        _copy(runtime, sink, start + here, size, mapping, threads)
                    finally:
                        _unmap(buffer, mapping)
                finally:
                    if buffer.mapped:
                        runtime.end("the device was lost, and its arrays with it (a buffer could not be read)")


def _map(runtime: Runtime, buffer: Buffer, mode: int, offset: int, size: int) -> Mapping:
    buffer.mapped = True
    return runtime.calls.map(buffer.raw, mode, offset, round_up(size, 4))


def _unmap(buffer: Buffer, mapping: Mapping) -> None:
    mapping.close()
    buffer.mapped = False


def _copy(runtime: Runtime, array: NDArray, offset: int, size: int, mapping: Mapping, threads: int) -> None:
    memory, step = _memory(runtime, mapping)[:size], staging.chunk_bytes(runtime, size)
    with Copies(threads > 1 and size > step) as copies:
        for start in range(0, size, step):
            copies.start(array, offset + start, mapping, memory[start : start + step])
        copies.finish()


def _memory(runtime: Runtime, mapping: Mapping) -> memoryview:
    """Waits until the GPU has finished with the buffer."""
    since = time.perf_counter()
    while True:
        with runtime.lock, runtime:
            runtime.batch.poll()
            if (memory := mapping.memory()) is not None:
                return memory
        _threads.stop_if_abandoned()
        time.sleep(pause_after(time.perf_counter() - since))
