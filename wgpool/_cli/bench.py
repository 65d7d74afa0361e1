"""`wgpool bench`."""

import argparse
import json
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import Any

from .. import __version__
from .._bench import chains, host, regions, resident, statistics
from .._bench.ndimage import holes, ladder, peers
from .._bench.ndimage.rows import rows as ndimage_rows
from .._bench.ndimage.sweep import sweep as ndimage_sweep
from .._bench.ndimage.workloads import WORKLOADS
from .._bench.sweep import sweep
from .._bench.workloads import BFLOAT16, FILTERS, GRADIENTS, NARROW, POOLING, SLOW
from .._gpu.device import Device
from . import bench_text as text
from .bench_text import Row

# A software adapter shows that the benchmark runs, and nothing about speed.
SOFTWARE_BYTES = 2 << 20
NDIMAGE, LADDER, STATISTICS, REGIONS = "ndimage", "median-ladder", "statistics", "regions"
NDIMAGE_NAMES = [*(each.name for each in WORKLOADS), holes.NAME]
GROUPS = {
    NDIMAGE: NDIMAGE_NAMES,
    STATISTICS: statistics.NAMES,
    REGIONS: list(regions.WORKLOADS),
    "narrow": [each.name for each in NARROW],
    "gradients": [each.name for each in GRADIENTS],
    "slow": [each.name for each in SLOW],
}
RESIDENT = *POOLING, *BFLOAT16, *FILTERS, *NARROW, *GRADIENTS, *SLOW
OTHER_NAMES = [*(each.name for each in RESIDENT), *host.NAMES, *chains.CHAINS]


def _collect(report: dict[str, Any], key: str, title: str, rows: Iterable[Row]) -> list[Row]:
    """Prints each row as it comes, and adds it to the report."""
    collected: list[Row] = report.setdefault(key, [])
    for i, row in enumerate(rows):
        if i == 0:
            print(f"\n{title}")
        text.print_row(row)
        collected.append(row)
    return collected


def _usable(bench: resident.Bench, wanted: Sequence[peers.Peer]) -> list[peers.Peer]:
    if not bench.with_peers or bench.most_bytes:
        return []
    if missing := [peer.name for peer in wanted if not peers.is_installed(peer)]:
        print(f"\nThese peers are not installed: {', '.join(missing)}.")
    return [peer for peer in wanted if peer.name not in missing]


def _sweep(bench: resident.Bench, options: argparse.Namespace, report: dict[str, Any]) -> None:
    rows: Iterable[Row]
    if options.names:
        rows = ndimage_rows(bench, ndimage_sweep(options.seed, options.sweep), _usable(bench, [peers.CUPY]))
        text.summarize_sweep(_collect(report, "sweep", f"sweep of ndimage, seed {options.seed}", rows), "cupy", "CuPy")
    else:
        rows = map(bench.row, sweep(options.seed, options.sweep))
        text.summarize_sweep(_collect(report, "sweep", f"sweep, seed {options.seed}", rows), "torch", "PyTorch eager")


def _named(bench: resident.Bench, names: list[str], report: dict[str, Any]) -> None:
    # The ladder goes first, so that no other row has compiled a median for it.
    if LADDER in names:
        text.summarize_ladder(_collect(report, "ladder", "medians of each odd size", ladder.rows(bench, ladder.SIZES)))
    chosen = [each for each in RESIDENT if each.name in names]
    text.summarize_pooling(_collect(report, "resident", "resident on the device", map(bench.row, chosen)))
    _collect(report, "host", "from the host, transfers included", host.rows(bench, names))
    _collect(report, "fused", "fused functions", chains.rows(bench, names))
    if chosen := [each for each in WORKLOADS if each.name in names]:
        rows = ndimage_rows(bench, chosen, _usable(bench, peers.PEERS))
        _collect(report, NDIMAGE, "ndimage, resident on the device; the targets are for an NVIDIA H100", rows)
    if holes.NAME in names:
        _collect(report, NDIMAGE, "ndimage from the host, transfers included", [holes.row(bench)])
    _collect(report, STATISTICS, "rolling and focal; the targets are for an NVIDIA H100", statistics.rows(bench, names))
    _collect(report, REGIONS, "ROI and fractional pools, resident on the device", regions.rows(bench, names))
    text.summarize_verdicts([*report["resident"], *report.get(NDIMAGE, []), *report[STATISTICS], *report[REGIONS]])


def main(options: argparse.Namespace) -> int:
    known = [*OTHER_NAMES, *NDIMAGE_NAMES, *statistics.NAMES, *regions.WORKLOADS, *GROUPS, LADDER]
    if unknown := set(options.names) - set(known):
        raise ValueError(f"no workload is called {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if options.sweep is not None and (options.sweep < 1 or options.names not in ([], [NDIMAGE])):
        raise ValueError(f"--sweep takes a positive number of calls, and no workload name but {NDIMAGE}")
    if options.json:
        options.json.open("a").close()  # fail now, not after the timing
    names = [name for given in options.names for name in GROUPS.get(given, [given])] or known
    if not options.names and not find_spec("ml_dtypes"):
        print("ml_dtypes is not installed, so the rows of bfloat16 are left out.")
        names = [name for name in names if all(name != each.name for each in BFLOAT16)]
    device = Device(options.adapter)
    software = device.adapter.info["adapter_type"] == "CPU"
    # PyTorch takes seconds to import, so its copy is timed only for the rows that have it as a peer and a floor.
    with_torch = not set(names).isdisjoint(OTHER_NAMES)
    bench = resident.Bench(device, not options.no_peers, SOFTWARE_BYTES if software else None, with_torch)
    print(f"{device.adapter.summary}: copies at {bench.copy_rate / 1e9:,.0f} GB/s; times are microseconds per call")
    if software:
        print("This adapter is software, so the arrays are cut down, and the times say nothing about a GPU.")
    report: dict[str, Any] = {
        "wgpool": __version__,
        "adapter": device.adapter.summary,
        "driver": device.adapter.info["description"],
        "copy_gb_per_s": bench.copy_rate / 1e9,
        "cut_down": software,
    }
    try:
        if options.sweep:
            _sweep(bench, options, report)
        else:
            _named(bench, names, report)
    finally:
        # A run that is interrupted keeps the rows that it has timed.
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")
    rows = [row for section in report.values() if isinstance(section, list) for row in section]
    text.summarize_failures(rows)
    return int(any("error" in row for row in rows))
