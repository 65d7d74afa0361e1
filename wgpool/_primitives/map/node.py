"""Nodes that compute each element from the elements in the same place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._form import DType, Form, supported
from ..._ir import EXACT, SERIES, Accuracy, Axis, ElementType, Graph, Link, Node, Region, Step, Value
from ..._plan.builder import Arrays, Builder
from ..._plan.fusion import FusionRule
from ..._program import Limits
from .formula import Formula, Term
from .lowering import apply_formula, max_inputs

MAX_TERMS = 96
# A formula that stands alone is compiled once, so it may cost far more than one that is folded into a window's kernel.
MAX_COST = 2048


def distinct_inputs(
    formula: Formula, args: tuple[int, ...], first: tuple[int, ...] = ()
) -> tuple[Formula, tuple[int, ...]]:
    """The formula with one input for each array, and those arrays."""
    arrays = tuple(dict.fromkeys((*first, *args)))
    return formula.with_inputs([arrays.index(arg) for arg in args]), arrays


def _map_into_map(graph: Graph, first: Step, second: Step, limits: Limits, leeway: int = 1) -> Step | None:
    (number, *_), (result, *_) = first.results, second.results
    if not isinstance(first.node, Map) or not isinstance(second.node, Map):
        return None
    if graph.forms[number].size != graph.forms[result].size:
        return None  # what is broadcast would be computed many times
    outer, (_, *others) = distinct_inputs(second.node.formula, second.args, (number,))
    formula, args = distinct_inputs(outer.substituted(0, first.node.formula), (*others, *first.args))
    if len(args) > leeway * max_inputs(limits) or len(formula.terms) > MAX_TERMS or formula.cost(limits) > MAX_COST:
        return None
    return Step(Map(formula), args, second.results)


@dataclass(frozen=True)
class Map(Node):
    """A formula of arrays that broadcast as numpy's do. The result lies in memory as the first whole input does."""

    formula: Formula
    is_pointwise = reads_strided = True
    # Branches that part and meet again have many inputs halfway, and few once all are merged.
    fusion_rules = (
        FusionRule(
            -1, partial(_map_into_map, leeway=3), keeps=lambda step, limits: len(step.args) <= max_inputs(limits)
        ),
        FusionRule(0, _map_into_map),
    )

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        shape = np.broadcast_shapes(*(form.shape for form in inputs))
        order = next((form.order for form in inputs if form.shape == shape), None)
        return (Form.of(shape, self.formula.result.dtype, order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        apply_formula(self.formula, builder, inputs, results[0])

    def describe(self) -> str:
        return self.formula.describe()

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
    return Map(Formula((ElementType.of(supported(x.dtype)),), (Term("cast", (0,), ElementType.of(dtype)),)))(x)


def as_dtype(x: Value, dtype: DType) -> Value:
    """`x`, cast only if it has another dtype."""
    return x if x.dtype == dtype else cast(x, dtype)
