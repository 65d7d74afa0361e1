"""The definitions of `wgpool.compat.ggml`."""

from typing import Any

import numpy as np

from .. import _windows as _w
from .._gradients import vjp as _vjp
from .._pooling import floored_max as _floored_max

__all__ = ["pool_1d", "pool_2d", "pool_2d_back"]


def _windows(size: int, k: int, s: int, p: float) -> _w.Windows:
    return _w.sliding(size, int((size + 2 * p - k) / s + 1), k, s, int(p))


@_w.definition
def pool_2d(x: Any, op: str, k0: int, k1: int, s0: int, s1: int, p0: float, p1: float) -> _w.NDArray:
    x = _w.array(x).astype(np.float32)
    table = {x.ndim - 2: _windows(x.shape[-2], k1, s1, p1), x.ndim - 1: _windows(x.shape[-1], k0, s0, p0)}
    return _floored_max(x, table) if op == "max" else _w.mean(x, table, k0 * k1)


@_w.definition
def pool_1d(x: Any, op: str, k0: int, s0: int, p0: int) -> _w.NDArray:
    x = _w.array(x).astype(np.float32)
    windows = _windows(x.shape[-1], k0, s0, p0)
    if op == "max":
        return _floored_max(x, {x.ndim - 1: windows})
    return _w.mean(x, {x.ndim - 1: windows._replace(divisors=np.maximum(windows.divisors, 1))})


@_w.definition
def pool_2d_back(grad: Any, x: Any, op: str, k0: int, k1: int, s0: int, s1: int, p0: float, p1: float) -> _w.NDArray:
    return _vjp(pool_2d, _w.array(x).astype(np.float32), op, k0, k1, s0, s1, p0, p1)[1](grad)
