"""Downsampling, and the reductions that the filters share with it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _windows as w
from ._statistics import STATISTICS, each_window
from ._windows import NDArray, Table, definition


def cast(values: NDArray, dtype: Any) -> NDArray:
    """As `astype`, but NaN and the infinities are the integer 0."""
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        whole = np.trunc(np.where(np.isfinite(values), values, 0))
        return w.narrowed(np.asarray(np.frompyfunc(int, 1, 1)(whole), object), dtype)
    return values.astype(dtype)


def separable(
    x: NDArray, table: Table, op: str, dtype: Any, omit: bool, min_count: int, rounding: str = "even"
) -> NDArray:
    nan = (x != x) & omit
    counts = w.fold((~nan).astype(np.int64), table, np.add, 0)
    if op in ("max", "min"):
        values = w.extreme(np.where(nan, np.array(w.worst(x.dtype, op), x.dtype), x), table, op)
    else:
        values = w.total(np.where(nan, np.zeros((), x.dtype), x), table)
        if values.dtype.kind != "f" and np.dtype(dtype).kind != "f":
            return w.quotient(values, counts, dtype, rounding) if op == "mean" else w.narrowed(values, dtype)
        values = values.astype(np.longdouble) / (counts if op == "mean" else 1)
        if np.dtype(dtype).kind != "f" and op == "mean" and rounding == "even":
            values = np.rint(values)
    return cast(np.where(counts < min_count, np.nan, values) if x.dtype.kind == "f" else np.asarray(values), dtype)


def ranked(values: NDArray, real: NDArray, op: str, rank: int, dtype: Any, omit: bool, min_count: int) -> NDArray:
    """Picks among the `real` cells along the last axis."""
    if not values.size:
        return np.zeros(values.shape[:-1], dtype)
    number = real & (values == values)
    count = number.sum(-1)
    ordered = np.sort(np.where(number, values, np.array(w.worst(values.dtype, "min"), values.dtype)))

    def at(place: Any) -> NDArray:
        return np.take_along_axis(ordered, np.clip(place, 0, np.maximum(count - 1, 0))[..., None], -1)[..., 0]

    if op == "mode":
        places = np.arange(ordered.shape[-1])
        starts = np.concatenate([np.ones_like(number[..., :1]), ordered[..., 1:] != ordered[..., :-1]], -1)
        so_far = places - np.maximum.accumulate(places * starts, -1)
        result = at(np.where(places < count[..., None], so_far, -1).argmax(-1))
    elif op == "median":
        pair = np.stack([at((count - 1) // 2), at(count // 2)], -1)
        result = separable(pair, {pair.ndim - 1: w.bins(2, 1)}, "mean", dtype, False, 0)[..., 0]
    else:
        result = at(count // 2 if op == "middle" else np.full_like(count, rank) + count * (rank < 0))
    missing = count < (min_count if omit else np.maximum(real.sum(-1), min_count))
    return np.where(missing, cast(np.array(np.nan), dtype), cast(result, dtype))


def summarized(values: NDArray, real: NDArray, op: Any, dtype: Any, omit: bool, ddof: int) -> NDArray:
    """A statistic, or a user's definition, over the `real` cells along the last axis."""
    real = real & (values == values) if omit else real
    if callable(op):
        result = each_window(op, values, real)
        dtype = result.dtype if dtype is None else dtype
    else:
        result = np.asarray(STATISTICS[op](values, real, ddof)) if values.size else np.zeros(values.shape[:-1])
    if omit and op != "count" and result.dtype.kind == "f":
        result = np.where(real.any(-1), result, np.nan)
    if np.dtype(dtype).kind == "f":
        return result.astype(np.longdouble).astype(dtype)
    if result.dtype.kind != "f":
        return w.narrowed(result, dtype)
    if op == "rms" and np.dtype(dtype).kind != "b":
        greatest = np.iinfo(dtype).max
        return np.where(
            np.isfinite(result) & (result >= greatest), np.array(greatest, dtype), cast(np.rint(result), dtype)
        )
    return cast(np.asarray(np.rint(result)), dtype)


@definition
def downsample(
    x: Any,
    factors: Any,
    op: str | Callable[[NDArray], Any] = "mean",
    *,
    edge: str = "partial",
    nan_policy: str = "propagate",
    rank: int | None = None,
    dtype: Any = None,
    ddof: int = 0,
) -> NDArray:
    x, omit, table = w.array(x), nan_policy == "omit", {}
    for axis, (size, factor) in enumerate(zip(x.shape, w.each(factors, x.ndim), strict=True)):
        count = size // factor if edge == "trim" else len(range(0, size, factor))
        table[axis] = w.sliding(size, count, min(factor, max(size, 1)), factor, 0)
    op = op if callable(op) else w.op_name(op)
    if dtype is None and not callable(op):
        floats = x.dtype if x.dtype.kind == "f" else np.float64
        dtype = {"sum": w.sum_dtype(x.dtype), "count": np.int64, "var": floats, "std": floats}.get(op, x.dtype)
    dtype = None if dtype is None else w.ordinary(dtype)
    if op in ("median", "mode", "rank"):
        return ranked(*w.cells_and_mask(x, table), str(op), rank or 0, dtype, omit, 1)
    if callable(op) or op in STATISTICS:
        return summarized(*w.cells_and_mask(x, table), op, dtype, omit, ddof)
    return separable(x, table, op, dtype, omit, op != "sum")


@definition
def pyramid(x: Any, factors: Any, levels: int, op: str = "mean", **options: Any) -> list[NDArray]:
    steps = factors if np.ndim(factors) == 2 else [factors] * levels
    return [x := downsample(x, each, op, **options) for each in steps]
