"""Times `rolling` and `focal` beside the targets that they should meet on an NVIDIA H100."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray
from .ndimage.workloads import ball
from .peers import installed
from .resident import Bench, verdicts
from .timing import quick_seconds_per_call, seconds_per_call
from .workloads import Workload

SERIES, STEPS = 1024, 65536


def _rolling(op: str, window: int, time_first: bool = False, **kwargs: Any) -> Workload:
    name = f"roll-{op}-{window}{'-t0' * time_first}{'-gaps' * bool(kwargs)}"
    shape, axis = ((STEPS, SERIES), 0) if time_first else ((SERIES, STEPS), 1)
    return Workload(name, shape, "float32", "rolling", (op, window, axis), kwargs)


# Each has the most times the floor that it may take, if it has a target.
RESIDENT: list[tuple[Workload, float | None]] = [
    *(
        (_rolling(op, window, time_first), most)
        for op, window, most in (("mean", 101, 1.3), ("std", 101, 2), ("mean", 10_001, 5), ("std", 10_001, 5))
        for time_first in (False, True)
    ),
    *((_rolling(op, 101, min_count=1), None) for op in ("mean", "std")),
    (Workload("focal-std-disk-7", (8192, 8192), "float32", "focal", ("std",), {"footprint": ball(7)}), 8),
]
MEDIAN = Workload("host-roll-median", (256, STEPS), "float32", "rolling", ("median", 101, 1))
LEAST_LEAD_OVER_BOTTLENECK = 30
NAMES = [*(workload.name for workload, _ in RESIDENT), MEDIAN.name]


def _cut_down(workload: Workload) -> Workload:
    """For a software adapter: a few series that are little longer than their window, or a small image."""
    if workload.function == "focal":
        return replace(workload, shape=(40, 40))
    _, window, axis = workload.args
    return replace(workload, shape=(window + 20, 4) if axis == 0 else (4, window + 20))


def _expected(workload: Workload, x: NDArray, at: tuple[int, ...]) -> float:
    """One element of the result, by numpy. The reference would take minutes over a single long series."""
    if workload.function == "focal":
        footprint = workload.kwargs["footprint"]
        places = np.argwhere(footprint) - np.array(footprint.shape) // 2 + at
        elements = x[tuple(places[((places >= 0) & (places < x.shape)).all(1)].T)]
    else:
        _, window, axis = workload.args
        elements = np.moveaxis(x, axis, 1)[at[1 - axis], : at[axis] + 1][-window:]
        if len(elements) < workload.kwargs.get("min_count", window):
            return np.nan
    return float(getattr(np, workload.args[0])(elements.astype(np.float64)))


def _check(workload: Workload, x: NDArray, result: NDArray) -> None:
    """In the corners, at the middle of each edge and at the centre."""
    rows, columns = ((0, size // 2, size - 1) for size in x.shape)
    places = [(row, column) for row in rows for column in columns]
    found, expected = [result[at] for at in places], [_expected(workload, x, at) for at in places]
    if not np.allclose(found, expected, 1e-4, 1e-5, equal_nan=True):
        raise wgpool.WgpoolError(f"the result of {workload} is wrong")


def _resident(bench: Bench, workload: Workload, most: float | None) -> dict[str, Any]:
    x, function = workload.input(), workload.bound(wgpool)
    array = wgpool.to_device(x, bench.device)
    _check(workload, x, result := function(array).numpy())
    seconds = quick_seconds_per_call(lambda: function(array), bench.device.synchronize, bench.warm)
    row = bench.beside_floor(seconds, x.nbytes + result.nbytes)
    return row | ({"target_us": most * row["floor_us"]} if most and not bench.most_bytes else {})


def _from_the_host(bench: Bench, workload: Workload) -> dict[str, Any]:
    x, function = workload.input(), replace(workload, kwargs={"device": bench.device}).bound(wgpool)
    _check(workload, x, function(x))
    row: dict[str, Any] = {"wgpool_us": 1e6 * bench.seconds(lambda: function(x))}
    if bench.with_peers and not bench.most_bytes and (bottleneck := installed("bottleneck")):
        theirs = 1e6 * seconds_per_call(lambda: bottleneck.move_median(x, workload.args[1]), warm=0)
        row |= {"peers_us": {"bottleneck": theirs}, "target_us": theirs / LEAST_LEAD_OVER_BOTTLENECK}
    return row


def rows(bench: Bench, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for whole, most in [*RESIDENT, (MEDIAN, None)]:
        if whole.name not in names:
            continue
        workload = _cut_down(whole) if bench.most_bytes else whole
        row: dict[str, Any] = {"name": workload.name, "call": str(workload), "peers_us": {}}
        try:
            row |= _from_the_host(bench, workload) if whole is MEDIAN else _resident(bench, workload, most)
        except wgpool.WgpoolError as error:
            row["error"] = str(error)
        yield row | verdicts(row)
