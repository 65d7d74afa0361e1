"""Downsampling by blocks, and pyramids."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from .._form import supported
from .._frontend.arguments import Ints, axis_numbers, choice, integer, integers, is_sequence, omits_nan
from .._frontend.operation import operation
from .._ir import Axis, Value
from .._primitives.named_statistics import NAMES
from .._program import ceil_div
from .vocabulary import Asked, Op, asked

MAX_LEVELS = 64
_FROM_THE_ELEMENTS = "count", "range", "var", "std"


def _sizes(factors: Any, ndim: int, axes: Any, rank: Any) -> tuple[int, ...]:
    """The block's size along every axis."""
    chosen = range(ndim) if axes is None else axis_numbers("axes", axes, ndim)
    along = dict(zip(chosen, integers("factors", factors, len(chosen), 1), strict=True))
    sizes = tuple(along.get(i, 1) for i in range(ndim))
    place, elements = integer("rank", rank or 0), math.prod(sizes)
    if not -elements <= place < elements:
        raise ValueError(f"rank must be from {-elements} to {elements - 1} for blocks of {sizes}, but is {place}")
    return sizes


def _blocks(
    statistic: Asked, edge: Any, nan_policy: Any, rank: Any, dtype: Any, nodata: Any, min_count: Any
) -> Callable[[Value, Sequence[int]], Value]:
    """Checks the arguments, and gives the function that reduces an array's blocks of some sizes."""
    trim = choice("edge", edge, ("partial", "trim")) == "trim"
    nan_policy = "omit" if omits_nan(nan_policy) else "propagate"
    chosen = None if dtype is None else supported(dtype)
    # A sum of no elements is 0, unless there is a value to mark it with.
    fewest = int(nodata is not None and statistic.name != "count")
    fewest = fewest if min_count is None else integer("min_count", min_count, 0)

    def level(x: Value, sizes: Sequence[int]) -> Value:
        axes = {
            i: Axis.sliding(size, size // factor if trim else ceil_div(size, factor), factor, factor)
            for i, (size, factor) in enumerate(zip(x.shape, sizes, strict=True))
        }
        result = statistic.usual_dtype(x) if chosen is None else chosen
        missing = statistic.missing(x, nan_policy, fewest, nodata)
        if missing and missing.masked and statistic.name == "sum" and min_count is None:
            missing = missing._replace(empty=bytes(result.itemsize))  # under a mask, such a sum is still 0
        return statistic.over(x, axes, result, missing=missing, rank=integer("rank", rank or 0))

    return level


def _asked(op: Any, ddof: Any, q: Any, rank: Any) -> Asked:
    statistic = asked(op, ddof, q, (*NAMES, "rank"))
    if (statistic.name == "rank") != (rank is not None):
        raise ValueError(f'rank goes with op="rank" and with no other, but op is {op!r} and rank is {rank!r}')
    return statistic


@operation()
def downsample(
    x: Value,
    factors: Ints,
    op: Op = "mean",
    *,
    axes: Ints | None = None,
    edge: Literal["partial", "trim"] = "partial",
    nan_policy: Literal["propagate", "omit"] = "propagate",
    rank: int | None = None,
    dtype: DTypeLike | None = None,
    ddof: int = 0,
    q: float | None = None,
    nodata: float | None = None,
    min_count: int | None = None,
) -> Value:
    """Reduces each block of an array to one element.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        x: An array of any rank: numpy, memory-mapped, Zarr, HDF5, Dask or an `Array`.
        factors: The block's size along each of `axes`, or one size for all of them.
        op: A statistic, or a `Reducer`. "mean" and "rms" round integers half to even. "range" is the maximum less
            the minimum, and "count" counts the elements that are not NaN. "var", "std", "median" and "quantile" are
            numpy's. "mode" takes the smallest among ties, and suits labels. "rank" takes the element at place `rank`
            in sorted order.
        axes: The axes that the blocks span; by default all.
        edge: "partial" reduces the real elements of a block that the edge cuts; "trim" drops such blocks.
        nan_policy: With "omit", NaN is left out, and a block of nothing else gives NaN (a sum or a count, 0).
        rank: From 0 for the least, or from -1 for the greatest. It is clamped in a smaller block.
        dtype: The result's. By default the input's, except that integer sums widen to 64 bits, a
            range of signed integers to the next size, a count is int64, and the variance or standard deviation of
            integers is float64.
        ddof: "var" and "std" divide by the count less this. A block with no more elements than that gives NaN.
        q: For "quantile", from 0 to 1.
        nodata: Elements of this value are left out, and a block of nothing else gives it (a count, 0).
        min_count: A block with fewer elements that are not left out gives `nodata`, or else NaN. An integer result with
            neither is a ValueError. With 0, a sum of no elements is 0 even if there is a `nodata`.

    Examples:
        >>> image = np.uint16([[10, 20, 60], [30, 40, 80]])
        >>> wgpool.downsample(image, 2).tolist()
        [[25, 70]]
    """
    level = _blocks(_asked(op, ddof, q, rank), edge, nan_policy, rank, dtype, nodata, min_count)
    return level(x, _sizes(factors, x.ndim, axes, rank))


@operation(listed=True)
def pyramid(
    x: Value,
    factors: Ints | Sequence[Sequence[int]],
    levels: int,
    op: Op = "mean",
    *,
    axes: Ints | None = None,
    edge: Literal["partial", "trim"] = "partial",
    nan_policy: Literal["propagate", "omit"] = "propagate",
    rank: int | None = None,
    dtype: DTypeLike | None = None,
    ddof: int = 0,
    q: float | None = None,
    nodata: float | None = None,
    min_count: int | None = None,
) -> list[Value]:
    """A list of `levels` arrays, each the `downsample` of the one before and the first that of `x`.

    `x` is read and uploaded once. `factors` is the same for every level, or a list with one tuple for each, such as
    `[(1, 2, 2), (2, 2, 2)]`. The other arguments are those of `downsample`.

    A count of counts would mean nothing. So each level of "count", "range", "var", "std" or a `Reducer` is instead
    that statistic of the elements of `x` under it, and its `min_count` counts those. Other levels are made as GDAL's
    overviews are: a block with one element left weighs as much in the next level's mean as a full one, and a median is
    one of medians.

    Examples:
        >>> [level.shape for level in wgpool.pyramid(np.zeros((100, 60), np.uint16), 2, 3)]
        [(50, 30), (25, 15), (13, 8)]
    """
    count = integer("levels", levels, 0, MAX_LEVELS)
    statistic = _asked(op, ddof, q, rank)
    level = _blocks(statistic, edge, nan_policy, rank, dtype, nodata, min_count)
    if is_for_each_level(factors):
        n = x.ndim if axes is None else np.size(axes)
        steps = [_sizes(each, x.ndim, axes, rank) for each in level_factors(factors, count, n)]
    else:
        steps = [_sizes(factors, x.ndim, axes, rank)] * count
    if statistic.name and statistic.name not in _FROM_THE_ELEMENTS:
        return [x := level(x, sizes) for sizes in steps]
    # A block that is longer than its axis need be only just longer.
    block, found = (1,) * x.ndim, []
    for sizes in steps:
        block = tuple(min(side * factor, size + 1) for side, factor, size in zip(block, sizes, x.shape, strict=True))
        found.append(level(x, block))
    return found


def is_for_each_level(factors: Any) -> bool:
    """A flat list has one factor for each axis."""
    return is_sequence(factors) and any(map(is_sequence, factors))


def level_factors(factors: Any, count: int, ndim: int) -> list[tuple[int, ...]]:
    if not all(map(is_sequence, factors)):
        raise ValueError(f"factors must be all integers, or all tuples with one for each level, but is {factors!r}")
    if len(factors) != count:
        raise ValueError(f"factors has tuples for {len(factors)} levels, but levels is {count}")
    return [tuple(integers("factors", each, ndim, 1)) for each in factors]
