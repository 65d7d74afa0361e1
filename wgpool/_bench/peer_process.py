"""Runs a peer in a process of its own.

A kernel that faults spoils CUDA for the rest of its process, and a library may crash or hang. Here that costs one
figure of one row. The peers also compile side by side, while wgpool does.
"""

import contextlib
import importlib
import math
import multiprocessing
import signal
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .timing import seconds_each, seconds_per_call
from .workload import RANKS, Workload

PATIENCE_SECONDS = 60.0
# The peers take each window of a rank or a footprint by itself, so windows of more elements are tried on a strip first.
MANY_TAPS = 100
FEWEST_ROWS = 8
# No call is made on the whole array if a strip shows that it would take longer than this.
LONGEST_SECONDS = 1.5
# A strip that takes less than this may have left much of the GPU idle, so its time is not scaled up.
TRUSTED_SECONDS = 0.15
# CUDA keeps the GPU's clock up by itself, so this need only fill the caches.
WARM_SECONDS = 0.05


class Timing(NamedTuple):
    seconds: float  # for the whole array
    share: float = 1.0  # of the rows, on which the time was taken


def _row_counts(workload: Workload) -> list[int]:
    """The heights of the strips to try, each four times the one before, and last that of the whole array."""
    counts, is_rank = [workload.shape[0]], workload.short_name in RANKS
    is_slow_on_host = workload.from_host and (is_rank or "footprint" in workload.kwargs)
    if is_slow_on_host or (is_rank and math.prod(workload.window()) > MANY_TAPS):
        while counts[0] // 4 >= FEWEST_ROWS:
            counts.insert(0, counts[0] // 4)
    return counts


def stages(prepare: Callable[..., Any], workload: Workload) -> Iterator[Timing | None]:
    """Gives None once the peer has compiled its kernels, and then its time, or None if it has no such call."""
    (x, *others), counts = workload.inputs(), _row_counts(workload)
    if prepared := prepare(workload, [x[: counts[0]], *others]):
        seconds_each(*prepared)
    yield None
    rows = counts[0]
    while prepared and rows < len(x):
        seconds, share = seconds_each(*prepared), rows / len(x)
        if seconds / share <= LONGEST_SECONDS:
            rows = len(x)
        elif seconds < TRUSTED_SECONDS:
            rows = counts[counts.index(rows) + 1]
        else:
            yield Timing(seconds / share, share)
            return
        prepared = prepare(workload, [x[:rows], *others])
        if prepare.__name__ == "_pyclesperanto":  # it compiles for each shape
            seconds_each(*prepared)
    yield Timing(seconds_per_call(prepared[0], prepared[1], WARM_SECONDS)) if prepared else None


def _serve(package: str, prepare: Callable[..., Any], connection: Any) -> None:
    """Compiles when it gets a workload, and times it at the next message. A failure is answered with its text."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    try:
        importlib.import_module(package)
        while True:
            answers = stages(prepare, connection.recv())
            connection.send(next(answers))
            connection.recv()
            connection.send(next(answers))
    except (EOFError, BrokenPipeError):
        pass  # The benchmark has ended.
    except Exception as error:
        connection.send(" ".join(f"{type(error).__name__}: {error}".split())[:200])


class PeerProcess:
    """For each workload, send it with `ask`, wait for the `answer`, and then ask for the time with None."""

    def __init__(self, package: str, prepare: Callable[..., Any]) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(package, prepare, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, message: Workload | None) -> None:
        # If the process has ended, the wait for its answer finds that out.
        with contextlib.suppress(OSError):
            self._connection.send(message)

    def answer(self) -> Timing | str | None:
        """A text is the reason for a failure, after which the process is of no more use."""
        try:
            return self._connection.recv() if self._connection.poll(PATIENCE_SECONDS) else "it gave no answer in time"
        except (EOFError, OSError):
            self._process.join(1)
            return f"its process ended with the status {self._process.exitcode}"

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
