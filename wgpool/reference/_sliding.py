"""A statistic of the window at every element."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _windows as w
from ._blocks import statistic, usual_dtype
from ._missing import apart, as_held, missing
from ._windows import NDArray, definition

__all__ = ["focal", "rolling"]


def _floating(x: NDArray) -> Any:
    return x.dtype if w.kind_of(x.dtype) == "f" else np.float64


@definition
def rolling(
    x: Any,
    op: str | Callable[[NDArray], Any],
    window: int,
    axis: int | None = None,
    *,
    min_count: int | None = None,
    center: bool = False,
    ddof: int = 0,
    q: float | None = None,
    nodata: Any = None,
    dtype: Any = None,
) -> NDArray:
    if axis is None:
        axis = 0 if hasattr(x, "columns") else -1
    x, mask = apart(x)
    size, before = x.shape[axis], window // 2 if center else window - 1
    before, after = min(before, size), min(window - 1 - before, size)
    table = {axis % x.ndim: w.sliding(size, size, before + 1 + after, 1, before)}
    dtype, min_count = _floating(x) if dtype is None else dtype, window if min_count is None else min_count
    return statistic(x, table, op, dtype, omit=True, min_count=min_count, nodata=nodata, ddof=ddof, q=q, mask=mask)


@definition
def focal(
    x: Any,
    op: str | Callable[[NDArray], Any],
    size: Any = None,
    *,
    footprint: Any = None,
    axes: Any = None,
    mode: Any = "shrink",
    cval: float = 0,
    nan_policy: str = "propagate",
    min_count: int = 1,
    nodata: Any = None,
    fill_missing: bool = False,
    ddof: int = 0,
    q: float | None = None,
    dtype: Any = None,
) -> NDArray:
    (x, mask), table = apart(x), {}
    has_holes = mask is not None or as_held(nodata, x.dtype) is not None
    kept = missing(x, mask, nodata, False) if has_holes and not fill_missing else None
    axes = list(range(x.ndim)) if axes is None else [int(axis) % x.ndim for axis in w.each(axes, 1)]
    if footprint is not None:
        footprint = np.asarray(w.array(footprint) != 0)
        size, footprint = footprint.shape, footprint.transpose(np.argsort(axes)).ravel()
    if dtype is None:
        dtype = _floating(x) if op in ("mean", "rms", "median", "quantile") else usual_dtype(x, op)
    for axis, k, name in zip(axes, w.each(size, len(axes)), w.each(mode, len(axes)), strict=True):
        n, padding = x.shape[axis], w.pad_mode(name)
        if name == "shrink" or k == 1:
            table[axis] = w.sliding(n, n, k, 1, k // 2)
            continue
        if padding == "constant" and w.kind_of(x.dtype) != "f" and not _holds(x.dtype, cval):
            x = x.astype(np.float64)
        places = w.bordered(n, k // 2, (k - 1) // 2, padding)
        x = w.taken(x, axis, places, cval if padding == "constant" else 0)
        mask = None if mask is None else w.taken(mask, axis, places, False)
        table[axis] = w.sliding(x.shape[axis], n, k, 1, 0)
    omit, min_count = nan_policy == "omit", 0 if op == "count" and min_count == 1 else min_count
    options: dict[str, Any] = {"footprint": footprint, "mask": mask, "holes": kept}
    return statistic(x, table, op, dtype, omit=omit, min_count=min_count, nodata=nodata, ddof=ddof, q=q, **options)


def _holds(dtype: np.dtype[Any], value: Any) -> bool:
    return bool(w.worst(dtype, "max") <= value <= w.worst(dtype, "min") and value == int(value))


@definition
def boxes(
    x: Any,
    op: str,
    along: dict[int, Any],
    dtype: Any,
    min_count: int,
    *,
    ddof: int = 0,
    q: float | None = None,
    nodata: Any = None,
) -> NDArray:
    """What the xarray accessor computes. `along` has, for some axes, the arguments of `w.sliding` after the size."""
    x = w.array(x)
    table = {axis: w.sliding(x.shape[axis], *each) for axis, each in along.items()}
    if op in ("any", "all"):
        return np.asarray(getattr(w.gathered(x != 0, table, True), op)(-1))
    return statistic(x, table, op, dtype, omit=True, min_count=min_count, nodata=nodata, ddof=ddof, q=q)
