"""Cuts a graph into strips that can start while the ends of its inputs are still on their way to the device."""

import itertools
import math
from typing import NamedTuple

from .._form import Form
from .._ir import Box, Graph, Region, shape_of
from .grid import Grid

# Strips whose halos make them read more than this many times the inputs are not worth their extra work.
MAX_REREADS = 2


class Strip(NamedTuple):
    graph: Graph  # it takes the whole inputs
    boxes: list[Box]  # where its results lie in the whole graph's
    arrived: list[int]  # for each input, how many bytes from the start of its memory the strip reads


def strips(graph: Graph, count: int) -> list[Strip] | None:
    """About `count` strips, in the order of the outputs' memory; or None if the graph is better run whole."""
    if count < 2 or graph.in_place or not (grid := Grid.of(graph)):
        return None
    cuts = [[range(size)] for size in grid.shape]
    for i in grid.order:
        size = grid.shape[i]
        parts = min(count, size)
        cuts[i] = [range(size * j // parts, size * (j + 1) // parts) for j in range(parts)]
        count = round(count / parts)
        if count < 2:
            break
    laid = itertools.product(*(cuts[i] for i in grid.order))
    boxes = [tuple(box[grid.order.index(i)] for i in range(len(cuts))) for box in laid]
    all_needs = list(map(grid.needs, boxes))
    sizes = [form.dtype.itemsize for form in graph.inputs]
    regions = (pair for needs in all_needs for pair in zip(needs.inputs, sizes, strict=True))
    read = sum(math.prod(shape_of(region)) * size for region, size in regions)
    if len(boxes) < 2 or read > MAX_REREADS * sum(form.nbytes for form in graph.inputs):
        return None
    return [
        Strip(needs.cut(whole_inputs=True).graph, grid.boxes(box), list(map(_end, graph.inputs, needs.inputs)))
        for box, needs in zip(boxes, all_needs, strict=True)
    ]


def _end(form: Form, region: Region) -> int:
    if 0 in shape_of(region):
        return 0
    last = (max(max(run[0], run[-1]) for run in runs if run) for runs in region)
    return (sum(at * stride for at, stride in zip(last, form.strides, strict=True)) + 1) * form.dtype.itemsize
