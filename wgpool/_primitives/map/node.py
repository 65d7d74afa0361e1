"""Nodes that compute each cell from the cells in the same place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._form import DType, Form, supported
from ..._ir.accuracy import EXACT, SERIES, Accuracy
from ..._ir.axis import Axis
from ..._ir.element_types import Cell
from ..._ir.graph import Link, Node, Value
from ..._ir.window import Region
from .formula import Formula, Term


@dataclass(frozen=True)
class Map(Node):
    """A formula of arrays that broadcast as numpy's do. The result lies in memory as the first whole input does."""

    formula: Formula
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        shape = np.broadcast_shapes(*(form.shape for form in inputs))
        order = next((form.order for form in inputs if form.shape == shape), None)
        return (Form.of(shape, self.formula.result.dtype, order),)

    def follows(self, *inputs: Form) -> list[Link]:
        shape = self.results(*inputs)[0].shape
        return [
            Link(place, number, i, Axis.plain(size))
            for number, form in enumerate(inputs)
            for i, size in enumerate(form.shape)
            if size == shape[place := i + len(shape) - form.ndim]
        ]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        along = {(link.input, link.input_axis): region[link.result_axis] for link in self.follows(*inputs)}
        return self, [tuple(along.get((n, i), (range(1),)) for i in range(form.ndim)) for n, form in enumerate(inputs)]

    @property
    def accuracy(self) -> Accuracy:
        return SERIES if any(term.op in ("exp", "log", "hypot") for term in self.formula.terms) else EXACT


def cast(x: Value, dtype: DType) -> Value:
    return Map(Formula((Cell.of(supported(x.dtype)),), (Term("cast", (0,), Cell.of(dtype)),)))(x)


def as_dtype(x: Value, dtype: DType) -> Value:
    """`x`, cast only if it has another dtype."""
    return x if x.dtype == dtype else cast(x, dtype)


@dataclass(frozen=True)
class Zeros(Node):
    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)
