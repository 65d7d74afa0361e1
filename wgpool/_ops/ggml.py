"""The functions of `wgpool.compat.ggml`."""

import math
from typing import Any, Literal

import numpy as np

from .._form import is_real
from .._frontend import arguments
from .._frontend.operation import operation
from .._ir import MAX_REACH, Axis, Value, differentiate
from .._primitives.window.reductions import reduction
from . import geometry

_FLOAT32 = np.dtype(np.float32)


def _require_ggml_type(name: str, x: Value) -> None:
    if x.dtype not in (np.float16, np.float32):
        raise TypeError(f"{name} must be float32 or float16, as in ggml, not {x.dtype}")


def _axes(x: Value, op: str, *windows: tuple[Any, Any, Any]) -> dict[int, Axis]:
    arguments.choice("op", op, ("max", "avg"))
    _require_ggml_type("x", x)
    if x.ndim < len(windows):
        raise ValueError(f"x must have at least {len(windows)} axes, but has shape {x.shape}")
    axes = {}
    for suffix, (window, stride, pad) in enumerate(windows):
        i = x.ndim - 1 - suffix
        k, s = arguments.integer(f"k{suffix}", window, 1), arguments.integer(f"s{suffix}", stride, 1)
        if not is_real(pad):
            raise TypeError(f"p{suffix} must be a number, not {pad!r}")
        if not 0 <= float(pad) <= MAX_REACH:
            raise ValueError(f"p{suffix} must be from 0 to {MAX_REACH:,}, but is {pad}")
        low = int(float(pad))
        high = math.floor(2 * float(pad)) - low
        if (count := geometry.window_count(x, i, k, s, low, high)) < 1:
            raise geometry.too_small(x, i, k, low, high)
        axes[i] = Axis.sliding(x.shape[i], count, k, s, low)
    return axes


def _pool_2d(x: Value, op: str, k0: int, k1: int, s0: int, s1: int, p0: float, p1: float) -> Value:
    axes = _axes(x, op, (k0, s0, p0), (k1, s1, p1))
    if op == "max":
        return geometry.lowest_where_empty(x, axes, dtype=_FLOAT32)
    return reduction(x, "mean", axes, divisor=int(k0) * int(k1), dtype=_FLOAT32)


@operation(module="compat.ggml", differentiable=True)
def pool_2d(x: Value, op: Literal["max", "avg"], k0: int, k1: int, s0: int, s1: int, p0: float, p1: float) -> Value:
    """`ggml_pool_2d` over the last two axes. An average always divides by `k0 * k1`.

    Padding may be fractional: 0.5 pads the high end alone.
    """
    return _pool_2d(x, op, k0, k1, s0, s1, p0, p1)


@operation(module="compat.ggml", differentiable=True)
def pool_1d(x: Value, op: Literal["max", "avg"], k0: int, s0: int, p0: int) -> Value:
    """`ggml_pool_1d` over the last axis. An average divides by the real elements, and is 0 if there are none."""
    axes = _axes(x, op, (k0, s0, arguments.integer("p0", p0)))
    if op == "max":
        return geometry.lowest_where_empty(x, axes, dtype=_FLOAT32)
    return reduction(x, "mean", axes, dtype=_FLOAT32, finite_if_empty=True)


@operation(module="compat.ggml", operands=2)
def pool_2d_back(
    grad: Value, x: Value, op: Literal["max", "avg"], k0: int, k1: int, s0: int, s1: int, p0: float, p1: float
) -> Value:
    """`ggml_pool_2d_back`: the gradient of `pool_2d(x, op, ...)` with respect to `x`."""
    y = _pool_2d(x, op, k0, k1, s0, s1, p0, p1)
    _require_ggml_type("grad", grad)
    if grad.shape != y.shape:
        raise ValueError(f"grad has shape {grad.shape}, but pooling x gives {y.shape}")
    _, backward = differentiate(x, y)
    return backward(grad, _FLOAT32)
