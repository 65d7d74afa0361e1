"""How wgpool's objects look in a notebook. Imported on first display, and needs no optional package."""

from collections.abc import Callable, Mapping
from typing import Any

from ..._errors import WgpoolError
from ..._frontend.array import Array
from ..._gpu.device import Device, Stats
from ..._user_kernel.kernel import Kernel
from ..explain import Plan, format_bytes
from ..profile import ALIGN, CLOCKS, HEADER, OPEN, Profile, columns, steps, summary
from . import markup
from .picture import Scale, caption, pixels, png
from .thumbnail import PictureAxes, telling_entry, thumbnail


def _profile(report: Profile) -> str:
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


def _kernel(kernel: Kernel) -> str:
    source = kernel._source
    rows = [
        (number, " and ".join(types.declared), "read and written" if written else "read")
        for (number, written), types in zip(sorted(source.buffers.items()), source.element_types, strict=True)
    ]
    parts = [markup.table(("binding", "elements", "access"), rows, "><<")]
    if source.build.constants:
        parts.append(markup.note(f"constants: {source.build.constants}"))
    return markup.card("Kernel", f"{source.name}, {source.language.upper()}", *parts, markup.code(kernel.code))


_HEADER = "kernel", "dispatches", "workgroups", "bytes moved"


def _plan(explanation: Plan) -> str:
    parts = []
    for call in explanation.calls:
        rows = [
            (each.title, f"{each.dispatches:,}", f"{each.workgroups:,}", format_bytes(each.nbytes))
            for each in call.kernels
        ]
        lines = [markup.tag("b", call.name), *(markup.tag("div", line) for line in call._facts())]
        table = markup.table(_HEADER, rows, "<>>>")
        parts.append(markup.tag("div", *lines, table, markup.note(call._total()), style="margin:8px 0"))
    shaders = (markup.folded(f"shader text of {name}", markup.code(code)) for name, code in explanation.shaders)
    adapters = ", ".join(dict.fromkeys(call.adapter for call in explanation.calls))
    return markup.card("plan", f"on {adapters}", *parts, *shaders)


def _counters(stats: Mapping[str, int]) -> markup.Html:
    counts = [(name, f"{value:,}") for name, value in stats.items() if "bytes" not in name]
    sizes = [(name, format_bytes(value)) for name, value in stats.items() if "bytes" in name]
    tables = (markup.tag("div", markup.table((), rows, "<>")) for rows in (counts, sizes))
    return markup.tag("div", *tables, style="display:flex;flex-wrap:wrap;gap:0 24px")


def _stats(stats: Mapping[str, int]) -> str:
    return markup.card("Device.stats()", "", _counters(stats))


def _device(device: Device) -> str:
    info, limits, stats = device.adapter.info, device.limits, device.stats()
    facts = [
        ("state", device._runtime.ended or "open"),
        ("driver", info["description"] or "unknown"),
        ("features", ", ".join(sorted(device.features)) or "core WebGPU only"),
        ("largest binding", format_bytes(limits["max-storage-buffer-binding-size"])),
        ("memory", f"{format_bytes(stats['bytes_in_use'])} in use, {format_bytes(stats['bytes_pooled'])} pooled"),
    ]
    listed = markup.table((), [(name, f"{value:,}") for name, value in limits.items()], "<>")
    details = markup.folded("stats", _counters(stats)), markup.folded("limits", listed)
    return markup.card("wgpool.Device", device.adapter.summary, markup.table((), facts, "<<"), *details)


SIDE = 256
LEAST_SIDE = 16  # on the screen, so that a single row can be seen
MAX_ZOOM = 24


def _array(x: Array) -> str:
    try:
        preview = _preview(x) if x.size else [markup.note("empty")]
    except (WgpoolError, MemoryError, ValueError) as error:
        preview = [markup.note(f"no preview: {error}")]
    facts = f"{x.shape} {x.dtype}, {format_bytes(x.nbytes)}"
    return markup.card("wgpool.Array", facts, *preview, markup.note(f"on {x.device.adapter.summary}"))


def _preview(x: Array) -> list[markup.Html]:
    if x.size == 1:
        return [markup.tag("div", x.numpy().reshape(-1)[0])]
    if x.dtype.kind == "c":
        return [*_preview(x.real), markup.note("the real parts are shown")]
    layout = PictureAxes.of(x.shape)
    small = thumbnail(x, SIDE, layout, telling_entry(x, layout))
    scale, sides = Scale.of([small]), small.values.shape[:2]
    zoom = min(SIDE // max(sides), MAX_ZOOM)
    height, width = (max(zoom * size, LEAST_SIDE) for size in sides)
    picture = markup.image(png(pixels(small, scale)), width, height, "thumbnail of the array")
    return [picture, markup.note(caption(small, scale))]


_VIEWS: dict[type, Callable[[Any], str]] = {
    Array: _array,
    Device: _device,
    Stats: _stats,
    Plan: _plan,
    Kernel: _kernel,
    Profile: _profile,
}


def html(value: object) -> str:
    return next(view(value) for kind, view in _VIEWS.items() if isinstance(value, kind))
