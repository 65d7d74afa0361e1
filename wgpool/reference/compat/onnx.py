"""The definition of `wgpool.compat.onnx.run`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _pooling, _roi, _windows as _w

__all__ = ["run"]

_OPERATORS = ["MaxPool", "AveragePool", "LpPool", "GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool", "MaxUnpool"]
_OPERATORS += ["MaxRoiPool", "RoiAlign", "QLinearAveragePool", "QLinearGlobalAveragePool"]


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
        counted = range(-low, size + high) if a.get("count_include_pad") else None
        table[axis] = _w.sliding(size, count, k, s, low, d, counted)
    return table


def _roi_align(x: _w.NDArray, corners: _w.NDArray, numbers: _w.NDArray, a: dict[str, Any]) -> _w.NDArray:
    # A narrow type may not hold the number of an image.
    corners = corners.astype(np.int64 if corners.dtype.kind in "iu" else f"f{max(corners.itemsize, 4)}")
    boxes, counts = np.insert(corners, 0, numbers, 1), (a.get("output_height", 1), a.get("output_width", 1))
    scale, ratio = a.get("spatial_scale", 1.0), a.get("sampling_ratio", 0)
    aligned = "output" not in str(a.get("coordinate_transformation_mode"))
    return _roi.sampled_rois(x, boxes, counts, scale, ratio, aligned, greatest="max" in str(a.get("mode")))


def _quantised(x: _w.NDArray, whole: bool, constants: Sequence[Any], a: dict[str, Any]) -> _w.NDArray:
    given = (0 if each is None else each for each in [*constants, None][:4])
    x_scale, x_zero, y_scale, y_zero = (np.ravel(each).astype(np.float32) for each in given)
    x = np.moveaxis(x, -1, 1) if a.get("channels_last") else x
    table = _pooling.whole(x, range(2, x.ndim)) if whole else _table(x, a)
    sums = _w.total(x.astype(np.int64) - int(x_zero[0]), table).astype(np.float32)
    taps = np.array([math.prod(each.elements.shape[1] for each in table.values())], np.float32)
    if all(each.elements.tolist() == [list(range(x.shape[axis]))] for axis, each in table.items()):
        y = np.rint(sums * np.minimum(x_scale / (y_scale * taps), np.finfo(np.float32).max)) + y_zero
    else:
        counts = taps if a.get("count_include_pad") else _w.divisors(table, x.ndim).astype(np.float32)
        y = np.rint(sums * x_scale / counts / y_scale + y_zero)
    result: _w.NDArray = np.clip(y, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max).astype(x.dtype)
    return np.moveaxis(result, 1, -1) if a.get("channels_last") else result


@_w.definition
def run(op_type: str, inputs: Sequence[Any], *, outputs: int = 1, **attributes: Any) -> list[_w.NDArray]:
    if op_type not in _OPERATORS:
        raise ValueError(f"op_type {op_type!r} is unsupported; it must be one of {_OPERATORS}")
    x, n = _w.array(inputs[0]), np.ndim(inputs[0]) - 2
    if op_type == "MaxRoiPool":
        return [_roi.roi_pool(x, inputs[1], attributes["pooled_shape"], attributes.get("spatial_scale", 1.0))]
    if op_type == "RoiAlign":
        return [_roi_align(x, _w.array(inputs[1]), _w.array(inputs[2]), attributes)]
    if op_type.startswith("QLinear"):
        return [_quantised(x, "Global" in op_type, inputs[1:], attributes)]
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
