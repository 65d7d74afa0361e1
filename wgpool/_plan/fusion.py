"""Folds element-wise steps into each other, and into the loads and stores of the reductions beside them.

A step is folded only into its sole user. So nothing is computed twice, and two uses of one array see the same bits.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from .._form import Form
from .._ir.graph import Graph, Node, Step
from .._primitives.map import costs as formulas
from .._primitives.map.formula import Formula
from .._primitives.map.node import Map
from .._primitives.window.nodes import Reduce
from .._program import Limits

# Core WebGPU binds eight buffers. A partial pass may need four of them for its accumulators.
MAX_INPUTS, MAX_FOLDED_INPUTS = 6, 3
MAX_TERMS = 64
# A formula that stands alone is compiled once, but one that is folded is compiled for each cell of a tile.
MAX_COST, MAX_STORE_COST = 2048, 64
# A kernel loads a cell several times if windows overlap.
MAX_LOAD_COST, MAX_OVERLAPPING_LOAD_COST = 64, 12


@dataclass(frozen=True)
class Folded(Node):
    """A reduction of the results of `before`, whose own results are the first input of `after`.

    Its inputs are those of `before`, or else the reduction's; and then the other inputs of `after`.
    """

    reduce: Reduce
    before: Formula | None = None
    after: Formula | None = None

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        forms = self.reduce.results(inputs[0])
        return (forms[0]._replace(dtype=self.after.result.dtype),) if self.after else forms


def fused(graph: Graph, limits: Limits, family: str = "auto") -> list[Step]:
    """Fewer steps that compute the same outputs. They keep the graph's numbers and forms."""
    if len(graph.steps) < 2:
        return list(graph.steps)
    steps = {step.results[0]: step for step in graph.steps}
    # The GLSL kernels take no formulas.
    for merge in _map_into_map, *(() if family == "glsl" else (_map_into_store, _map_into_load)):
        while _merge_all(graph, steps, merge, limits):
            pass
    return list(steps.values())


Merge = Callable[[Graph, Step, Step, Limits], Step | None]


def _merge_all(graph: Graph, steps: dict[int, Step], merge: Merge, limits: Limits) -> bool:
    users, before = Counter(i for step in steps.values() for i in set(step.args)), len(steps)
    users.update(graph.outputs)
    for number in list(steps):
        for arg in dict.fromkeys(steps[number].args):
            if users[arg] == 1 and arg in steps and (merged := merge(graph, steps[arg], steps[number], limits)):
                steps[number] = merged
                del steps[arg]
    return len(steps) < before


def _distinct(formula: Formula, args: tuple[int, ...], first: tuple[int, ...] = ()) -> tuple[Formula, tuple[int, ...]]:
    """The formula with one input for each array, and those arrays."""
    arrays = tuple(dict.fromkeys((*first, *args)))
    return formula.with_inputs([arrays.index(arg) for arg in args]), arrays


def _lie_alike(graph: Graph, numbers: tuple[int, ...]) -> bool:
    first, *others = (graph.forms[i] for i in numbers)
    return all(form.shape == first.shape and form.lies_like(first) for form in others)


def _map_into_map(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    (number, *_), (result, *_) = first.results, second.results
    if not isinstance(first.node, Map) or not isinstance(second.node, Map):
        return None
    if graph.forms[number].size != graph.forms[result].size:
        return None  # what is broadcast would be computed many times
    outer, (_, *others) = _distinct(second.node.formula, second.args, (number,))
    formula, args = _distinct(outer.substituted(0, first.node.formula), (*others, *first.args))
    if len(args) > MAX_INPUTS or len(formula.terms) > MAX_TERMS or formulas.cost(formula, limits) > MAX_COST:
        return None
    return Step(Map(formula), args, second.results)


def _map_into_store(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    if not isinstance(first.node, Reduce) or not isinstance(second.node, Map):
        return None
    if first.node.locates or first.node.writes_partial or not _lie_alike(graph, (*second.results, *second.args)):
        return None
    after, (_, *beside) = _distinct(second.node.formula, second.args, (first.results[0],))
    if len(beside) > MAX_FOLDED_INPUTS or formulas.cost(after, limits) > MAX_STORE_COST:
        return None
    return Step(Folded(first.node, after=after), (*first.args, *beside), second.results)


def _map_into_load(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    node = Folded(second.node) if isinstance(second.node, Reduce) else second.node
    if not isinstance(first.node, Map) or not isinstance(node, Folded) or node.before:
        return None
    number, reduce = first.results[0], node.reduce
    if second.args[0] != number or number in second.args[1:] or reduce.reads_partial or len(reduce.wrapped.sources) > 1:
        return None
    before, args = _distinct(first.node.formula, first.args)
    overlap = any(axis.extent * axis.den > axis.num for axis in reduce.window.axes if axis.count > 1)
    if len(args) > MAX_FOLDED_INPUTS or not _lie_alike(graph, (number, *args)):
        return None
    if formulas.cost(before, limits) > (MAX_OVERLAPPING_LOAD_COST if overlap else MAX_LOAD_COST):
        return None
    return Step(replace(node, before=before), (*args, *second.args[1:]), second.results)
