"""Gradients of the pooling functions, `reduce_window` and `pad`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._array import Array, to_device
from .._errors import renamed
from .._form import Form
from .._host import as_host, is_dask
from .._plan.gradient import Gradient
from .._plan.spec import Spec
from .._plan.task import Chain, Task
from .._plan.unpool import Unpool
from .._run.call import Operation, common_device, lacks_adapter
from .._run.mode import mode
from .._run.operands import checked_outs, operand
from .._run.overwrite import fill_safely
from .._run.resident import run_task
from .arguments import require_float


def vjp(fn: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Calls `fn(x, *args, **kwargs)`, and returns its result with a function for its gradient.

    `backward(grad_y)` gives the gradient with respect to `x`, in the dtype of `x`: an `Array` if
    `grad_y` is one, else a numpy array. It may be called many times, and always gives the same bits.

    Args:
        fn: One of wgpool's pooling or unpooling functions, `reduce_window` or `pad`.
        x: A float array.
    """
    operation = getattr(fn, "_operation", None)
    if not isinstance(operation, Operation) or not any(word in operation.name for word in ("pool", "pad", "window")):
        raise TypeError(f"vjp: fn must be one of wgpool's pooling functions, reduce_window or pad, not {fn!r}")
    try:
        return _vjp(operation, x, args, kwargs)
    except Exception as error:
        raise renamed(error, f"vjp of {operation.name}") from error.__cause__


def _vjp(
    operation: Operation, x: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Callable[[Any], Any]]:
    device, out, arrays = kwargs.pop("device", None), kwargs.pop("out", None), [x]
    if "unpool" in operation.name:
        if not args and "indices" not in kwargs:
            raise TypeError("the argument 'indices' is missing")
        arrays.append(args[0] if args else kwargs.pop("indices"))
        args = args[1:]
    inputs, forms = zip(*map(operand, arrays), strict=True)
    if any(map(is_dask, inputs)):
        raise TypeError("gradients do not take a Dask array; compute it first")
    require_float(forms[0], "x")
    prepared = operation.prepare(forms, args, kwargs)
    task, results = prepared.task, prepared.results
    outs = [] if out is None else checked_outs(out, results, inputs, len(results) > 1)
    task.check_host(*(each if isinstance(each, np.ndarray) else None for each in inputs))
    device = common_device([*inputs, *outs], device)

    def delivered(results: list[Any], download: bool) -> Any:
        def fill(outs: list[Any]) -> list[Any]:
            for out, result in zip(outs, results, strict=False):
                if out is not result:
                    out[...] = np.asarray(result)
            return outs or [result.numpy() if download else result for result in results]

        filled = fill_safely(fill, arrays, inputs, outs)
        return filled[0] if len(filled) == 1 else tuple(filled)

    if device is None and lacks_adapter():
        from .. import reference

        # The inputs are copied, because they may change before `backward` is called.
        y, defined = reference.vjp(operation.twin(), *(as_host(each).copy() for each in inputs), *args, **kwargs)
        return delivered(list(y) if len(results) > 1 else [y], False), lambda grad_y: defined(as_host(grad_y))

    if isinstance(task, Spec) and task.op in ("max", "min"):
        task = replace(task, keep_offsets=True)
    gradient, family = _gradient(task, forms[0]), mode.get().family
    given = [to_device(each, device) for each in inputs]
    targets = [each if type(each) is Array else None for each in outs]
    found = run_task(task, given, [*targets, None, None, None][: len(task.results(*forms))], family)
    kept = found[len(results) :]
    if isinstance(task, Unpool) or (isinstance(task, Spec) and Gradient.needs_input(task)):
        # The caller may change an `Array` before calling `backward`.
        kept.append(given[-1].astype(given[-1].dtype) if given[-1] is inputs[-1] else given[-1])
    device, shape = given[0].device, results[0].shape

    def backward(grad_y: Any) -> Any:
        try:
            grad = grad_y if type(grad_y) is Array else as_host(grad_y)
            if grad.shape != shape:
                raise ValueError(f"grad_y has shape {grad.shape}, but the result has {shape}")
            common_device([grad], device)
            there = to_device(grad, device)
            if isinstance(gradient, Unpool) and there.dtype != forms[0].dtype:
                there = there.astype(forms[0].dtype)
            (result,) = run_task(gradient, [there, *kept], family=mode.get().family)
            return result if type(grad_y) is Array else result.numpy()
        except Exception as error:
            raise renamed(error, f"backward of {operation.name}") from error.__cause__

    resident = any(type(each) is Array for each in inputs) or mode.get().planned is not None
    return delivered(found[: len(results)], not resident), backward


def _gradient(task: Task, x: Form) -> Task:
    if isinstance(task, Unpool):
        return Unpool(x.shape, task.indexed, backward=True)
    if isinstance(task, Chain):
        stages = []
        for stage in task.tasks:
            stages.append(_gradient(stage, x))
            x = stage.results(x)[0]
        return Chain(tuple(reversed(stages)))
    if not isinstance(task, Spec):
        raise TypeError("this function has no gradient")
    return Gradient(task, x)
