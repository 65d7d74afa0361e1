"""Downsampling, and the reductions that the filters and the sliding statistics share with it."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from . import _windows as w
from ._missing import DataError, apart, marked, missing
from ._statistics import STATISTICS, each_window
from ._windows import NDArray, Table, definition

__all__ = ["downsample", "pyramid"]


def cast(values: NDArray, dtype: Any) -> NDArray:
    """As `astype`, but NaN and the infinities are the integer 0."""
    if w.kind_of(values.dtype) == "f" and np.dtype(dtype).kind in "iu":
        whole = np.trunc(np.where(np.isfinite(values), values, np.zeros_like(values)))
        return w.narrowed(np.asarray(np.frompyfunc(int, 1, 1)(whole), object), dtype)
    return values.astype(dtype)


def separable(
    x: NDArray,
    table: Table,
    op: str,
    dtype: Any,
    omit: bool,
    min_count: int,
    rounding: str = "even",
    absent: Any = False,
) -> NDArray:
    """The elements that are `absent` are left out, as NaN is with `omit`."""
    nan = (x != x) & omit | absent
    counts = w.fold((~nan).astype(np.int64), table, np.add, 0)
    if op in ("max", "min"):
        values = w.extreme(np.where(nan, np.array(w.worst(x.dtype, op), x.dtype), x), table, op)
    else:
        values = w.total(np.where(nan, np.zeros((), x.dtype), x), table)
        if w.kind_of(values.dtype) != "f" and w.kind_of(dtype) != "f":
            by = np.maximum(counts, 1)
            return w.quotient(values, by, dtype, rounding) if op == "mean" else w.narrowed(values, dtype)
        values = values.astype(np.longdouble) / (counts if op == "mean" else 1)
        if op == "mean" and x.dtype == np.float64 and not np.isfinite(values).all():
            # Where longdouble is only float64, as on Windows, the sum of finite elements may have overflowed.
            small, most = w.total(np.where(nan, 0, x) * 2.0**-64, table) / counts, np.finfo(x.dtype).max * 2.0**-64
            rescaled = np.where(np.isinf(small), small, np.clip(small, -most, most) * 2.0**64)
            values = np.where(np.isfinite(values), values, rescaled)
        if w.kind_of(dtype) != "f" and op == "mean" and rounding == "even":
            values = np.rint(values)
    values = np.asarray(values)
    if w.kind_of(x.dtype) == "f":
        values = np.where(counts < min_count, np.array(np.nan, values.dtype), values)
    return cast(values, dtype)


def _between(low: NDArray, high: NDArray, share: NDArray, dtype: Any) -> NDArray:
    """The point at each `Fraction` of the way from one element to another."""
    if w.kind_of(low.dtype) != "f" and w.kind_of(dtype) != "f":
        exact = low.astype(object) * (1 - share) + high.astype(object) * share
        return w.narrowed(np.asarray(np.frompyfunc(round, 1, 1)(exact), object), dtype)
    near, far = (np.asarray(each, np.float64).astype(np.longdouble) for each in (1 - share, share))
    point = np.where(low == high, low, low * near + high * far)
    return cast(np.asarray(point if w.kind_of(dtype) == "f" else np.rint(point)), dtype)


def _places(q: float, count: NDArray) -> tuple[NDArray, NDArray]:
    """Where a quantile lies among `count` sorted elements: a place, and the share of the way to the next."""
    places = [Fraction(float(q)) * max(n - 1, 0) for n in range(count.max() + 1)]
    # A tenth of ten is one, although the float 0.1 is a little more than a tenth.
    places = [Fraction(round(place)) if abs(place - round(place)) < 2**-40 else place for place in places]
    return np.array([int(place) for place in places])[count], np.array([place % 1 for place in places])[count]


def ranked(values: NDArray, real: NDArray, op: str, rank: Any, dtype: Any, omit: bool, min_count: int) -> NDArray:
    """Picks among the `real` elements along the last axis. The `rank` of a quantile is its `q`."""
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
    elif op == "quantile":
        place, share = _places(rank, count)
        result = _between(at(place), at(place + (share > 0)), share, dtype)
    else:
        result = at(count // 2 if op == "middle" else np.full_like(count, rank) + count * (rank < 0))
    missing = count < (min_count if omit else np.maximum(real.sum(-1), min_count))
    return np.where(missing, cast(np.array(np.nan), dtype), cast(result, dtype))


def summarized(values: NDArray, real: NDArray, op: Any, dtype: Any, ddof: int) -> NDArray:
    """A statistic, or a user's definition, over the `real` elements along the last axis."""
    if callable(op):
        result = each_window(op, values, real)
        dtype = result.dtype if dtype is None else dtype
        if w.kind_of(dtype) == "f":
            result = np.where((real & (values != values)).any(-1), np.nan, result)
    else:
        result = np.asarray(STATISTICS[op](values, real, ddof)) if values.size else np.zeros(values.shape[:-1])
    if w.kind_of(dtype) == "f":
        return result.astype(np.longdouble).astype(dtype)
    if w.kind_of(result.dtype) != "f":
        return w.narrowed(result, dtype)
    if op == "rms" and np.dtype(dtype).kind != "b":
        greatest = np.iinfo(dtype).max
        too_large = np.isfinite(result) & (result >= greatest)
        return np.where(too_large, np.array(greatest, dtype), cast(np.rint(result), dtype))
    return cast(np.asarray(np.rint(result)), dtype)


