"""The buffer pool.

No buffer is ever destroyed, only let go of: wgpu frees it once no recorded work needs it, whereas
submitting work on a destroyed one aborts the process.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from .._program import round_up
from .counters import Counters

SMALLEST_BUCKET = 256
# Each doubling of size has this many buckets, so at most an eighth of a buffer is waste.
BUCKETS_PER_OCTAVE = 8


@functools.lru_cache(maxsize=1024)
def _bucket(nbytes: int, largest: int) -> int:
    step = max(SMALLEST_BUCKET, (1 << nbytes.bit_length()) // (2 * BUCKETS_PER_OCTAVE))
    return min(round_up(nbytes or 1, step), largest)


class Buffer:
    __slots__ = ("groups", "number", "raw", "size")
    _numbers = itertools.count()

    def __init__(self, raw: Any, size: int) -> None:
        self.raw = raw
        self.size = size
        self.number = next(self._numbers)
        self.groups: set[Any] = set()  # the keys of the cached bind groups that hold it


class Storage:
    """The memory of one array: one buffer, or several end to end if it is larger than any may be."""

    __slots__ = ("buffers", "nbytes", "only", "pool")

    def __init__(self, pool: "BufferPool | None", buffers: list[Buffer], nbytes: int) -> None:
        self.pool = pool  # None if the buffer is a caller's
        self.buffers = buffers
        self.nbytes = nbytes
        self.only = buffers[0] if pool and len(buffers) == 1 else None

    def __del__(self) -> None:
        if self.pool:
            self.pool.give_back(self.buffers)

    def ranges(self, offset: int, size: int) -> Iterator[tuple[Buffer, int, int, int]]:
        """The parts of a range that exist: each one's buffer, offset there, offset in the range and size."""
        start = 0
        for buffer in self.buffers:
            low, high = max(offset, start), min(offset + size, start + buffer.size)
            if low < high:
                yield buffer, low - start, low - offset, high - low
            start += buffer.size


class BufferPool:
    """Idle buffers by size, up to `cap` bytes. All but `give_back` is called under the device's lock."""

    def __init__(
        self,
        create: Callable[[int], Any],
        forget: Callable[[Buffer], None],
        overflow: Callable[[], None],
        counters: Counters,
        cap: int,
        largest: int,
    ) -> None:
        self.cap = cap
        self.largest = largest
        self._create, self._forget, self._overflow, self._counters = create, forget, overflow, counters
        self._idle: dict[int, dict[int, Buffer]] = {}  # by size, then by number
        self._by_age: dict[Buffer, None] = {}
        # Held here too: in a cycle of garbage, wgpu would release a buffer as its storage gave it back.
        self._lent: set[Buffer] = set()
        self._returned: deque[list[Buffer]] = deque()

    def allocate(self, nbytes: int) -> Storage:
        if self._returned:
            self.collect()
        if nbytes <= self.largest:
            return Storage(self, [self._take(nbytes)], nbytes)
        storage = Storage(self, [], nbytes)
        for start in range(0, nbytes, self.largest):
            storage.buffers.append(self._take(min(self.largest, nbytes - start)))
        return storage

    def _take(self, nbytes: int) -> Buffer:
        size, counters = _bucket(nbytes, self.largest), self._counters
        if idle := self._idle.get(size):
            # Always the oldest, so that a repeated call meets the same buffers and bind groups.
            buffer = idle.pop(min(idle))
            del self._by_age[buffer]
            counters.buffers_reused += 1
            counters.bytes_pooled -= size
        else:
            buffer = Buffer(self._create(size), size)
        self._lent.add(buffer)
        counters.bytes_in_use += size
        counters.peak_bytes = max(counters.peak_bytes, counters.bytes_in_use + counters.bytes_pooled)
        return buffer

    def give_back(self, buffers: list[Buffer]) -> None:
        """The garbage collector may call this from any thread, even in the middle of another method."""
        self._returned.append(buffers)
        if self._counters.bytes_in_use + self._counters.bytes_pooled > self.cap:
            self._overflow()

    def collect(self) -> None:
        counters = self._counters
        while self._returned:
            for buffer in self._returned.popleft():
                self._lent.discard(buffer)
                counters.bytes_in_use -= buffer.size
                if buffer.size > self.cap:
                    self._forget(buffer)
                    continue
                self._idle.setdefault(buffer.size, {})[buffer.number] = buffer
                self._by_age[buffer] = None
                counters.bytes_pooled += buffer.size
        if counters.bytes_pooled > self.cap:
            self.shrink(self.cap)

    def shrink(self, nbytes: int) -> None:
        """Lets go of the buffers that have been idle longest, until at most `nbytes` are."""
        while self._by_age and self._counters.bytes_pooled > nbytes:
            buffer = next(iter(self._by_age))
            del self._by_age[buffer], self._idle[buffer.size][buffer.number]
            self._counters.bytes_pooled -= buffer.size
            self._forget(buffer)

    def idle_buffers(self) -> list[Buffer]:
        return list(self._by_age)

    def disown(self, storage: Storage) -> None:
        """Makes a storage's buffer a caller's."""
        storage.pool = storage.only = None
        for buffer in storage.buffers:
            self._lent.discard(buffer)
            self._counters.bytes_in_use -= buffer.size
            self._forget(buffer)
