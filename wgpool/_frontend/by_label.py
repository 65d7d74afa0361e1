"""Statistics of the elements that have each label, as numpy code over the primitive `Measure`.

Each function takes our arrays of one shape: integer or bool labels, and real values. Its result has an entry for each
of `slots` labels from `origin` on. Elements with any other label count for nothing.
"""

import importlib
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from .._form import DType, dense_strides, kind_of
from .._primitives.index_range import IndexRange
from .._primitives.measure import measure
from .core import compute
from .symbolic import Symbolic, composed

TOP = 1 << 31


def indices_along(axis: int, like: Any, dtype: Any = np.int64) -> Any:
    """Each element's index along an axis, in a shape that broadcasts. It is for a function that is `composed`."""
    count = like.shape[axis]
    numbers = Symbolic(IndexRange(0, count)()) if isinstance(like, Symbolic) else np.arange(count)
    return numbers.reshape(count, *[1] * (like.ndim - 1 - axis)).astype(dtype, copy=False)


def _with_twin(function: Callable[..., Any]) -> Callable[..., Any]:
    def twin(*arrays: Any, **table: Any) -> Any:
        return getattr(importlib.import_module("wgpool.reference._by_label"), function.__name__)(*arrays, **table)

    return composed(function, twin)


def _wide(values: Any) -> Any:
    return values.astype("f4") if kind_of(values.dtype) == "f" and values.itemsize == 2 else values


@_with_twin
def counts(labels: Any, **table: int) -> Any:
    return compute("counts", measure, labels, op="sums", **table)[:, 0]


@_with_twin
def sums(labels: Any, values: Any, *, dtype: Any = float, axes: Sequence[int] = (), **table: int) -> Any:
    """The counts, the sums of any values, and with `axes` the sums of the indices, with a column for each axis.

    An integer `dtype` gives exact sums of integers, which wrap.
    """
    given = [] if values is None else [_wide(values)]
    if given and given[0].dtype == np.float64:
        given.append(compute("extremes", measure, labels, values, op="extremes", **table))
    rows = compute("sums", measure, labels, *given, op="sums", axes=tuple(axes), **table)
    end = rows.shape[1] - 2 * len(axes)
    totals = [_total([rows[:, i] for i in range(1, end)], np.dtype(dtype), *given).astype(dtype)] if given else []
    return rows[:, 0], *totals, *([_joined([rows[:, end::2], rows[:, end + 1 :: 2]])] if axes else [])


def _total(limbs: list[Any], dtype: DType, values: Any, keys: Any = None) -> Any:
    if values.dtype.kind != "f":
        return _joined(limbs) if dtype.kind == "f" else limbs[0] + (limbs[1] << 32)
    if keys is None:
        total, rises, falls = _joined(limbs[:-2]) * 2.0**-149, limbs[-2] != 0, limbs[-1] != 0
    else:
        # measure.wgsl puts the last digit of the greatest magnitude 64 places above that of the sum.
        scale = np.maximum((np.maximum(keys[:, 0], keys[:, 1]) & TOP - 1) >> 20, 1).astype("i4")
        total = np.ldexp(_joined(limbs), scale - (1023 + 52 + 64))
        rises, falls = (keys[:, i] >= TOP + (2047 << 20) for i in range(2))
    return np.where(rises, np.where(falls, np.nan, np.inf), np.where(falls, -np.inf, total))


def _joined(limbs: list[Any]) -> Any:
    """How the sum is spread over the limbs depends on the tiles. Once they have carried, even its rounding does not."""
    for i in range(len(limbs) - 1):
        limbs[i : i + 2] = limbs[i] & 0xFFFFFFFF, limbs[i + 1] + (limbs[i] >> 32)
    return reduce(lambda total, limb: total * 2.0**32 + limb.astype("u4"), limbs[-2::-1], limbs[-1].astype(float))


@_with_twin
def extremes(labels: Any, values: Any, *, axes: Sequence[int] = (), **table: int) -> Any:
    """Whether each label occurs, and its least and greatest value, which are NaN if any is, and 0 if it has none.

    With `axes`, its least and greatest indices follow, with a column for each axis. The values may then be None.
    """
    given = [] if values is None else [_wide(values)]
    keys = compute("extremes", measure, labels, *given, op="extremes", axes=tuple(axes), **table)
    occurs, start = (keys[:, 0] | keys[:, 1]) != 0, 2 * len(given)
    last, inverted = keys[:, start::2], keys[:, start + 1 :: 2]
    indices = [np.where(inverted != 0, ~inverted, 0), last] if axes else []
    if values is None:
        return occurs, *indices
    dtype, found = given[0].dtype, [~keys[:, 1], keys[:, 0]]
    if dtype.itemsize == 8:
        # Those were the high words. The low ones are found among the elements that have them.
        own = ordered(values)
        for i, high in enumerate(found):
            among = relabelled(labels, own >> 32 == of_each(high, labels, **table), **table)
            low = extremes(among, own.astype("u4"), slots=table["slots"])[1 + i]
            found[i] = high.astype("u8") << 32 | low
    work = np.dtype(f"{'u' if dtype.kind == 'b' else dtype.kind}{max(dtype.itemsize, 4)}")
    ends = (np.where(occurs, unordered(key, work), work.type(0)).astype(values.dtype) for key in found)
    return occurs, *ends, *indices


