"""Turns each node of a graph into dispatches."""

from .._errors import WgpoolError
from .._ir import Graph
from .._program import Limits, Program
from .builder import Builder, Placed
from .fusion import fused
from .kernels import KERNELS
from .strided import rearrange


def lower(graph: Graph, limits: Limits, family: str = "auto") -> Program:
    """The program's slots are the graph's inputs, then its outputs unless it works in place, then scratch."""
    count = len(graph.inputs)
    builder = Builder(limits, family, graph.inputs + (() if graph.in_place else graph.results))
    placed = dict(enumerate(builder.arrays[:count]))
    outputs = list(zip(graph.outputs, builder.arrays[count:], strict=False))
    homes = _homes(graph, dict(outputs))
    for node, args, numbers in fused(graph, limits, family):
        inputs = [placed[i] for i in args]
        if node.is_view:
            results = [inputs[0].read_as(graph.forms[numbers[0]])]
        else:
            results = inputs[:1] if node.in_place else [homes.get(i) or builder.array(graph.forms[i]) for i in numbers]
        builder.stage = node.describe() if len(graph.steps) > 1 else ""
        node.lower(builder, inputs, results)
        placed.update(zip(numbers, results, strict=True))
    # An output that is also an input, or that is given twice, has not been written yet.
    builder.stage = "copy"
    for number, output in outputs:
        if placed[number].view != output.view:
            rearrange(builder, placed[number], output)
    if builder.dispatches and not any(KERNELS[family].shader in each.shader.name for each in builder.dispatches):
        raise WgpoolError(f"the {family!r} kernels cannot serve this call")
    return builder.program(len(outputs))


def _homes(graph: Graph, outputs: dict[int, Placed]) -> dict[int, Placed]:
    """The arrays that are computed straight into an output's slot: outputs, and what is relabelled as one."""
    for node, args, numbers in reversed(graph.steps):
        if node.is_view and numbers[0] in outputs:
            outputs.setdefault(args[0], outputs[numbers[0]].read_as(graph.forms[args[0]]))
    return outputs
