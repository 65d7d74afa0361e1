"""Exact medians, quantiles and percentiles, and their forms that leave out NaN.

Long lines are not sorted. Each byte of the wanted element's key is found from a count of the keys that agree with it
so far, which streams. Short lines are windows for the kernels of the median filter.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import HostOnlyError
from ..._form import DType, kind_of, supported
from ..._ir import Axis, ElementType, Missing, Value
from ..._primitives.copy.nodes import in_order
from ..._primitives.rank.selections import selection
from ..._primitives.scatter import digit_counts
from ..._primitives.window.reductions import window_over
from ..by_label import unordered
from ..core import compute
from ..dispatch import TABLE
from ..symbolic import composed
from .reductions import reduced_axes

# Lines of up to this many elements are sorted, if they are several. That many keys of 64 bits fit in the least binding.
SHORT_LINE = 512
# How a place between two elements moves before they are interpolated.
_METHODS: dict[str, Callable[[Any], Any]] = {
    "linear": lambda place: place,
    "lower": np.floor,
    "higher": np.ceil,
    "nearest": np.rint,
    "midpoint": lambda place: (np.floor(place) + np.ceil(place)) / 2,
}


def _quantile(scale: int, omits: bool) -> Callable[..., Any]:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        *,
        overwrite_input: Any = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        if method not in _METHODS:
            raise HostOnlyError
        return _quantiles(a, q=q, scale=scale, method=method, omits=omits, axis=axis, keepdims=bool(keepdims))

    return function


def _median(omits: bool) -> Callable[..., Any]:
    def function(a: Any, axis: Any = None, *, overwrite_input: Any = False, keepdims: bool = False) -> Any:
        return _quantiles(a, q=None, scale=1, method="midpoint", omits=omits, axis=axis, keepdims=bool(keepdims))

    return function


for _omits in False, True:
    _made = {"median": _median(_omits), "quantile": _quantile(1, _omits), "percentile": _quantile(100, _omits)}
    TABLE.update({getattr(np, "nan" * _omits + name): function for name, function in _made.items()})


@composed
def _quantiles(x: Any, *, q: Any, scale: int, method: str, omits: bool, axis: Any, keepdims: bool) -> Any:
    """A `q` of None asks for the median, which is the mean of two elements."""
    axes, is_float = reduced_axes(x, axis), kind_of(supported(x.dtype)) == "f"
    if not x.size or not np.size(q):
        raise HostOnlyError
    # numpy checks `q`, and shows the dtype and the first axes of the result.
    one = np.zeros(1, x.dtype)
    like = np.median(one) if q is None else (np.quantile if scale == 1 else np.percentile)(one, q, method=method)  # type: ignore[call-overload]
    shares, omits = np.asarray(0.5 if q is None else q, float).reshape(-1) / scale, omits and is_float
    shape = [1 if i in axes else size for i, size in enumerate(x.shape) if keepdims or i not in axes]
    x, axes = (x, axes) if x.ndim else (x[None], (0,))
    length = math.prod(x.shape[i] for i in axes)
    is_short = length <= SHORT_LINE and length < x.size
    if is_short and omits and (method == "linear" or q is None) and len(shares) <= length:
        picks = [compute("quantile", _selected, x, axes=axes, dtype=like.dtype, share=float(each)) for each in shares]
        return np.stack(picks).reshape(*like.shape, *shape)
    count = (~np.isnan(x)).sum(axes, keepdims=True)[..., None] if omits else length
    places = _METHODS[method](np.maximum(count - 1, 0) * shares)
    # Without NaN left out, the greatest element shows whether there is one.
    last = [np.full(1, length - 1)] if is_float and not omits else []
    ranks = np.concatenate([np.floor(places), np.ceil(places), *last], -1).astype(np.int64)
    picked = _sorted_at(x, axes, ranks, length) if is_short else _counted_to(x, axes, ranks)
    result = low = picked[..., : len(shares)]
    if method in ("linear", "midpoint"):
        low, high, weight = low.astype("f8"), picked[..., len(shares) : 2 * len(shares)].astype("f8"), places % 1
        between = np.where(weight < 0.5, low + (high - low) * weight, high - (high - low) * (1 - weight))
        result = np.where((weight == 0) | (low == high), low, (low + high) / 2 if q is None else between)
    result = np.where(np.isnan(picked[..., -1:]), np.nan, result) if last else result
    return np.moveaxis(result.astype(like.dtype), -1, 0).reshape(*like.shape, *shape)


def _selected(
    x: Value, axes: tuple[int, ...], dtype: DType, omits: bool = True, rank: int = 0, share: float | None = None
) -> Value:
    """The element of a rank in each line, or else a quantile. If it `omits` NaN, too high a rank gives the greatest."""
    window, missing = window_over(x, {i: Axis.whole(x.shape[i]) for i in axes}), Missing(nan=True) if omits else None
    pick = "rank" if share is None else "median" if share == 0.5 else "quantile"
    return selection(x, window, pick, dtype, missing, rank, share if share and pick == "quantile" else 0.0)


def _sorted_at(x: Any, axes: tuple[int, ...], ranks: Any, length: int) -> Any:
    """As `_counted_to`. Where NaN is left out, each line has ranks of its own, so all its elements are put in order."""
    omits = not isinstance(ranks, np.ndarray)
    wanted = np.arange(length) if omits else np.unique(ranks)
    picks = [compute("rank", _selected, x, axes=axes, dtype=x.dtype, omits=omits, rank=int(each)) for each in wanted]
    if omits:
        return np.where(wanted <= ranks[..., None], np.stack(picks, -1)[..., None, :], -np.inf).max(-1)
    return np.stack(picks, -1)[..., wanted.searchsorted(ranks)]


def _counted_to(x: Any, axes: tuple[int, ...], ranks: Any) -> Any:
    """The elements of these ranks in each line, along a last axis. NaN ranks last."""
    element = ElementType.of(x.dtype)
    key, order = np.dtype(f"u{4 * element.words}"), sorted(x._form.order, key=axes.__contains__)
    x = compute("reorder", in_order, x, order=tuple(order))
    prefixes = np.zeros([1] * (x.ndim + 1), key)
    for shift in reversed(range(element.junk_bits, 8 * key.itemsize, 8)):
        counts = compute("count", digit_counts, x, prefixes, axes=axes, shift=shift)
        is_passed = counts.cumsum(-1) <= ranks[..., None]
        prefixes = prefixes | is_passed.sum(-1, key) << shift
        ranks = ranks - np.where(is_passed, counts, 0).sum(-1)
    # This undoes `to_key` of numbers/keys.wgsl.
    if element.kind == "f":
        prefixes = prefixes + ((1 << element.mantissa) - 1 << element.junk_bits)
    return unordered((prefixes >> element.junk_bits).astype(f"u{element.size}"), x.dtype)
