"""ONNX's conventions. Where its text leaves room, these are onnxruntime's."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._form import dense_strides
from .._ir.axis import Axis
from .._ir.graph import Value
from .._ir.nodes.gather import Scatter
from .._ir.reductions import counting, reduction
from .._ir.statistics import Statistic
from .arguments import choice, flag, integer, integers, require_float
from .geometry import NORM, lowest_where_empty, same_padding, too_small, window_count
from .torch_convention import check_indices
from .windows import whole_axes

_SLIDING = "auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides"
ATTRIBUTES = {
    "MaxPool": (*_SLIDING, "storage_order"),
    "AveragePool": (*_SLIDING, "count_include_pad"),
    "LpPool": (*_SLIDING, "p"),
    "GlobalMaxPool": (),
    "GlobalAveragePool": (),
    "GlobalLpPool": ("p",),
    "MaxUnpool": ("kernel_shape", "pads", "strides"),
}


def node(
    x: Value, indices: Value | None = None, *, node: tuple[str, int, Mapping[str, Any]], shape: Sequence[Any]
) -> Value | Sequence[Value]:
    op_type, outputs, attributes = node
    if unknown := set(attributes) - set(ATTRIBUTES[op_type]):
        raise TypeError(f"{op_type} has the attributes {list(ATTRIBUTES[op_type])}, not {sorted(unknown)}")
    choice("outputs", outputs, (1, 2) if op_type == "MaxPool" else (1,))
    if x.ndim < 3:
        raise ValueError(f"X must have a batch, channels and at least one more axis, but has shape {x.shape}")
    if indices is not None:
        return _unpool(x, indices, attributes, shape)
    op: str | Statistic = "max" if "Max" in op_type else "mean"
    fields: dict[str, Any] = {}
    if "Lp" in op_type:
        require_float(x, "X")
        op, fields = NORM, {"power": float(integer("p", attributes.get("p", 2), 1)), "absolute": True}
    if op_type.startswith("Global"):
        return whole_axes(x, op, range(2, x.ndim), keep=True, **fields)
    axes = _sliding(x, attributes, op == "mean")
    if op != "max":
        return reduction(x, op, axes, **fields)
    strides = dense_strides(x.shape)
    if choice("storage_order", attributes.get("storage_order", 0), (0, 1)):
        strides = strides[:2] + dense_strides(x.shape[:1:-1])[::-1]
    return lowest_where_empty(x, axes, index_strides=strides if outputs == 2 else None).with_siblings


def _geometry(x: Value, attributes: Mapping[str, Any]) -> list[tuple[int, ...]]:
    """For each spatial axis: its number, window, stride, dilation, and low and high padding."""
    n = x.ndim - 2
    if "kernel_shape" not in attributes:
        raise ValueError("the attribute kernel_shape is missing")
    sizes = (integers(name, attributes.get(name, 1), n, 1) for name in ("kernel_shape", "strides", "dilations"))
    pads = integers("pads", attributes.get("pads", 0), 2 * n, 0)
    return list(zip(range(2, x.ndim), *sizes, pads[:n], pads[n:], strict=True))


def _sliding(x: Value, attributes: Mapping[str, Any], averages: bool) -> dict[int, Axis]:
    auto_pad = attributes.get("auto_pad", "NOTSET")
    auto_pad = auto_pad.decode() if isinstance(auto_pad, bytes) else auto_pad
    choice("auto_pad", auto_pad, ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"))
    ceil, padded = (flag(name, attributes.get(name, 0)) for name in ("ceil_mode", "count_include_pad"))
    axes = {}
    for i, k, s, d, low, high in _geometry(x, attributes):
        if auto_pad != "NOTSET" and (low or high):
            raise ValueError(f"pads cannot be given with auto_pad={auto_pad!r}")
        if auto_pad.startswith("SAME"):
            total = same_padding(x.shape[i], k, s, d)
            low = int((total + (auto_pad == "SAME_LOWER")) / 2)
            high = total - low
        if (count := window_count(x, i, k, s, low, high, d, ceil)) < 0:
            raise too_small(x, i, k, low, high, d)
        axis = Axis.sliding(x.shape[i], count, k, s, low, d)
        axes[i] = counting(axis, low * padded, high * padded) if averages else axis
    return axes


def _unpool(x: Value, indices: Value, attributes: Mapping[str, Any], given: Sequence[Any]) -> Value:
    check_indices(x, indices)
    shape = [
        *x.shape[:2],
        *((x.shape[i] - 1) * s + k - low - high for i, k, s, _, low, high in _geometry(x, attributes)),
    ]
    shape = integers("output_shape", given[0] if given else shape, x.ndim, 0, None)
    return Scatter(tuple(shape), tuple(range(x.ndim)))(x, indices)
