"""Times a peer, on a part of the array if all of it would take too long."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..timing import quick_seconds_per_call, seconds_once
from ..workloads import Workload
from .inputs import filter_input
from .peers import Peer
from .workloads import RANKS, function_name, window

# The peers sort each window by itself, so ranks of more elements than this are tried on a strip first.
MANY_ELEMENTS = 100
FEWEST_ROWS = 8
# No call is made on the whole array if a strip shows that it would take longer than this.
LONGEST_SECONDS = 2.0
# A strip that takes less than this may have left much of the GPU idle, so its time is not scaled up.
TRUSTED_SECONDS = 0.15
# CUDA keeps the GPU's clock up by itself, so this need only fill the caches.
WARM_SECONDS = 0.05


class Timing(NamedTuple):
    seconds: float  # for the whole array
    share: float = 1.0  # of the rows, on which the time was taken


def _row_counts(workload: Workload) -> list[int]:
    """The heights of the strips to try, each four times the one before, and last that of the whole array."""
    counts = [workload.shape[0]]
    if function_name(workload) in RANKS and math.prod(window(workload)) > MANY_ELEMENTS:
        while counts[0] // 4 >= FEWEST_ROWS:
            counts.insert(0, counts[0] // 4)
    return counts


def stages(peer: Peer, workload: Workload) -> Iterator[Timing | None]:
    """Gives None once the peer has compiled its kernels, and then its time, or None if it has no such filter."""
    x, counts = filter_input(workload.shape, workload.dtype), _row_counts(workload)
    if prepared := peer.prepare(workload, x[: counts[0]]):
        seconds_once(*prepared)
    yield None
    rows = counts[0]
    while prepared and rows < len(x):
        seconds, share = seconds_once(*prepared), rows / len(x)
        if seconds / share <= LONGEST_SECONDS:
            rows = len(x)
        elif seconds < TRUSTED_SECONDS:
            rows = counts[counts.index(rows) + 1]
        else:
            yield Timing(seconds / share, share)
            return
        prepared = peer.prepare(workload, x[:rows])
        if prepared and peer.compiles_for_each_shape:
            seconds_once(*prepared)
    yield Timing(quick_seconds_per_call(*prepared, WARM_SECONDS)) if prepared else None
