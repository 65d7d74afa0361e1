"""numpy's ways to rearrange an array: basic indexing, transposing, reshaping and joining."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._form import MAX_RANK, Form, checked_shape
from ..._ir import Value
from ..map.node import as_dtype
from ..map.promotion import common_type
from .nodes import Concatenate, Take, Transpose, reshape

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
    """What `x[key]` means for an array of this shape."""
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
    is_integer = isinstance(part, int | np.integer) and not isinstance(part, bool)
    if not (is_integer or (isinstance(part, np.ndarray) and not part.ndim and part.dtype.kind in "iu")):
        raise IndexError(
            f"only integers, slices, None and ... are valid indices, not {type(part).__name__}; "
            "use wgpool.where for a mask, or x.numpy()[...] for fancy indexing"
        )
    if not -size <= (index := operator.index(part)) < size:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    return index % size


def selected(runs: tuple[range, ...], axes: tuple[int | None, ...], x: Value) -> Value:
    if runs != tuple(map(range, x.shape)):
        x = Take(tuple((run,) for run in runs))(x)
    return x if axes == tuple(range(x.ndim)) else Transpose(axes)(x)


def entry(x: Value, index: int) -> Value:
    """`x[..., index]`."""
    return selected(*selection((..., index), x.shape), x)


def permutation(axes: tuple[Any, ...], ndim: int) -> tuple[int, ...]:
    """From the arguments of numpy's method `transpose`."""
    if not axes or (len(axes) == 1 and axes[0] is None):
        return tuple(reversed(range(ndim)))
    numbers = axis_numbers(axes[0] if len(axes) == 1 else axes, ndim)
    if len(numbers) != ndim:
        raise ValueError(f"axes {numbers} do not match an array of {ndim} axes")
    return numbers


def new_shape(given: tuple[Any, ...], old: tuple[int, ...]) -> tuple[int, ...]:
    """From the arguments of numpy's method `reshape`."""
    sizes, elements = list(checked_shape(given[0] if len(given) == 1 else given, least=-1)), math.prod(old)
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
