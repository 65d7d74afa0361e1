"""Gradients, from the steps that a definition records as it runs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _windows as w
from ._windows import NDArray

__all__ = ["vjp"]


def vjp(fn: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> tuple[Any, Callable[[Any], NDArray]]:
    """`fn` is one of these definitions, or the function of wgpool that it defines."""
    x = w.array(x)
    if hasattr(fn, "_operation"):
        fn = fn._operation.reference()
    steps: list[Callable[[NDArray], NDArray]] = []
    token = w.tape.set(steps)
    try:
        y = fn(x, *args, **kwargs)
    finally:
        w.tape.reset(token)

    def backward(grad_y: Any) -> NDArray:
        grad = w.array(grad_y).astype(np.longdouble)
        with np.errstate(all="ignore"):
            for step in reversed(steps):
                grad = np.asarray(step(grad))
            return grad.astype(x.dtype)

    return y, backward
