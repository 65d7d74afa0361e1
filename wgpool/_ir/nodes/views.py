"""Nodes that move cells and compute nothing. Arrays are dense, so all but `Relabel` copy."""

from dataclasses import dataclass

from ..._form import Form
from ..graph import Node, Value
from ..window import Region, shape_of


@dataclass(frozen=True)
class Relabel(Node):
    """The same memory, read as another form."""

    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)


@dataclass(frozen=True)
class Reorder(Node):
    """The same array, laid out in another memory order, or in C order."""

    order: tuple[int, ...] | None = None

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(inputs[0].shape, inputs[0].dtype, self.order),)


def in_order(x: Value, order: tuple[int, ...] | None = None) -> Value:
    """`x`, copied only if its cells do not lie in this order already."""
    return x if x.form.lies_like(Form.of(x.shape, x.dtype, order)) else Reorder(order)(x)


def reshape(x: Value, shape: tuple[int, ...]) -> Value:
    return x if shape == x.shape else Relabel(Form.of(shape, x.dtype))(in_order(x))


def transpose(x: Value, axes: tuple[int, ...]) -> Value:
    shape = [x.shape[axis] for axis in axes]
    return Relabel(Form.of(shape, x.dtype, [axes.index(axis) for axis in x.form.order]))(x)


@dataclass(frozen=True)
class Take(Node):
    """A region of an array."""

    region: Region

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(shape_of(self.region), inputs[0].dtype, inputs[0].order),)


@dataclass(frozen=True)
class Shift(Node):
    """Moves the first `width` cells of each row `pad` cells to the right, and zeroes those that they leave."""

    pad: int
    width: int
    in_place = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]
