"""Cuts a graph into passes that each read little for a tile, with stored arrays between them.

Streams and Dask both use this. It knows no particular node: each says for itself how it splits.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Generic, TypeVar

from .._ir import Application, Graph, Split, Value

Stored = TypeVar("Stored")
# At most this many statistics of whole axes share one pass over their input.
MAX_SHARING = 8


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
    return Graph.of(list(read), targets), list(read), list(nodes)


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

    def compute(self, targets: Sequence[Value], sinks: Sequence[Stored | None] = ()) -> None:
        """Adds the passes that put these values into these sinks."""
        sinks = sinks or [None] * len(targets)
        while not self.is_cheap(targets, sinks):
            nodes = between(self.stored, targets)[2]
            if inner := [each for each in nodes if each.global_axes and not set(each.values) >= set(targets)]:
                self._compute_global(inner)
            elif len({value.source for value in targets}) > 1:
                count = next((n for n in range(len(targets) - 1, 1, -1) if self.is_cheap(targets[:n], sinks[:n])), 1)
                self.compute(targets[:count], sinks[:count])
                targets, sinks = targets[count:], sinks[count:]
            elif nodes and not self.blocks(nodes[-1]) and (middle := _place_to_cut(nodes)):
                self.compute(middle.values)
            elif nodes and (split := self._split(nodes[-1]) or _separated(nodes[-1])):
                self.compute(split.partial)
                self._finish(split, targets, sinks)
                return
            else:
                break
        self.stored.update(zip(targets, self.add_pass(targets, sinks), strict=True))

    def _compute_global(self, sources: Sequence[Application]) -> None:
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
            self.compute([value for split in splits.values() for value in split.partial])
            for each, split in splits.items():
                self._finish(split, each.values)
        else:
            self.compute(first.values)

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


def _place_to_cut(nodes: Sequence[Application]) -> Application | None:
    """The node to store so that about half of a chain's halo is gone, unless only the last node has a halo."""
    spreading = [each for each in nodes if each.node and not each.node.is_pointwise and not each.node.is_view]
    if len(spreading) > 1 or (spreading and spreading[0] is not nodes[-1] and _separated(spreading[0])):
        return spreading[(len(spreading) - 1) // 2]
    return None
