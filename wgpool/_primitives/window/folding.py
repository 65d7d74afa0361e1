"""Folds element-wise steps into the loads and the stores of the reductions beside them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeGuard

from ..._form import Form
from ..._ir import Graph, Node, Step
from ..._plan.builder import Arrays, Builder
from ..._plan.fusion import FusionRule
from ..._program import Limits
from ..map.formula import Formula
from ..map.node import Map, distinct_inputs

if TYPE_CHECKING:
    from .nodes import Reduce

# Core WebGPU binds eight buffers. A partial pass may need four of them for its accumulators.
MAX_FOLDED_INPUTS = 3
# A folded formula is compiled once for each element of a tile, so it may be dearer if there is only one result.
MAX_STORE_COST, MAX_SINGLE_STORE_COST = 64, 256
# A kernel loads an element several times if windows overlap.
MAX_LOAD_COST, MAX_OVERLAPPING_LOAD_COST = 64, 12


@dataclass(frozen=True)
class Folded(Node):
    """A reduction of the results of `before`, whose own results are the first input of `after`.

    Its inputs are those of `before`, or else the reduction's; and then the other inputs of `after`.
    """

    reduce: "Reduce"
    before: Formula | None = None
    after: Formula | None = None

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        forms = self.reduce.results(inputs[0])
        return (forms[0]._replace(dtype=self.after.result.dtype),) if self.after else forms

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        self.reduce.lower_folded(builder, inputs, results, self.before, self.after)

    def describe(self) -> str:
        formulas = (self.before, "loads"), (self.after, "stores")
        folded = [f"{formula.describe()} folded into its {place}" for formula, place in formulas if formula]
        return f"{self.reduce.describe()}, with {' and '.join(folded)}"


def _is_reduction(node: Node) -> TypeGuard["Reduce"]:
    return node.fusion_rules is FOLDING_RULES


def _lie_alike(graph: Graph, numbers: tuple[int, ...]) -> bool:
    first, *others = (graph.forms[i] for i in numbers)
    return all(form.shape == first.shape and form.lies_like(first) for form in others)


def _map_into_store(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    if not _is_reduction(first.node) or not isinstance(second.node, Map):
        return None
    if first.node.locates or first.node.writes_partial or not _lie_alike(graph, (*second.results, *second.args)):
        return None
    after, (_, *beside) = distinct_inputs(second.node.formula, second.args, (first.results[0],))
    most = MAX_SINGLE_STORE_COST if graph.forms[second.results[0]].size == 1 else MAX_STORE_COST
    if len(beside) > MAX_FOLDED_INPUTS or after.cost(limits) > most:
        return None
    return Step(Folded(first.node, after=after), (*first.args, *beside), second.results)


def _map_into_load(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    node = Folded(second.node) if _is_reduction(second.node) else second.node
    if not isinstance(first.node, Map) or not isinstance(node, Folded) or node.before:
        return None
    number, reduce = first.results[0], node.reduce
    if second.args[0] != number or number in second.args[1:] or reduce.reads_partial or len(reduce.wrapped.sources) > 1:
        return None
    before, args = distinct_inputs(first.node.formula, first.args)
    overlap = any(axis.extent * axis.den > axis.num for axis in reduce.window.axes if axis.count > 1)
    if len(args) > MAX_FOLDED_INPUTS or not _lie_alike(graph, (number, *args)):
        return None
    if before.cost(limits) > (MAX_OVERLAPPING_LOAD_COST if overlap else MAX_LOAD_COST):
        return None
    return Step(replace(node, before=before), (*args, *second.args[1:]), second.results)


# The GLSL kernels take no formulas.
FOLDING_RULES = FusionRule(1, _map_into_store, in_glsl=False), FusionRule(2, _map_into_load, in_glsl=False)
