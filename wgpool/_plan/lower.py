"""Turns each node of a graph into dispatches."""

from collections import Counter
from collections.abc import Callable, Sequence

from .._errors import WgpoolError
from .._ir import ElementType, Graph, Node, Step, Value
from .._program import Limits, Program
from .builder import Arrays, Builder, Placed
from .fusion import fused
from .kernels import KERNELS
from .strided import rearrange


def lower(graph: Graph, limits: Limits, family: str = "auto") -> Program:
    """The program's slots are the graph's inputs, then its outputs unless it works in place, then scratch."""
    count = len(graph.inputs)
    builder = Builder(limits, family, graph.inputs + (() if graph.in_place else graph.results))
    _Lowering(builder, graph, builder.arrays[:count], builder.arrays[count:]).run(names_stages=len(graph.steps) > 1)
    if builder.dispatches and not any(KERNELS[family].shader in each.shader.name for each in builder.dispatches):
        raise WgpoolError(f"the {family!r} kernels cannot serve this call")
    return builder.program(len(builder.arrays) - count)


def lower_as(function: Callable[..., Sequence[Value]], builder: Builder, inputs: Arrays, results: Arrays) -> None:
    """Lets a node lower itself as other nodes, which a function applies to its inputs."""
    _Lowering(builder, Graph.trace(function, *(each.form for each in inputs)), inputs, results).run(names_stages=False)


class _Lowering:
    """Gives each array of a graph a place. A view stays where it lies until some node needs it dense."""

    def __init__(self, builder: Builder, graph: Graph, inputs: Arrays, outputs: Arrays) -> None:
        self.builder, self.graph, self.outputs = builder, graph, list(zip(graph.outputs, outputs, strict=False))
        self.placed = dict(enumerate(inputs))
        # A node that lowers itself as others may want a result in another memory order than those give.
        self.homes = _homes(graph, {i: each for i, each in self.outputs if each.form.lies_like(graph.forms[i])})
        self.uncopied: dict[int, tuple[Node, Arrays]] = {}  # the node of each strided view, and its inputs
        self.steps = fused(graph, builder.limits, builder.family)
        self.reads = Counter([*graph.outputs, *(i for step in self.steps for i in step.args)])  # that are still to come
        self.tenants: dict[int, list[int]] = {}  # for the scratch slot of a result, the arrays that lie in it

    def run(self, names_stages: bool) -> None:
        for step in self.steps:
            if names_stages:
                self.builder.stage = step.node.describe()
            for number, result in zip(step.results, self._lowered(step), strict=True):
                self.placed[number] = result
                self.tenants.get(result.view.slot, []).append(number)
            self.reads.subtract(step.args)
        # An output that is a view or an input, or that is given twice, has not been written yet.
        if names_stages:
            self.builder.stage = "copy"
        for number, output in self.outputs:
            if self._dense(number, output if number in self.homes else None).view != output.view:
                rearrange(self.builder, self.placed[number], output)

    def _lowered(self, step: Step) -> Arrays:
        (node, args, numbers), builder = step, self.builder
        if table := node.held_elements():
            form = self.graph.forms[numbers[0]]
            return [Placed(builder.scratch(ElementType.of(form.dtype), form.size, table), form)]
        if args and (view := node.view_of(self.placed[args[0]])):
            if builder.is_bindable(view):
                return [Placed(view.view, view.form)]
            self.uncopied[numbers[0]] = node, [self.placed[args[0]]]
            return [view._replace(own_strides=view.strides)]
        inputs = [self.placed[i] if node.reads_strided else self._dense(i) for i in args]
        if node.is_view:
            results = [inputs[0].read_as(self.graph.forms[numbers[0]])]
        elif node.in_place or (node.may_overwrite and numbers[0] not in self.homes and self._is_spare(args[0])):
            results = inputs[:1]
        else:
            results = [self.homes.get(i) or self._scratch(i) for i in numbers]
        node.lower(builder, inputs, results)
        return results

    def _scratch(self, number: int) -> Placed:
        array = self.builder.array(self.graph.forms[number])
        self.tenants[array.view.slot] = []
        return array

    def _is_spare(self, number: int) -> bool:
        """Whether an array lies densely in scratch that will be read just once more."""
        array = self.placed[number]
        tenants = self.tenants.get(array.view.slot, [])
        return array.own_strides is None and sum(self.reads[i] for i in tenants) == 1

    def _dense(self, number: int, home: Placed | None = None) -> Placed:
        if self.placed[number].own_strides is not None:
            node, inputs = self.uncopied.pop(number)
            self.placed[number] = home or self.builder.array(self.graph.forms[number])
            node.lower(self.builder, inputs, [self.placed[number]])
        return self.placed[number]


def _homes(graph: Graph, outputs: dict[int, Placed]) -> dict[int, Placed]:
    """The arrays that are computed straight into an output's slot: outputs, and what is relabelled as one."""
    for node, args, numbers in reversed(graph.steps):
        if node.is_view and numbers[0] in outputs:
            outputs.setdefault(args[0], outputs[numbers[0]].read_as(graph.forms[args[0]]))
    return outputs
