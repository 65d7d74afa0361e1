"""Wall-clock timing of calls that may return before their work is done."""

import functools
import statistics
import time
from collections.abc import Callable

# An idle GPU lowers its clock, and needs this much work to raise it again.
WARM_SECONDS = 0.5
ROUND_SECONDS = 0.05
ROUNDS = 5
QUICK_ROUNDS = 3
LONG_CALL_SECONDS = 0.2


def _seconds_each(call: Callable[[], object], wait: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    wait()
    return (time.perf_counter() - start) / calls


def seconds_once(call: Callable[[], object], wait: Callable[[], object]) -> float:
    return _seconds_each(call, wait, 1)


def seconds_per_call(
    call: Callable[[], object], wait: Callable[[], object] = lambda: None, warm: float = WARM_SECONDS
) -> float:
    """The median of several rounds, each of many calls and one wait. A call of seconds is timed once."""
    timed = functools.partial(_seconds_each, call, wait)
    each = timed(1)
    if each > 1 and not warm:
        return each
    each, deadline = timed(1), time.perf_counter() + warm
    while time.perf_counter() < deadline:
        each = timed(max(1, int(0.02 / each)))
    return statistics.median(timed(max(1, int(ROUND_SECONDS / each))) for _ in range(ROUNDS))


def quick_seconds_per_call(
    call: Callable[[], object], wait: Callable[[], object], warm: float, is_shared: Callable[[], bool] = lambda: False
) -> float:
    """As `seconds_per_call`, for a call that is already compiled, with fewer rounds. A long call is timed once.

    The warming goes on for as long as `is_shared` says that another process may be using the GPU.
    """
    timed, deadline = functools.partial(_seconds_each, call, wait), time.perf_counter() + warm
    while is_shared():
        timed(1)
    each = timed(1)
    if each > LONG_CALL_SECONDS:
        return each
    while time.perf_counter() < deadline:
        each = timed(max(1, int(0.02 / each)))
    round_seconds = min(ROUND_SECONDS, warm)
    return statistics.median(timed(max(1, int(round_seconds / each))) for _ in range(QUICK_ROUNDS))
