"""Times the dispatches and transfers of one runtime, while a profile is open."""

import struct
import time
import weakref
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .._interrupts import interrupt_deferred
from .batch import Batch
from .calls import Compute, PublicCalls, record_pass
from .jobs import Job

# Timestamps are read back after this many dispatches, which bounds the memory they take.
PAGE = 256
# WebGPU resolves queries only to multiples of this offset.
RESOLVE_ALIGNMENT = 256


@dataclass(kw_only=True)
class Event:
    nbytes: int
    seconds: float = 0.0

    @property
    def bandwidth(self) -> float:
        """In bytes per second; NaN if the time was too short for the clock."""
        return self.nbytes / self.seconds if self.seconds else float("nan")


@dataclass(kw_only=True)
class DispatchEvent(Event):
    kernel: str
    stage: str = ""


@dataclass(kw_only=True)
class TransferEvent(Event):
    direction: Literal["upload", "download"]


@dataclass(kw_only=True)
class PeerEvent(Event):
    """A call that another library served, on the CPU."""

    name: str


_recorders: "weakref.WeakSet[Recorder]" = weakref.WeakSet()


def report_to_all(event: PeerEvent) -> None:
    for recorder in list(_recorders):
        recorder.events += [event] * bool(recorder.profiles)


class Timed(NamedTuple):
    """A dispatch in a pass of its own, between two timestamps."""

    command: Compute
    queries: Any
    ticks: Any
    place: int

    def encode(self, encoder: Any) -> None:
        first = 2 * self.place
        writes = {"beginning_of_pass_write_index": first, "end_of_pass_write_index": first + 1}
        record_pass(encoder, [self.command], {"query_set": self.queries, **writes})
        # Resolved at once: a batch may be discarded, and resolving a query that was never written can hang.
        encoder.resolve_query_set(self.queries, first, 2, self.ticks, self.place * RESOLVE_ALIGNMENT)


class Recorder:
    """Shared by the open profiles of a device. It is used under the device's lock."""

    def __init__(self, calls: PublicCalls, batch: Batch) -> None:
        self._gpu, self._batch = calls.gpu, batch
        self.events: list[Event] = []
        self.profiles = 0
        # If this is 0, the host times each dispatch.
        self.tick_seconds = calls.tick_seconds() if "timestamp-query" in self._gpu.features else 0.0
        self._unread: list[DispatchEvent] = []
        self._queries: Any = None
        self._ticks: Any = None
        _recorders.add(self)

    def dispatch(self, kernel: str, stage: str, command: Compute, job: Job, nbytes: int, work: int) -> None:
        batch, event = self._batch, DispatchEvent(kernel=kernel, stage=stage, nbytes=nbytes)
        self.events.append(event)
        if not self.tick_seconds:
            batch.synchronize()
            start = time.perf_counter()
            batch.add(command, job, nbytes, work)
            batch.synchronize()
            event.seconds = time.perf_counter() - start
            return
        if not self._unread:
            with interrupt_deferred():
                self._queries = self._gpu.create_query_set(type="timestamp", count=2 * PAGE)
                self._ticks = self._gpu.create_buffer(size=PAGE * RESOLVE_ALIGNMENT, usage="QUERY_RESOLVE|COPY_SRC")
        self._unread.append(event)
        batch.add(Timed(command, self._queries, self._ticks, len(self._unread) - 1), job, nbytes, work)
        if len(self._unread) >= PAGE:
            self.read()

    def read(self) -> None:
        """Waits for the dispatches so far, and fills in their times."""
        events, self._unread = self._unread, []
        if events:
            self._batch.synchronize()
            with interrupt_deferred():
                data = self._gpu.queue.read_buffer(self._ticks, 0, len(events) * RESOLVE_ALIGNMENT)
            for place, event in enumerate(events):
                start, end = struct.unpack_from("<2Q", data, place * RESOLVE_ALIGNMENT)
                event.seconds = max(end - start, 0) * self.tick_seconds
