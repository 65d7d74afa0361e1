"""`x[key]` and `x[key] = value` for every kind of key, `take`, and the indices of the elements that are not zero."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from ..._errors import BadIndexError
from ..._form import dense_strides
from ..._host import as_host, is_dask
from ..._primitives.compact import block_counts, block_length, compact
from ..._primitives.copy.indexing import axis_number, selecting
from ..._primitives.lookup import gather
from .. import by_label
from ..arguments import choice
from ..core import ArrayCore, compute, leader_of, on_host
from ..dispatch import implements
from ..symbolic import composed
from .reductions import checked

ALL = slice(None)


def _is_basic(part: Any) -> bool:
    return part is None or part is ... or type(part) in (slice, int) or isinstance(part, np.integer)


@implements(operator.getitem)
def _getitem(x: Any, key: Any) -> Any:
    parts = key if isinstance(key, tuple) else (key,)
    if all(map(_is_basic, parts)):
        view = x._viewed(*selecting(parts, x.shape))
        if view.shape or ... in parts:
            return view
        (element := view.copy())._is_scalar = True
        return element
    if x.dtype.kind == "c":
        return on_host(x)[on_host(key)]
    view, indices, place = _Picking.of(x, parts)
    if _is_mask(indices[0]):
        return _compacted(indices[0], view).reshape(-1, *view.shape[indices[0].ndim :])
    return _picked(view, *indices, place=place)


@implements(operator.setitem)
def _setitem(x: Any, key: Any, value: Any) -> None:
    parts = key if isinstance(key, tuple) else (key,)
    if all(map(_is_basic, parts)):
        x._viewed(*selecting(parts, x.shape))._assign(value)
        return
    view, indices, place = _Picking.of(x, parts)
    own = leader_of([view, value, *indices])._adopt(view)
    if _is_mask(mask := indices[0]):
        rest = view.shape[mask.ndim :]
        if math.prod((shape := np.shape(value))[: max(len(shape) - len(rest), 0)]) == 1:
            view._assign(_replaced_where(own, mask, own._as_own(value, rest)))
            return
        indices = list(np.nonzero(mask))
    shape = *view.shape[:place], *_common_shape(indices), *view.shape[place + len(indices) :]
    view._assign(_replaced_at(own, own._as_own(value, shape), *indices, place=place))


def _is_mask(index: Any) -> bool:
    return bool(index.dtype == bool)


class _Picking(NamedTuple):
    """What a key with arrays in it means."""

    view: Any  # what its other parts select
    indices: list[Any]  # integer arrays for consecutive axes of that; or else one mask for its first axes
    place: int  # the first of those axes

    @staticmethod
    def of(x: Any, key: tuple[Any, ...]) -> "_Picking":
        parts = [part if _is_basic(part) else _as_index(part) for part in key]
        # As in numpy, the indexed axes stay in their place unless a slice comes between them. Integers count too.
        picking = [i for i, part in enumerate(parts) if not (part is None or part is ... or type(part) is slice)]
        stay = picking[-1] - picking[0] < len(picking)
        named = sum(1 if _is_basic(part) or not _is_mask(part) else part.ndim for part in parts if part is not None)
        basic, indices, axes, ndim = list[Any](), list[Any](), list[int](), 0
        for part in parts:
            if _is_basic(part):
                basic.append(part)
                ndim += x.ndim - named + 1 if part is ... else part is None or type(part) is slice
                continue
            if _is_mask(part) and not part.ndim:
                basic.append(None)
                part = part.reshape(1)
            else:
                basic += [ALL] * (part.ndim if _is_mask(part) else 1)
            indices.append(part)
            axes += range(ndim, ndim := ndim + (part.ndim if _is_mask(part) else 1))
        view, place = x._viewed(*selecting(tuple(basic), x.shape)), axes[0] if stay else 0
        view = np.moveaxis(view, axes, range(place, place + len(axes)))
        sizes, arrays = list(view.shape[place:]), list[Any]()
        for index in indices:
            own = tuple(sizes.pop(0) for _ in range(index.ndim if _is_mask(index) else 1))
            if not _is_mask(index):
                arrays.append(_within(index, own[0]))
            elif index.shape != own:
                raise IndexError(f"a mask of shape {index.shape} does not match the axes that it indexes, of {own}")
            else:
                arrays += [index] if len(indices) == 1 and not place and view.size else np.nonzero(index)
        _common_shape(arrays)
        return _Picking(view, arrays, place)


def _as_index(part: Any) -> Any:
    if not isinstance(part, ArrayCore) and not is_dask(part):
        part = np.asarray(part, np.int64) if isinstance(part, list | tuple) and not np.size(part) else as_host(part)
    if part.dtype.kind not in "biu":
        raise IndexError(
            f"an index must be an integer, a slice, None, ... or an array of integers or bools, not {part.dtype}"
        )
    return part


def _within(index: Any, size: int) -> Any:
    """An index on the host is checked now, and any other on the device."""
    for end in (index.min(), index.max()) if isinstance(index, np.ndarray) and index.size else ():
        if not -size <= int(end) < size:
            raise IndexError(f"index {end} is out of bounds for an axis of size {size}")
    return index


def _common_shape(indices: list[Any]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(index.shape for index in indices))
    except ValueError:
        raise IndexError(f"indices of shapes {[index.shape for index in indices]} do not broadcast together") from None


def _flat_index(indices: tuple[Any, ...], sizes: tuple[int, ...]) -> Any:
    """One index for several axes, which counts from their start."""
    flat: Any = 0
    is_bad: Any = False
    for index, size, stride in zip(indices, sizes, dense_strides(sizes), strict=True):
        is_bad = is_bad | (index < -size) | (index >= size)
        flat = flat + (index.astype(np.int64) + (index < 0) * size) * stride
    return checked(flat, is_bad, f"an index is out of bounds for axes of sizes {sizes}", BadIndexError)


@composed
def _picked(x: Any, *indices: Any, place: int) -> Any:
    sizes = x.shape[place : place + len(indices)]
    table = x.reshape(*x.shape[:place], math.prod(sizes), *x.shape[place + len(indices) :])
    return compute("take", gather, table, indices[0] if len(indices) == 1 else _flat_index(indices, sizes), axis=place)


@composed
def _replaced_where(x: Any, mask: Any, value: Any) -> Any:
    return np.where(mask[(..., *[None] * value.ndim)], value, x)


@composed
def _replaced_at(x: Any, values: Any, *indices: Any, place: int) -> Any:
    """Each element takes the last of the values whose index names it."""
    before, sizes, after = x.shape[:place], x.shape[place : place + len(indices)], x.shape[place + len(indices) :]
    flat = _flat_index(indices, sizes).reshape(-1)
    if flat.size >> 32:
        raise ValueError(f"{flat.size:,} indices are above the limit of 2^32 - 1 for one assignment")
    if not flat.size:
        return x
    occurs, _, last = by_label.extremes(flat, None, slots=math.prod(sizes), axes=[0])
    new = _picked(values.reshape(*before, flat.size, *after), last.reshape(sizes), place=place)
    return np.where(occurs.reshape(*sizes, *[1] * len(after)), new, x)


@implements(np.take)
def _take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    a, place = (a.reshape(-1), 0) if axis is None else (a, axis_number(axis, a.ndim))
    index, size = _as_index(indices), a.shape[place]
    if choice("mode", mode, ("raise", "wrap", "clip")) != "raise" or _is_mask(index):
        index = index.astype(np.int64)
        index = index % size if mode == "wrap" else np.clip(index, 0, size - 1) if mode == "clip" else index
    return a[(*[ALL] * place, index)]


def _compacted(mask: Any, *values: Any, flat: bool = True) -> Any:
    """As `compact`. It waits for the number of results."""
    own: Any = leader_of([mask, *values])
    mask = own._adopt(mask)
    if values:
        mask = mask[(..., *[None] * (values[0].ndim - mask.ndim))]._broadcast(values[0].shape)
    block = block_length(mask.size, own._tile_elements())
    counts = compute("count", block_counts, mask, block=block).numpy().tobytes() if mask.size else b""
    return compute("compact", compact, mask, *values, block=block, counts=counts, flat=flat)


implements(np.flatnonzero)(lambda a: _compacted(a))


@implements(np.nonzero)
def _nonzero(a: Any) -> Any:
    if not a.ndim:
        raise ValueError("an array with no axes has no indices to give; write numpy.nonzero(x.reshape(1))")
    return (_compacted(a),) if a.ndim == 1 else tuple(_compacted(a, flat=False))


@implements(np.argwhere)
def _argwhere(a: Any) -> Any:
    return _compacted(a, flat=False).T if a.ndim else _compacted(a)[:, None][:, :0]
