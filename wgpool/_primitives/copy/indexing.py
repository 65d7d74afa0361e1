"""numpy's ways to rearrange an array: basic indexing, transposing, reshaping and joining."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._form import MAX_RANK, Form, checked_shape
from ..._ir import Node, Value
from ..map.node import as_dtype
from ..map.promotion import common_type
from .nodes import Concatenate
from .reshaping import reshape
from .views import Take, Transpose

# For each axis of an array the elements that are taken, and then the axes of the result as `Transpose` has them.
Selection = tuple[tuple[range, ...], tuple[int | None, ...]]


def axis_number(axis: Any, ndim: int) -> int:
    if isinstance(axis, bool | np.bool_) or not hasattr(axis, "__index__"):
        raise TypeError(f"an axis must be an integer, not {axis!r}")
    if not -ndim <= (number := operator.index(axis)) < ndim:
        raise np.exceptions.AxisError(number, ndim)
    return number % ndim


def axis_numbers(axes: Any, ndim: int) -> tuple[int, ...]:
    """From one axis or several."""
    numbers = tuple(axis_number(axis, ndim) for axis in (axes if np.iterable(axes) else [axes]))
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"{axes!r} names an axis twice")
    return numbers


def selection(key: Any, shape: Sequence[int]) -> Selection:
    """What `x[key]` means for an array of this shape, if the key has only integers, slices, None and `...`."""
    parts = list(key) if isinstance(key, tuple) else [key]
    ellipses = [i for i, part in enumerate(parts) if part is Ellipsis]
    named = sum(part is not None and part is not Ellipsis for part in parts)
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if named > len(shape):
        raise IndexError(f"too many indices for array: array is {len(shape)}-dimensional, but {named} were indexed")
    place = ellipses[0] if ellipses else len(parts)
    parts[place : place + 1] = [slice(None)] * (len(shape) - named)
    runs: list[range] = []
    axes: list[int | None] = []
    for part in parts:
        if part is None:
            axes.append(None)
        elif isinstance(part, slice):
            axes.append(len(runs))
            run = range(shape[len(runs)])[part]
            runs.append(run if len(run) > 1 else range(run[0], run[0] + 1) if run else range(0))
        else:
            index = _position(part, len(runs), shape[len(runs)])
            runs.append(range(index, index + 1))
    if len(axes) > MAX_RANK:
        raise IndexError(f"the result would have {len(axes)} axes, but an array has at most {MAX_RANK}")
    return tuple(runs), tuple(axes)


def _position(part: Any, axis: int, size: int) -> int:
    if not -size <= (index := operator.index(part)) < size:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    return index % size


def selecting(key: Any, shape: Sequence[int]) -> list[Node]:
    """The nodes of `x[key]`."""
    runs, axes = selection(key, shape)
    taken = [Take(tuple((run,) for run in runs))] if runs != tuple(map(range, shape)) else []
    return [*taken, *([Transpose(axes)] if axes != tuple(range(len(shape))) else [])]


def entry(x: Value, index: int) -> Value:
    """`x[..., index]`."""
    return functools.reduce(lambda y, node: node(y), selecting((..., index), x.shape), x)


def permutation(axes: Any, ndim: int) -> tuple[int, ...]:
    """From the argument of `numpy.transpose`."""
    numbers = tuple(reversed(range(ndim))) if axes is None else axis_numbers(axes, ndim)
    if len(numbers) != ndim:
        raise ValueError(f"axes {numbers} do not match an array of {ndim} axes")
    return numbers


def new_shape(given: Any, old: tuple[int, ...]) -> tuple[int, ...]:
    """From the argument of `numpy.reshape`."""
    sizes, elements = list(checked_shape(given, least=-1)), math.prod(old)
    if sizes.count(-1) == 1 and (known := -math.prod(sizes)):
        sizes[sizes.index(-1)] = elements // known
    if math.prod(sizes) != elements or -1 in sizes:
        raise ValueError(f"shape {tuple(sizes)} does not hold the {elements} elements of {old}")
    return tuple(sizes)


def concatenate(arrays: Sequence[Value], axis: Any = 0) -> Value:
    if axis is None:
        arrays, axis = [reshape(x, (x.form.size,)) for x in arrays], 0
    first = arrays[0]
    if not first.ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = axis_number(axis, first.ndim)

    def others(form: Form) -> tuple[int, ...]:
        return form.ndim, *form.shape[:axis], *form.shape[axis + 1 :]

    for i, x in enumerate(arrays):
        if others(x.form) != others(first.form):
            raise ValueError(f"shapes must match but for axis {axis}; array 0 has {first.shape}, array {i} {x.shape}")
    dtype = common_type(list({x.dtype: x for x in arrays}.values())).dtype
    return Concatenate(axis)(*(as_dtype(x, dtype) for x in arrays))


def stack(arrays: Sequence[Value], axis: Any = 0) -> Value:
    shape = arrays[0].shape
    for i, x in enumerate(arrays):
        if x.shape != shape:
            raise ValueError(f"all arrays must have the same shape; array 0 has {shape}, array {i} {x.shape}")
    if len(shape) >= MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} axes")
    axis = axis_number(axis, len(shape) + 1)
    widened = Transpose((*range(axis), None, *range(axis, len(shape))))
    return concatenate([widened(x) for x in arrays], axis)
