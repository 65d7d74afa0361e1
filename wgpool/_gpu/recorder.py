"""Times the dispatches and transfers of one runtime, while a profile is open."""

import contextlib
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .._interrupts import interrupt_deferred
from .native import Compute

if TYPE_CHECKING:
    from .runtime import Runtime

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


@dataclass(kw_only=True)
class TransferEvent(Event):
    direction: Literal["upload", "download"]


class Timed(NamedTuple):
    """A dispatch in a pass of its own, between two timestamps."""

    command: Compute
    queries: Any
    ticks: Any
    place: int

    def encode(self, encoder: Any) -> None:
        command, first = self.command, 2 * self.place
        writes = {"beginning_of_pass_write_index": first, "end_of_pass_write_index": first + 1}
        compute = encoder.begin_compute_pass(timestamp_writes={"query_set": self.queries, **writes})
        compute.set_pipeline(command.pipeline)
        compute.set_bind_group(0, command.group, command.offsets)
        if command.immediates:
            compute.set_immediates(0, command.immediates, 0, len(command.immediates))
        compute.dispatch_workgroups(*command.grid)
        compute.end()
        # Resolved at once: a batch may be discarded, and resolving a query that was never written can hang.
        encoder.resolve_query_set(self.queries, first, 2, self.ticks, self.place * RESOLVE_ALIGNMENT)


def _tick_seconds(gpu: Any) -> float:
    """The length of a timestamp's tick, or 0 if the device has no timestamps."""
    if "timestamp-query" not in gpu.features:
        return 0.0
    # wgpu-py does not wrap this call.
    from wgpu.backends.wgpu_native._ffi import lib

    return float(lib.wgpuQueueGetTimestampPeriod(gpu.queue._internal)) * 1e-9


class Recorder:
    """Shared by the open profiles of a device. All but `transfer` is called with the runtime's lock held."""

    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime
        self.events: list[Event] = []
        self.profiles = 0
        self.tick_seconds = _tick_seconds(runtime.gpu)
        self._unread: list[DispatchEvent] = []
        self._queries: Any = None
        self._ticks: Any = None

    def dispatch(self, kernel: str, command: Compute, nbytes: int) -> None:
        runtime, event = self._runtime, DispatchEvent(kernel=kernel, nbytes=nbytes)
        self.events.append(event)
        if not self.tick_seconds:
            runtime.synchronize()
            start = time.perf_counter()
            runtime.batch.add(command, nbytes)
            runtime.synchronize()
            event.seconds = time.perf_counter() - start
            return
        if not self._unread:
            self._queries = runtime.gpu.create_query_set(type="timestamp", count=2 * PAGE)
            self._ticks = runtime.gpu.create_buffer(size=PAGE * RESOLVE_ALIGNMENT, usage="QUERY_RESOLVE|COPY_SRC")
        self._unread.append(event)
        runtime.batch.add(Timed(command, self._queries, self._ticks, len(self._unread) - 1), nbytes)
        if len(self._unread) >= PAGE:
            self.read()

    def read(self) -> None:
        """Waits for the dispatches so far, and fills in their times."""
        events, self._unread = self._unread, []
        if events:
            self._runtime.synchronize()
            with interrupt_deferred():
                data = self._runtime.gpu.queue.read_buffer(self._ticks, 0, len(events) * RESOLVE_ALIGNMENT)
            for place, event in enumerate(events):
                start, end = struct.unpack_from("<2Q", data, place * RESOLVE_ALIGNMENT)
                event.seconds = max(end - start, 0) * self.tick_seconds

    @contextlib.contextmanager
    def transfer(self, direction: Literal["upload", "download"], nbytes: int) -> Iterator[None]:
        """Earlier work is waited for first, so that a download is not charged for the kernels before it."""
        runtime = self._runtime
        with runtime.lock, runtime:
            runtime.synchronize()
        start = time.perf_counter()
        yield
        with runtime.lock, runtime:
            if direction == "upload":
                runtime.synchronize()
            self.events.append(TransferEvent(direction=direction, nbytes=nbytes, seconds=time.perf_counter() - start))
