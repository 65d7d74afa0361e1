"""What `wgpool bench` prints: its rows, and the summaries under them."""

import statistics
from collections.abc import Iterator
from typing import Any

from .._bench.ndimage.ladder import MOST_COMPILE_SECONDS, MOST_RATIO

Row = dict[str, Any]


def _parts(row: Row) -> Iterator[str]:
    if "floor_us" in row:
        yield f"floor {row['floor_us']:7,.0f}  {row['x_floor']:5.2f} x floor"
    if "compile_s" in row:
        yield f"compiles in {row['compile_s']:4.2f} s"
    if "x_before" in row:
        yield f"{row['x_before']:4.2f} x the size before"
    if "target_met" in row:
        yield f"target {row['target_us']:,.0f} {'met' if row['target_met'] else 'MISSED'}"
    if "ahead" in row:
        yield "ahead of" if row["ahead"] else "NOT AHEAD of"
    for name, us in row["peers_us"].items():
        notes = [f"{us / row['wgpool_us']:.2f} x"] if "wgpool_us" in row else []
        if share := row.get("peers_share", {}).get(name):
            notes.append(f"scaled from 1/{1 / share:.0f} of the rows")
        yield f"{name} {us:,.1f}" + (f" ({', '.join(notes)})" if notes else "")
    for name, reason in row.get("peers_failed", {}).items():
        yield f"{name} FAILED ({reason})"
    yield row.get("call", "")


def print_row(row: Row) -> None:
    if "left_out" in row:
        text = f"left out: {row['left_out']}"
    else:
        time = f"FAILED ({row['error']})" if "error" in row else f"{row['wgpool_us']:10,.1f} us"
        text = "  ".join([time, *_parts(row)])
    print(f"{row['name']:20}{text}".rstrip(), flush=True)


def _print_count(text: str, rows: list[Row], among: list[Row]) -> None:
    if among:
        print(f"{text}: {len(rows)} of {len(among)} {' '.join(row['name'] for row in rows)}".rstrip())


def summarize_sweep(rows: list[Row], peer: str, title: str) -> None:
    if not (timed := [row for row in rows if "x_floor" in row]):
        return
    print("\nfurthest from the floor")
    for row in sorted(timed, key=lambda row: -row["x_floor"])[:10]:
        print_row(row)
    print(f"\nmedian of {len(timed)} calls: {statistics.median(row['x_floor'] for row in timed):.2f} x floor")
    compared = [row for row in timed if peer in row["peers_us"]]
    slower = [row for row in compared if row["peers_us"][peer] < row["wgpool_us"]]
    _print_count(f"slower than {title}", slower, compared)
    if compared:
        least = min(compared, key=lambda row: row["peers_us"][peer] / row["wgpool_us"])
        print(f"least lead: {least['peers_us'][peer] / least['wgpool_us']:.2f} x, in {least['name']}")


def summarize_pooling(rows: list[Row]) -> None:
    for peer in "torch", "torch.compile":
        forward = [row for row in rows if peer in row["peers_us"] and "torch.compile" in row["peers_us"]]
        if forward:
            mean = statistics.geometric_mean(row["peers_us"][peer] / row["wgpool_us"] for row in forward)
            print(f"{mean:.2f} x as fast as {peer}: the geometric mean of {len(forward)} rows")


def summarize_verdicts(rows: list[Row]) -> None:
    for verdict, text in ("target_met", "targets missed"), ("ahead", "not ahead of every peer"):
        judged = [row for row in rows if verdict in row]
        _print_count(text, [row for row in judged if not row[verdict]], judged)


def summarize_failures(rows: list[Row]) -> None:
    for key, text in ("peers_failed", "a peer failed"), ("error", "wgpool failed"):
        if failed := [row for row in rows if row.get(key)]:
            _print_count(text, failed, rows)


def summarize_ladder(rows: list[Row]) -> None:
    for key, text, unit, most in (
        ("x_before", "greatest ratio to the size before", "x", MOST_RATIO),
        ("compile_s", "longest compile", "s", MOST_COMPILE_SECONDS),
    ):
        if figures := [(row[key], row["name"]) for row in rows if key in row]:
            figure, name = max(figures)
            verdict = "met" if figure <= most else "MISSED"
            print(f"{text}: {figure:.2f} {unit}, in {name}; target {most} {unit} {verdict}")
