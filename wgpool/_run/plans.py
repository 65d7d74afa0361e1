"""Keeps the plans of recent calls, within a number of bytes."""

import itertools
import pickle
from typing import Any

import numpy as np

from .._form import Form
from .._gpu.device import Device
from .._plan.task import Task
from .._program import Limits, Program

MAX_BYTES = 64 << 20
# What the Python objects of an entry, or of one step of a program, take at most, apart from their bytes and text.
ENTRY_BYTES = 4096
STEP_BYTES = 1024

clock = itertools.count()


class Prepared:
    """A task with the forms of its arrays, and its program for each device that has run it."""

    __slots__ = ("cache", "inputs", "last_used", "nbytes", "programs", "results", "task", "weight")

    def __init__(self, task: Task, inputs: tuple[Form, ...]) -> None:
        self.task, self.inputs, self.results = task, inputs, task.results(*inputs)
        self.nbytes = 0 if task.in_place else sum(form.nbytes for form in self.results)
        self.programs: dict[tuple[Limits, str], Program] = {}
        self.cache: PlanCache | None = None
        self.weight = 0  # the host memory that keeping this costs, in bytes
        self.last_used = next(clock)

    def program(self, device: Device, family: str) -> Program:
        key = device._runtime.limits, family
        if (program := self.programs.get(key)) is None:
            program = self.task.program(self.inputs, *key)
            self.weight += _weight(program)
            self.programs[key] = program
            if self.cache is not None:
                self.cache.trim()
        return program


class PlanCache:
    """Forgets the least recently used plans when they are too many or too large.

    Whoever finds a plan in `entries` sets its `last_used` from `clock`, which is quicker than reordering
    a dict. There is no lock and no running total, so neither threads nor Ctrl-C can leave it in disorder.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self.entries: dict[Any, Prepared] = {}

    def __len__(self) -> int:
        return len(self.entries)

    def clear(self) -> None:
        self.entries.clear()

    def keep(self, key: Any, prepared: Prepared, key_bytes: int = 0) -> Prepared:
        prepared.cache = self
        prepared.weight += ENTRY_BYTES + key_bytes + len(pickle.dumps(prepared.task))
        self.entries[key] = prepared
        self.trim()
        return prepared

    def trim(self) -> None:
        entries = self.entries.copy()
        count, total = len(entries), sum([each.weight for each in entries.values()])
        if count <= self.most and total <= MAX_BYTES:
            return
        # A plan that would not fit alone goes first, so that it does not push the others out. An eighth
        # of the entries go together, so that a stream of new shapes does not pay for a sort at each call.
        most = self.most - self.most // 8 if count > self.most else self.most
        for key, each in sorted(entries.items(), key=lambda item: (item[1].weight <= MAX_BYTES, item[1].last_used)):
            if count <= most and total <= MAX_BYTES:
                break
            self.entries.pop(key, None)
            count, total = count - 1, total - each.weight


class _TaskCache(PlanCache):
    """Finds a plan by its task, for tiles and for calls whose arguments cannot be a key."""

    def __call__(self, task: Task, inputs: tuple[Form, ...]) -> Prepared:
        if (prepared := self.entries.get((task, inputs))) is None:
            return self.keep((task, inputs), Prepared(task, inputs))
        prepared.last_used = next(clock)
        return prepared

    cache_clear = PlanCache.clear


prepare = _TaskCache(512)


def _weight(program: Program) -> int:
    steps = program.steps
    return (
        sum(STEP_BYTES + len(step.dispatch.params) for step in steps)
        + sum(len(scratch.contents or b"") for step in steps for scratch in step.acquire)
        + sum(map(len, {step.dispatch.shader.code for step in steps}))
    )


def is_plain(value: Any, depth: int = 8) -> bool:
    """Whether the pickle of `value` holds all of it. That of a Zarr array, say, holds only its path."""
    if type(value) in (tuple, list, dict):
        parts = value.values() if type(value) is dict else value
        return depth > 0 and all(is_plain(each, depth - 1) for each in parts)
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    if isinstance(value, type):
        return value in (bool, int, float) or issubclass(value, np.generic)
    plain = type(None), type(...), bool, int, float, str, bytes, range
    return type(value) in plain or isinstance(value, np.dtype | np.number | np.bool_)
