"""Keeps the plans of recent calls, within a number of bytes."""

import itertools
import pickle
from typing import Any

from .._gpu.device import Device
from .._ir import Graph
from .._plan.lower import lower
from .._program import Limits, Program

MAX_PLANS, MAX_BYTES = 2048, 64 << 20
# What the Python objects of an entry, or of one step of a program, take at most, apart from their bytes and text.
ENTRY_BYTES = 4096
STEP_BYTES = 1024

_clock = itertools.count()


class Prepared:
    """A graph, with its program for each kind of device that has run it."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.inputs, self.results, self.in_place = graph, graph.inputs, graph.results, graph.in_place
        self.nbytes = 0 if self.in_place else sum(form.nbytes for form in self.results)
        self.sized_results = [(form, form.nbytes) for form in self.results]
        self.read_bytes = sum(form.nbytes for form in self.inputs)
        self.programs: dict[tuple[Limits, str], Program] = {}
        self.schedule: tuple[Any, Any] = None, None  # the settings of the last stream, and its schedule
        self.strips: dict[tuple[Limits, str, int], list[Any]] = {}  # by the number of strips too
        self.cache: PlanCache | None = None
        self.host_bytes = 0  # what keeping this costs
        self.serial = self.last_used = next(_clock)  # the first stands for this plan in the keys of others

    def program(self, device: Device, family: str, limits: Limits | None = None) -> Program:
        key = limits or device._runtime.limits, family
        if (program := self.programs.get(key)) is None:
            program = lower(self.graph, *key)
            for node, _, _ in self.graph.steps:
                node.check_code(key[0], device._runtime.compile_error)
            self.programs[key] = program
            self.charge(_host_bytes(program))
        return program

    def charge(self, nbytes: int) -> None:
        """Counts something more that is kept with this."""
        self.host_bytes += nbytes
        if self.cache is not None:
            self.cache.trim()

    def kept_bytes(self) -> int:
        """What it costs to keep this, if no cache has counted its graph yet."""
        return self.host_bytes + ENTRY_BYTES + len(pickle.dumps(self.graph))


class PlanCache:
    """Forgets the least recently used plans when they are too many or too large.

    A plan is stamped when it is used, which is quicker than reordering a dict. There is no lock and no running total,
    so neither threads nor Ctrl-C can leave the cache in disorder.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self.entries: dict[Any, Prepared] = {}

    def get(self, key: Any) -> Prepared | None:
        if prepared := self.entries.get(key):
            prepared.last_used = next(_clock)
        return prepared

    def keep(self, key: Any, prepared: Prepared, key_bytes: int = 0) -> Prepared:
        prepared.cache = self
        prepared.host_bytes = prepared.kept_bytes() + key_bytes
        self.entries[key] = prepared
        self.trim()
        return prepared

    def trim(self) -> None:
        # Listing the values or the keys lets no other thread in. Copying the dict may compare keys, and listing its
        # items may start the collector, and either would.
        plans = list(self.entries.values())
        count, total = len(plans), sum([each.host_bytes for each in plans])
        if count <= self.most and total <= MAX_BYTES:
            return
        # A plan that would not fit alone goes first, so that it does not push the others out. An eighth
        # of the entries go together, so that a stream of new shapes does not pay for a sort at each call.
        most = self.most - self.most // 8 if count > self.most else self.most
        entries = [(key, each) for key in list(self.entries) if (each := self.entries.get(key))]
        for key, each in sorted(entries, key=lambda item: (item[1].host_bytes <= MAX_BYTES, item[1].last_used)):
            if count <= most and total <= MAX_BYTES:
                break
            self.entries.pop(key, None)
            count, total = count - 1, total - each.host_bytes


# Calls, operators and fused functions each have keys of their own kind.
PLANS = PlanCache(MAX_PLANS)


def prepare(graph: Graph) -> Prepared:
    """Finds a plan by its graph: for tiles, gradients, and calls whose arguments cannot be a key."""
    return PLANS.get(graph) or PLANS.keep(graph, Prepared(graph))


def _host_bytes(program: Program) -> int:
    steps = program.steps
    tables = sum(len(scratch.contents or b"") for step in steps for scratch in step.acquire)
    texts = sum(map(len, {step.dispatch.shader.code for step in steps}))
    return sum(STEP_BYTES + len(step.dispatch.params) for step in steps) + tables + texts
