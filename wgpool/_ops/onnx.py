"""`wgpool.compat.onnx`. Where ONNX's text leaves room, the conventions are onnxruntime's."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._form import DType, NDArray, dense_strides, kind_of
from .._frontend.arguments import choice, flag, integer, integers, require_float
from .._frontend.operation import Arguments, Operation
from .._ir import F32, Axis, Value
from .._primitives.copy.views import transpose
from .._primitives.map.elementwise import apply
from .._primitives.map.node import cast
from .._primitives.unpool.nodes import Unpool
from .._primitives.window.reductions import counting, reduction
from .._primitives.window.statistics import Statistic
from .geometry import NORM, lowest_where_empty, same_padding, too_small, window_count
from .rois import rois
from .torch_convention import check_indices
from .windows import over_whole_axes

_SLIDING = "auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides"
_BINS = "output_height", "output_width"
ATTRIBUTES = {
    "MaxPool": (*_SLIDING, "storage_order"),
    "AveragePool": (*_SLIDING, "count_include_pad"),
    "LpPool": (*_SLIDING, "p"),
    "GlobalMaxPool": (),
    "GlobalAveragePool": (),
    "GlobalLpPool": ("p",),
    "MaxUnpool": ("kernel_shape", "pads", "strides"),
    "MaxRoiPool": ("pooled_shape", "spatial_scale"),
    "RoiAlign": ("coordinate_transformation_mode", "mode", *_BINS, "sampling_ratio", "spatial_scale"),
    "QLinearAveragePool": (*(name for name in _SLIDING if name != "dilations"), "channels_last", "count_include_pad"),
    "QLinearGlobalAveragePool": ("channels_last",),
}
# For those that take more than X: how many inputs are arrays, and how many there may be in all. The rest are constants.
INPUTS = {
    "MaxUnpool": (2, (2, 3)),
    "MaxRoiPool": (2, (2,)),
    "RoiAlign": (3, (3,)),
    "QLinearAveragePool": (1, (4, 5)),
    "QLinearGlobalAveragePool": (1, (5,)),
}


def node(
    x: Value, *others: Value, node: tuple[str, int, Mapping[str, Any]], constants: Sequence[Any]
) -> Value | Sequence[Value]:
    op_type, outputs, attributes = node
    if unknown := set(attributes) - set(ATTRIBUTES[op_type]):
        raise TypeError(f"{op_type} has the attributes {list(ATTRIBUTES[op_type])}, not {sorted(unknown)}")
    choice("outputs", outputs, (1, 2) if op_type == "MaxPool" else (1,))
    if x.ndim < 3:
        raise ValueError(f"X must have a batch, channels and at least one more axis, but has shape {x.shape}")
    if op_type == "MaxUnpool":
        return _unpool(x, others[0], attributes, [each for each in constants if each is not None])
    if op_type == "MaxRoiPool":
        counts = integers("pooled_shape", _required(attributes, "pooled_shape"), 2, 1)
        return rois(x, others, counts, attributes.get("spatial_scale", 1.0))
    if op_type == "RoiAlign":
        return _roi_align(x, others, attributes)
    if op_type.startswith("QLinear"):
        return _quantised(x, "Global" in op_type, attributes, *constants)
    op: str | Statistic = "max" if "Max" in op_type else "mean"
    fields: dict[str, Any] = {}
    if "Lp" in op_type:
        require_float(x, "X")
        op, fields = NORM, {"power": float(integer("p", attributes.get("p", 2), 1)), "absolute": True}
    if op_type.startswith("Global"):
        return over_whole_axes(x, op, range(2, x.ndim), keep=True, **fields)
    axes = _sliding(x, attributes, op == "mean")
    if op != "max":
        return reduction(x, op, axes, **fields)
    strides = dense_strides(x.shape)
    if choice("storage_order", attributes.get("storage_order", 0), (0, 1)):
        strides = strides[:2] + dense_strides(x.shape[:1:-1])[::-1]
    return lowest_where_empty(x, axes, index_strides=strides if outputs == 2 else None).with_siblings


def _required(attributes: Mapping[str, Any], name: str) -> Any:
    if name not in attributes:
        raise ValueError(f"the attribute {name} is missing")
    return attributes[name]


def _word(attributes: Mapping[str, Any], name: str, *options: str) -> str:
    """An attribute that is a string. The first option is its default."""
    word = attributes.get(name, options[0])
    return choice(name, word.decode() if isinstance(word, bytes) else word, options)


def _geometry(x: Value, attributes: Mapping[str, Any]) -> list[tuple[int, ...]]:
    """For each spatial axis: its number, window, stride, dilation, and low and high padding."""
    n = x.ndim - 2
    _required(attributes, "kernel_shape")
    sizes = (integers(name, attributes.get(name, 1), n, 1) for name in ("kernel_shape", "strides", "dilations"))
    pads = integers("pads", attributes.get("pads", 0), 2 * n, 0)
    return list(zip(range(2, x.ndim), *sizes, pads[:n], pads[n:], strict=True))


def _sliding(x: Value, attributes: Mapping[str, Any], averages: bool) -> dict[int, Axis]:
    auto_pad = _word(attributes, "auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID")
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
    sides = ((x.shape[i] - 1) * s + k - low - high for i, k, s, _, low, high in _geometry(x, attributes))
    shape = [*x.shape[:2], *sides]
    shape = integers("output_shape", given[0] if given else shape, x.ndim, 0, None)
    return Unpool(tuple(shape), tuple(range(x.ndim)))(x, indices)


def _roi_align(x: Value, placing: Sequence[Value], attributes: Mapping[str, Any]) -> Sequence[Value]:
    boxes, numbers = placing
    if numbers.dtype.kind not in "iu":
        raise TypeError(f"batch_indices must be integers, not {numbers.dtype}")
    if numbers.shape != boxes.shape[:1]:
        raise ValueError(f"batch_indices has shape {numbers.shape}, but rois has {boxes.shape}")
    counts = [integer(name, attributes.get(name, 1), 1) for name in _BINS]
    ratio = integer("sampling_ratio", attributes.get("sampling_ratio", 0), 0)
    op = "mean" if _word(attributes, "mode", "avg", "max") == "avg" else "greatest term"
    aligned = _word(attributes, "coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel"
    return rois(x, placing, counts, attributes.get("spatial_scale", 1.0), sampling_ratio=ratio, op=op, aligned=aligned)


def _scale(name: str, value: Any) -> np.float32:
    given = np.asarray(value)
    if given.size != 1 or kind_of(given.dtype) not in "fiu":
        raise TypeError(f"{name} must be one number, not {value!r}")
    with np.errstate(over="ignore"):
        scale = np.float32(given.item())
    if not 0 < scale < np.inf:
        raise ValueError(f"{name} must be above 0 and finite as a float32, but is {given.item()}")
    return scale


def _zero_point(name: str, value: Any, dtype: DType) -> int:
    given = np.asarray(0 if value is None else value)
    if given.size != 1 or given.dtype.kind not in "iu":
        raise TypeError(f"{name} must be one integer, not {value!r}")
    if not np.iinfo(dtype).min <= given.item() <= np.iinfo(dtype).max:
        raise ValueError(f"{name} is {given.item()}, which {dtype} cannot hold")
    return int(given.item())


def _quantised(
    x: Value, whole: bool, attributes: Mapping[str, Any], x_scale: Any, x_zero: Any, y_scale: Any, y_zero: Any = None
) -> Value:
    """The sums are exact, and each later step is rounded to float32, so all devices round a mean the same way."""
    if x.dtype not in (np.uint8, np.int8):
        raise TypeError(f"X must be uint8 or int8, not {x.dtype}")
    x_scale, y_scale = _scale("x_scale", x_scale), _scale("y_scale", y_scale)
    x_zero, y_zero = _zero_point("x_zero_point", x_zero, x.dtype), _zero_point("y_zero_point", y_zero, x.dtype)
    if last := flag("channels_last", attributes.get("channels_last", 0)):
        x = transpose(x, (0, x.ndim - 1, *range(1, x.ndim - 1)))
    axes = {i: Axis.whole(x.shape[i]) for i in range(2, x.ndim)} if whole else _sliding(x, attributes, False)
    if 0 in x.shape[2:] or any(axis.has_empty_window for axis in axes.values()):
        raise ValueError(f"a window holds no element of X, and {x.dtype} has no NaN for its mean")
    sums = cast(reduction(apply("subtract", cast(x, np.dtype(np.int16)), x_zero), "sum", axes), F32.dtype)
    taps = math.prod(axis.taps for axis in axes.values())
    overhangs = any(any(axis.overhang) for axis in axes.values())
    if not overhangs and all(axis.taps == axis.size for axis in axes.values()):
        # For a whole plane, onnxruntime adds the zero point after it has rounded.
        with np.errstate(over="ignore"):
            gain = min(x_scale / (y_scale * np.float32(taps)), np.finfo(np.float32).max)
        y = apply("add", apply("rint", apply("multiply", sums, gain)), y_zero)
    else:
        uneven = overhangs and not attributes.get("count_include_pad")
        counts = cast(reduction(x, "count", axes), F32.dtype) if uneven else taps
        means = apply("divide", apply("multiply", sums, x_scale), counts)
        y = apply("rint", apply("add", apply("divide", means, y_scale), y_zero))
    y = cast(apply("clip", y, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max), x.dtype)
    return transpose(y, (0, *range(2, x.ndim), 1)) if last else y


class _Node(Operation):
    """Its arrays come in a list, after the name of the node."""

    def arrays_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        return _run(*args, **kwargs)

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        op_type, outputs, attributes = kwargs["node"]
        return self.reference()(op_type, [*arrays, *kwargs["constants"]], outputs=outputs, **attributes)


def _run(op_type: str, inputs: Sequence[Any], *, outputs: int = 1, **attributes: Any) -> Arguments:
    """Runs one node and returns the list of its outputs.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        op_type: MaxPool, AveragePool, LpPool, GlobalMaxPool, GlobalAveragePool, GlobalLpPool, MaxUnpool, MaxRoiPool or
            RoiAlign; or QLinearAveragePool or QLinearGlobalAveragePool, of onnxruntime's domain com.microsoft.
        inputs: The node's inputs, with None for one that is left out. MaxUnpool takes X, I and perhaps output_shape.
            MaxRoiPool takes X and rois, and RoiAlign batch_indices too; `wgpool.roi_align` says which boxes are bad.
            The quantised pools take X, x_scale, x_zero_point, y_scale and y_zero_point. The others take X.
        outputs: 2 for the Indices of MaxPool.
        attributes: The node's attributes. Strings may be bytes, as onnx gives them.
    """
    if not isinstance(op_type, str) or op_type not in ATTRIBUTES:
        raise ValueError(f"op_type {op_type!r} is unsupported; it must be one of {list(ATTRIBUTES)}")
    arrays, counts = INPUTS.get(op_type, (1, (1,)))
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"inputs must be a list of arrays, not {type(inputs).__name__}")
    if len(inputs) not in counts:
        raise ValueError(f"{op_type} takes {' or '.join(map(str, counts))} inputs, not {len(inputs)}")
    constants = [each.numpy() if hasattr(each, "numpy") else each for each in inputs[arrays:]]
    return inputs[:arrays], (), {"node": (op_type, outputs, attributes), "constants": constants}


run: Callable[..., list[Any]] = _Node("compat.onnx.run", node, listed=True).public(_run)
