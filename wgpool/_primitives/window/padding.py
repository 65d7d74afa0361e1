"""Padding and cropping, which are windows of one element, and their gradient."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..._form import DType, Form
from ..._ir import PERIODIC, Axis, ElementType, Node, Value, Window, sum_type
from ..._plan.builder import Arrays, Builder, Placed, View
from ..._plan.strided import Strided, copy_box
from ..copy.nodes import Zeros, in_order
from .choice import reduce
from .nodes import Reduce
from .passes import Pass
from .reducers import Move, Sum
from .windowed import Windowed
from .wrappers import Wrapped


@dataclass(frozen=True)
class Pad(Windowed):
    """Pads and crops."""

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.window.result(inputs[0], inputs[0].dtype),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        source, form, _ = inputs[0]
        move = Wrapped(Move(source.element, source.element))
        reduce(builder, Pass(form.laid_out(self.window.axes), move, fill=self.window.fill), [source], [results[0].view])

    def describe(self) -> str:
        return "pad"

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        (x,), axes, sink = inputs, list(self.window.axes), ElementType.of(dtype)
        if not grad.form.size or not x.form.size:
            return Zeros(x.form._replace(dtype=dtype))()
        grad, work = in_order(grad, results[0].form.order), sum_type(ElementType.of(grad.dtype), sink)
        for i, axis in enumerate(axes):
            if axis.border not in ("skip", "constant") and any(axis.overhang):
                grad, axes[i] = FoldBorder(i, axis, work)(grad), Axis.plain(axis.size)
        back = Window(tuple(axis.transposed(tracked=False) for axis in axes))
        return Reduce(back, Wrapped(Sum(ElementType.of(grad.dtype), sink, work)))(grad)


@dataclass(frozen=True)
class FoldBorder(Node):
    """The gradient of a border that repeats elements: each copy's gradient is added to that of its original."""

    number: int
    axis: Axis  # as it was padded
    work: ElementType

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        shape = [self.axis.size if i == self.number else size for i, size in enumerate(inputs[0].shape)]
        return (Form.of(shape, self.work.dtype, inputs[0].order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        _fold_border(self, builder, inputs, results)


def _fold_border(node: FoldBorder, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (grad, form, _), axis, work = inputs[0], node.axis, node.work
    shape, i = form.laid_out(form.shape), form.order.index(node.number)
    size, low, length = axis.size, -axis.first, axis.count

    def summed(along: Axis, sums: View | None = None) -> Strided:
        axes = (*map(Axis.plain, shape[:i]), along, *map(Axis.plain, shape[i + 1 :]))
        pass_ = Pass(axes, Wrapped(Sum(grad.element, work, work)))
        sums = sums or builder.scratch(work, pass_.outputs)
        reduce(builder, pass_, [grad], [sums])
        return Strided.dense(sums, [each.count for each in axes])

    def add(source: Strided, elements: range, sink: Strided, onto: range) -> None:
        whole = list(map(range, shape))
        boxes = [[*whole[:i], run, *whole[i + 1 :]] for run in (elements, onto)]
        copy_box(builder, list(map(len, boxes[0])), source.box(boxes[0]), sink.box(boxes[1]), adds=True)

    if axis.border not in PERIODIC:
        result = summed(Axis.sliding(length, size, 1, low=-low), results[0].view)
        for first, last, onto in (0, low, 0), (low + size, length, size - 1):
            if first < last:
                add(summed(Axis(length, 1, first=first, last=last)), range(1), result, range(onto, onto + 1))
        return

    period = {"wrap": size, "symmetric": 2 * size, "reflect": max(2 * size - 2, 1)}[axis.border]

    def phases(first: int, count: int) -> Axis:
        """For `count` phases of the period from `first` on, a window of all the positions in that phase."""
        start = (low + first) % period - period
        return Axis.sliding(length, count, (length - start) // period + 1, low=-start, dilation=period)

    result = summed(phases(0, size), results[0].view)
    if mirrored := max(period - size, 0):
        top = size - 1 - (axis.border == "reflect")
        add(summed(phases(size, mirrored)), range(mirrored), result, range(top, top - mirrored, -1))
