"""copy.wgsl: boxes of elements between strided layouts, of any size and at any offset."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._form import Form, dense_strides
from .._ir import Axis, integer
from .._program import ceil_div
from .._shaders.templates import wgsl
from .binding_tiles import tile_count, tile_steps, tiles
from .builder import Builder, Placed, View


class Strided(NamedTuple):
    view: View  # at the element whose indices are all 0
    strides: tuple[int, ...]

    @staticmethod
    def dense(view: View, shape: Sequence[int]) -> "Strided":
        return Strided(view, dense_strides(shape))

    def box(self, ranges: Sequence[range]) -> "Strided":
        pairs = list(zip(ranges, self.strides, strict=True))
        start = sum(run.start * stride for run, stride in pairs)
        return Strided(self.view.skip(start), tuple(run.step * stride for run, stride in pairs))

    def is_dense(self, shape: Sequence[int]) -> bool:
        return all(a == b or n == 1 for a, b, n in zip(self.strides, dense_strides(shape), shape, strict=True))

    def reach(self, shape: Sequence[int]) -> tuple[int, int]:
        """How many elements the box has before its first, and how many it spans."""
        moves = [(n - 1) * stride for n, stride in zip(shape, self.strides, strict=True)]
        return -sum(move for move in moves if move < 0), sum(map(abs, moves)) + 1


def copy_box(builder: Builder, shape: Sequence[int], source: Strided | None, sink: Strided, adds: bool = False) -> None:
    """Copies `source`, or zeros, into `sink`; or `adds` it, if the elements are float32 or float64."""
    if 0 in shape:
        return
    shape, (source_box, sink) = merged(shape, [source or sink, sink])
    element = sink.view.element
    room = builder.room(element)
    max_elements = builder.max_groups * builder.limits.workgroup

    def fits(steps: list[int]) -> bool:
        return max(source_box.reach(steps)[1], sink.reach(steps)[1]) <= room and math.prod(steps) <= max_elements

    axes = [Axis.plain(n) for n in shape]
    steps = tile_steps(axes, fits, [1] * len(axes))
    builder.expect(tile_count(axes, steps))
    for tile in tiles(axes, steps):
        sizes = [len(run) for run in tile.outputs]
        boxes = [source_box.box(tile.outputs), sink.box(tile.outputs)]
        bound, starts = [], []
        for box in boxes:
            before, span = box.reach(sizes)
            view, excess = builder.aligned(box.view.skip(-before))
            bound.append((view, excess + span))
            starts.append(excess + before)
        run = max(1, 4 // element.size) if boxes[1].is_dense(sizes) else 1
        elements = math.prod(sizes)
        strides = zip(sizes, boxes[0].strides, boxes[1].strides, strict=True)
        along = [{"size": size, "from_stride": here, "to_stride": there} for size, here, there in strides]
        params = {"elements": elements, "from_start": starts[0], "to_start": starts[1], "axes": along}
        moved = element if adds else integer(element.size)
        rank, reads = len(sizes), bool(source)
        shader = wgsl("copy/copy", builder.limits, element=moved, rank=rank, run=run, reads=reads, adds=adds)
        groups = ceil_div(elements, run * builder.limits.workgroup)
        builder.dispatch(shader, bound if source else bound[1:], params, groups)


def rearrange(builder: Builder, source: Placed, sink: Placed) -> None:
    """Copies an array into one of the same shape. Each may have any strides."""
    laid_out = sink.form.laid_out
    here, there = (Strided(each.view, laid_out(each.strides)) for each in (source, sink))
    copy_box(builder, laid_out(sink.form.shape), here, there)


def dense(builder: Builder, array: Placed) -> Placed:
    """The array as a kernel can bind it, which may take a copy."""
    if builder.is_bindable(array):
        return Placed(array.view, array.form)
    rearrange(builder, array, copy := builder.array(array.form))
    return copy


def in_c_order(builder: Builder, array: Placed) -> Placed:
    return dense(builder, Placed(array.view, Form.of(array.form.shape, array.form.dtype), array.strides))


def zero(builder: Builder, view: View, elements: int) -> None:
    copy_box(builder, [elements], None, Strided(view, (1,)))


def merged(shape: Sequence[int], boxes: list[Strided]) -> tuple[list[int], list[Strided]]:
    """The same boxes with no axes of length 1, and neighbours joined where all the boxes allow it."""
    sizes: list[int] = []
    strides: list[list[int]] = []
    for i, n in enumerate(shape):
        here = [box.strides[i] for box in boxes]
        if sizes and strides[-1] == [stride * n for stride in here]:
            sizes[-1], strides[-1] = sizes[-1] * n, here
        elif n != 1:
            sizes.append(n)
            strides.append(here)
    if not sizes:
        sizes, strides = [1], [[1] * len(boxes)]
    return sizes, [Strided(box.view, tuple(each[k] for each in strides)) for k, box in enumerate(boxes)]
