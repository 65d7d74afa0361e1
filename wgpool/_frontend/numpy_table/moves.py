"""numpy's functions that join, shift, repeat or pad arrays, and those that take differences of neighbours."""

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import HostOnlyError
from ..._form import float_dtype, is_scalar, supported
from ..._ir import Value
from ..._primitives.copy import indexing
from ..._primitives.copy.indexing import axis_number, axis_numbers
from ..arguments import integer, per_axis
from ..core import compute, on_host
from ..dispatch import implements
from ..padding import MODES, pad_in_mode
from ..symbolic import composed


def _along(x: Any, axis: int, start: int | None = None, stop: int | None = None) -> Any:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def _joined(*arrays: Value, join: Any, axis: int | None) -> Value:
    return join(arrays, axis)  # type: ignore[no-any-return]


def _enter_join(function: Any, join: Any) -> None:
    @implements(function, takes_any=True)
    def joined(arrays: Sequence[Any], axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
        operands = [np.asarray(x) if is_scalar(x) else x for x in arrays]
        if not operands:
            raise ValueError("at least one array is needed")
        result = compute(function.__name__, _joined, *operands, join=join, axis=axis)
        return result if dtype is None else result.astype(dtype, casting=casting, copy=False)


_enter_join(np.concatenate, indexing.concatenate)
_enter_join(np.stack, indexing.stack)


@implements(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    return _rolled(a, shift=shift, axis=axis)


@composed
def _rolled(x: Any, *, shift: Any, axis: Any) -> Any:
    if axis is None:
        return _rolled(x.reshape(-1), shift=shift, axis=0).reshape(x.shape)
    for steps, own in np.broadcast(shift, axis):
        i = axis_number(own, x.ndim)
        cut = -int(steps) % max(x.shape[i], 1)
        x = np.concatenate([_along(x, i, cut), _along(x, i, None, cut)], i)
    return x


@implements(np.repeat)
def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, i = (a.reshape(-1), 0) if axis is None else (a, axis_number(axis, a.ndim))
    if np.size(repeats) != 1:
        return np.take(a, np.repeat(np.arange(a.shape[i]), on_host(repeats)), i)
    return _repeated(a, count=integer("repeats", np.asarray(repeats).item(), 0), axis=i)


@composed
def _repeated(x: Any, *, count: int, axis: int) -> Any:
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    spread = np.broadcast_to(np.expand_dims(x, axis + 1), (*before, x.shape[axis], count, *after))
    return spread.reshape(*before, x.shape[axis] * count, *after)


@implements(np.pad)
def _pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = None) -> Any:
    # numpy refuses or extends all of these in ways of its own.
    is_usual = isinstance(mode, str) and mode in MODES and (mode == "constant" or constant_values is None)
    if not is_usual or np.asarray(pad_width).dtype.kind not in "iu" or np.min(pad_width, initial=0) < 0:
        raise HostOnlyError
    settings = on_host((pad_width, mode, 0 if constant_values is None else constant_values))
    return compute("pad", _padded, array, settings=pickle.dumps(settings))


def _padded(x: Value, settings: bytes) -> Value:
    supported(x.dtype)
    return pad_in_mode(x, *pickle.loads(settings))


@implements(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if not integer("n", n, 0):
        return a
    return _differences(prepend, a, append, n=int(n), axis=axis_number(axis, a.ndim))


@composed
def _differences(before: Any, x: Any, after: Any, *, n: int, axis: int) -> Any:
    def spread(end: Any) -> Any:
        end = x._adopt(np.asarray(end) if is_scalar(end) else end)
        return end if end.ndim else np.broadcast_to(end, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))

    if before is not None or after is not None:
        x = np.concatenate([spread(each) for each in (before, x, after) if each is not None], axis)
    for _ in range(min(n, x.shape[axis])):
        x = (np.not_equal if x.dtype == bool else np.subtract)(_along(x, axis, 1), _along(x, axis, None, -1))
    return x


@implements(np.gradient)
def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    axes = tuple(range(f.ndim)) if axis is None else axis_numbers(axis, f.ndim)
    steps = [1.0] if not spacings else spacings if len(spacings) != 1 or np.ndim(spacings[0]) else spacings * len(axes)
    if spacings and len(steps) != len(axes):
        raise TypeError(f"there must be one spacing, or one for each of {len(axes)} axes")
    if edge_order not in (1, 2) or not axes or min(f.shape[i] for i in axes) <= edge_order:
        raise ValueError(
            f"edge_order must be 1 or 2, and less than the length of each axis, but the shape is {f.shape}"
        )
    return _slopes(f, steps=dict(zip(axes, per_axis("spacing", steps, len(axes), True), strict=True)), order=edge_order)


@composed
def _slopes(x: Any, *, steps: dict[int, Any], order: int) -> Any:
    x = x.astype(float_dtype(x.dtype), copy=False)
    return [_slope(x, axis, np.asarray(step, float), order).astype(x.dtype) for axis, step in steps.items()]


def _slope(x: Any, axis: int, step: Any, order: int) -> Any:
    """`step` is the distance between neighbours, or else the coordinate of each element along the axis."""
    if step.ndim and step.shape != (x.shape[axis],):
        raise ValueError(f"coordinates of shape {step.shape} do not suit an axis of {x.shape[axis]} elements")
    gaps = np.diff(step) if step.ndim else step[None]
    is_even = bool((gaps == gaps[0]).all())
    gaps = gaps[0].item() if is_even else gaps.reshape(-1, *[1] * (x.ndim - axis - 1))
    slopes = (_along(x, axis, 1) - _along(x, axis, None, -1)) / gaps
    ends = [_along(slopes, axis, None, 1), _along(slopes, axis, -1)]
    if is_even:
        inner = (_along(x, axis, 2) - _along(x, axis, None, -2)) / (2 * gaps)
    else:
        # The parabola through three neighbours has a slope between those of its two chords.
        share = gaps[:-1] / (gaps[:-1] + gaps[1:])
        inner = (1 - share) * _along(slopes, axis, None, -1) + share * _along(slopes, axis, 1)
    if order == 2:
        # A chord's slope is the mean of the parabola's slopes at its ends.
        ends = [2 * ends[0] - _along(inner, axis, None, 1), 2 * ends[1] - _along(inner, axis, -1)]
    return np.concatenate([ends[0], inner, ends[1]], axis)
