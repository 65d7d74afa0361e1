"""Statistics of explicit windows. Each takes their elements along the last axis, and a mask of those that count."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _windows as w
from ._windows import NDArray


def _scaled(values: NDArray, real: NDArray) -> tuple[NDArray, NDArray]:
    """The elements as shares of about the largest, and that scale. No square of a share overflows or vanishes."""
    values = np.where(real, values.astype(np.longdouble), 0)
    largest = np.abs(np.where(np.isfinite(values), values, 0)).max(-1, initial=0)
    scale = np.ldexp(np.longdouble(0.5), np.frexp(largest)[1])
    return values / scale[..., None], scale


def std(values: NDArray, real: NDArray, ddof: int) -> NDArray:
    first = np.take_along_axis(values, real.argmax(-1)[..., None], -1)
    # Deviations from any one element are exact, where the elements themselves might not fit a float.
    if w.kind_of(values.dtype) == "f":
        shares, scale = _scaled(values, real)
        shares = shares - first / scale[..., None]
    else:
        shares, scale = _scaled(values.astype(object) - first.astype(object), real)
    count = real.sum(-1)
    deviations = shares - np.sum(shares, -1, where=real, keepdims=True) / count[..., None]
    spread = np.sqrt(np.sum(deviations**2, -1, where=real) / (count - ddof)) * scale
    return np.where(count > ddof, spread, np.nan)


def var(values: NDArray, real: NDArray, ddof: int) -> NDArray:
    return std(values, real, ddof) ** 2


def rms(values: NDArray, real: NDArray, ddof: int) -> NDArray:
    shares, scale = _scaled(values, real)
    return np.asarray(np.sqrt(np.sum(shares**2, -1) / real.sum(-1)) * scale)


def peak_to_peak(values: NDArray, real: NDArray, ddof: int) -> NDArray:
    high = values.max(-1, where=real, initial=w.worst(values.dtype, "max"))
    low = values.min(-1, where=real, initial=w.worst(values.dtype, "min"))
    return np.asarray(w.wide(np.asarray(high)) - w.wide(np.asarray(low)), w.wide(values[:0]).dtype)


def count(values: NDArray, real: NDArray, ddof: int) -> NDArray:
    return np.asarray(np.sum(real & (values == values), -1, np.int64))


STATISTICS = {"range": peak_to_peak, "count": count, "var": var, "std": std, "rms": rms}


def each_window(definition: Callable[[NDArray], Any], values: NDArray, real: NDArray) -> NDArray:
    """A user's definition of a reduction, which takes the elements of one window in 64 bits."""
    values = values.astype({"f": np.float64, "i": np.int64}.get(w.kind_of(values.dtype), np.uint64))
    results = [definition(values[at][real[at]]) for at in np.ndindex(values.shape[:-1])]
    return np.array(results).reshape(values.shape[:-1])
