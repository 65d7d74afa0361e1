"""Windows with weights: correlation, which multiplies by them, and grey morphology, which adds them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._form import DType, NDArray
from ..._ir import F32, F64, I32, I64, MAX_WEIGHTS_PER_PASS, U64, Axis, ElementType, Missing, Value
from ..map.elementwise import apply
from ..map.node import as_dtype, cast
from .nodes import Reduce
from .reductions import reads_constant, window_over
from .weighted_reducers import ExtremeWithHeights, WeightedMean, WeightedSum
from .wrappers import Omitting, Wrapped

# Sums up to these sizes are right to the unit in float32, if they are truncated and if they are rounded.
MAX_TRUNCATED, MAX_ROUNDED = 1 << 12, 1 << 17


def correlation(
    x: Value,
    windowed: Mapping[int, Axis],
    weights: NDArray | Mapping[int, NDArray],
    *,
    dtype: DType,
    cval: float = 0.0,
    nearest: bool = False,
    smooths: bool = False,
    missing: Missing | None = None,
) -> Value:
    """The sum of weight x element over each window, rounded once.

    Dense weights have the windowed axes in ascending order, and a weight of 0 leaves its element out. Separable ones
    are given by axis, and each axis in that order sees `cval` beyond its edge. A filter that `smooths` has positive
    weights that sum to 1. With `missing`, no weight is negative, and the sum over the elements that are left is scaled
    up by the weight of those that are not.
    """
    source, sink = ElementType.of(x.dtype), ElementType.of(dtype)
    parts = list(weights.values()) if isinstance(weights, Mapping) else [weights]
    cval = cval if reads_constant(windowed) else 0
    omits = bool(missing and (missing.leaves_out(source) or missing.min_count > 1 or (missing.nan and cval != cval)))
    total = math.prod(float(np.abs(each.astype(float)).sum()) for each in parts)
    bound, gain = total * max(_largest(source), abs(cval)), 1.0
    if omits and not smooths:
        # Whole weights then give the exact sum where nothing is missing.
        (only,), gain, nearest = parts, total, _are_whole(parts, cval)
        parts = [only.astype(float) / total]
        weights = dict.fromkeys(weights, parts[0]) if isinstance(weights, Mapping) else parts[0]
    work = _sum_type(source, sink, [*parts, np.array(gain)], cval, bound, nearest, omits)
    whole = I32 if bound < 1 << 30 else I64
    if smooths and work == F64 and sink in (I64, U64):
        # The greatest integers round to a float that is beyond them.
        smooth = correlation(x, windowed, weights, dtype=F64.dtype, cval=cval, smooths=True, missing=missing)
        return _saturated(apply("rint", smooth), sink)

    def summed(x: Value, axes: Mapping[int, Axis], sink: ElementType, **fields: Any) -> Value:
        x, fill = _with_constant(x, cval, work)
        bounded = smooths and "f" == sink.kind == work.kind
        reducer = WeightedSum(ElementType.of(x.dtype), sink, work, nearest, whole, bounded)
        if omits or (reducer.bounded and max(map(np.size, parts), default=0) > MAX_WEIGHTS_PER_PASS):
            reducer = WeightedMean(reducer.source, sink, work, nearest, whole, gain=gain)
        wrapped = Omitting(reducer, missing) if missing and omits else Wrapped(reducer)
        return Reduce(window_over(x, axes, fill=fill, **fields), wrapped)(x)

    if not isinstance(weights, Mapping):
        return summed(x, windowed, sink, weights=_bytes(weights, work), footprint=_holes(weights != 0))
    axes = {i: replace(windowed[i], weights=_bytes(each, work)) for i, each in weights.items()}
    # In one node, an axis sees beyond its edge what the axes before it made of `cval`, which is not always `cval`.
    while len(axes) > 1 and cval != 0 and not smooths:
        first = next(iter(axes))
        x = summed(x, {first: axes.pop(first)}, work)
    return summed(x, axes, sink)


def extreme_with_heights(
    x: Value,
    op: str,
    windowed: Mapping[int, Axis],
    heights: NDArray,
    footprint: NDArray,
    *,
    dtype: DType,
    cval: float = 0.0,
) -> Value:
    """The "min" or "max" of element + height, under a footprint. A result beyond an integer dtype stops at its end."""
    source, sink, heights = ElementType.of(x.dtype), ElementType.of(dtype), np.where(footprint, heights, 0)
    cval = cval if reads_constant(windowed) else 0
    exact = source.kind != "f" and _are_whole([heights], cval)
    bound = max(_largest(source), abs(cval)) + float(np.abs(heights.astype(float)).max())
    if exact and bound < 1 << 62:
        work = I32 if bound < 1 << 31 else I64
    elif exact and source == sink and source.size == 8 and _holds_exactly(source, cval):
        work = source
    else:
        narrow = "f" == source.kind == sink.kind and F64 not in (source, sink) and _suit_float32([heights], cval)
        work = F32 if narrow else F64
    x, fill = _with_constant(x, cval, work)
    window = window_over(x, windowed, fill=fill, weights=_bytes(heights, work), footprint=_holes(footprint))
    reducer = ExtremeWithHeights(ElementType.of(x.dtype), sink if sink.kind == "f" else work, work, op == "min")
    return _saturated(Reduce(window, Wrapped(reducer))(x), sink)


def _sum_type(
    source: ElementType,
    sink: ElementType,
    weights: Sequence[NDArray],
    cval: float,
    bound: float,
    nearest: bool,
    divides: bool,
) -> ElementType:
    """`bound` is the greatest size that a sum can have."""
    if source.kind != "f" and not divides and _are_whole(weights, cval):
        # A sum that wraps in the type of the result may wrap on the way too.
        for work in I32, I64:
            if bound < 2.0 ** (8 * work.size - 1) or (sink.kind in "iu" and sink.size <= work.size):
                return work
    if F64 in (source, sink) or not _suit_float32(weights, cval):
        return F64
    return F32 if sink.kind == "f" or bound <= (MAX_ROUNDED if nearest else MAX_TRUNCATED) else F64


def _largest(element: ElementType) -> float:
    if element.kind in "fb":
        return math.inf if element.kind == "f" else 1.0
    return 2.0 ** (8 * element.size - (element.kind == "i"))


def _are_whole(weights: Sequence[NDArray], cval: float) -> bool:
    numbers = np.concatenate([[float(cval)], *(each.astype(float).ravel() for each in weights)])
    return bool(((numbers == np.trunc(numbers)) & (np.abs(numbers) < 2.0**63)).all())


def _suit_float32(weights: Sequence[NDArray], cval: float) -> bool:
    """Whether none of these would overflow or lose digits as a float32."""
    sizes = np.abs(np.concatenate([[float(cval)], *(each.astype(float).ravel() for each in weights)]))
    sizes, limits = sizes[np.isfinite(sizes) & (sizes != 0)], np.finfo(np.float32)
    return bool(((sizes >= limits.tiny) & (sizes <= limits.max)).all())


def _bytes(numbers: Any, element: ElementType) -> bytes:
    """Integers wrap."""
    numbers = np.asarray(numbers)
    numbers = numbers if element.kind == "f" else numbers.astype(np.int64)
    return np.asarray(numbers, order="C").astype(element.dtype).tobytes()


def _holes(footprint: NDArray) -> bytes | None:
    return None if footprint.all() else footprint.tobytes()


def _holds_exactly(element: ElementType, number: float) -> bool:
    with np.errstate(all="ignore"):
        is_nan = element.kind == "f" and number != number
        return is_nan or bool(np.array(number, float).astype(element.dtype).item() == number)


def _with_constant(x: Value, cval: float, work: ElementType) -> tuple[Value, bytes]:
    """The input in a type that holds `cval`, and that element."""
    if _holds_exactly(ElementType.of(x.dtype), cval):
        return x, np.array(cval).astype(x.dtype).tobytes()
    return as_dtype(x, work.dtype), _bytes(cval, work)


def _saturated(x: Value, sink: ElementType) -> Value:
    if x.dtype == sink.dtype:
        return x
    if sink.kind == "b":
        return apply("greater_equal", x, 1)  # a fraction is truncated, where a cast would make it true
    low, high = sink.bounds
    clipped = cast(apply("clip", x, low, high), sink.dtype)
    # As a float, the greatest 64-bit integer is one more than that, and would wrap.
    return apply("where", apply("greater_equal", x, high), high, clipped) if float(high) != high else clipped
