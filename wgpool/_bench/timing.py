"""Wall-clock timing of calls that may return before their work is done."""

import statistics
import time
from collections.abc import Callable

# An idle GPU lowers its clock, and needs this much work to raise it again.
WARM_SECONDS = 0.5
ROUND_SECONDS = 0.05
ROUNDS = 5


def seconds_per_call(
    call: Callable[[], object], wait: Callable[[], object] = lambda: None, warm: float = WARM_SECONDS
) -> float:
    """The median of several rounds, each of many calls and one wait. A call of seconds is timed once."""

    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    each = timed(1)
    if each > 1 and not warm:
        return each
    each, deadline = timed(1), time.perf_counter() + warm
    while time.perf_counter() < deadline:
        each = timed(max(1, int(0.02 / each)))
    return statistics.median(timed(max(1, int(ROUND_SECONDS / each))) for _ in range(ROUNDS))