def ordered(x: Any) -> Any:
    """Unsigned integers of the same size that order as the elements do. A NaN lies beyond the infinity of its sign."""
    bits, top = x.view(f"u{x.itemsize}"), 1 << 8 * x.itemsize - 1
    if kind_of(x.dtype) == "f":
        return np.where(bits >= top, ~bits, bits | top)
    return bits ^ top if x.dtype.kind == "i" else x.astype(bits.dtype)


def unordered(keys: Any, dtype: DType) -> Any:
    top = 1 << 8 * dtype.itemsize - 1
    if kind_of(dtype) == "f":
        return np.where(keys >= top, keys ^ top, ~keys).view(dtype)
    return (keys ^ top if dtype.kind == "i" else keys).view(dtype)


def slots_of(labels: Any, slots: int, origin: int = 0) -> Any:
    """The slot of each element, or `slots` if it has none."""
    holds = (labels >= origin) & (labels < origin + slots)
    dtype = np.dtype("u4" if slots < 1 << 32 else "u8")
    return np.where(holds, labels.astype(dtype) - origin % (1 << 8 * dtype.itemsize), slots)


def relabelled(labels: Any, condition: Any, slots: int, origin: int = 0) -> Any:
    """Labels from 0 on, that leave out the elements where a condition is false."""
    return np.where(condition, slots_of(labels, slots, origin), slots)


def of_each(entries: Any, labels: Any, slots: int, origin: int = 0) -> Any:
    """For each element the entry of its label, or any if it has none."""
    return entries[np.minimum(slots_of(labels, slots, origin), slots - 1)]


@composed
def variances(labels: Any, values: Any, **table: int) -> Any:
    count, total = sums(labels, values, **table)
    deviations = values.astype(float) - of_each(total / count, labels, **table)
    return sums(labels, deviations * deviations, **table)[1] / count


@composed
def first_places(labels: Any, values: Any, wanted: Any, **table: int) -> Any:
    """The flat index of each label's first element that has the wanted value, or is NaN if that is. Else it is 0."""
    is_wanted = (values == of_each(wanted, labels, **table)) | (values != values)
    dtype = np.dtype("u4" if labels.size <= 1 << 32 else "i8")
    steps = [indices_along(i, labels, dtype) * stride for i, stride in enumerate(dense_strides(labels.shape))]
    places = sum(steps[1:], steps[0])
    return extremes(relabelled(labels, is_wanted, **table), places, slots=table["slots"])[1].astype(np.int64)


@composed
def medians(labels: Any, values: Any, **table: int) -> Any:
    """Whether each label occurs, and its two middle values, which are NaN if any is, and 0 if it has none.

    Each digit of the lower one's key is found from a count of the keys that agree with it so far.
    """
    slots, keys, own = table["slots"], ordered(values), slots_of(labels, **table)
    width = 8 if slots << 8 <= max(labels.size // 16, 1 << 10) else 4
    own = own.astype("i8") if slots << width >> 31 else own
    count = counts(labels, **table)
    ranks, prefixes = (count - 1) // 2, np.zeros_like(count, keys.dtype)
    for shift in reversed(range(0, 8 * keys.itemsize, width)):
        agrees = (keys ^ of_each(prefixes, own, slots)) >> shift < 1 << width
        digits = np.where(agrees, own, slots) << width | (keys >> shift & (1 << width) - 1).astype(own.dtype)
        found = counts(digits, slots=slots << width).reshape(slots, -1)
        is_passed = found.cumsum(1) <= ranks[:, None]
        prefixes = prefixes | is_passed.sum(1).astype(keys.dtype) << shift
        ranks, equal = ranks - np.where(is_passed, found, 0).sum(1), found
    # The upper one is the same, unless that was the last of its equals.
    last_digit = indices_along(1, equal, keys.dtype) == (prefixes & (1 << width) - 1)[:, None]
    is_last = (ranks == np.where(last_digit, equal, 0).sum(1) - 1) & (count % 2 == 0)
    low = unordered(prefixes, values.dtype)
    above = extremes(relabelled(own, keys > of_each(prefixes, own, slots), slots), values, slots=slots)[1]
    occurs, _, greatest = extremes(labels, values, **table)
    is_number = occurs & (greatest == greatest)
    return occurs, np.where(is_number, low, greatest), np.where(is_number, np.where(is_last, above, low), greatest)
