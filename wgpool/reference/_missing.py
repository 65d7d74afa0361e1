"""Which elements are missing, and what stands for a window with too few others."""

from typing import Any

import numpy as np

from . import _windows as w
from ._windows import NDArray


class DataError(ValueError):
    """The arguments are valid, but these data have a result that its dtype cannot express."""


def apart(x: Any) -> tuple[NDArray, NDArray | None]:
    """The elements of `x`, and their mask if it is a masked array or has a masked element."""
    elements, mask = _apart(x)
    elements, mask = w.array(elements), np.asarray(mask)
    return elements, mask if isinstance(x, np.ma.MaskedArray) or mask.any() else None


def _apart(x: Any) -> tuple[Any, Any]:
    if isinstance(x, list | tuple):
        pairs = [(item, False) if isinstance(item, int | float) else _apart(item) for item in x]
        return [elements for elements, _ in pairs], [mask for _, mask in pairs]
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
        element = np.longdouble(value).astype(np.float64).astype(x.dtype)
    # A value is rounded to the dtype, but one that is too large or too small for it is no element's.
    if not (float(element) == value or bool(element != 0 and np.isfinite(element))):
        return np.zeros(x.shape, bool)
    is_extreme = x.itemsize >= 4 and f"{abs(value):.6g}" == "3.40282e+38"
    extreme = np.copysign(np.finfo(np.float32).max, np.float32(np.sign(value))) if is_extreme else element
    return np.asarray((x == element) | (x == extreme))


def missing(x: NDArray, mask: NDArray | None, nodata: Any, omit: bool) -> NDArray:
    return np.asarray(is_nodata(x, nodata) | (x != x) & omit | (False if mask is None else mask))


def holes(x: NDArray, mask: NDArray | None, nodata: Any, fill_missing: bool) -> NDArray:
    """The elements whose results are missing, whatever their windows hold."""
    return np.asarray(missing(x, mask, nodata, False) & (not fill_missing))


def as_held(nodata: Any, dtype: Any) -> NDArray | None:
    """`nodata` in this dtype, unless that cannot hold it."""
    if nodata is None:
        return None
    value, kind = np.asarray(nodata).item(), w.kind_of(np.dtype(dtype))
    if kind not in "fc" and not int(w.worst(dtype, "max")) <= value <= int(w.worst(dtype, "min")):
        return None
    with np.errstate(all="ignore"):
        element = np.array({"f": float, "c": complex}.get(kind, int)(value)).astype(dtype)
    return element if is_nodata(element, value) else None


def one_step_from(element: NDArray) -> NDArray:
    """The next greater number, or the next lesser if there is no greater one. A complex one changes its real part."""
    if element.dtype.kind == "c":
        return np.array(complex(one_step_from(element.real), element.imag), element.dtype)
    if w.kind_of(element.dtype) != "f":
        return np.array(int(element) + (1 if element < w.worst(element.dtype, "min") else -1), element.dtype)
    with np.errstate(all="ignore"):
        above, below = (np.nextafter(element, np.array(end, element.dtype)) for end in (np.inf, -np.inf))
    return np.asarray(above if np.isfinite(above) else below)


def marked(result: NDArray, too_few: NDArray, nodata: Any, masks: bool = False, rounded: bool = True) -> NDArray:
    """The result, with the windows that have too few elements masked, or `nodata`, or NaN.

    A valid result that equals `nodata` moves by a step if it was `rounded`, as a float always was.
    """
    result, kind = np.asarray(result), w.kind_of(result.dtype)
    element = as_held(nodata, result.dtype)
    usual = {"f": np.nan, "c": complex(np.nan, np.nan)}.get(kind, 0)
    blank = np.array(usual, result.dtype) if element is None else element
    if masks:
        return np.ma.masked_array(np.where(too_few, blank, result), too_few)
    if element is None and kind not in "fc" and too_few.any():
        raise DataError("a window has too few elements that are not missing, and its result has no value to say so")
    if element is not None and np.isfinite(element):
        if not rounded and kind not in "fc" and np.any((result == element) & ~too_few):
            raise DataError(f"a valid result is exactly {nodata}, and would read as nodata; pass a masked array")
        result = np.where(result == element, one_step_from(element), result)
    return np.where(too_few, blank, result)
