"""Wall-clock timing of calls that may return before their work is done."""

import statistics
import time
from collections.abc import Callable

# An idle GPU lowers its clock, and needs this much work to raise it again.
WARM_SECONDS = 0.5
ROUNDS, ROUND_SECONDS = 5, 0.02
# A longer call is timed once.
LONG_CALL_SECONDS = 0.1

Call = Callable[[], object]


def seconds_each(call: Call, wait: Call, calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    wait()
    return (time.perf_counter() - start) / calls


def seconds_per_call(call: Call, wait: Call = lambda: None, warm: float = WARM_SECONDS) -> float:
    """For a call that is already compiled: the median of several rounds, each of many calls and one wait."""
    deadline, each = time.perf_counter() + warm, seconds_each(call, wait)
    while time.perf_counter() < deadline:
        each = seconds_each(call, wait, max(1, int(ROUND_SECONDS / each)))
    if each > LONG_CALL_SECONDS:
        return each
    return statistics.median(seconds_each(call, wait, max(1, int(ROUND_SECONDS / each))) for _ in range(ROUNDS))
