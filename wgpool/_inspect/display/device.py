"""A `Device` and its counters in HTML."""

from collections.abc import Mapping

from ..._gpu.device import Device
from ..explain import format_bytes
from . import markup


def _counters(stats: Mapping[str, int]) -> markup.Html:
    counts = [(name, f"{value:,}") for name, value in stats.items() if "bytes" not in name]
    sizes = [(name, format_bytes(value)) for name, value in stats.items() if "bytes" in name]
    tables = (markup.tag("div", markup.table((), rows, "<>")) for rows in (counts, sizes))
    return markup.tag("div", *tables, style="display:flex;flex-wrap:wrap;gap:0 24px")


def stats_html(stats: Mapping[str, int]) -> str:
    return markup.card("Device.stats()", "", _counters(stats))


def html(device: Device) -> str:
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