def usual_dtype(x: NDArray, op: Any) -> Any:
    """None for a user's definition, whose results have a dtype of their own."""
    floats = x.dtype if w.kind_of(x.dtype) == "f" else np.float64
    special = {"sum": w.sum_dtype(x.dtype), "count": np.int64, "var": floats, "std": floats}
    if x.dtype.kind == "i":
        special["range"] = f"i{min(2 * x.itemsize, 8)}"
    return None if callable(op) else special.get(op, x.dtype)


def statistic(
    x: NDArray,
    table: Table,
    op: Any,
    dtype: Any,
    *,
    omit: bool,
    min_count: int,
    nodata: Any,
    ddof: int,
    q: float | None,
    rank: int | None = None,
    footprint: NDArray | None = None,
    mask: NDArray | None = None,
    holes: NDArray | None = None,
) -> NDArray:
    """Any `op`, over the elements of each window that are not missing. A `footprint` has a bool for each tap.

    The results at the `holes` are missing too.
    """
    op, dtype = op if callable(op) else w.op_name(op), None if dtype is None else w.ordinary(dtype)
    absent = missing(x, mask, nodata, omit)
    if footprint is not None:
        x, absent = w.gathered(x, table, 0)[..., footprint], w.gathered(absent, table, True)[..., footprint]
        table = {x.ndim - 1: w.bins(x.shape[-1], 1)}
    counts = w.fold((~absent).astype(np.int64), table, np.add, 0)
    too_few = np.asarray(counts < max(min_count, op not in ("sum", "count")))
    if op in ("sum", "mean", "min", "max"):
        result = separable(x, table, op, dtype, False, 0, absent=absent)
    else:
        # A window that will be marked keeps its elements, so that no definition meets an empty one.
        values, real = w.gathered(x, table, 0), w.gathered(~absent, table, False) | too_few[..., None]
        if callable(op) or op in STATISTICS:
            result = summarized(values, real, op, dtype, ddof)
        else:
            result = ranked(values, real, op, rank or q or 0, dtype, False, 1)
        if op == "range" and w.kind_of(dtype) != "f" and values.size:
            exact = np.asarray(STATISTICS[op](values, real, 0))
            exact = np.rint(exact) if w.kind_of(exact.dtype) == "f" else exact
            if np.any((exact > int(w.worst(dtype, "min"))) & ~too_few):
                raise DataError(f"a range is more than {np.dtype(dtype)} can hold")
    hides_nan = not callable(op) and op != "count" and w.kind_of(x.dtype) == "f" != w.kind_of(result.dtype)
    if hides_nan and np.any(w.fold(((x != x) & ~absent).astype(np.int64), table, np.add, 0) * ~too_few):
        raise DataError(f"a window holds NaN, which {result.dtype} cannot")
    if footprint is not None:
        result, too_few = result[..., 0], too_few[..., 0]
    if holes is None and min_count == 0 and op in ("sum", "count"):
        nodata = None  # no result can be missing, so no value stands for that
    rounded = w.kind_of(x.dtype) == "f" or op in ("mean", "rms", "median", "quantile")
    return marked(result, too_few if holes is None else too_few | holes, nodata, mask is not None, rounded)


@definition
def downsample(
    x: Any,
    factors: Any,
    op: str | Callable[[NDArray], Any] = "mean",
    *,
    axes: Any = None,
    edge: str = "partial",
    nan_policy: str = "propagate",
    rank: int | None = None,
    dtype: Any = None,
    ddof: int = 0,
    q: float | None = None,
    nodata: Any = None,
    min_count: int | None = None,
) -> NDArray:
    (x, mask), omit, table = apart(x), nan_policy == "omit", {}
    axes = range(x.ndim) if axes is None else [axis % x.ndim for axis in w.each(axes, 1)]
    along = dict(zip(axes, w.each(factors, len(axes)), strict=True))
    for axis, size in enumerate(x.shape):
        factor = along.get(axis, 1)
        count = size // factor if edge == "trim" else len(range(0, size, factor))
        table[axis] = w.sliding(size, count, min(factor, max(size, 1)), min(factor, size + 1), 0)
    dtype = usual_dtype(x, op) if dtype is None else dtype
    fewest = int((nodata is not None or mask is not None) and op != "count") if min_count is None else min_count
    return statistic(
        x, table, op, dtype, omit=omit, min_count=fewest, nodata=nodata, ddof=ddof, q=q, rank=rank, mask=mask
    )


@definition
def pyramid(x: Any, factors: Any, levels: int, op: Any = "mean", **options: Any) -> list[NDArray]:
    (elements, mask), nodata = apart(x), options.get("nodata")
    n = elements.ndim if options.get("axes") is None else np.size(options["axes"])
    steps = [w.each(each, n) for each in (factors if np.ndim(factors) == 2 else [factors] * levels)]
    if callable(op) or op in ("count", "range", "var", "std"):
        return [downsample(x, list(block), op, **options) for block in np.cumprod(np.array(steps, object), 0)]
    if mask is None:
        return [x := downsample(x, each, op, **options) for each in steps]
    # A mask says what is missing, so a valid result that equals nodata is still valid in the next level.
    x, options = np.ma.masked_array(elements, missing(elements, mask, nodata, False)), options | {"nodata": None}
    found = [x := downsample(x, each, op, **options) for each in steps]
    if nodata is None:
        return found
    return [marked(np.asarray(each), np.ma.getmaskarray(each), nodata, True) for each in found]
