"""numpy's functions that give a view: the same memory, with other axes."""

from typing import Any

import numpy as np

from ..._errors import named
from ..._execute.views import view_through, whole
from ..._form import checked_shape
from ..._primitives.copy.complex_views import view_as_real_node
from ..._primitives.copy.indexing import axis_number, axis_numbers, new_shape, permutation, selecting
from ..._primitives.copy.reshaping import reshaping
from ..._primitives.copy.views import Transpose
from ..arguments import choice, integer
from ..dispatch import implements
from .elementwise import memory_order


@implements(np.transpose)
def _transpose(a: Any, axes: Any = None) -> Any:
    return a._viewed(Transpose(permutation(axes, a.ndim)))


@implements(np.swapaxes)
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    i, j = axis_number(axis1, a.ndim), axis_number(axis2, a.ndim)
    return _transpose(a, [{i: j, j: i}.get(axis, axis) for axis in range(a.ndim)])


@implements(np.moveaxis)
def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    sources, places = axis_numbers(source, a.ndim), axis_numbers(destination, a.ndim)
    if len(sources) != len(places):
        raise ValueError("source and destination must name the same number of axes")
    moved, others = dict(zip(places, sources, strict=True)), (i for i in range(a.ndim) if i not in sources)
    return _transpose(a, [moved[place] if place in moved else next(others) for place in range(a.ndim)])


@implements(np.squeeze)
def _squeeze(a: Any, axis: Any = None) -> Any:
    axes = [i for i, size in enumerate(a.shape) if size == 1] if axis is None else axis_numbers(axis, a.ndim)
    if any(a.shape[i] != 1 for i in axes):
        raise ValueError(f"only an axis of one element can be squeezed out, but the shape is {a.shape}")
    return a._viewed(Transpose(tuple(i for i in range(a.ndim) if i not in axes)))


@implements(np.expand_dims)
def _expand_dims(a: Any, axis: Any) -> Any:
    ndim = a.ndim + np.size(axis)
    new = axis_numbers(axis, ndim)
    return a[(*(None if i in new else slice(None) for i in range(ndim)), ...)]


@implements(np.reshape)
def _reshape(a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: bool | None = None) -> Any:
    with named("reshape"):
        sizes = new_shape(newshape if shape is None else shape, a.shape)
    if choice("order", order, "CFA") == "F" or (order == "A" and a.flags.fnc):
        return _reshape(a.T, sizes[::-1], copy=copy).T
    if copy is False and not view_through(a._view or whole(a._form), reshaping(a.shape, sizes)):
        raise ValueError(f"an array with strides {a.strides} cannot take the shape {sizes} without a copy")
    return (a.copy() if copy else a)._viewed(reshaping(a.shape, sizes))


@implements(np.ravel)
def _ravel(a: Any, order: str = "C") -> Any:
    laid_out = a if order == "C" else a.transpose(memory_order(a, order))
    return _reshape(laid_out, -1, copy=True if a._view and not laid_out.flags.c_contiguous else None)


@implements(np.broadcast_to)
def _broadcast_to(array: Any, shape: Any, subok: bool = False) -> Any:
    return array._broadcast(checked_shape(shape))


@implements(np.flip)
def _flip(m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else axis_numbers(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if i in axes else 1) for i in range(m.ndim))]


implements(np.flipud)(lambda m: _flip(m, 0))
implements(np.fliplr)(lambda m: _flip(m, 1))


@implements(np.rot90)
def _rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    if len(numbers := axis_numbers(axes, m.ndim)) != 2:
        raise ValueError(f"axes must name two axes, not {axes!r}")
    (i, j), turns = numbers, integer("k", k, most=None) % 4
    flipped = _flip(m, [(), j, (i, j), i][turns])
    return _swapaxes(flipped, i, j) if turns % 2 else flipped


@implements(np.real)
def _real(val: Any) -> Any:
    return _part(val, 0) if val.dtype.kind == "c" else val


@implements(np.imag)
def _imag(val: Any) -> Any:
    return _part(val, 1) if val.dtype.kind == "c" else np.zeros_like(val)


def _part(z: Any, index: int) -> Any:
    return z._viewed(view_as_real_node(z.ndim), *selecting((..., index), (*z.shape, 2)))
