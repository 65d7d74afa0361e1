"""A few threads that share a list of jobs. numpy copies without the GIL, so they overlap."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ._interrupts import interrupt_deferred

T = TypeVar("T")
# On Windows, Ctrl-C does not end a wait for a thread, so the wait is made in slices this long.
SLICE_SECONDS = 0.05

_helper = threading.local()


class Abandoned(BaseException):
    """Ends a helper whose work is no longer wanted. It is to a helper what Ctrl-C is to the main thread."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stop_if_abandoned() -> None:
    """Long work calls this where it is safe to stop."""
    if getattr(_helper, "failures", None):
        raise Abandoned


def share(jobs: Iterable[T], work: Callable[[Iterator[T]], None], threads: int) -> None:
    """Calls `work` in several threads, each drawing from `jobs` until one fails.

    No thread is left running on return, and the first failure is raised. If there are several threads, the
    caller's only waits, so that it hears Ctrl-C whichever of them holds the device.
    """
    remaining, lock = iter(jobs), threading.Lock()
    if threads <= 1:
        work(remaining)
        return
    failures: list[BaseException] = []

    def drawn() -> Iterator[T]:
        while not failures:
            with lock:
                try:
                    job = next(remaining)
                except StopIteration:
                    return
            yield job

    def guarded() -> None:
        _helper.failures = failures
        try:
            work(drawn())
        except BaseException as failure:
            failures.append(failure)

    helpers = [threading.Thread(target=guarded, name="wgpool", daemon=True) for _ in range(threads)]
    try:
        with interrupt_deferred():
            for helper in helpers:
                helper.start()
        for helper in helpers:
            while _is_running(helper):
                stop_if_abandoned()
    except BaseException as failure:
        failures.append(failure)
        with interrupt_deferred():
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
        raise
    if failures:
        raise failures[0]


def _is_running(helper: threading.Thread) -> bool:
    """Waits for one slice. Ctrl-C inside `join` would make Python take a running thread for finished."""
    with interrupt_deferred():
        helper.join(SLICE_SECONDS)
        return helper.is_alive()
