"""Which cells are missing, and what stands for a window with too few others."""

from typing import Any

import numpy as np

from ._windows import NDArray


def is_nodata(x: NDArray, nodata: Any) -> NDArray:
    if nodata is None:
        return np.zeros(x.shape, bool)
    value = np.asarray(nodata).item()
    if value != value:
        return np.asarray(x != x)
    if x.dtype.kind != "f":
        return np.asarray(x.astype(object) == value, bool)
    with np.errstate(all="ignore"):
        cell = np.longdouble(value).astype(np.float64).astype(x.dtype)
    # A value is rounded to the dtype, but one that is too large or too small for it is no cell's.
    return np.asarray((x == cell) & (float(cell) == value or bool(cell != 0 and np.isfinite(cell))))


def marked(result: NDArray, too_few: NDArray, nodata: Any) -> NDArray:
    if not too_few.any():
        return np.asarray(result)
    value = np.asarray(nodata).item() if nodata is not None else np.nan if result.dtype.kind == "f" else 0
    cell = np.array(float(value) if result.dtype.kind == "f" else int(value), result.dtype)
    return np.where(too_few, cell, result)
