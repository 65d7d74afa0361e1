"""`wgpool bench`."""

import argparse
import json
import statistics
from collections.abc import Iterable
from typing import Any

from .. import __version__
from .._bench import chains, host, resident
from .._bench.sweep import sweep
from .._bench.workloads import FILTERS, POOLING
from .._gpu.device import Device

# A software adapter shows that the benchmark runs, and nothing about speed.
SOFTWARE_BYTES = 2 << 20


def _print(row: dict[str, Any]) -> None:
    floor = f"floor {row['floor_us']:7,.0f}  {row['x_floor']:5.2f} x floor" if "floor_us" in row else ""
    peers = "  ".join(f"{name} {us:,.1f} ({us / row['wgpool_us']:.2f} x)" for name, us in row["peers_us"].items())
    print(f"{row['name']:20}{row['wgpool_us']:10,.1f} us  {floor}  {peers}  {row.get('call', '')}".rstrip(), flush=True)


def _collect(title: str, rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    collected: list[dict[str, Any]] = []
    for row in rows:
        if not collected:
            print(f"\n{title}")
        _print(row)
        collected.append(row)
    return collected


def _summarize_sweep(rows: list[dict[str, Any]]) -> None:
    print("\nfurthest from the floor")
    for row in sorted(rows, key=lambda row: -row["x_floor"])[:10]:
        _print(row)
    compared = [row for row in rows if "torch" in row["peers_us"]]
    slower = [row["name"] for row in compared if row["peers_us"]["torch"] < row["wgpool_us"]]
    print(f"\nmedian of {len(rows)} calls: {statistics.median(row['x_floor'] for row in rows):.2f} x floor")
    if compared:
        print(f"slower than PyTorch eager: {len(slower)} of {len(compared)} {' '.join(slower)}")


def _summarize(rows: list[dict[str, Any]]) -> None:
    for peer in "torch", "torch.compile":
        forward = [row for row in rows if peer in row["peers_us"] and "torch.compile" in row["peers_us"]]
        if forward:
            mean = statistics.geometric_mean(row["peers_us"][peer] / row["wgpool_us"] for row in forward)
            print(f"{mean:.2f} x as fast as {peer}: the geometric mean of {len(forward)} rows")


def main(options: argparse.Namespace) -> int:
    known = [each.name for each in (*POOLING, *FILTERS)] + host.NAMES + list(chains.CHAINS)
    if unknown := set(options.names) - set(known):
        raise ValueError(f"no workload is called {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if options.sweep is not None and (options.sweep < 1 or options.names):
        raise ValueError("--sweep takes a positive number of calls, and no workload names")
    if options.json:
        options.json.open("a").close()  # fail now, not after the timing
    device, peers = Device(options.adapter), not options.no_peers
    software = device.adapter.info["adapter_type"] == "CPU"
    most = SOFTWARE_BYTES if software else None
    bench = resident.Bench(device, peers, most)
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
    if options.sweep:
        report["sweep"] = _collect(f"sweep, seed {options.seed}", map(bench.row, sweep(options.seed, options.sweep)))
        _summarize_sweep(report["sweep"])
    else:
        names = options.names or known
        chosen = [each for each in (*POOLING, *FILTERS) if each.name in names]
        report["resident"] = _collect("resident on the device", map(bench.row, chosen))
        _summarize(report["resident"])
        report["host"] = _collect("from the host, transfers included", host.rows(bench, names))
        report["fused"] = _collect("fused functions", chains.rows(bench, names))
    if options.json:
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    return 0
