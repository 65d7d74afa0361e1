"""The gradient of a border that repeats cells: each copy's gradient is added to that of its original."""

from collections.abc import Sequence

from ..._ir.axis import PERIODIC, Axis
from ..._plan.builder import Builder, Placed, View
from ..._plan.strided import Strided, copy_box
from .choice import reduce
from .nodes import FoldBorder
from .passes import Pass
from .reducers import Sum
from .wrappers import Wrapped


def fold_border(node: FoldBorder, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (grad, form), axis, work = inputs[0], node.axis, node.work
    shape, i = form.laid_out(form.shape), form.order.index(node.number)
    size, low, length = axis.size, -axis.first, axis.count

    def summed(along: Axis, sums: View | None = None) -> Strided:
        axes = (*map(Axis.plain, shape[:i]), along, *map(Axis.plain, shape[i + 1 :]))
        pass_ = Pass(axes, Wrapped(Sum(grad.cell, work, work)))
        sums = sums or builder.scratch(work, pass_.outputs)
        reduce(builder, pass_, [grad], [sums])
        return Strided.dense(sums, [each.count for each in axes])

    def add(source: Strided, cells: range, sink: Strided, onto: range) -> None:
        whole = list(map(range, shape))
        boxes = [[*whole[:i], run, *whole[i + 1 :]] for run in (cells, onto)]
        copy_box(builder, list(map(len, boxes[0])), source.box(boxes[0]), sink.box(boxes[1]), adds=True)

    if axis.border not in PERIODIC:
        result = summed(Axis.sliding(length, size, 1, low=-low), results[0].view)
        for first, last, onto in (0, low, 0), (low + size, length, size - 1):
            if first < last:
                add(summed(Axis(length, 1, first=first, last=last)), range(1), result, range(onto, onto + 1))
        return

    period = {"wrap": size, "symmetric": 2 * size, "reflect": max(2 * size - 2, 1)}[axis.border]

    def phases(first: int, count: int) -> Axis:
        """For so many phases of the period from `first` on, a window of all the positions in that phase."""
        start = (low + first) % period - period
        return Axis.sliding(length, count, (length - start) // period + 1, low=-start, dilation=period)

    result = summed(phases(0, size), results[0].view)
    if mirrored := max(period - size, 0):
        top = size - 1 - (axis.border == "reflect")
        add(summed(phases(size, mirrored)), range(mirrored), result, range(top, top - mirrored, -1))
