"""A profile in HTML."""

from ..profile import Profile
from ..profile_table import ALIGN, CLOCKS, HEADER, OPEN, columns, steps, summary
from . import markup


def html(report: Profile) -> str:
    adapter, clock, events = report._adapter, report.clock, report._events
    if events is None:
        return markup.card("profile", f"on {adapter}", markup.note(OPEN))
    shown = steps(events)
    longest = max((event.seconds for _, event in shown), default=0) or 1
    rows = [
        (*columns(name, event), markup.bar(event.seconds / longest, "#3b8eea" if "kernel" in name else "#e69f00"))
        for name, event in shown
    ]
    table = markup.table((*HEADER, ""), rows, ALIGN + "<")
    return markup.card("profile", f"on {adapter}", table, summary(events), markup.note(CLOCKS[clock]))
