"""Gradients of the pooling functions, `reduce_window` and `pad`."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from .._errors import named
from .._execute.call import Options, execute
from .._execute.operands import operand
from .._execute.plans import Prepared, prepare
from .._form import Form, NDArray, supported
from .._host import as_host, is_dask
from .._ir import forward_and_backward
from .arguments import require_float
from .array import Array, as_public
from .operation import Operation, Request


def vjp(fn: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Calls `fn(x, *args, **kwargs)`, and returns its result with a function for its gradient.

    `backward(grad_y)` gives the gradient with respect to `x`, in the dtype of `x`: an `Array` if
    `grad_y` is one, else a numpy array. It may be called many times, and always gives the same bits.

    Args:
        fn: One of wgpool's pooling or unpooling functions, `reduce_window` or `pad`.
        x: A float array.

    Examples:
        >>> y, backward = wgpool.vjp(wgpool.max_pool1d, np.float32([[1, 5, 8, 2]]), 2)
        >>> backward(np.ones_like(y)).tolist()
        [[0.0, 1.0, 1.0, 0.0]]
    """
    operation = getattr(fn, "_operation", None)
    if not isinstance(operation, Operation) or not operation.differentiable:
        raise TypeError(f"vjp: fn must be one of wgpool's pooling functions, reduce_window or pad, not {fn!r}")
    with named(f"vjp of {operation.name}"):
        return _vjp(operation, operation.bind((x, *args), kwargs))


def _vjp(operation: Operation, request: Request) -> tuple[Any, Callable[[Any], Any]]:
    inputs, forms = zip(*map(operand, request.arrays), strict=True)
    if any(map(is_dask, inputs)):
        raise TypeError("gradients do not take a Dask array; compute it first")
    require_float(forms[0], "x")
    graph = operation.prepare(forms, request.args, request.kwargs).graph
    count, shape = len(graph.outputs), graph.results[0].shape
    forward, usual = forward_and_backward(graph, graph.results[0])
    defined: list[Callable[[NDArray], NDArray]] = []

    def on_cpu(*arrays: NDArray) -> Any:
        # The inputs are copied, because they may change before `backward` is called.
        copies, reference = (each.copy() for each in arrays), importlib.import_module("wgpool.reference")
        y, backward = reference.vjp(lambda *own: operation.define(own, request.args, request.kwargs), *copies)
        defined.append(backward)
        return y if count > 1 else [y]

    options = Options(operation.name, request.device, request.out, request.streaming, count > 1)
    options = options._replace(kept=len(forward.outputs) - count)
    found = execute(prepare(forward), request.arrays, inputs, options, on_cpu)
    results, kept = list(map(as_public, found[:count])), found[count:]
    device = next((each.device for each in (*inputs, *results) if isinstance(each, Array)), request.device)
    options = Options(f"backward of {operation.name}", device)

    @functools.lru_cache(maxsize=8)
    def plan(grad: Form) -> Prepared:
        supported(grad.dtype)
        if grad.shape != shape:
            raise ValueError(f"grad_y has shape {grad.shape}, but the result has {shape}")
        return prepare(usual if grad == graph.results[0] else forward_and_backward(graph, grad)[1])

    def backward(grad_y: Any) -> Any:
        with named(options.name):
            grad, form = operand(grad_y if type(grad_y) is Array else as_host(grad_y))
            (result,) = execute(plan(form), [grad, *kept], [grad, *kept], options, lambda grad: [defined[0](grad)])
            result = as_public(result)
            return result.numpy() if type(result) is Array and type(grad_y) is not Array and result._storage else result

    return results[0] if count == 1 else tuple(results), backward
