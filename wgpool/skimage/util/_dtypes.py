"""An integer image spans its dtype's range, and a float one 0 or -1 to 1."""

from typing import Any

import numpy as np

from ..._errors import warn
from ..._form import DType
from .._calls import on_gpu
from .._shared import as_float, extremes, float_dtype, is_float, nominal_range


def _copied(x: Any, force_copy: bool) -> Any:
    return x.copy() if force_copy else x


@on_gpu
def img_as_float(image: Any, force_copy: bool = False) -> Any:
    """Scales integers to float64, and leaves floats as they are."""
    return _copied(image if is_float(image) else as_float(image), force_copy)


@on_gpu
def img_as_float32(image: Any, force_copy: bool = False) -> Any:
    """Scales integers to float32, and casts floats."""
    return _copied(as_float(image, dtype="f4"), force_copy)


def as_unsigned(x: Any, dtype: DType) -> Any:
    top = nominal_range(dtype)[1]
    if x.dtype == dtype or not x.size:
        return x.astype(dtype, copy=False)
    if x.dtype == bool:
        return x.astype(dtype) * top
    if is_float(x):
        if (found := extremes(x))[0] < -1 or found[1] > 1:
            raise ValueError(f"a float image must lie between -1 and 1, but spans {found[0]} to {found[1]}")
        return np.clip(np.rint(x.astype(float_dtype(x)) * top), 0, top).astype(dtype)
    old, new, x = nominal_range(x.dtype)[1].bit_length(), top.bit_length(), np.maximum(x, 0)
    if old < new:
        # The bits repeat until they fill the new width.
        repeats = -(-new // old)
        return (x.astype("u4") * sum(1 << old * i for i in range(repeats)) >> old * repeats - new).astype(dtype)
    if (greatest := int(x.max())) > top:
        return (x >> old - new).astype(dtype)
    warn(f"Downcasting {x.dtype} to {dtype} without scaling, since its greatest value is {greatest}")
    return x.astype(dtype)


@on_gpu
def img_as_ubyte(image: Any, force_copy: bool = False) -> Any:
    """Scales to 0 to 255. Negative values become 0, and wider integers that fit already are only cast."""
    return _copied(as_unsigned(image, np.dtype("u1")), force_copy)


@on_gpu
def img_as_uint(image: Any, force_copy: bool = False) -> Any:
    """Scales to 0 to 65,535. See `img_as_ubyte`."""
    return _copied(as_unsigned(image, np.dtype("u2")), force_copy)


@on_gpu
def invert(image: Any, signed_float: bool = False) -> Any:
    """Mirrors the range of the dtype. That of floats is 0 to 1, or with `signed_float` -1 to 1."""
    return (-image if signed_float else 1 - image) if is_float(image) else ~image
