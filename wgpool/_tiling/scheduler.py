"""Cuts a graph into passes that each read little for a tile, with stored arrays between them.

Streams and Dask both use this. It knows no particular node: each says for itself how it splits.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Generic, TypeVar

from .._form import Form
from .._ir import Application, Graph, Split, Value
from .._plan.host_merge import HostMerge

Stored = TypeVar("Stored")
# At most this many statistics of whole axes share one pass over their input.
MAX_SHARING = 8
# Rather than being stored, a value is computed again if that takes no more element-wise steps than this.
MAX_REPEATED = 8


def between(stored: Collection[Value], targets: Sequence[Value]) -> tuple[Graph, list[Value], list[Application]]:
    """The graph of the targets from values that are stored, those of them that it reads, and its nodes in order."""
    read: dict[Value, None] = {}
    nodes: dict[Application, None] = {}
    waiting = list(reversed(targets))
    while waiting:
        value = waiting[-1]
        if value in stored:
            read[waiting.pop()] = None
        elif missing := [each for each in value.source.args if each not in read and each.source not in nodes]:
            waiting += reversed(missing)
        else:
            nodes[waiting.pop().source] = None
    # A pass always has an input, even if it needs no element of it.
    inputs = list(read) or [next(iter(stored))]
    return Graph.of(inputs, targets), inputs, list(nodes)


class Scheduler(ABC, Generic[Stored]):
    """A subclass says what a cheap pass is, and adds passes. A sink of None stands for a new temporary array."""

    def __init__(self, stored: dict[Value, Stored]) -> None:
        self.stored = stored

    @abstractmethod
    def is_cheap(self, targets: Sequence[Value], sinks: Sequence[Stored | None]) -> bool:
        """Whether one pass should compute these values from those that are stored."""

    @abstractmethod
    def blocks(self, source: Application) -> dict[int, int]:
        """The length of a block along each global axis of a node. It is empty if the node should not be split."""

    @abstractmethod
    def add_pass(self, targets: Sequence[Value], sinks: Sequence[Stored | None]) -> Sequence[Stored]:
        """Gives the arrays that will hold the targets."""

    def sink_for(self, merge: HostMerge, partial: Form) -> Stored | None:
        """Where the input of a merge on the host is to go."""
        return None

    @abstractmethod
    def add_merge(self, merge: HostMerge, partial: Stored, result: Form) -> Stored:
        """Gives the array that will hold its result."""

    def compute(self, targets: Sequence[Value], sinks: Sequence[Stored | None] = ()) -> None:
        """Adds the passes that put these values into these sinks."""
        sinks = sinks or [None] * len(targets)
        while pending := [(x, sink) for x, sink in zip(targets, sinks, strict=True) if not self._is_done(x, sink)]:
            targets, sinks = zip(*pending, strict=True)
            if self.is_cheap(targets, sinks):
                break
            nodes = between(self.stored, targets)[2]
            inner = [each for each in nodes if each.global_axes and not set(each.values) >= set(targets)]
            if len(inner) > MAX_SHARING and (middle := self._values_at_cut(nodes, inner, targets)):
                # Each pass for a statistic would else repeat all the steps before it.
                self.compute(middle)
            elif inner:
                # A target that nothing else reads needs no temporary array on the way to its sink.
                read = {value for each in nodes for value in each.args}
                self._compute_global(inner, {x: sink for x, sink in pending if x not in read})
            elif len({value.source for value in targets}) > 1:
                count = next((n for n in range(len(targets) - 1, 1, -1) if self.is_cheap(targets[:n], sinks[:n])), 1)
                self.compute(targets[:count], sinks[:count])
                targets, sinks = targets[count:], sinks[count:]
            elif nodes and not self.blocks(nodes[-1]) and (middle := self._values_at_halo(nodes, targets)):
                self.compute(middle)
            elif nodes and (split := self._split(nodes[-1]) or _separated(nodes[-1])):
                self._compute_partial([split])
                self._finish(split, targets, sinks)
                return
            else:
                break
        if pending:
            self.stored.update(zip(targets, self.add_pass(targets, sinks), strict=True))

    def _is_done(self, value: Value, sink: Stored | None) -> bool:
        return value in self.stored and value.source.node is not None and (sink is None or self.stored[value] == sink)

    def _values_at_halo(self, nodes: Sequence[Application], targets: Sequence[Value]) -> list[Value]:
        """What to store so that about half of a chain's halo is gone, unless only the last node has a halo."""
        spreading = [each for each in nodes if spreads(each)]
        if len(spreading) > 1 or (spreading and spreading[0] is not nodes[-1] and _separated(spreading[0])):
            return self._values_at_cut(nodes, spreading, targets)
        return []

    def _values_at_cut(
        self, nodes: Sequence[Application], costly: Sequence[Application], targets: Sequence[Value]
    ) -> list[Value]:
        """All that later nodes need of earlier ones, at the narrowest place in the middle third of the costly ones."""
        places = {each: i for i, each in enumerate(nodes)}
        last_reads = {value: i for i, each in enumerate(nodes) for value in each.args}
        last_reads |= dict.fromkeys(targets, len(nodes))
        steps: dict[Application, int] = {}  # how many it takes to compute a node from what is stored
        for each in nodes:
            before = sum(steps[value.source] for value in each.args if value not in self.stored)
            steps[each] = min(before + (MAX_REPEATED if spreads(each) else 0) + 1, MAX_REPEATED + 1)
        dear = [value for value in last_reads if value not in self.stored and steps[value.source] > MAX_REPEATED]
        changes = [0] * (len(nodes) + 1)
        for value in dear:
            changes[places[value.source]] += value.form.nbytes
            changes[last_reads[value]] -= value.form.nbytes
        widths, third = list(itertools.accumulate(changes)), (len(costly) - 1) // 3
        stop = places[costly[-1 - third]] if len(costly) > 1 else len(nodes) - 1
        cut = min(range(places[costly[third]], stop), key=widths.__getitem__)
        return [value for value in dear if places[value.source] <= cut < last_reads[value]]

    def _compute_global(self, sources: Sequence[Application], sinks: dict[Value, Stored | None]) -> None:
        """Stores the first of these nodes, and in the same pass any others over the same axes that do not need it."""
        first = sources[0]

        def shares(other: Application) -> bool:
            alike = (other.args[0].shape, other.global_axes) == (first.args[0].shape, first.global_axes)
            return alike and not any(each.global_axes for each in between(self.stored, other.args)[2])

        together = [first, *filter(shares, sources[1:MAX_SHARING])]
        values = [value for each in together for value in each.values]
        if self.is_cheap(values, [None] * len(values)):
            self.compute(values)
        elif splits := {each: split for each in together if (split := self._split(each))}:
            self._compute_partial(list(splits.values()))
            for each, split in splits.items():
                self._finish(split, each.values, list(map(sinks.get, each.values)))
        else:
            self.compute(first.values)

    def _compute_partial(self, splits: Sequence[Split]) -> None:
        """Stores the partial results of some splits together, and the results of any merges of them on the host."""
        partials, merges = [value for split in splits for value in split.partial], {}
        for split in splits:
            if isinstance(node := split.merged[0].source.node, HostMerge):
                merges[split.partial[0]] = node, split.merged[0]
        self.compute(partials, [self.sink_for(merges[x][0], x.form) if x in merges else None for x in partials])
        for partial, (node, merged) in merges.items():
            self.stored[merged] = self.add_merge(node, self.stored[partial], merged.form)

    def _split(self, source: Application) -> Split | None:
        blocks = self.blocks(source)
        return source.node.split(blocks, *source.args) if blocks and source.node else None

    def _finish(self, split: Split, targets: Sequence[Value], sinks: Sequence[Stored | None] = ()) -> None:
        """Computes some results of a node, once the partial results of its split are stored."""
        if split.finished:
            self.compute(split.merged)
        equal = [(split.finished or split.merged)[value.index] for value in targets]
        self.compute(equal, sinks)
        self.stored.update(zip(targets, (self.stored[value] for value in equal), strict=True))


def _separated(source: Application) -> Split | None:
    return source.node.separate(*source.args) if source.node else None


def spreads(source: Application) -> bool:
    """Whether a node reads other places than those of its results."""
    return bool(source.node and source.args and not source.node.is_pointwise and not source.node.is_view)
