"""The rows of a profile, and their plain text."""

from collections.abc import Sequence

from .._gpu.recorder import DispatchEvent, Event, TransferEvent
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
    assert isinstance(event, DispatchEvent | TransferEvent)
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
