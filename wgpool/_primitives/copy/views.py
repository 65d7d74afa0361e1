"""Nodes whose result lies in the memory of their input. It is copied only for a kernel that cannot read it there."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..._form import DType, Form
from ..._ir import Axis, ElementType, Link, Node, Region, Value, pieces, shape_of
from ..._plan.builder import Arrays, Builder, Placed, View
from ..._plan.strided import rearrange
from .nodes import Update, alongside, copy


class Viewing(Node):
    """A subclass defines `view_of`."""

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        view = self.view_of(inputs[0])
        assert view
        copy(builder, view, results[0])


class Alias(Viewing):
    """Its result is all of its input's memory, read as another form. Without `view_of`, that input is made dense."""

    is_view = True

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        if inputs[0].view.slot != results[0].view.slot:
            super().lower(builder, inputs, results)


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

    def view_of(self, x: Placed) -> Placed:
        return Placed(x.view, self.results(x.form)[0], tuple(0 if i is None else x.strides[i] for i in self.axes))

    def updated(self, x: Value, result: Value) -> Value:
        return transpose(result, tuple(self.axes.index(i) if i in self.axes else None for i in range(x.ndim)))

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(place, 0, i, Axis.plain(inputs[0].shape[i])) for place, i in enumerate(self.axes) if i is not None]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        along = dict(zip(self.axes, region, strict=True))
        return self, [tuple(along.get(i, (range(1),)) for i in range(inputs[0].ndim))]


def transpose(x: Value, axes: tuple[int | None, ...]) -> Value:
    return Transpose(axes)(x)


@dataclass(frozen=True)
class Take(Viewing):
    """A region of an array. Its runs may have any step."""

    region: Region
    reads_strided = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(shape_of(self.region), inputs[0].dtype, inputs[0].order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        if self._is_box:
            super().lower(builder, inputs, results)
            return
        for box, place in pieces(self.region):
            rearrange(builder, inputs[0].box(box), results[0].box(place))

    @property
    def _is_box(self) -> bool:
        return all(len(runs) == 1 for runs in self.region)

    def view_of(self, x: Placed) -> Placed | None:
        return x.box([run for (run,) in self.region]) if self._is_box else None

    def then(self, other: "Take") -> "Take":
        """One box in the place of a box of a box."""
        pairs = zip(self.region, other.region, strict=True)
        return Take(tuple((a[b.start :: b.step][: len(b)],) for (a,), (b,) in pairs))

    def updated(self, x: Value, result: Value) -> Value:
        # An update steps forward, so the elements for a run that steps backward are turned round.
        steps = [1 if run.step > 0 else -1 for (run,) in self.region]
        if -1 in steps:
            result = Take(tuple((range(n)[::step],) for n, step in zip(result.shape, steps, strict=True)))(result)
        return Update(tuple(run[::step] for (run,), step in zip(self.region, steps, strict=True)))(x, result)

    def describe(self) -> str:
        return "slice"

    def follows(self, *inputs: Form) -> list[Link] | None:
        if not self._is_box:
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
class Broadcast(Viewing):
    shape: tuple[int, ...]
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(self.shape, inputs[0].dtype),)

    def view_of(self, x: Placed) -> Placed:
        return Placed(x.view, self.results(x.form)[0], x.broadcast_strides(len(self.shape)))

    def follows(self, *inputs: Form) -> list[Link]:
        own, skipped = inputs[0].shape, len(self.shape) - inputs[0].ndim
        return [Link(i + skipped, 0, i, Axis.plain(size)) for i, size in enumerate(own) if size != 1]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        along = {link.input_axis: region[link.result_axis] for link in self.follows(*inputs)}
        return Broadcast(shape_of(region)), [tuple(along.get(i, (range(1),)) for i in range(inputs[0].ndim))]


@dataclass(frozen=True)
class Bitcast(Alias):
    """The same bits as elements of another dtype of the same size."""

    dtype: DType
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (inputs[0]._replace(dtype=self.dtype),)

    def view_of(self, x: Placed) -> Placed:
        view = View(x.view.slot, ElementType.of(self.dtype), x.view.offset)
        return Placed(view, self.results(x.form)[0], x.strides)

    def updated(self, x: Value, result: Value) -> Value:
        return Bitcast(x.dtype)(result)

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [region]
