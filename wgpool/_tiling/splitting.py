"""Ways to compute a graph as several, each of which stores its results for the next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .._ir.axis import Axis
from .._ir.graph import Application, Graph, Value
from .._ir.window import Window
from .._primitives.window.nodes import Reduce
from .._program import ceil_div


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


def whole_axes(source: Application) -> list[int]:
    """If this is a reduction of whole axes that can be split, such as the mean of an array, those axes."""
    if not isinstance(node := source.node, Reduce) or node.locates or not node.window.is_box:
        return []
    windowed = [(i, axis) for i, axis in enumerate(node.window.axes) if not axis.is_plain]
    whole = all(axis.count == 1 and axis.is_partition and axis.size and not axis.weights for _, axis in windowed)
    return [i for i, _ in windowed] if whole else []


def by_blocks(source: Application, blocks: Mapping[int, int]) -> tuple[tuple[Value, ...], tuple[Value, ...]]:
    """A reduction of whole axes, as one over blocks of so many cells along each, and one over those blocks."""
    node = source.node
    assert isinstance(node, Reduce)
    head, tail = [], []
    for i, axis in enumerate(node.window.axes):
        block = blocks.get(i, 1)
        head.append(Axis.sliding(axis.size, count := ceil_div(axis.size, block), block, block))
        tail.append(replace(Axis.whole(count), counted=axis.counted) if i in blocks else axis)
    return _halves(source, head, tail, node.fill_count)


def by_axis(source: Application) -> tuple[tuple[Value, ...], tuple[Value, ...]] | None:
    """A reduction along several axes, as one along that with the longest windows, and one along the others."""
    if not isinstance(node := source.node, Reduce) or node.locates or not node.window.is_box:
        return None
    axes = node.window.axes
    overlapping = [i for i, axis in enumerate(axes) if not axis.is_plain and axis.extent * axis.den > axis.num]
    if len(overlapping) < 2:
        return None
    i = max(overlapping, key=lambda i: axes[i].extent)
    head = [replace(axis, counted=None) if j == i else Axis.plain(axis.size) for j, axis in enumerate(axes)]
    tail = [Axis.plain(axis.count, axis.counted) if j == i else axis for j, axis in enumerate(axes)]
    return _halves(source, head, tail, node.fill_count * axes[i].all_taps)


def _halves(
    source: Application, head: Sequence[Axis], tail: Sequence[Axis], fill_count: int
) -> tuple[tuple[Value, ...], tuple[Value, ...]]:
    """The partial results, and the results that are finished from them."""
    node = source.node
    assert isinstance(node, Reduce)
    first = replace(node, window=Window(tuple(head), fill=node.window.fill), divisor=1, writes_partial=True)
    last = replace(node, window=replace(node.window, axes=tuple(tail)), reads_partial=True, fill_count=fill_count)
    partials = first.apply(*source.args)
    return partials, last.apply(*partials)
