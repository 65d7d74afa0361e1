"""numpy's reductions over whole axes, with its result types: sum, mean, min, max, var, std, any and all."""

import math
from typing import Any

import numpy as np

from ..._form import DType, Form, float_dtype, kind_of, supported
from ..._ir import Axis, ElementType, Value
from ..copy.nodes import Zeros
from ..copy.reshaping import reshape
from ..map.elementwise import apply
from ..map.node import as_dtype, cast
from .reductions import reduction
from .statistics import STATISTICS

BOOL = np.dtype(bool)


def aggregate(x: Value, op: str, axes: tuple[int, ...], keepdims: bool, dtype: DType | None, ddof: float) -> Value:
    """`axes` are distinct and not negative."""
    supported(x.dtype)
    shape = tuple(1 if i in axes else size for i, size in enumerate(x.shape) if keepdims or i not in axes)
    if not x.ndim:
        x, axes = reshape(x, (1,)), (0,)
    if op in ("any", "all"):
        result = _truth(op == "all", as_dtype(x, BOOL), axes)
    elif op in ("min", "max"):
        if not _count(x, axes):
            raise ValueError(f"shape {x.shape} has no elements along axes {axes}, and {op} has no identity")
        result = _reduced(x, op, axes, x.dtype)
    elif op == "sum":
        result = _sum(x, axes, dtype)
    elif op == "mean":
        result = _mean(x, axes, dtype)
    else:
        result = _spread(op, x, axes, float_dtype(x.dtype) if dtype is None else dtype, ddof)
    return reshape(result, shape)


def _count(x: Value, axes: tuple[int, ...]) -> int:
    return math.prod(x.shape[i] for i in axes)


def _reduced(x: Value, op: str, axes: tuple[int, ...], dtype: DType, **options: Any) -> Value:
    """The axes stay, with one element each. Where there is nothing to reduce, the result is 0."""
    if not x.form.size:
        return Zeros(Form.of([1 if i in axes else size for i, size in enumerate(x.shape)], dtype))()
    return reduction(x, op, {i: Axis.whole(x.shape[i]) for i in axes}, dtype=dtype, **options)


def _truth(of_all: bool, x: Value, axes: tuple[int, ...]) -> Value:
    found = _reduced(x, "min" if of_all else "max", axes, BOOL)
    return apply("logical_not", found) if of_all and not x.form.size else found


def _sum(x: Value, axes: tuple[int, ...], dtype: DType | None) -> Value:
    if dtype is None:
        dtype = STATISTICS["sum"].result(ElementType.of(x.dtype)).dtype
    # numpy casts each element first, which matters only if that can change it.
    x = x if np.can_cast(x.dtype, dtype) else cast(x, dtype)
    return _truth(False, x, axes) if dtype == BOOL else _reduced(x, "sum", axes, dtype)


def _mean(x: Value, axes: tuple[int, ...], dtype: DType | None) -> Value:
    dtype, count = float_dtype(x.dtype) if dtype is None else dtype, _count(x, axes)
    if kind_of(dtype) != "f" or not count:
        total = _sum(x, axes, dtype)
    elif kind_of(x.dtype) != "f" and count << 8 * x.dtype.itemsize <= 1 << 63:
        total = _sum(x, axes, None)  # which is exact, and needs no float64 for each element
    else:
        return _reduced(x, "mean", axes, dtype)
    return as_dtype(apply("divide", total, np.float64(count)), dtype)


def _spread(op: str, x: Value, axes: tuple[int, ...], dtype: DType, ddof: float) -> Value:
    if kind_of(dtype) != "f":
        raise TypeError(f"dtype must be a float for a variance or a standard deviation, not {dtype}")
    count = _count(x, axes)
    if 0 <= ddof < count and ddof == int(ddof):
        return _reduced(x, op, axes, dtype, ddof=int(ddof))
    # numpy takes any `ddof`. It divides by zero if that leaves no degree of freedom.
    with np.errstate(all="ignore"):
        factor = np.float64(count) / np.float64(max(count - ddof, 0))
    return apply("multiply", _reduced(x, op, axes, dtype), float(np.sqrt(factor) if op == "std" else factor))
