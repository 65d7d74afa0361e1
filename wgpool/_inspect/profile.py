"""Where the time of some calls went."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from .._errors import named
from .._gpu.device import Device, resolve
from .._gpu.recorder import DispatchEvent, Event, Recorder, TransferEvent
from .._shown import Shown
from . import profile_table


class Profile(Shown):
    """What `profile` gives. It is filled in when the `with` block ends."""

    def __init__(self, adapter: str, clock: Literal["gpu", "host"]) -> None:
        self._adapter = adapter
        self._events: list[Event] | None = None
        self.clock = clock
        self.dispatches: list[DispatchEvent] = []
        self.transfers: list[TransferEvent] = []

    def __repr__(self) -> str:
        return profile_table.text(self._adapter, self.clock, self._events)


@contextlib.contextmanager
def profile(device: Device | None = None) -> Iterator[Profile]:
    """Times each dispatch and transfer that any thread makes on a device within a `with` block.

    Each dispatch gets a compute pass of its own and each transfer waits for the work before it, so the
    block as a whole runs slower than it would otherwise.

    Args:
        device: The device to watch; by default `default_device()`.

    Yields:
        A report that is filled in when the block ends, and that prints and displays as a table. Its
        `dispatches` each have a `kernel` name and the `stage` of a fused function, and its `transfers`
        a `direction`, "upload" or "download". Both have `seconds`, `nbytes` (for a dispatch, the bytes
        bound) and `bandwidth` in bytes per second. Its `clock` is "gpu" if dispatches were timed by
        timestamp queries, or "host" on a device without them, where each is timed from its submission
        to its end.
    """
    with named("profile"):
        device = resolve(device)
        runtime = device._runtime
        with runtime.lock, runtime:
            runtime.record(recorder := runtime.recorder or Recorder(runtime.calls, runtime.batch))
            recorder.profiles += 1
            first = len(recorder.events)
    report = Profile(device.adapter.summary, "gpu" if recorder.tick_seconds else "host")
    try:
        yield report
    finally:
        with runtime.lock:
            recorder.profiles -= 1
            if not recorder.profiles:
                runtime.record(None)
            if not runtime.ended:
                with runtime:
                    recorder.read()
            report._events = events = recorder.events[first:]
        report.dispatches = [event for event in events if isinstance(event, DispatchEvent)]
        report.transfers = [event for event in events if isinstance(event, TransferEvent)]
