"""Turns whatever a caller passes into a numpy array, and never uncovers a masked element on the way."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._form import NDArray, supported
from ._store import as_store

MASKED = (
    "masked elements cannot be left out here; fill them first, as with numpy.ma.filled(x, numpy.nan). "
    "Only a call that could take a nodata leaves them out, and only outside fuse. "
    "For that, a Dask array must say that its chunks are masked, as dask.array.ma.masked_array(x) does"
)
# numpy refuses lists that are nested more deeply than this.
MAX_NESTING = 64
_NEVER_MASKED = int, float, complex, str, bytes, bytearray, memoryview, range, np.generic, Mapping


def is_dask(x: Any) -> bool:
    return hasattr(x, "__dask_graph__") and hasattr(x, "map_blocks") and hasattr(x, "numblocks")


def has_mask(x: Any) -> bool:
    return isinstance(x, np.ndarray) and hasattr(x, "mask")


def hides_elements(x: Any) -> bool:
    """Whether `x` is a masked array with a masked element, or a list that holds one."""
    return any(map(hides_elements, x)) if type(x) is _Items else has_mask(x) and bool(np.any(x.mask))


def as_host(x: Any, masks: bool = False) -> NDArray:
    """Whatever numpy or DLPack can view or convert. A masked element is refused, unless `masks` are kept."""
    if type(x) is np.ndarray:
        return x
    try:
        return _with_mask(x) if masks else unmasked(x)
    except RuntimeError as error:
        raise TypeError(f"numpy cannot convert this {type(x).__name__}: {error}") from None


def unmasked(x: Any) -> NDArray:
    """As `numpy.asarray`, but a masked element is refused, where numpy would uncover the value behind it.

    A mask that hides nothing is accepted, because netCDF gives one to everything that it reads.
    """
    if type(x) is np.ndarray:
        return x
    if hides_elements(found := _read_all(x, MAX_NESTING)):
        raise TypeError(MASKED)
    return np.asarray(found)


def mask_of(x: Any) -> NDArray:
    """A bool for each element of an array, whether it has a mask or not."""
    if has_mask(x) and np.shape(x.mask) == x.shape:
        return np.asarray(x.mask)
    return np.full_like(np.asarray(x), hides_elements(x), bool)


def dask_elements_and_mask(x: Any) -> tuple[Any, Any]:
    """Takes each chunk apart by itself, because Dask may drop a mask when it joins chunks."""
    empty = np.empty((0,) * x.ndim, x.dtype)
    return x.map_blocks(np.asarray, meta=empty), x.map_blocks(mask_of, meta=empty.astype(bool))


class _Items(list[Any]):
    """The items of a sequence, after each array among them has been read."""


def _with_mask(x: Any) -> NDArray:
    """A masked array if `x` is one or has a masked element, and else a plain one."""
    found = _read_all(x, MAX_NESTING)
    if not has_mask(x) and not hides_elements(found):
        return np.asarray(found)
    if isinstance(found, np.ndarray):
        return found
    # The constant `numpy.ma.masked` is a float64, but must not decide the dtype of the elements beside it.
    elements = _mapped(found, lambda each: np.False_ if each is np.ma.masked else each)
    return np.ma.masked_array(np.asarray(elements), np.asarray(_mapped(found, mask_of)))


def _mapped(found: Any, change: Callable[[Any], Any]) -> Any:
    if type(found) is _Items:
        return [_mapped(each, change) for each in found]
    return change(found)


def _read_all(x: Any, depth: int) -> Any:
    """`x` with each array in it read, and with the mask of each still on."""
    if type(x) is np.ndarray or isinstance(x, _NEVER_MASKED):
        return x
    if store := as_store(x):
        return store[...]
    if not _is_nested(x):
        return np.asanyarray(_read(x))
    if all(issubclass(kind, _NEVER_MASKED) for kind in set(map(type, x))):
        return x
    if not depth:
        raise ValueError(f"the sequence is nested more than {MAX_NESTING} deep")
    return _Items(_read_all(each, depth - 1) for each in x)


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
    """The elements of `x`, by a way that keeps their mask. The `__array__` of many containers drops it."""
    if isinstance(x, np.ndarray):
        return x
    if is_dask(x):
        import dask

        return np.ma.masked_array(*dask.compute(*dask_elements_and_mask(x)))
    if hasattr(x, "__dask_graph__") and getattr(x, "chunks", None) and is_dask(getattr(x, "data", None)):
        return _read(x.data)  # xarray around Dask
    if str(getattr(x, "dtype", None)) == "torch.bfloat16" and not x.requires_grad:
        # PyTorch will not show numpy these elements, but will show their bits.
        return np.asarray(x.view(sys.modules["torch"].int16)).view(supported("bfloat16"))
    if hasattr(type(x), "to_numpy") and hasattr(type(x), "iloc") and x.ndim == 2 and x.size:
        # numpy makes objects of a DataFrame of nullable columns, but floats with NaN of each column alone.
        is_nullable = not all(isinstance(dtype, np.dtype) for dtype in x.dtypes)
        return np.stack([np.asarray(column) for _, column in x.items()], 1) if is_nullable else x
    if not hasattr(x, "dims") and isinstance(mask := getattr(x, "mask", None), np.ndarray) and mask.dtype == bool:
        return np.ma.masked_array(np.asarray(x), mask)  # a wrapper of a masked array, such as pint's
    return np.from_dlpack(x) if hasattr(x, "__dlpack__") and not hasattr(x, "__array__") else x
