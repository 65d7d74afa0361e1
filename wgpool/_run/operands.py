"""The kinds of array that a call takes and fills, and the checks on `out=`."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import Array, as_host
from .._form import Form, supported


def is_dask(x: Any) -> bool:
    return hasattr(x, "__dask_graph__") and hasattr(x, "map_blocks") and hasattr(x, "numblocks")


def is_stored(x: Any) -> bool:
    """Whether `x` is like a Zarr array or an HDF5 dataset, which is best read a box at a time."""
    names = "shape", "dtype", "chunks", "__getitem__", "__setitem__"
    return all(hasattr(x, name) for name in names) and not hasattr(x, "__dask_graph__")


def operand(x: Any) -> tuple[Any, Form]:
    """`x` as an `Array`, a numpy array, a stored one or a Dask one, and its form."""
    if type(x) is Array:
        return x, x._form
    if type(x) is not np.ndarray and (is_dask(x) or is_stored(x)):
        if any(size != size for size in x.shape):
            raise ValueError("the Dask array has chunks of unknown size; call compute_chunk_sizes() first")
        return x, Form.of(x.shape, supported(x.dtype))
    host = as_host(x)
    return host, Form.of_host(host)


def checked_outs(out: Any, results: Sequence[Form], inputs: Sequence[Any], several: bool) -> list[Any]:
    if several and not (isinstance(out, tuple | list) and len(out) == len(results)):
        raise ValueError(f"out must be a sequence of {len(results)} arrays, one for each result")
    outs = list(out) if several else [out]
    for each, form in zip(outs, results, strict=True):
        if not (isinstance(each, Array | np.ndarray) or is_stored(each)):
            raise TypeError(f"out must be a numpy array, an Array, a Zarr array or an HDF5 dataset, not {type(each)}")
        if isinstance(each, np.ndarray):
            as_host(each)
        if tuple(each.shape) != form.shape or np.dtype(each.dtype).newbyteorder("=") != form.dtype:
            raise ValueError(
                f"out is {each.dtype} of shape {each.shape}, but the result is {form.dtype} of {form.shape}"
            )
        if not is_writable(each):
            raise ValueError("out is read-only, or has cells that share memory")
        if any(overlap(each, x) for x in inputs):
            raise ValueError("out overlaps the input")
    if any(overlap(a, b) for a, b in itertools.combinations(outs, 2)):
        raise ValueError("the arrays of out overlap each other")
    return outs


def is_writable(x: Any) -> bool:
    if isinstance(x, np.ndarray):
        repeats = x.size and any(n > 1 and not stride for n, stride in zip(x.shape, x.strides, strict=True))
        return bool(x.flags.writeable) and not repeats
    return not getattr(x, "read_only", False) and getattr(getattr(x, "file", None), "mode", "r+") != "r"


def overlap(a: Any, b: Any) -> bool:
    if isinstance(a, Array) and isinstance(b, Array):
        return bool(a._storage and b._storage) and a._held.buffers[0].raw is b._held.buffers[0].raw
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        (path_a, low_a, high_a), (path_b, low_b, high_b) = _file_range(a), _file_range(b)
        if path_a and path_a == path_b and low_a - _address(a) != low_b - _address(b):
            return low_a < high_b and low_b < high_a
        try:
            return bool(np.shares_memory(a, b, max_work=100_000))  # type: ignore[arg-type, unused-ignore]
        except np.exceptions.TooHardError:
            return True
    if type(a) is not type(b):
        return False
    if hasattr(a, "store_path"):  # Zarr
        return str(a.store_path) == str(b.store_path) or _folder(a) == _folder(b)
    return a is b or (hasattr(a, "id") and bool(a.id == b.id))  # HDF5


def _folder(x: Any) -> object:
    root = getattr(x.store, "root", None)
    return os.path.realpath(os.path.join(root, x.path)) if root else object()


def _address(x: Any) -> int:
    """Of the lowest byte."""
    back = sum((n - 1) * stride for n, stride in zip(x.shape, x.strides, strict=True) if stride < 0)
    return int(x.__array_interface__["data"][0] + back)


def _file_range(x: Any) -> tuple[object, int, int]:
    """The file that `x` maps, if any, and the bytes of it that `x` spans. Two maps of a file share no address."""
    root = x
    while isinstance(root.base, np.ndarray):
        root = root.base
    if not isinstance(root, np.memmap) or not root.filename or not x.size:
        return None, 0, 0
    low = root.offset + _address(x) - _address(root)
    span = x.itemsize + sum((n - 1) * abs(stride) for n, stride in zip(x.shape, x.strides, strict=True))
    return os.path.realpath(root.filename), low, low + span
