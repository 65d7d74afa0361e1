"""Where the time of some calls went."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal

from .._errors import named
from .._gpu.device import Device, resolve
from .._gpu.recorder import DispatchEvent, Event, PeerEvent, Recorder, TransferEvent
from .._shown import Shown
from .explain import format_bytes

MAX_ROWS = 40
HEADER, ALIGN = ("step", "time", "bytes", "bandwidth"), "<>>>"
OPEN = "The results come when the with block ends."
CLOCKS = {
    "gpu": "Kernels are timed by the GPU's timestamps, transfers by the host's clock.",
    "host": "This device has no timestamp queries: times are the host's, and include a submit and a wait.",
}


def _seconds(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.4g} {unit}"


def _name(event: Event) -> str:
    assert isinstance(event, DispatchEvent | TransferEvent | PeerEvent)
    if isinstance(event, PeerEvent):
        return f"{event.name} on the CPU"
    if isinstance(event, TransferEvent):
        return event.direction
    return f"kernel {event.kernel}{f' ({event.stage})' if event.stage else ''}"


def _total(events: Sequence[Event]) -> Event:
    return Event(nbytes=sum(each.nbytes for each in events), seconds=sum(each.seconds for each in events))


def steps(events: Sequence[Event]) -> list[tuple[str, Event]]:
    """Each event in order or, if they are too many to read, the total for each name."""
    if len(events) <= MAX_ROWS:
        return [(_name(event), event) for event in events]
    groups: dict[str, list[Event]] = {}
    for event in events:
        groups.setdefault(_name(event), []).append(event)
    return [(f"{name} x {len(group):,}", _total(group)) for name, group in groups.items()]


def columns(name: str, event: Event) -> tuple[str, ...]:
    if not event.seconds:
        return name, "-", format_bytes(event.nbytes), "-"
    if not event.nbytes:  # a kernel on textures binds no buffer
        return name, _seconds(event.seconds), "-", "-"
    return name, _seconds(event.seconds), format_bytes(event.nbytes), f"{format_bytes(event.bandwidth)}/s"


def summary(events: Sequence[Event]) -> str:
    kinds = ("dispatches", DispatchEvent), ("transfers", TransferEvent)
    groups = {name: [event for event in events if isinstance(event, kind)] for name, kind in kinds}
    return "; ".join(f"{name}: {len(group):,} in {_seconds(_total(group).seconds)}" for name, group in groups.items())


def text(adapter: str, clock: str, events: Sequence[Event] | None) -> str:
    if events is None:
        return f"profile on {adapter}\n  {OPEN}"
    rows = [HEADER, *(columns(*step) for step in steps(events))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{entry:{side}{width}}" for entry, side, width in zip(row, ALIGN, widths, strict=True))
        for row in rows
    ]
    return "\n  ".join([f"profile on {adapter}", *lines, summary(events), CLOCKS[clock]])


class Profile(Shown):
    """What `profile` gives. It is filled in when the `with` block ends."""

    def __init__(self, adapter: str, clock: Literal["gpu", "host"]) -> None:
        self._adapter = adapter
        self._events: list[Event] | None = None
        self.clock = clock
        self.dispatches: list[DispatchEvent] = []
        self.transfers: list[TransferEvent] = []
        self.on_cpu: list[PeerEvent] = []

    def __repr__(self) -> str:
        return text(self._adapter, self.clock, self._events)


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
        bound) and `bandwidth` in bytes per second. `on_cpu` has the `name` and the `seconds` of each call that was
        handed to another library. Its `clock` is "gpu" if dispatches were timed by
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
        report.on_cpu = [event for event in events if isinstance(event, PeerEvent)]
