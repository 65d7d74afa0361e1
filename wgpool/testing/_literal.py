"""Writes arguments as Python text, for a failure that can be pasted and run."""

import inspect
import re
from typing import Any

import numpy as np

from .._form import NDArray

# The zeros of an array of up to this many elements are written out in a reproducer.
_MOST_SPELLED = 24
# Source text that needs no import before it.
_BFLOAT16 = "__import__('ml_dtypes').bfloat16"


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if inspect.isfunction(value):
        return f"{value.__module__}.{value.__qualname__}"
    if not isinstance(value, np.ndarray):
        return re.sub(r"\b(nan|inf)\b", r"np.\1", repr(value))
    if value.dtype.kind == "b" and value.view(np.uint8).max(initial=0) > 1:
        return f"{literal(value.view(np.uint8))}.view(bool)"
    order = sorted(range(value.ndim), key=lambda axis: -abs(value.strides[axis]))
    if value.flags.c_contiguous or not value.transpose(order).flags.c_contiguous:
        order = list(range(value.ndim))
    laid = value.transpose(order)
    dtype = repr(value.dtype.name if value.dtype.isnative else value.dtype.str)
    if value.dtype.name == "bfloat16":
        if not value.dtype.isnative:
            return f"{literal(value.astype(value.dtype.type))}.astype(np.dtype({_BFLOAT16}).newbyteorder())"
        dtype = _BFLOAT16
    if value.size and len(set(map(repr, value.ravel().tolist()))) == 1:
        text = f"np.full({laid.shape}, {literal(value.flat[0].item())}, {dtype})"
    elif value.size > _MOST_SPELLED and (padded := _as_padded(laid)):
        text = padded
    else:
        text = f"np.array({literal(laid.tolist())}, {dtype})" if value.size else f"np.zeros({laid.shape}, {dtype})"
    return text if order == sorted(order) else f"{text}.transpose({np.argsort(order).tolist()})"


def _as_padded(x: NDArray) -> str | None:
    """Python for an array whose elements lie within a wide margin of zeros."""
    places = np.nonzero((x != 0) | np.signbit(x.real))
    box = tuple(slice(int(each.min()), int(each.max()) + 1) for each in places)
    if 2 * x[box].size > x.size:
        return None
    widths = [(cut.start, size - cut.stop) for cut, size in zip(box, x.shape, strict=True)]
    return f"np.pad({literal(x[box].copy())}, {widths})"
