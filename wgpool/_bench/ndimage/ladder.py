"""Times the median at each odd size, to find a step in its cost or a long compile."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import wgpool

from ..resident import Bench
from ..timing import quick_seconds_per_call, seconds_once
from .crops import check
from .inputs import filter_input
from .workloads import IMAGE, cut_down, filter_call

SIZES = range(3, 102, 2)
MOST_RATIO, MOST_COMPILE_SECONDS = 5, 3
# The GPU's clock stays up through a compile that is shorter than this, so the next size needs little warming.
SHORT_IDLE_SECONDS = 1.0


def rows(bench: Bench, sizes: Sequence[int]) -> Iterator[dict[str, Any]]:
    """`compile_s` is the time of the first call less that of a later one, so it includes the planning."""
    wait, before = bench.device.synchronize, None
    for size in sizes:
        workload = filter_call(f"ladder-{size}", IMAGE, "float32", "median_filter", size=size)
        workload = cut_down(workload) if bench.most_bytes else workload
        x = filter_input(workload.shape, workload.dtype)
        call = functools.partial(workload.bound(wgpool), wgpool.to_device(x, bench.device))
        row: dict[str, Any] = {"name": workload.name, "call": str(workload), "peers_us": {}}
        wait()
        try:
            first = seconds_once(call, wait)
            check(workload, x, call().numpy())
        except wgpool.WgpoolError as error:
            before = None
            yield row | {"error": str(error)}
            continue
        warm = bench.warm / 10 if before and first < SHORT_IDLE_SECONDS else bench.warm
        seconds = quick_seconds_per_call(call, wait, warm)
        row |= {"wgpool_us": seconds * 1e6, "compile_s": max(first - seconds, 0)}
        yield row | ({"x_before": seconds / before} if before else {})
        before = seconds
