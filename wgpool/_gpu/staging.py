"""The buffers that arrays pass through between the host and a device. Call these under the device's lock."""

from typing import Any

from .calls import COPY_DST, COPY_SRC, MAP_READ, MAP_WRITE
from .runtime import Runtime

UP, DOWN = MAP_WRITE | COPY_SRC, MAP_READ | COPY_DST
# This many of each size are kept, in each direction. No call uses more.
MAX_KEPT = 16
# An array is cut into about this many chunks. A smaller chunk takes less time to copy than to hand to a thread.
CHUNKS = 8
LEAST_CHUNK_BYTES = 2 << 20
MOST_CHUNK_BYTES = 8 << 20


def chunk_bytes(runtime: Runtime, nbytes: int) -> int:
    """The size of the chunks that `nbytes` move in."""
    return size_for(runtime, min(nbytes, max(LEAST_CHUNK_BYTES, nbytes // CHUNKS)))


def size_for(runtime: Runtime, nbytes: int) -> int:
    """The size of the staging buffer that holds `nbytes`, or of the largest."""
    return min(MOST_CHUNK_BYTES, runtime.pool.largest, max(4096, 1 << (nbytes - 1).bit_length()))


def borrow(runtime: Runtime, usage: int, size: int) -> Any:
    """A buffer for one call's use alone."""
    if idle := runtime.staging.get((usage, size)):
        runtime.counters.buffers_reused += 1
        return idle.pop()
    return runtime.create_buffer(size, usage)


def keep(runtime: Runtime, usage: int, buffer: Any) -> None:
    """Only after success: a failure may leave a buffer stuck mapped, and using it then aborts the process."""
    idle = runtime.staging.setdefault((usage, buffer.size), [])
    if len(idle) < MAX_KEPT:
        idle.append(buffer)
