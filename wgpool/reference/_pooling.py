"""PyTorch's pooling functions, global pooling and `reduce_window`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _windows as w
from ._statistics import each_window
from ._windows import NDArray, Table, definition, each

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "adaptive_max_pool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d", "global_avg_pool", "global_max_pool", "lp_pool1d",
    "lp_pool2d", "lp_pool3d", "max_pool1d", "max_pool2d", "max_pool3d", "max_unpool1d", "max_unpool2d", "max_unpool3d",
    "reduce_window",
]  # fmt: skip


def _spatial(x: NDArray, n: int, channels_last: bool) -> range:
    return range(x.ndim - n - channels_last, x.ndim - channels_last)


def _table(
    x: NDArray,
    axes: range,
    window: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    ceil_mode: bool,
    count_padding: bool = False,
) -> Table:
    table = {}
    stride = window if stride is None or not np.size(stride) else stride
    columns = (each(value, len(axes)) for value in (window, stride, padding, dilation))
    for axis, k, s, p, d in zip(axes, *columns, strict=True):
        size = x.shape[axis]
        room = size + 2 * p - d * (k - 1) - 1
        count = (-(-room // s) if ceil_mode else room // s) + 1
        if (count - 1) * s >= size + p:
            count -= 1
        if count < 1 or 2 * p > k:
            raise ValueError(f"window {k} with padding {p} does not fit axis {axis} of {x.shape}")
        table[axis] = w.sliding(size, count, k, s, p, d, range(-p, size + p) if count_padding else None)
    return table


def _bins(x: NDArray, axes: range, output_size: Any) -> Table:
    sizes = zip(axes, each(output_size, len(axes)), strict=True)
    return {axis: w.bins(x.shape[axis], x.shape[axis] if size is None else size) for axis, size in sizes}


def _max(x: NDArray, table: Table, return_indices: bool) -> Any:
    values = w.extreme(x, table, "max")
    if not return_indices:
        return values
    places, inner = w.locate(x, table, "max"), max(1, math.prod(x.shape[max(table) + 1 :]))
    return values, np.where(places < 0, -1, places // inner % math.prod(x.shape[axis] for axis in table))


def norm(x: NDArray, table: Table, p: float, scale: Any = 1) -> NDArray:
    """`(scale * sum(x ** p)) ** (1 / p)`. Where that sum is 0, so is the gradient."""
    elements = w.wide(x)
    w.record(lambda grad: grad * elements ** (p - 1))
    sums = w.total(elements**p, table) * scale
    w.record(lambda grad: np.where(sums == 0, 0, grad * scale * (sums ** (1 / p)) ** (1 - p)))
    return (sums ** (1 / p)).astype(x.dtype)  # type: ignore[no-any-return]


def unpooled(x: NDArray, places: NDArray, shape: Any) -> NDArray:
    """Zeros, with `x` at the flat indices `places`. The last of any duplicates wins."""
    w.record(lambda grad: grad.ravel()[places])
    result = np.zeros(math.prod(shape), x.dtype)
    result[places.ravel()] = x.ravel()
    return result.reshape(shape)


def _family(n: int) -> list[Callable[..., Any]]:
    def max_pool(
        input: Any,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
        *,
        channels_last: bool = False,
    ) -> Any:
        x = w.array(input)
        table = _table(x, _spatial(x, n, channels_last), kernel_size, stride, padding, dilation, ceil_mode)
        return _max(x, table, return_indices)

    def avg_pool(
        input: Any,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        *,
        channels_last: bool = False,
    ) -> NDArray:
        x = w.array(input)
        table = _table(x, _spatial(x, n, channels_last), kernel_size, stride, padding, 1, ceil_mode, count_include_pad)
        return w.mean(x, table, divisor_override)

    def lp_pool(
        input: Any,
        norm_type: float,
        kernel_size: Any,
        stride: Any = None,
        ceil_mode: bool = False,
        *,
        channels_last: bool = False,
    ) -> NDArray:
        x = w.array(input)
        table = _table(x, _spatial(x, n, channels_last), kernel_size, stride, 0, 1, ceil_mode)
        if math.isinf(norm_type):
            w.record(lambda grad: np.where(np.abs(x) > 0, grad * np.sign(x), 0))
            return w.extreme(np.abs(x), table, "max" if norm_type > 0 else "min")
        return norm(x, table, norm_type, math.prod(each(kernel_size, n)) / w.divisors(table, x.ndim))

    def adaptive_max_pool(
        input: Any, output_size: Any, return_indices: bool = False, *, channels_last: bool = False
    ) -> Any:
        x = w.array(input)
        return _max(x, _bins(x, _spatial(x, n, channels_last), output_size), return_indices)

    def adaptive_avg_pool(input: Any, output_size: Any, *, channels_last: bool = False) -> NDArray:
        x = w.array(input)
        return w.mean(x, _bins(x, _spatial(x, n, channels_last), output_size))

    def max_unpool(
        input: Any,
        indices: Any,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        output_size: Any = None,
        *,
        channels_last: bool = False,
    ) -> NDArray:
        x = w.array(input)
        axes = _spatial(x, n, channels_last)
        columns = (each(value, n) for value in (kernel_size, kernel_size if stride is None else stride, padding))
        geometry = zip(axes, *columns, strict=True)
        sizes = [(x.shape[axis] - 1) * s + k - 2 * p for axis, k, s, p in geometry]
        if output_size is not None:
            given = each(output_size, n)
            given = given[-n - 1 : -1] if channels_last and len(given) > n else given[-n:]
            sizes = [usual if size is None else size for usual, size in zip(sizes, given, strict=True)]
        shape = (*x.shape[: axes.start], *sizes, *x.shape[axes.stop :])
        corner = (*[slice(None)] * axes.start, *[slice(1)] * n)
        first = np.arange(math.prod(shape)).reshape(shape)[corner]
        return unpooled(x, first + w.array(indices).astype(np.int64) * math.prod(shape[axes.stop :]), shape)

    functions: list[Any] = [max_pool, avg_pool, lp_pool, adaptive_max_pool, adaptive_avg_pool, max_unpool]
    for function in functions:
        function.__name__ = function.__qualname__ = f"{function.__name__}{n}d"
    return [definition(function) for function in functions]


max_pool1d, avg_pool1d, lp_pool1d, adaptive_max_pool1d, adaptive_avg_pool1d, max_unpool1d = _family(1)
max_pool2d, avg_pool2d, lp_pool2d, adaptive_max_pool2d, adaptive_avg_pool2d, max_unpool2d = _family(2)
max_pool3d, avg_pool3d, lp_pool3d, adaptive_max_pool3d, adaptive_avg_pool3d, max_unpool3d = _family(3)


def reduced(x: NDArray, table: Table, op: str) -> NDArray:
    if op == "sum":
        return w.narrowed(w.total(x, table), w.sum_dtype(x.dtype))
    return w.mean(x, table) if op == "mean" else w.extreme(x, table, op)


def whole(x: NDArray, axes: range) -> Table:
    return {axis: w.sliding(x.shape[axis], 1, max(x.shape[axis], 1), 1, 0) for axis in axes}


def _global(x: NDArray, op: str, channels_last: bool) -> NDArray:
    axes = _spatial(x, x.ndim - 2, channels_last)
    result = reduced(x, whole(x, axes), op)
    return w.squeezed(result, axes)


@definition
def global_avg_pool(x: Any, *, channels_last: bool = False) -> NDArray:
    return _global(w.array(x), "mean", channels_last)


@definition
def global_max_pool(x: Any, *, channels_last: bool = False) -> NDArray:
    return _global(w.array(x), "max", channels_last)


@definition
def reduce_window(
    x: Any, op: Any, window: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, *, axes: Any = None
) -> NDArray:
    x, table = w.array(x), {}
    axes = range(-np.size(window), 0) if axes is None else each(axes, 1)
    columns = (each(value, len(axes)) for value in (window, window if stride is None else stride, padding, dilation))
    for axis, k, s, p, d in zip(axes, *columns, strict=False):
        size, extent = x.shape[axis], d * (k - 1) + 1
        if isinstance(p, str):
            needed = max(0, (math.ceil(size / s) - 1) * s + extent - size) if p == "same" else 0
            p = needed // 2, needed - needed // 2
        low, high = each(p, 2)
        table[axis % x.ndim] = w.sliding(size, len(range(0, size + low + high - extent + 1, s)), k, s, low, d)
    return each_window(op, *w.elements_and_mask(x, table)) if callable(op) else reduced(x, table, w.op_name(op))


def floored_max(x: NDArray, table: Table) -> NDArray:
    """Inference engines give the lowest finite float for a window with no element."""
    values = w.extreme(x, table, "max")
    empty = w.divisors(table, x.ndim) == 0
    return np.where(empty, w.lowest(x.dtype), values) if w.kind_of(x.dtype) == "f" else values
