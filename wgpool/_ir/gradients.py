"""The graph of a gradient, from each node's own rule."""

from collections.abc import Callable, Sequence

from .._form import DType, Form
from .graph import Application, Graph, Value


def differentiate(x: Value, y: Value) -> tuple[list[Value], Callable[[Value, DType], Value]]:
    """Traces the chain of nodes from `x` to `y` again, so that each keeps what its gradient needs.

    Gives every value of the new chain, with the results of the last node first, and the function that traces the
    gradient of `x` from that of `y`.
    """
    sources = []
    while y != x:
        sources.append(y.source)
        y = y.source.args[0]
    chain: list[Application] = []
    for source in reversed(sources):
        assert source.node
        y = source.node.for_gradient()(y, *source.args[1:])
        chain.insert(0, y.source)

    def backward(grad: Value, dtype: DType) -> Value:
        for source in chain:
            assert source.node
            grad = source.node.gradient(grad, source.args, source.values, dtype)
        return grad

    return [value for source in chain for value in source.values], backward


def forward_and_backward(graph: Graph, grad: Form) -> tuple[Graph, Graph]:
    """The first graph gives the results of `graph`, and then what must be kept for the second.

    The second takes the gradient of the first result and then what was kept, and gives the gradient of the first input.
    """
    inputs, grad_y = [Value.input(form) for form in graph.inputs], Value.input(grad)
    values, backward = differentiate(inputs[0], graph.apply(*inputs)[0])
    grad_x = backward(grad_y, inputs[0].dtype)
    kept = _used([*inputs, *values], grad_y, grad_x)
    return Graph.of(inputs, [*values[: len(graph.outputs)], *kept]), Graph.of([grad_y, *kept], [grad_x])


def _used(candidates: Sequence[Value], grad_y: Value, grad_x: Value) -> list[Value]:
    read = {i for step in Graph.of([*candidates, grad_y], [grad_x]).steps for i in step.args}
    return [value for i, value in enumerate(candidates) if i in read]
