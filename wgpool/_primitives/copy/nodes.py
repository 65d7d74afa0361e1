"""Nodes that move elements and compute nothing. Arrays are dense, so all but an `Alias` copy."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..._form import Form
from ..._ir import Axis, Link, Node, Region, Value, pieces, shape_of
from ..._plan.builder import Arrays, Builder
from ..._plan.strided import Strided, copy_box, rearrange, zero


class Alias(Node):
    """Its result is its input's memory, read as another form."""

    is_view = True

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        pass


@dataclass(frozen=True)
class Relabel(Alias):
    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)


@dataclass(frozen=True)
class Transpose(Alias):
    """`axes` has None for a new axis of one element, and leaves out any axis of one element that is to go."""

    axes: tuple[int | None, ...]

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        (x,) = inputs
        order = [place for place, i in enumerate(self.axes) if i is None]
        order += [self.axes.index(i) for i in x.order if i in self.axes]
        return (Form.of([1 if i is None else x.shape[i] for i in self.axes], x.dtype, order),)

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(place, 0, i, Axis.plain(inputs[0].shape[i])) for place, i in enumerate(self.axes) if i is not None]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        along = dict(zip(self.axes, region, strict=True))
        return self, [tuple(along.get(i, (range(1),)) for i in range(inputs[0].ndim))]


@dataclass(frozen=True)
class Reorder(Node):
    """The same array, laid out in another memory order, or in C order."""

    order: tuple[int, ...] | None = None
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(inputs[0].shape, inputs[0].dtype, self.order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        rearrange(builder, inputs[0], results[0])

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(i, 0, i, Axis.plain(size)) for i, size in enumerate(inputs[0].shape)]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [region]


def in_order(x: Value, order: tuple[int, ...] | None = None) -> Value:
    """`x`, copied only if its elements do not lie in this order already."""
    return x if x.form.lies_like(Form.of(x.shape, x.dtype, order)) else Reorder(order)(x)


def reshape(x: Value, shape: tuple[int, ...]) -> Value:
    long = [i for i, size in enumerate(x.shape) if size != 1]
    if [x.shape[i] for i in long] != [size for size in shape if size != 1]:
        return Relabel(Form.of(shape, x.dtype))(in_order(x))
    return x if shape == x.shape else Transpose(tuple(None if size == 1 else long.pop(0) for size in shape))(x)


def transpose(x: Value, axes: tuple[int | None, ...]) -> Value:
    return Transpose(axes)(x)


@dataclass(frozen=True)
class Take(Node):
    """A region of an array. Its runs may have any step."""

    region: Region

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(shape_of(self.region), inputs[0].dtype, inputs[0].order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        laid_out = results[0].form.laid_out
        source, sink = (Strided(each.view, laid_out(each.form.strides)) for each in (inputs[0], results[0]))
        for box, place in pieces(laid_out(self.region)):
            copy_box(builder, list(map(len, box)), source.box(box), sink.box(place))

    def describe(self) -> str:
        return "slice"

    def follows(self, *inputs: Form) -> list[Link] | None:
        if any(len(runs) != 1 for runs in self.region):
            return None
        return [
            Link(i, 0, i, Axis.sliding(size, len(run), 1, abs(run.step), -run.start if run.step > 0 else 0))
            for i, (size, (run,)) in enumerate(zip(inputs[0].shape, self.region, strict=True))
        ]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        own, needed = [], []
        for (run,), (wanted,) in zip(self.region, region, strict=True):
            part = run[wanted.start : wanted.stop]
            low, high = (min(part[0], part[-1]), max(part[0], part[-1]) + 1) if part else (0, 0)
            own.append((range(part.start - low, part.stop - low, part.step),))
            needed.append((range(low, high),))
        return Take(tuple(own)), [tuple(needed)]


@dataclass(frozen=True)
class Concatenate(Node):
    """Its inputs have one dtype, and the same sizes along the other axes."""

    axis: int

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        shape = list(inputs[0].shape)
        shape[self.axis] = sum(form.shape[self.axis] for form in inputs)
        return (Form.of(shape, inputs[0].dtype, inputs[0].order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        sink, whole = results[0]
        for (source, form), start in zip(inputs, self.starts(*(each.form for each in inputs)), strict=False):
            place = Strided(sink.skip(start * whole.strides[self.axis]), whole.laid_out(whole.strides))
            copy_box(builder, whole.laid_out(form.shape), Strided(source, whole.laid_out(form.strides)), place)

    def starts(self, *inputs: Form) -> list[int]:
        return [0, *itertools.accumulate(form.shape[self.axis] for form in inputs)]

    def follows(self, *inputs: Form) -> list[Link]:
        *starts, total = self.starts(*inputs)
        return [
            Link(i, number, i, Axis.sliding(size, total, 1, low=starts[number]) if i == self.axis else Axis.plain(size))
            for number, form in enumerate(inputs)
            for i, size in enumerate(form.shape)
        ]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        (wanted,), needed = region[self.axis], []
        for start, stop in itertools.pairwise(self.starts(*inputs)):
            own = range(stop - start)[max(wanted.start - start, 0) : max(wanted.stop - start, 0)]
            needed.append((*region[: self.axis], (own,), *region[self.axis + 1 :]))
        return self, needed


@dataclass(frozen=True)
class Zeros(Node):
    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        zero(builder, results[0].view, self.form.size)
