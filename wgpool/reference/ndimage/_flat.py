"""Extremes, ranks and box means: each pads its input, then reduces explicit windows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _blocks, _windows as w
from .._missing import apart, holes, marked, missing
from .._windows import kind_of
from ._borders import delivered, dtype_of, has_constant, held, padded, reaches

__all__ = [
    "maximum_filter", "maximum_filter1d", "median_filter", "minimum_filter", "minimum_filter1d", "percentile_filter",
    "rank_filter", "uniform_filter", "uniform_filter1d",
]  # fmt: skip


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
    nodata: Any = None,
    fill_missing: bool = False,
    place: Any = 0,
    flipped: bool = False,
) -> Any:
    """`place` is a rank or a percentile."""
    (x, mask), elements = apart(x), None
    shape, kept = x.shape, holes(x, mask, nodata, fill_missing)
    if footprint is not None:
        elements = w.array(footprint).astype(bool)
        size, elements = elements.shape, None if elements.all() else np.flip(elements) if flipped else elements
    is_array = elements is not None or op not in ("max", "min", "mean")
    reach, dtype = reaches(x, axes, size, origin, mode, is_array, flipped), dtype_of(x, output)
    cval, table = cval if has_constant(reach) else 0, {}
    if kind_of(x.dtype) not in "fc" and op == "mean" and (cval != cval or cval != held(cval, x.dtype)):
        x = x.astype(np.float64)
    for axis, (before, after, _) in reach.items():
        table[axis] = w.sliding(before + x.shape[axis] + after, x.shape[axis], before + 1 + after, 1, 0)
    x = padded(x, reach, cval if x.dtype.kind == "c" else held(cval, x.dtype))
    hidden = padded(np.zeros(shape, bool) if mask is None else mask, reach, bool(cval == nodata))
    absent = missing(x, hidden, nodata, nan_policy == "omit")
    if elements is None and op in ("max", "min", "mean"):
        counts, result = w.fold((~absent).astype(np.int64), table, np.add, 0), np.empty(shape, dtype)
        for part in (np.real, np.imag)[: 1 + (x.dtype.kind == "c")]:
            part(result)[...] = _blocks.separable(part(x), table, op, result.real.dtype, False, 0, "zero", absent)
    else:
        chosen = slice(None) if elements is None else elements.ravel()
        values, real = w.gathered(x, table, 0)[..., chosen], w.gathered(~absent, table, False)[..., chosen]
        counts = real.sum(-1)
        if op == "percentile":
            place = (counts * float(place + 100 * (place < 0)) / 100).astype(np.int64)
        result = _blocks.ranked(values, real, op, -1 if op == "max" else place, dtype, False, 1)
    rounded = op == "mean" or kind_of(x.dtype) == "f"
    return delivered(marked(result, (counts < min_count) | kept, nodata, mask is not None, rounded), output)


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
