"""The definition of `wgpool.compat.onnx.run`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _pooling, _windows as _w

__all__ = ["run"]

_OPERATORS = ["MaxPool", "AveragePool", "LpPool", "GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool", "MaxUnpool"]


def _table(x: _w.NDArray, a: dict[str, Any]) -> _w.Table:
    n, table = x.ndim - 2, {}
    auto_pad, pads = str(a.get("auto_pad", "")), _w.each(a.get("pads", 0), 2 * n)
    columns = (_w.each(a.get(name, 1), n) for name in ("kernel_shape", "strides", "dilations"))
    for axis, k, s, d, low, high in zip(range(2, x.ndim), *columns, pads[:n], pads[n:], strict=True):
        size, extent = x.shape[axis], d * (k - 1) + 1
        if "SAME" in auto_pad:
            needed = (math.ceil(size / s) - 1) * s + extent - size
            low = math.trunc((needed + 1) / 2 if "LOWER" in auto_pad else needed / 2)
            high = needed - low
        count = (math.ceil if a.get("ceil_mode") else math.floor)((size + low + high - extent) / s) + 1
        if a.get("ceil_mode") and (count - 1) * s >= size + low:
            count -= 1
        table[axis] = _w.sliding(
            size, count, k, s, low, d, range(-low, size + high) if a.get("count_include_pad") else None
        )
    return table


@_w.definition
def run(op_type: str, inputs: Sequence[Any], *, outputs: int = 1, **attributes: Any) -> list[_w.NDArray]:
    if op_type not in _OPERATORS:
        raise ValueError(f"op_type {op_type!r} is unsupported; it must be one of {_OPERATORS}")
    x, n = _w.array(inputs[0]), np.ndim(inputs[0]) - 2
    if op_type == "MaxUnpool":
        k, s, pads = attributes["kernel_shape"], attributes.get("strides", 1), attributes.get("pads", [0] * 2 * n)
        shape = (*x.shape[:2], *((np.array(x.shape[2:]) - 1) * s + k - pads[:n] - pads[n:]))
        given = len(inputs) > 2 and inputs[2] is not None
        return [_pooling.unpooled(x, np.asarray(inputs[1]), tuple(inputs[2]) if given else shape)]
    table = _pooling.whole(x, range(2, x.ndim)) if op_type.startswith("Global") else _table(x, attributes)
    if "Lp" in op_type:
        return [_pooling.norm(np.abs(x), table, attributes.get("p", 2))]
    if "Average" in op_type:
        return [_w.mean(x, table)]
    values = _pooling.floored_max(x, table) if op_type == "MaxPool" else _w.extreme(x, table, "max")
    if outputs == 1:
        return [values]
    numbers = np.arange(x.size, dtype=np.int64).reshape(x.shape)
    if attributes.get("storage_order"):
        numbers = numbers.reshape(*x.shape[:2], *x.shape[:1:-1]).transpose(0, 1, *range(x.ndim - 1, 1, -1))
    return [values, np.append(numbers.ravel(), -1)[_w.locate(x, table, "max")]]
