"""The kinds of array that a call takes and fills, and the checks on `out=`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import ArgumentError
from .._form import Form, NDArray, supported
from .._gpu.device import Device, resolve
from .._host import as_host, has_mask, is_dask
from .._store import Store, as_store
from .sharing import overlap
from .storage import Resident


def operand(x: Any) -> tuple[Any, Form]:
    """`x` as an `Array`, a numpy array, a `Store` or a Dask one, and its form."""
    if isinstance(x, Resident):
        return x, x._form
    if type(x) is not np.ndarray and (lazy := x if is_dask(x) else as_store(x)) is not None:
        if any(size != size for size in lazy.shape):
            raise ValueError("the Dask array has chunks of unknown size; call compute_chunk_sizes() first")
        return lazy, Form.of(lazy.shape, supported(lazy.dtype, complex=True))
    host = as_host(x)
    return host, Form.of_host(host)


def checked_outs(out: Any, results: Sequence[Form], inputs: Sequence[Any], several: bool) -> list[Any]:
    """The arrays to fill, with a `Store` for each that is one."""
    if several and not (isinstance(out, tuple | list) and len(out) == len(results)):
        raise ValueError(f"out must be a sequence of {len(results)} arrays, one for each result")
    outs = [as_store(each, written=True) or each for each in (out if several else [out])]
    for each, form in zip(outs, results, strict=True):
        if not isinstance(each, Resident | np.ndarray | Store):
            raise TypeError(f"out must be a numpy array, an Array or a store such as a Zarr array, not {type(each)}")
        if has_mask(each):
            raise TypeError("out may be masked only in a function that takes nodata, for an input on the host")
        found = each._form if isinstance(each, Resident) else each
        if tuple(found.shape) != form.shape or np.dtype(found.dtype).newbyteorder("=") != form.dtype:
            raise ArgumentError(
                f"out is {found.dtype} of shape {found.shape}, but the result is {form.dtype} of {form.shape}"
            )
        if not is_writable(each):
            raise ValueError("out is read-only, or has elements that share memory")
        if any(overlap(each, x) for x in inputs):
            raise ValueError("out overlaps the input")
    if any(overlap(a, b) for a, b in itertools.combinations(outs, 2)):
        raise ValueError("the arrays of out overlap each other")
    return outs


def is_writable(x: Any) -> bool:
    if isinstance(x, np.ndarray):
        repeats = x.size and any(n > 1 and not stride for n, stride in zip(x.shape, x.strides, strict=True))
        return bool(x.flags.writeable) and not repeats
    if isinstance(x, Resident):
        return not x._view or x._view.is_writable
    return not isinstance(x, Store) or x.is_writable


def check_in_place(given: Any, x: Any) -> None:
    """Refuses an input unless writing to `x`, which it was converted to, changes the input itself."""
    if not isinstance(x, Resident) and not (isinstance(x, np.ndarray) and _is_view(x, given)):
        raise TypeError(
            "x is changed in place, so it must be a numpy array, an Array or something that numpy can view, "
            f"but this {type(given).__name__} can only be copied"
        )
    if not is_writable(x):
        raise ValueError("x is changed in place, but is read-only or has elements that share memory")


def _is_view(x: NDArray, given: Any) -> bool:
    """Converting twice gives one address for a view, and two for a copy."""
    return isinstance(given, np.ndarray) or as_host(given).ctypes.data == x.ctypes.data


def common_device(arrays: Sequence[Any], device: Device | None) -> Device | None:
    device = None if device is None else resolve(device)
    for x in arrays:
        if isinstance(x, Resident):
            if device is not None and device is not x._device:
                raise ValueError(f"the call is on {device}, but an array is on another device; move it with to_device")
            device = x._device
    return device
