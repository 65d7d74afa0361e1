"""Moves arrays through staging buffers in chunks, in both directions at once.

A chunk goes up in three steps: its staging buffer is mapped, a copier fills it, and the GPU copies it on. It comes
down by the same steps in reverse. The calling thread makes every call to wgpu.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import _threads
from .._form import NDArray
from .._program import round_up
from . import staging
from .batch import Copy
from .buffers import Storage
from .calls import MAP_READ, MAP_WRITE, Mapping
from .copiers import Copies
from .jobs import Job
from .runtime import Runtime

# The most chunks under way. Uploads fill the link with fewer, since a download also pays for the result's new pages.
MOST_UP = 10
MOST_DOWN = staging.MAX_KEPT
# The bounds of the pause between two polls, which grows with the wait.
LEAST_PAUSE_SECONDS = 5e-5
MOST_PAUSE_SECONDS = 1e-3


def pause_after(waited: float) -> float:
    return min(max(waited / 16, LEAST_PAUSE_SECONDS), MOST_PAUSE_SECONDS)


class _Chunk(NamedTuple):
    array: NDArray
    storage: Storage | None  # one that comes down lets go of it as soon as the GPU's copy is queued
    offset: int
    size: int


class _Lane:
    """One direction, with its staging buffers."""

    def __init__(self, runtime: Runtime, usage: int, chunk_bytes: int, most: int) -> None:
        self.runtime, self.usage, self.chunk_bytes = runtime, usage, chunk_bytes
        self.waiting: deque[_Chunk] = deque()  # for a staging buffer
        self.free: deque[Any] = deque()
        self._unborrowed = most

    def cut(self, array: NDArray, storage: Storage) -> list[_Chunk]:
        step, nbytes = self.chunk_bytes, array.nbytes
        return [_Chunk(array, storage, offset, min(step, nbytes - offset)) for offset in range(0, nbytes, step)]

    def admit(self) -> list[tuple[_Chunk, Any]]:
        """The next chunks, each with a staging buffer, for as long as there are any of both."""
        admitted = []
        while self.waiting and (self.free or self._unborrowed):
            if self._unborrowed:
                self._unborrowed -= 1
                self.free.appendleft(staging.borrow(self.runtime, self.usage, self.chunk_bytes))
            admitted.append((self.waiting.popleft(), self.free.popleft()))
        return admitted


class StagedTransfer:
    """The transfers of one call. If anything fails, its staging buffers are let go of, since they may be mapped."""

    def __init__(self, runtime: Runtime, up_bytes: int, down_bytes: int, threads: int) -> None:
        """The byte counts are estimates. A caller that asks for one thread is one of several, and copies by itself."""
        self._runtime = runtime
        if threads > 1:
            up, down = staging.chunk_bytes(runtime, up_bytes), staging.chunk_bytes(runtime, down_bytes)
        else:
            up, down = staging.size_for(runtime, up_bytes), staging.size_for(runtime, down_bytes)
        most = 2 * min(threads, _threads.cores())
        self._up = _Lane(runtime, staging.UP, up, min(most, MOST_UP))
        self._down = _Lane(runtime, staging.DOWN, down, min(most, MOST_DOWN))
        self._threaded = threads > 1 and (up_bytes > up or down_bytes > down)
        self._one_of_several = threads <= 1
        self._mapping: list[tuple[_Chunk, Mapping]] = []  # whose memory is not ready yet
        self._unsent: dict[Storage | None, dict[int, None]] = {}  # the offsets of the chunks, in order

    def upload(self, pairs: Sequence[tuple[NDArray, Storage]]) -> None:
        """Adds arrays to send in C order. They advance together, each from its start."""
        chunks = [chunk for array, storage in pairs for chunk in self._up.cut(array, storage)]
        for chunk in sorted(chunks, key=lambda chunk: chunk.offset / chunk.array.nbytes):
            self._up.waiting.append(chunk)
            self._unsent.setdefault(chunk.storage, {})[chunk.offset] = None

    def download(self, storage: Storage, sink: NDArray) -> None:
        """Adds an array to fill in C order."""
        self._down.waiting.extend(self._down.cut(sink, storage))

    def arrived(self, storage: Storage) -> int:
        """How many bytes from the start of an upload will be there for any work that is queued now."""
        return next(iter(self._unsent.get(storage, ())), storage.nbytes)

    def run(self, feed: Callable[[], bool] = lambda: False) -> None:
        """Moves everything.

        `feed` is called under the device's lock whenever no download waits for room. It may queue work and add
        downloads, and says whether it did.
        """
        runtime, since = self._runtime, 0.0  # when a chunk last took a step
        finished: list[tuple[_Chunk, Mapping]] = []
        with Copies(self._threaded) as copies:
            while True:
                _threads.stop_if_abandoned()
                with runtime.lock, runtime:
                    if finished or not since:
                        self._advance(finished, feed)
                        since = time.perf_counter()
                    ready = self._ready() if self._mapping else []
                    if self._one_of_several and self._mapping and not ready:
                        # Threads that all poll would starve each other of the GIL, so they wait in turn.
                        runtime.batch.wait()
                        ready = self._ready()
                for chunk, mapping, memory in ready:
                    copies.start(chunk.array, chunk.offset, mapping, memory, (chunk, mapping))
                if not self._mapping and not copies.unfinished:
                    break
                finished = self._wait(copies, time.perf_counter() - since)
        with runtime.lock, runtime:
            for lane in self._up, self._down:
                for buffer in lane.free:
                    staging.keep(runtime, lane.usage, buffer)
            if self._down.free:
                runtime.dispatcher.confirm_done()

    def _wait(self, copies: Copies, waited: float) -> list[tuple[_Chunk, Mapping]]:
        """Until a copy ends, or it is time to poll again."""
        if copies.unfinished:
            return copies.finished(pause_after(waited) if self._mapping else _threads.SLICE_SECONDS)
        if waited >= self._runtime.batch.pace.spin_seconds:
            time.sleep(pause_after(waited))
        return []

    def _advance(self, finished: list[tuple[_Chunk, Mapping]], feed: Callable[[], bool]) -> None:
        """Queues all that the finished copies allow, submits it together, and begins the next maps."""
        runtime, jobs = self._runtime, [sent := Job()]
        for chunk, mapping in finished:
            mapping.close()
            if mapping.mode == MAP_WRITE:
                self._queue(chunk, mapping.buffer, sent, up=True)
                del self._unsent[chunk.storage][chunk.offset]
            (self._up if mapping.mode == MAP_WRITE else self._down).free.append(mapping.buffer)
        sent.finish()
        fetched = self._fetch(jobs)
        while not self._down.waiting and feed():
            fetched += self._fetch(jobs)
        runtime.batch.submit()
        for job in jobs:
            job.check()
        for mode, admitted in (MAP_READ, fetched), (MAP_WRITE, self._up.admit()):
            for chunk, buffer in admitted:
                self._mapping.append((chunk, runtime.calls.map(buffer, mode, 0, round_up(chunk.size, 4))))

    def _fetch(self, jobs: list[Job]) -> list[tuple[_Chunk, Any]]:
        """Queues the GPU's copies of the downloads that there is room for."""
        fetched = []
        for chunk, buffer in self._down.admit():
            assert chunk.storage
            jobs.append(job := Job([chunk.storage]))
            self._queue(chunk, buffer, job, up=False)
            job.finish()
            fetched.append((chunk._replace(storage=None), buffer))
        return fetched

    def _queue(self, chunk: _Chunk, raw: Any, job: Job, up: bool) -> None:
        assert chunk.storage
        for buffer, there, here, length in chunk.storage.ranges(chunk.offset, round_up(chunk.size, 4)):
            ends = (raw, here, buffer.raw, there) if up else (buffer.raw, there, raw, here)
            self._runtime.batch.add(Copy(*ends, length), job, 0)

    def _ready(self) -> list[tuple[_Chunk, Mapping, memoryview]]:
        """Takes the chunks whose memory has been mapped."""
        self._runtime.batch.poll()
        pending, self._mapping, ready = self._mapping, [], []
        for chunk, mapping in pending:
            if (memory := mapping.memory()) is None:
                self._mapping.append((chunk, mapping))
            else:
                ready.append((chunk, mapping, memory[: chunk.size]))
        return ready
