"""Nodes that compute each cell from the cells in the same place."""

from dataclasses import dataclass

from ..._form import DType, Form
from ..cells import Cell
from ..graph import Node, Value
from ..reducers import Move, Reducer
from ..window import Region, Window


@dataclass(frozen=True)
class Map(Node):
    """Its function is a reducer over a window of one cell. The inputs have one shape, and lie alike in memory."""

    function: Reducer
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(inputs[0].shape, self.function.sink.dtype, inputs[0].order),)

    def reach(self, *inputs: Form) -> Window:
        return Window.plain(inputs[0].shape)

    def cropped(self, region: Region) -> tuple[Node, Region]:
        return self, region


def cast(x: Value, dtype: DType) -> Value:
    return Map(Move(Cell.of(x.dtype), Cell.of(dtype)))(x)


@dataclass(frozen=True)
class Zeros(Node):
    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)
