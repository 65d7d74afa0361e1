"""A few threads that share a list of jobs. numpy copies without the GIL, so they overlap."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ._interrupts import interrupt_deferred

T = TypeVar("T")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share(jobs: Iterable[T], work: Callable[[Iterator[T]], None], threads: int) -> None:
    """Calls `work` in so many threads, this one included, each drawing from `jobs` until one fails.

    No thread is left running on return, and the first failure is raised.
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
        try:
            work(drawn())
        except BaseException as failure:
            failures.append(failure)

    helpers = [threading.Thread(target=guarded, name="wgpool", daemon=True) for _ in range(threads - 1)]
    try:
        with interrupt_deferred():
            for helper in helpers:
                helper.start()
        work(drawn())
        for helper in helpers:
            helper.join()
    except BaseException as failure:
        failures.append(failure)
        for helper in filter(threading.Thread.is_alive, helpers):
            helper.join()
        raise
    if failures:
        raise failures[0]
