"""Which cells are missing, and what stands for a window with too few others."""

from typing import Any

import numpy as np

from . import _windows as w
from ._windows import NDArray


def apart(x: Any) -> tuple[NDArray, NDArray | None]:
    """The cells of `x`, and their mask if it is a masked array or has a masked cell."""
    cells, mask = _apart(x)
    cells, mask = w.array(cells), np.asarray(mask)
    return cells, mask if isinstance(x, np.ma.MaskedArray) or mask.any() else None


def _apart(x: Any) -> tuple[Any, Any]:
    if isinstance(x, list | tuple):
        pairs = [(item, False) if isinstance(item, int | float) else _apart(item) for item in x]
        return [cells for cells, _ in pairs], [mask for _, mask in pairs]
    if x is np.ma.masked:
        return np.False_, True
    x = np.asanyarray(x)
    return np.asarray(x), np.ma.getmaskarray(x)


def is_nodata(x: NDArray, nodata: Any) -> NDArray:
    if nodata is None:
        return np.zeros(x.shape, bool)
    value = np.asarray(nodata).item()
    if value != value:
        return np.asarray(x != x)
    if x.dtype.kind == "c":
        return np.asarray(is_nodata(x.real, value.real) & is_nodata(x.imag, value.imag))
    if w.kind_of(x.dtype) != "f":
        return np.asarray(x.astype(object) == value, bool)
    with np.errstate(all="ignore"):
        cell = np.longdouble(value).astype(np.float64).astype(x.dtype)
    # A value is rounded to the dtype, but one that is too large or too small for it is no cell's.
    return np.asarray((x == cell) & (float(cell) == value or bool(cell != 0 and np.isfinite(cell))))


def missing(x: NDArray, mask: NDArray | None, nodata: Any, omit: bool) -> NDArray:
    return np.asarray(is_nodata(x, nodata) | (x != x) & omit | (False if mask is None else mask))


def marked(result: NDArray, too_few: NDArray, nodata: Any, masks: bool = False) -> NDArray:
    if masks:
        return np.ma.masked_array(marked(result, too_few, nodata), too_few)
    if not too_few.any():
        return np.asarray(result)
    value = np.asarray(nodata).item() if nodata is not None else np.nan if w.kind_of(result.dtype) == "f" else 0
    if nodata is None and result.dtype.kind == "c":
        value = complex(np.nan, np.nan)
    cell = np.array({"f": float, "c": complex}.get(w.kind_of(result.dtype), int)(value), result.dtype)
    return np.where(too_few, cell, result)
