"""The definitions of `wgpool.compat.ncnn`."""

import math
from typing import Any

import numpy as np

from .. import _pooling, _windows as _w

__all__ = ["pack4", "pooling", "pooling1d", "pooling3d", "unpack4"]


def _layer(x: _w.NDArray, n: int, p: dict[str, int]) -> _w.NDArray:
    def setting(name: str, default: int) -> list[int]:
        return [p.get(f"{name}_{letter}", p.get(f"{name}_w", default)) for letter in "dhw"[-n:]]

    op, axes = "mean" if p.get("pooling_type") else "max", range(1, n + 1)
    if p.get("global_pooling"):
        return _w.squeezed(_pooling.reduced(x, _pooling.whole(x, axes), op), axes)
    if p.get("adaptive_pooling"):
        sizes = zip(axes, setting("out", 0), strict=True)
        return _pooling.reduced(x, {i: _w.bins(x.shape[i], x.shape[i] if m == -233 else m) for i, m in sizes}, op)

    geometry = list(zip(axes, setting("kernel", 0), setting("stride", 1), strict=True))
    same = {i: k + (x.shape[i] - 1) // s * s - x.shape[i] for i, k, s in geometry}
    sides, mode, table = [("front", "behind"), ("top", "bottom"), ("left", "right")][-n:], p.get("pad_mode", 0), {}
    for (i, k, s), (first, second) in zip(geometry, sides, strict=True):
        left = p.get(f"pad_{first}", p.get("pad_left", 0))
        right = p.get(f"pad_{second}", left)
        size, low, high, tail = x.shape[i], left, right, 0
        if mode == 0 and (rest := int(math.fmod(size + low + high - k, s))):
            tail = s - rest
        if mode >= 2:
            needed = same[i] if max(same.values()) > 0 else 0
            low, high = math.trunc(needed / 2), needed - math.trunc(needed / 2)
            low, high = (high, low) if mode == 3 and first != "front" else (low, high)
            low, high = (0, needed) if needed < 0 and first == "top" else (low, high)
        count = (size + low + high + tail - k) // s + 1
        table[i] = _w.sliding(size, count, k, s, low)
        if op == "mean" and not p.get("avgpool_count_include_pad"):
            counted = range(left - low, size + high - right)
            elements, divisors = _w.sliding(size, count, k, s, low, counted=counted)
            is_counted = (elements >= counted.start) & (elements < counted.stop)
            table[i] = _w.Windows(np.where(is_counted, elements, -1), divisors)
    if op == "max":
        return _pooling.floored_max(x, table)
    return _w.mean(x, table, math.prod(setting("kernel", 0)) if p.get("avgpool_count_include_pad") else None)


@_w.definition
def pooling1d(x: Any, **params: int) -> _w.NDArray:
    return _layer(_w.array(x), 1, params)


@_w.definition
def pooling(x: Any, **params: int) -> _w.NDArray:
    return _layer(_w.array(x), 2, params)


@_w.definition
def pooling3d(x: Any, **params: int) -> _w.NDArray:
    return _layer(_w.array(x), 3, params)


@_w.definition
def pack4(x: Any, use_padding: bool = False) -> _w.NDArray:
    x = _w.array(x)
    x = np.concatenate([x, np.zeros((-len(x) % 4 * use_padding, *x.shape[1:]), x.dtype)])
    return np.stack([x[lane::4] for lane in range(4)], -1)


@_w.definition
def unpack4(x: Any) -> _w.NDArray:
    x = _w.array(x)
    return np.array(np.moveaxis(x, -1, 1).reshape(4 * len(x), *x.shape[1:-1]))
