"""`wgpool bench`: chooses the rows, and prints them with their summaries."""

import argparse
import contextlib
import itertools
import json
import statistics
from collections.abc import Iterator

from .. import __version__
from .._bench import software_rows, sweep, sweep_filters, sweep_objects
from .._bench.peers import PEERS, SCIPY_WITHOUT_A_GPU
from .._bench.runner import Row, Runner
from .._bench.table import GROUPS, ROWS
from .._bench.workload import Workload
from .._gpu.device import Device

# The targets of the ladder of medians: the greatest step from one size to the next, and the longest compile.
MOST_RATIO, MOST_COMPILE_SECONDS = 5, 3
SWEEPS = {"sweep": sweep, "sweep of ndimage": sweep_filters, "sweep of objects": sweep_objects}


def _chosen(options: argparse.Namespace) -> list[tuple[str, Workload]]:
    names = options.names
    if unknown := set(names) - {*ROWS, *GROUPS}:
        raise ValueError(f"no workload is called {', '.join(sorted(unknown))}; there are {', '.join([*GROUPS, *ROWS])}")
    if options.sweep is None:
        rows = [(group, row) for group in GROUPS for row in GROUPS[group]]
        return [(group, row) for group, row in rows if not names or {group, row.name} & set(names)]
    if options.sweep < 1 or (group := " of ".join(["sweep", *names])) not in SWEEPS:
        raise ValueError("--sweep takes a positive number of calls, and no workload name but ndimage or objects")
    return [(group, row) for row in SWEEPS[group].sweep(options.seed, options.sweep)]


def main(options: argparse.Namespace) -> int:
    chosen, rows = _chosen(options), list[Row]()
    if options.json:
        options.json.open("a").close()  # fail now, not after the timing
    device = Device(options.adapter)
    peers = [SCIPY_WITHOUT_A_GPU] if device._runtime.limits.software else PEERS
    wanted = [peer for peer in peers if not options.no_peers and any(itertools.starmap(peer.takes, chosen))]
    with contextlib.closing(Runner(device, [peer for peer in wanted if peer.is_installed])) as runner:
        rate = f"{runner.copy_rate / 1e9:,.0f} GB/s"
        print(f"{device.adapter.summary}: copies at {rate}; times are microseconds per call")
        if runner.cuts_down:
            print(f"This adapter is software, so the arrays are cut down, except in the group {software_rows.GROUP}.")
        if missing := [peer.name for peer in wanted if not peer.is_installed]:
            print(f"These peers are not installed: {', '.join(missing)}.")
        try:
            for group, workload in chosen:
                print(f"\n{group}\n" * (not rows or rows[-1]["group"] != group), end="")
                rows.append(runner.row(group, workload))
                print(text(rows[-1]), flush=True)
        finally:  # a run that is interrupted keeps the rows that it has timed
            if options.json:
                adapter = device.adapter
                report = {"wgpool": __version__, "adapter": adapter.summary, "driver": adapter.info["description"]}
                report |= {"copy_gb_per_s": runner.copy_rate / 1e9, "cut_down": runner.cuts_down, "rows": rows}
                options.json.write_text(json.dumps(report, indent=1) + "\n")
    print("", *summaries(rows), sep="\n")
    return int(any("error" in row for row in rows))


def text(row: Row) -> str:
    if "left_out" in row:
        return f"{row['name']:20}left out: {row['left_out']}"
    parts = [f"FAILED ({row['error']})" if "error" in row else f"{row['wgpool_us']:10,.1f} us"]
    if "floor_us" in row:
        parts.append(f"floor {row['floor_us']:7,.0f}  {row['x_floor']:5.2f} x floor")
    if "target_met" in row:
        parts.append(f"target {row['target_us']:,.0f} {'met' if row['target_met'] else 'MISSED'}")
    if "ahead" in row:
        parts.append("ahead of" if row["ahead"] else "NOT AHEAD of")
    for name, us in row["peers_us"].items():
        notes = [f"{us / row['wgpool_us']:.2f} x"] if "wgpool_us" in row else []
        if (share := row["peers_share"][name]) < 1:
            notes.append(f"scaled from 1/{1 / share:.0f} of the rows")
        parts.append(f"{name} {us:,.1f}" + f" ({', '.join(notes)})" * bool(notes))
    parts += [f"{name} FAILED ({reason})" for name, reason in row["peers_failed"].items()]
    return f"{row['name']:20}{'  '.join([*parts, row['call']])}"


def summaries(rows: list[Row]) -> Iterator[str]:
    timed = [row for row in rows if "wgpool_us" in row]
    if swept := [row for row in timed if row["group"].startswith("sweep")]:
        yield "furthest from the floor"
        yield from map(text, sorted(swept, key=lambda row: -row["x_floor"])[:10])
        yield f"median of {len(swept)} calls: {statistics.median(row['x_floor'] for row in swept):.2f} x floor"
        if leads := [(us / row["wgpool_us"], row["name"]) for row in swept for us in row["peers_us"].values()]:
            yield "least lead: {:.2f} x, in {}".format(*min(leads))
    if ladder := [row for row in timed if row["group"] == "median-ladder"]:
        steps = [(b["wgpool_us"] / a["wgpool_us"], b["name"]) for a, b in itertools.pairwise(ladder)]
        compiles = [(row["compile_s"], row["name"]) for row in ladder]
        for title, figures, most in (
            ("greatest ratio to the size before", steps, MOST_RATIO),
            ("longest compile in seconds", compiles, MOST_COMPILE_SECONDS),
        ):
            if figures:
                figure, name = max(figures)
                yield f"{title}: {figure:.2f}, in {name}; target {most} {'met' if figure <= most else 'MISSED'}"
    for peer in "torch", "torch.compile":
        if both := [row for row in timed if {peer, "torch.compile"} <= row["peers_us"].keys()]:
            mean = statistics.geometric_mean(row["peers_us"][peer] / row["wgpool_us"] for row in both)
            yield f"{mean:.2f} x as fast as {peer}: the geometric mean of {len(both)} rows"
    for key, title in ("target_met", "targets missed"), ("ahead", "not ahead of every peer"):
        if among := [row for row in rows if key in row]:
            yield _count(title, [row for row in among if not row[key]], among)
    for key, title in ("peers_failed", "a peer failed"), ("error", "wgpool failed"):
        if failed := [row for row in rows if row.get(key)]:
            yield _count(title, failed, rows)


def _count(title: str, rows: list[Row], among: list[Row]) -> str:
    return " ".join([f"{title}: {len(rows)} of {len(among)}", *(row["name"] for row in rows)])
