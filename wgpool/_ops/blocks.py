"""Downsampling by blocks, and pyramids."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from .._draws import images as draws
from .._form import supported
from .._gpu.device import Device
from .._ir.axis import Axis
from .._ir.gaps import Gaps
from .._ir.graph import Value
from .._ir.statistics import STATISTICS
from .._ir.vocabulary import statistic_over
from .._program import ceil_div
from .arguments import Ints, choice, integer, integers, is_sequence, omits_nan
from .decorators import list_operation, operation
from .geometry import statistic
from .operation import RANKING, REDUCING
from .reducer import Reducer

MAX_LEVELS = 64
SELECTIONS = "median", "mode", "rank"
Op = str | Reducer
_KERNELS = (*REDUCING, "scan", *RANKING[:3])


def _blocks(
    ndim: int, factors: Any, op: Any, edge: Any, nan_policy: Any, rank: Any, dtype: Any, ddof: Any
) -> Callable[[Value], Value]:
    """Checks the arguments, and gives the function that makes one level of the one before."""
    selects = isinstance(op, str) and op in SELECTIONS
    chosen = None if selects else statistic(op, (*STATISTICS, *SELECTIONS))
    sizes = tuple(integers("factors", factors, ndim, 1))
    if (op == "rank") != (rank is not None):
        raise ValueError(f'rank goes with op="rank" and with no other, but op is {op!r} and rank is {rank!r}')
    rank, cells = integer("rank", rank or 0), math.prod(sizes)
    if not -cells <= rank < cells:
        raise ValueError(f"rank must be from {-cells} to {cells - 1} for blocks of {sizes}, but is {rank}")
    trim, omit_nan = choice("edge", edge, ("partial", "trim")) == "trim", omits_nan(nan_policy)
    options: dict[str, Any] = {"dtype": None if dtype is None else supported(dtype)}
    if integer("ddof", ddof, 0):
        if not chosen or not chosen.takes_ddof:
            raise ValueError(f'ddof goes with op="var" or "std", but op is {op!r} and ddof is {ddof}')
        options["ddof"] = int(ddof)

    def level(x: Value) -> Value:
        axes = {
            i: Axis.sliding(size, size // factor if trim else ceil_div(size, factor), factor, factor)
            for i, (size, factor) in enumerate(zip(x.shape, sizes, strict=True))
        }
        gaps = Gaps(True, int(not (chosen and chosen.starts_at_zero))) if omit_nan else None
        return statistic_over(x, chosen or op, axes, gaps=gaps, rank=rank, **options)

    return level


@operation(draws.downsample, kernels=_KERNELS)
def downsample(
    x: Value,
    factors: Ints,
    op: Op = "mean",
    *,
    edge: Literal["partial", "trim"] = "partial",
    nan_policy: Literal["propagate", "omit"] = "propagate",
    rank: int | None = None,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
    ddof: int = 0,
) -> Value:
    """Reduces each block of an array to one cell.

    Args:
        x: An array of any rank: numpy, memory-mapped, Zarr, HDF5, Dask or an `Array`.
        factors: The block's size along each axis, or one size for all.
        op: A statistic, or a `Reducer`. "mean" and "rms" round integers half to even. "range" is the maximum less
            the minimum, and "count" counts the cells that are not NaN. "var", "std" and "median" are numpy's.
            "mode" takes the smallest among ties, and suits labels. "rank" takes the cell at place `rank` in
            sorted order.
        edge: "partial" reduces the real cells of a block that the edge cuts; "trim" drops such blocks.
        nan_policy: With "omit", NaN is left out, and a block of nothing else gives NaN (a sum or a count, 0).
        rank: From 0 for the least, or from -1 for the greatest. It is clamped in a smaller block.
        dtype: The result's. By default the input's, except that integer sums widen to 64 bits, a
            count is int64, and the variance or standard deviation of integers is float64.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        out: The array to fill and return, which may be on disk.
        memory_budget: Bytes for the tiles in flight; by default 1 GiB at most.
        progress: Show a progress bar over those tiles.
        ddof: "var" and "std" divide by the count less this. A block with no more cells than that gives NaN.
    """
    return _blocks(x.ndim, factors, op, edge, nan_policy, rank, dtype, ddof)(x)


@list_operation(draws.pyramid, kernels=_KERNELS)
def pyramid(
    x: Value,
    factors: Ints | Sequence[Sequence[int]],
    levels: int,
    op: Op = "mean",
    *,
    edge: Literal["partial", "trim"] = "partial",
    nan_policy: Literal["propagate", "omit"] = "propagate",
    rank: int | None = None,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Sequence[Any] | None = None,
    memory_budget: int | None = None,
    progress: bool = False,
    ddof: int = 0,
) -> list[Value]:
    """A list of `levels` arrays, each the `downsample` of the one before and the first that of `x`.

    `x` is read and uploaded once. `factors` is the same for every level, or a list with one tuple for each, such as
    `[(1, 2, 2), (2, 2, 2)]`. `out` is a sequence of one array for each level, and the other arguments are those
    of `downsample`.
    """
    count = integer("levels", levels, 0, MAX_LEVELS)
    options = op, edge, nan_policy, rank, dtype, ddof
    if not is_for_each_level(factors):
        level = _blocks(x.ndim, factors, *options)
        return [x := level(x) for _ in range(count)]
    return [x := _blocks(x.ndim, each, *options)(x) for each in level_factors(factors, count, x.ndim)]


def is_for_each_level(factors: Any) -> bool:
    """A flat list has one factor for each axis."""
    return is_sequence(factors) and any(map(is_sequence, factors))


def level_factors(factors: Any, count: int, ndim: int) -> list[tuple[int, ...]]:
    if not all(map(is_sequence, factors)):
        raise ValueError(f"factors must be all integers, or all tuples with one for each level, but is {factors!r}")
    if len(factors) != count:
        raise ValueError(f"factors has tuples for {len(factors)} levels, but levels is {count}")
    return [tuple(integers("factors", each, ndim, 1)) for each in factors]
