"""A profile as a table, in plain text and in HTML."""

from collections.abc import Sequence

from .._front.explain import format_bytes
from .._gpu.recorder import DispatchEvent, Event, TransferEvent
from . import markup

MAX_ROWS = 40
_HEADER, _ALIGN = ("step", "time", "bytes", "bandwidth"), "<>>>"
_OPEN = "The results come when the with block ends."
_CLOCKS = {
    "gpu": "Kernels are timed by the GPU's timestamps, transfers by the host's clock.",
    "host": "This device has no timestamp queries: times are the host's, and include a submit and a wait.",
}


def _seconds(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.4g} {unit}"


def _name(event: Event) -> str:
    assert isinstance(event, DispatchEvent | TransferEvent)
    return event.direction if isinstance(event, TransferEvent) else f"kernel {event.kernel}"


def _total(events: Sequence[Event]) -> Event:
    return Event(nbytes=sum(each.nbytes for each in events), seconds=sum(each.seconds for each in events))


def _steps(events: Sequence[Event]) -> list[tuple[str, Event]]:
    """Each event in order or, if they are too many to read, the total for each name."""
    if len(events) <= MAX_ROWS:
        return [(_name(event), event) for event in events]
    groups: dict[str, list[Event]] = {}
    for event in events:
        groups.setdefault(_name(event), []).append(event)
    return [(f"{name} x {len(group):,}", _total(group)) for name, group in groups.items()]


def _cells(name: str, event: Event) -> tuple[str, ...]:
    if not event.seconds:
        return name, "-", format_bytes(event.nbytes), "-"
    if not event.nbytes:  # a kernel on textures binds no buffer
        return name, _seconds(event.seconds), "-", "-"
    return name, _seconds(event.seconds), format_bytes(event.nbytes), f"{format_bytes(event.bandwidth)}/s"


def _summary(events: Sequence[Event]) -> str:
    kinds = ("dispatches", DispatchEvent), ("transfers", TransferEvent)
    groups = {name: [event for event in events if isinstance(event, kind)] for name, kind in kinds}
    return "; ".join(f"{name}: {len(group):,} in {_seconds(_total(group).seconds)}" for name, group in groups.items())


def text(adapter: str, clock: str, events: Sequence[Event] | None) -> str:
    if events is None:
        return f"profile on {adapter}\n  {_OPEN}"
    rows = [_HEADER, *(_cells(*step) for step in _steps(events))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, _ALIGN, widths, strict=True))
        for row in rows
    ]
    return "\n  ".join([f"profile on {adapter}", *lines, _summary(events), _CLOCKS[clock]])


def html(adapter: str, clock: str, events: Sequence[Event] | None) -> str:
    if events is None:
        return markup.card("profile", f"on {adapter}", markup.note(_OPEN))
    steps = _steps(events)
    longest = max((event.seconds for _, event in steps), default=0) or 1
    rows = [
        (*_cells(name, event), markup.bar(event.seconds / longest, "#3b8eea" if "kernel" in name else "#e69f00"))
        for name, event in steps
    ]
    table = markup.table((*_HEADER, ""), rows, _ALIGN + "<")
    return markup.card("profile", f"on {adapter}", table, _summary(events), markup.note(_CLOCKS[clock]))
