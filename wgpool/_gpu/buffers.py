"""The buffer pool.

No buffer is ever destroyed, only let go of: wgpu frees it once no recorded work needs it, whereas
submitting work on a destroyed one aborts the process.
"""

import functools
import itertools
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from .._program import round_up
from .counters import Counters
from .jobs import NOBODY

SMALLEST_BUCKET = 256
# Each doubling of size has this many buckets, so at most an eighth of a buffer is waste.
BUCKETS_PER_OCTAVE = 8
# A storage of this size may be freed as soon as it is dropped. Smaller ones wait for the next call.
PROMPT_BYTES = 1 << 20


@functools.lru_cache(maxsize=1024)
def _bucket(nbytes: int, largest: int) -> int:
    step = max(SMALLEST_BUCKET, (1 << nbytes.bit_length()) // (2 * BUCKETS_PER_OCTAVE))
    return min(round_up(nbytes or 1, step), largest)


class Buffer:
    __slots__ = ("groups", "mapped", "number", "raw", "shelf", "size")
    _numbers = itertools.count()

    def __init__(self, raw: Any, size: int, shelf: int = 0) -> None:
        self.raw = raw
        self.size = size
        self.shelf = shelf  # where it lies while it is idle: its size, negated if the host can write it
        self.mapped = False  # whether it may be mapped; if it is dropped so, it is never lent again
        self.number = next(self._numbers)
        self.groups: set[Any] = set()  # the keys of the cached bind groups that hold it


class Storage:
    """The memory of one array: one buffer, or several end to end if it is larger than any may be."""

    __slots__ = ("__weakref__", "buffers", "nbytes", "only", "pool", "writer")

    def __init__(self, pool: "BufferPool | None", buffers: list[Buffer], nbytes: int) -> None:
        self.pool = pool  # None if the buffer is a caller's
        self.buffers = buffers
        self.nbytes = nbytes
        self.only: Buffer | None = None  # the buffer, if there is just one and it is not a caller's
        self.writer = NOBODY

    def ranges(self, offset: int, size: int) -> Iterator[tuple[Buffer, int, int, int]]:
        """The parts of a range that exist: each one's buffer, offset there, offset in the range and size."""
        start = 0
        for buffer in self.buffers:
            low, high = max(offset, start), min(offset + size, start + buffer.size)
            if low < high:
                yield buffer, low - start, low - offset, high - low
            start += buffer.size


class _Lease(weakref.ref[Storage]):
    """Outlives a storage, and keeps its buffers for the pool.

    Unlike `__del__`, a weak reference can report a death to a builtin, which Ctrl-C cannot interrupt.
    """

    __slots__ = ("alarm", "buffers")
    __hash__ = object.__hash__  # that of a weak reference needs its object to be alive
    alarm: "weakref.ref[Storage]"
    buffers: list[Buffer]


class BufferPool:
    """Idle buffers by size, up to `cap` bytes. Every method is called under the device's lock.

    Ctrl-C can end a method half way. It leaves `changing` set, and the next method then rebuilds the rest from
    the leases.
    """

    def __init__(
        self,
        create: Callable[[int, bool], Any],
        forget: Callable[[Buffer | None], None],
        dropped: Callable[[object], None],
        counters: Counters,
        cap: int,
        largest: int,
    ) -> None:
        """`forget` is told of a buffer that leaves the pool, or of None if any may have; `dropped` of a large death."""
        self.cap = cap
        self.largest = largest
        self.changing = False
        self._create, self._forget, self._dropped, self._counters = create, forget, dropped, counters
        self._idle: dict[int, dict[int, Buffer]] = {}  # by shelf, then by number
        self._by_age: dict[Buffer, None] = {}
        self._leases: set[_Lease] = set()
        self._returned: deque[_Lease] = deque()

    def allocate(self, nbytes: int, writable: bool = False) -> Storage:
        """The host can map a `writable` storage and fill it, which only a device that shares its memory allows."""
        storage, size = Storage(self, [], nbytes), _bucket(nbytes, self.largest)
        lease = _Lease(storage, self._returned.append)
        lease.buffers = storage.buffers
        if nbytes >= PROMPT_BYTES:
            lease.alarm = weakref.ref(storage, self._dropped)
        returned = self._returned
        if len(returned) == 1 and size >= nbytes and not writable and self._hand_on(returned[0], lease, size):
            storage.only = storage.buffers[0]
            return storage
        if self._returned or self.changing:
            self.collect()
        self._leases.add(lease)
        if nbytes <= self.largest:
            storage.only = self._lend(storage, nbytes, writable)
        else:
            for start in range(0, nbytes, self.largest):
                self._lend(storage, min(self.largest, nbytes - start), writable)
        return storage

    def _hand_on(self, old: _Lease, new: _Lease, size: int) -> bool:
        """A shortcut for loops: the buffer that was just dropped is the one that the pool would lend next."""
        counters = self._counters
        if self.changing or self._idle.get(size) or counters.bytes_pooled + size > self.cap:
            return False
        if old not in self._leases or len(old.buffers) != 1 or old.buffers[0].shelf != size:
            return False
        self.changing = True
        self._leases.remove(self._returned.popleft())
        new.buffers.append(old.buffers[0])
        self._leases.add(new)
        counters.buffers_reused += 1
        self.changing = False
        return True

    def _lend(self, storage: Storage, nbytes: int, writable: bool) -> Buffer:
        size, counters = _bucket(nbytes, self.largest), self._counters
        shelf = -size if writable else size
        self.changing = True
        if idle := self._idle.get(shelf):
            # Always the oldest, so that a repeated call meets the same buffers and bind groups.
            buffer = idle.pop(min(idle))
            del self._by_age[buffer]
            counters.buffers_reused += 1
            counters.bytes_pooled -= size
        else:
            # Creating a buffer may empty the pool to make room.
            self.changing = False
            buffer = Buffer(self._create(size, writable), size, shelf)
            self.changing = True
        storage.buffers.append(buffer)
        counters.bytes_in_use += size
        counters.peak_bytes = max(counters.peak_bytes, counters.bytes_in_use + counters.bytes_pooled)
        self.changing = False
        return buffer

    def collect(self, keep: int | None = None, audit: bool = False) -> None:
        """Takes back the buffers of dead storages. Then lets go of those idle longest, down to `keep` bytes or the cap.

        An `audit` also finds deaths that have not been reported yet.
        """
        counters = self._counters
        if self.changing:
            self._rebuild()
        self.changing = True
        if audit:
            self._returned.extend([lease for lease in self._leases if lease() is None])
        while self._returned:
            lease = self._returned.popleft()
            if lease in self._leases:
                self._leases.remove(lease)
                for buffer in lease.buffers:
                    self._take_back(buffer)
        while counters.bytes_pooled > (self.cap if keep is None else keep):
            buffer = next(iter(self._by_age))
            del self._by_age[buffer], self._idle[buffer.shelf][buffer.number]
            counters.bytes_pooled -= buffer.size
            self._forget(buffer)
        self.changing = False

    def _take_back(self, buffer: Buffer) -> None:
        self._counters.bytes_in_use -= buffer.size
        if buffer.size > self.cap or buffer.mapped:
            self._forget(buffer)
            return
        self._idle.setdefault(buffer.shelf, {})[buffer.number] = buffer
        self._by_age[buffer] = None
        self._counters.bytes_pooled += buffer.size

    def _rebuild(self) -> None:
        """Lets go of every buffer that no living storage holds, and counts again."""
        counters = self._counters
        self._idle, self._by_age = {}, {}
        self._forget(None)
        self._leases = {lease for lease in self._leases if (storage := lease()) and storage.pool}
        counters.bytes_in_use = sum(buffer.size for lease in self._leases for buffer in lease.buffers)
        counters.bytes_pooled = 0
        counters.peak_bytes = max(counters.peak_bytes, counters.bytes_in_use)

    def idle_buffers(self) -> list[Buffer]:
        return list(self._by_age)

    def disown(self, storage: Storage) -> None:
        """Makes a storage's buffer a caller's."""
        self.collect()
        self.changing = True
        storage.pool = storage.only = None
        self._leases.difference_update(weakref.getweakrefs(storage))
        for buffer in storage.buffers:
            self._counters.bytes_in_use -= buffer.size
            self._forget(buffer)
        self.changing = False
