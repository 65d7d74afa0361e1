"""Extremes, ranks and box means: each pads its input, then reduces explicit windows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _blocks, _windows as w
from .._windows import NDArray
from ._borders import Reach, delivered, dtype_of, has_constant, held, padded, reaches


def filtered(
    op: str,
    x: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    nan_policy: str = "propagate",
    min_count: int = 1,
    place: Any = 0,
    flipped: bool = False,
) -> Any:
    """`place` is a rank or a percentile."""
    x, cells = w.array(x), None
    if footprint is not None:
        cells = w.array(footprint).astype(bool)
        size, cells = cells.shape, None if cells.all() else np.flip(cells) if flipped else cells
    is_array = cells is not None or op not in ("max", "min", "mean")
    reach, dtype = reaches(x, axes, size, origin, mode, is_array, flipped), dtype_of(x, output)
    omit, cval = nan_policy == "omit", cval if has_constant(reach) else 0
    if x.dtype.kind != "c":
        return delivered(_of_reals(op, x, reach, cells, dtype, cval, omit, min_count, place), output)
    x, cval = (np.where(np.isnan(z) & omit, complex(np.nan, np.nan), z) for z in (x, cval))
    result = np.empty(x.shape, dtype)
    for part in np.real, np.imag:
        part(result)[...] = _of_reals(op, part(x), reach, cells, result.real.dtype, part(cval), omit, min_count, place)
    return delivered(result, output)


def _of_reals(
    op: str,
    x: NDArray,
    reach: dict[int, Reach],
    cells: NDArray | None,
    dtype: Any,
    cval: Any,
    omit: bool,
    min_count: int,
    place: Any,
) -> NDArray:
    if x.dtype.kind != "f" and op == "mean" and (cval != cval or cval != held(cval, x.dtype)):
        x = x.astype(np.float64)
    table = {}
    for axis, (before, after, _) in reach.items():
        table[axis] = w.sliding(before + x.shape[axis] + after, x.shape[axis], before + 1 + after, 1, 0)
    x = padded(x, reach, held(cval, x.dtype))
    if cells is None and op in ("max", "min", "mean"):
        return _blocks.separable(x, table, op, dtype, omit, min_count, "zero")
    values = w.gathered(x, table, 0)[..., slice(None) if cells is None else cells.ravel()]
    if op == "percentile":
        place = ((values == values).sum(-1) * float(place + 100 * (place < 0)) / 100).astype(np.int64)
    return _blocks.ranked(values, np.ones(values.shape, bool), op, -1 if op == "max" else place, dtype, omit, min_count)


def _with_footprint(op: str) -> Callable[..., Any]:
    def filter(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
        **nans: Any,
    ) -> Any:
        return filtered(op, input, size, footprint, output, mode, cval, origin, axes, **nans)

    return w.definition(filter)


def _along_one_axis(op: str) -> Callable[..., Any]:
    def filter1d(
        input: Any,
        size: int,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: float = 0.0,
        origin: int = 0,
        **nans: Any,
    ) -> Any:
        return filtered(op, input, size, None, output, mode, cval, origin, [axis], **nans)

    return w.definition(filter1d)


@w.definition
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **nans: Any,
) -> Any:
    return filtered("mean", input, size, None, output, mode, cval, origin, axes, **nans)


@w.definition
def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **nans: Any,
) -> Any:
    return filtered("rank", input, size, footprint, output, mode, cval, origin, axes, place=rank, **nans)


@w.definition
def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **nans: Any,
) -> Any:
    return filtered("percentile", input, size, footprint, output, mode, cval, origin, axes, place=percentile, **nans)


maximum_filter, minimum_filter, median_filter = map(_with_footprint, ("max", "min", "middle"))
maximum_filter1d, minimum_filter1d, uniform_filter1d = map(_along_one_axis, ("max", "min", "mean"))
