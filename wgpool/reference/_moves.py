"""Padding and shifting."""

from typing import Any

import numpy as np

from . import _windows as w
from ._windows import NDArray, definition

__all__ = ["pad", "tensor_shift"]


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
