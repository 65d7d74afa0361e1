"""wgpool's forward and backward passes as separate calls on numpy arrays, with the offsets of maxima between them.

An offset says where in its window a maximum lies. Both passes run whole, since a strip would number its windows anew.
"""

import functools
from collections.abc import Sequence

import numpy as np

from .._execute.plans import prepare
from .._execute.resident import run_or_print
from .._execute.storage import Resident
from .._form import Form, NDArray, dense_strides
from .._gpu.device import Device, resolve
from .._ir import Graph, Value, differentiate, forward_and_backward
from .._primitives.window.nodes import Reduce
from ._pools import Pool
from ._settings import Call


def forward(pool: Pool, x: NDArray, arguments: Call) -> list[NDArray]:
    """The maxima, any indices, and the offsets."""
    graph, operands = _traced(pool, Form.of_host(x), arguments)
    graph.check_host(x, *operands)
    return _run(_with_offsets(graph, "return_indices" in arguments), [x, *operands], arguments["device"])


def backward(pool: Pool, x: Form, grad: NDArray, offsets: Sequence[NDArray], arguments: Call) -> NDArray:
    """The gradient of a maximum, from its one array of offsets, or of a linear pool, which has none."""
    graph, operands = _traced(pool, x, arguments)
    shape = graph.results[0].shape
    if any(each.shape != shape for each in (grad, *offsets)) or any(each.dtype.kind not in "iu" for each in offsets):
        raise ValueError(f"grad and any offsets must have the result's shape {shape}, and offsets must be integers")
    graph = _backward(graph, Form.of_host(grad))
    # The gradient of an empty array takes no more than `grad`.
    return _run(graph, [grad, *operands, *offsets][: len(graph.inputs)], arguments["device"])[0]


def indices(pool: Pool, shape: Sequence[int], offsets: NDArray, arguments: Call) -> NDArray:
    """Where in its plane of an input of this shape each maximum lies, or -1 for an empty window."""
    node = _traced(pool, Form.of(shape, np.dtype(np.float32)), arguments)[0].steps[0].node
    assert isinstance(node, Reduce)
    (axes, element), spatial = node.located_axes(), pool.spatial(len(shape), arguments)
    fields = offsets.reshape([axis.count for axis in axes]).astype(np.int64)
    found = np.zeros_like(fields)
    for i, stride in zip(spatial, dense_strides([shape[i] for i in spatial]), strict=True):
        axis = axes[i]
        starts = np.array([axis.start(j) for j in range(axis.count)], np.int64).reshape(-1, *[1] * len(axes[i + 1 :]))
        found += stride * (starts + (fields & axis.offset_mask) // (axis.offset_unit or 1))
    return np.where(offsets.astype(element.dtype) == np.iinfo(element.dtype).max, -1, found.reshape(offsets.shape))


def _traced(pool: Pool, x: Form, arguments: Call) -> tuple[Graph, Sequence[NDArray]]:
    """The graph of the pool, and its arrays after the first."""
    operation = pool.function._operation
    request = operation.bind((x,), {name: each for name, each in arguments.items() if name in operation.parameters})
    operands = request.arrays[1:]
    return operation.prepare((x, *map(Form.of_host, operands)), (), request.kwargs).graph, operands


@functools.lru_cache(maxsize=256)
def _with_offsets(graph: Graph, return_indices: bool) -> Graph:
    inputs = [Value.input(form) for form in graph.inputs]
    values, _ = differentiate(inputs[0], graph.apply(*inputs)[0])
    # The offsets of a fractional or an ROI pool are its indices, so they may be the same value.
    return Graph.of(inputs, [*values[: 1 + return_indices], values[-1]])


@functools.lru_cache(maxsize=256)
def _backward(graph: Graph, grad: Form) -> Graph:
    return forward_and_backward(graph, grad)[1]


def _run(graph: Graph, arrays: Sequence[NDArray], device: Device | None) -> list[NDArray]:
    device = resolve(device)
    inputs = [
        Resident._uploaded(each.astype(form.dtype, copy=False), form, device)
        for each, form in zip(arrays, graph.inputs, strict=True)
    ]
    return [each._downloaded() for each in run_or_print("gradient", prepare(graph), inputs)]
