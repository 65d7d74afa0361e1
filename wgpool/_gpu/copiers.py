"""Threads that copy elements between numpy arrays and mapped memory. numpy copies without the GIL, so they overlap.

They never touch a device or its lock. They are kept between calls, because starting them takes as long as a
middling copy. They are daemons, and idle whenever no call is under way, so they do not delay an exit.
"""

import contextlib
import functools
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from .. import _threads
from .._form import NDArray
from .._interrupts import interrupt_deferred
from .calls import MAP_WRITE, Mapping

# More threads than this add little bandwidth, and lose as much in passing the GIL round.
MAX_COPIERS = 8

_waiting: "queue.SimpleQueue[_Task]" = queue.SimpleQueue()
_copiers: list[threading.Thread] = []


class _Task:
    __slots__ = ("done", "failure", "lock", "tag", "work")

    def __init__(self, work: Callable[[], object], tag: Any, done: "queue.SimpleQueue[_Task]") -> None:
        self.work: Callable[[], object] | None = work  # None once it is done or called off
        self.tag, self.done = tag, done
        self.lock = threading.Lock()  # held while it runs
        self.failure: BaseException | None = None


class Copies:
    """The copies of one call. None is left running when its `with` block ends, however that happens."""

    def __init__(self, threaded: bool) -> None:
        """Unless `threaded`, each copy is made at once by the thread that starts it."""
        self._threaded = threaded and _hire()
        self._done: queue.SimpleQueue[_Task] = queue.SimpleQueue()
        self.unfinished: set[_Task] = set()

    def start(self, array: NDArray, offset: int, mapping: Mapping, memory: Any, tag: Any = None) -> None:
        """Copies between `memory`, which lies in `mapping`, and the bytes of `array` from `offset` on in C order."""
        self.add(functools.partial(_copy, array, offset, mapping, memory), tag)

    def add(self, work: Callable[[], object], tag: Any = None) -> None:
        """Starts any work that needs neither the device nor, for long, the GIL."""
        self.unfinished.add(task := _Task(work, tag, self._done))
        if self._threaded:
            _waiting.put(task)
        else:
            work()
            self._done.put(task)

    def finished(self, seconds: float) -> list[Any]:
        """The tags of the copies that have ended since this was last asked. It waits `seconds` for the first."""
        tags: list[Any] = []
        with contextlib.suppress(queue.Empty):
            while not tags or not self._done.empty():
                self.unfinished.remove(task := self._done.get(timeout=seconds))
                if task.failure:
                    raise task.failure
                tags.append(task.tag)
        return tags

    def finish(self) -> None:
        while self.unfinished:
            _threads.stop_if_abandoned()
            self.finished(_threads.SLICE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.unfinished:
            return
        with interrupt_deferred():
            for task in self.unfinished:
                task.work = None
            for task in self.unfinished:
                with task.lock:
                    task.tag = None


def _hire() -> bool:
    """Starts the threads that are missing, and says whether there are any to use."""
    wanted = min(_threads.cores(), MAX_COPIERS)
    if wanted < 2 or sys.is_finalizing():
        return False
    if len(_copiers) < wanted:
        # Python refuses to start a thread while it exits, or when the system has no more.
        with interrupt_deferred(), contextlib.suppress(RuntimeError):
            while len(_copiers) < wanted:
                (copier := threading.Thread(target=_serve, name="wgpool-copier", daemon=True)).start()
                _copiers.append(copier)
    return bool(_copiers)


def _serve() -> None:
    while True:
        _perform(_waiting.get())


def _perform(task: _Task) -> None:
    with task.lock:
        try:
            if work := task.work:
                work()
        except BaseException as failure:
            task.failure = failure
        task.work = work = None
    task.done.put(task)


def _copy(array: NDArray, offset: int, mapping: Mapping, memory: Any) -> None:
    """Holding `mapping` keeps its buffer, and so `memory`, from being freed."""
    elements = np.frombuffer(memory, array.dtype if array.dtype.isnative else array.dtype.newbyteorder())
    for part, flat in _paired(array, offset // array.itemsize, elements):
        if mapping.mode == MAP_WRITE:
            np.copyto(flat, part)
        else:
            np.copyto(part, flat)


def _paired(array: NDArray, start: int, flat: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Views of the elements of `array` from `start` on in C order, each with its part of `flat`."""
    if array.flags.c_contiguous or array.ndim == 1:
        yield array.reshape(-1)[start : start + flat.size], flat
        return
    inner = array.size // len(array)
    while flat.size:
        index, within = divmod(start, inner)
        if within or flat.size < inner:
            size = min(inner - within, flat.size)
            yield from _paired(array[index], within, flat[:size])
        else:
            rows = array[index : index + flat.size // inner]
            size = rows.size
            yield rows, flat[:size].reshape(rows.shape)
        start, flat = start + size, flat[size:]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_copiers.clear)
