"""Element-wise functions, joins, padding and shifting. They promote as numpy 2 does, whichever numpy is installed."""

from typing import Any

import numpy as np

from . import _windows as w
from ._windows import NDArray, definition

__all__ = [
    "abs", "clip", "concatenate", "exp", "isnan", "log", "maximum", "minimum", "pad", "sqrt", "stack", "tensor_shift",
    "where",
]  # fmt: skip


def _common(dtypes: list[Any]) -> Any:
    """bfloat16 holds any dtype of one byte, and else counts as float32. Before 0.7, ml_dtypes refuses most pairs."""
    brains = [dtype for dtype in dtypes if dtype.name == "bfloat16"]
    if brains and all(dtype in brains or dtype.itemsize == 1 for dtype in dtypes):
        return brains[0]
    return np.result_type(bool, *(np.float32 if dtype in brains else dtype for dtype in dtypes))


def _promoted(*operands: Any) -> list[NDArray]:
    """The operands in their common dtype. A Python number counts only if it is of a higher kind than the arrays."""
    numbers = [x for x in operands if type(x) in (bool, int, float)]
    dtype = _common([w.array(x).dtype for x in operands if type(x) not in (bool, int, float)])
    if w.kind_of(dtype) != "f" and float in map(type, numbers):
        dtype = np.dtype(np.float64)
    elif dtype.kind == "b" and int in map(type, numbers):
        dtype = np.dtype(np.int64)
    return [np.array(x, dtype) if type(x) in (bool, int, float) else w.array(x).astype(dtype) for x in operands]


def _of_floats(function: Any, x: Any) -> NDArray:
    """Computed in float64, and rounded to the narrowest float that holds the elements."""
    (elements,) = _promoted(x)
    dtype = elements.dtype if w.kind_of(elements.dtype) == "f" else np.promote_types(elements.dtype, np.float16)
    return np.asarray(function(elements.astype(np.float64))).astype(dtype)


@definition
def where(condition: Any, x: Any, y: Any, /) -> NDArray:
    return np.where(w.array(condition), *_promoted(x, y))


@definition
def clip(a: Any, a_min: Any = None, a_max: Any = None) -> NDArray:
    (a,) = _promoted(a)
    if a.dtype.kind in "iu":
        a_min = None if type(a_min) is int and a_min < np.iinfo(a.dtype).min else a_min
        a_max = None if type(a_max) is int and a_max > np.iinfo(a.dtype).max else a_max
    result, low, high = _promoted(a, *(a if bound is None else bound for bound in (a_min, a_max)))
    result = result if a_min is None else np.maximum(result, low)
    return np.asarray(result if a_max is None else np.minimum(result, high))


@definition
def minimum(x1: Any, x2: Any, /) -> NDArray:
    return np.asarray(np.minimum(*_promoted(x1, x2)))


@definition
def maximum(x1: Any, x2: Any, /) -> NDArray:
    return np.asarray(np.maximum(*_promoted(x1, x2)))


@definition
def abs(x: Any, /) -> NDArray:
    return np.asarray(np.abs(*_promoted(x)))


@definition
def sqrt(x: Any, /) -> NDArray:
    return _of_floats(np.sqrt, x)


@definition
def exp(x: Any, /) -> NDArray:
    return _of_floats(np.exp, x)


@definition
def log(x: Any, /) -> NDArray:
    return _of_floats(np.log, x)


@definition
def isnan(x: Any, /) -> NDArray:
    return np.asarray(np.isnan(w.array(x)))


@definition
def concatenate(arrays: Any, axis: Any = 0) -> NDArray:
    return np.concatenate(_promoted(*map(w.array, arrays)), axis)


@definition
def stack(arrays: Any, axis: Any = 0) -> NDArray:
    return np.stack(_promoted(*map(w.array, arrays)), axis)


@definition
def pad(x: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> NDArray:
    x = w.array(x)
    widths = np.broadcast_to(pad_width, (x.ndim, 2))
    kept = tuple(slice(max(-low, 0), size - max(-high, 0)) for size, (low, high) in zip(x.shape, widths, strict=True))

    def padded(elements: NDArray, constant: Any) -> NDArray:
        if not x.ndim:
            return elements.copy()
        if mode == "constant":
            return np.pad(elements[kept], np.maximum(widths, 0), constant_values=constant)
        elements = elements[kept]
        for axis, (low, high) in enumerate(np.maximum(widths, 0)):
            elements = np.take(elements, w.bordered(elements.shape[axis], low, high, mode), axis)
        return elements

    w.record(lambda grad: w.routed(grad, padded(np.arange(x.size).reshape(x.shape), -1), x.shape))
    return padded(x, constant_values)


@definition
def tensor_shift(x: NDArray, pad_x: int, width: int | None = None) -> NDArray:
    width = x.shape[-1] - pad_x if width is None else width
    x[..., pad_x : pad_x + width] = x[..., :width].copy()
    x[..., :pad_x] = 0
    return x
