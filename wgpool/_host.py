"""Turns whatever a caller passes into a numpy array, and refuses masked cells on the way."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._form import NDArray

MASKED = "masked arrays are not supported; fill the masked cells first, as with numpy.ma.filled(x, numpy.nan)"
# numpy refuses lists that are nested more deeply than this.
MAX_NESTING = 64
_NEVER_MASKED = int, float, complex, str, bytes, bytearray, memoryview, range, np.generic, Mapping


def is_dask(x: Any) -> bool:
    return hasattr(x, "__dask_graph__") and hasattr(x, "map_blocks") and hasattr(x, "numblocks")


def is_stored(x: Any) -> bool:
    """Whether `x` is like a Zarr array or an HDF5 dataset, which is best read a box at a time."""
    names = "shape", "dtype", "chunks", "__getitem__", "__setitem__"
    return all(hasattr(x, name) for name in names) and not hasattr(x, "__dask_graph__")


def as_host(x: Any) -> NDArray:
    """Whatever numpy or DLPack can view or convert, except a masked array."""
    if type(x) is np.ndarray:
        return x
    if _has_mask(x):
        raise TypeError(MASKED)
    try:
        return unmasked(x)
    except RuntimeError as error:
        raise TypeError(f"numpy cannot convert this {type(x).__name__}: {error}") from None


def unmasked(x: Any) -> NDArray:
    """As `numpy.asarray`, but a masked cell is refused, where numpy would uncover the value behind it.

    A mask that hides nothing is accepted, because netCDF gives one to everything that it reads.
    """
    return np.asarray(_checked(x, MAX_NESTING))


def unmasked_chunks(x: Any) -> Any:
    """A Dask array that checks each chunk of `x` by itself, because Dask may drop a mask when it joins chunks."""
    return x.map_blocks(unmasked, meta=np.empty((0,) * x.ndim, x.dtype))


def _checked(x: Any, depth: int) -> Any:
    """`x` with each array in it read and checked, ready for `numpy.asarray`."""
    if type(x) is np.ndarray or isinstance(x, _NEVER_MASKED):
        return x
    if _is_nested(x):
        if all(issubclass(kind, _NEVER_MASKED) for kind in set(map(type, x))):
            return x
        if not depth:
            raise ValueError(f"the sequence is nested more than {MAX_NESTING} deep")
        return [_checked(each, depth - 1) for each in x]
    cells = np.asanyarray(_read(x))
    if np.any(getattr(cells, "mask", False)):
        raise TypeError(MASKED)
    return np.asarray(cells)


def _is_nested(x: Any) -> bool:
    """Whether numpy would convert `x` item by item, as it does a list."""
    whole = "shape", "__array__", "__array_interface__", "__array_struct__", "__dlpack__"
    if type(x) in (list, tuple):
        return True
    if not hasattr(x, "__len__") or not hasattr(x, "__getitem__") or any(hasattr(x, name) for name in whole):
        return False
    try:
        memoryview(x).release()  # numpy views a buffer, such as a ctypes array, as a whole
    except TypeError:
        return True
    return False


def _read(x: Any) -> Any:
    """The cells of `x`, by a way that keeps their mask. The `__array__` of many containers drops it."""
    if isinstance(x, np.ndarray):
        return x
    if is_dask(x):
        return unmasked_chunks(x).compute()
    if hasattr(x, "__dask_graph__") and getattr(x, "chunks", None) and is_dask(getattr(x, "data", None)):
        return _read(x.data)  # xarray around Dask
    if is_stored(x) or _slices_have_masks(x):
        return x[(*(slice(0, size) for size in x.shape), ...)]
    return np.from_dlpack(x) if hasattr(x, "__dlpack__") and not hasattr(x, "__array__") else x


def _slices_have_masks(x: Any) -> bool:
    """Tries an empty slice, which reads nothing. What cannot be sliced like an array may raise anything."""
    with contextlib.suppress(Exception):
        return _has_mask(x[(slice(0, 0),) * len(x.shape)])
    return False


def _has_mask(x: Any) -> bool:
    return isinstance(x, np.ndarray) and hasattr(x, "mask")
