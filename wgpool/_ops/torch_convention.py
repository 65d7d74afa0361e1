"""PyTorch's conventions, for any number of spatial axes."""

import math
from typing import Any

from .._form import dense_strides, is_real
from .._frontend.arguments import flag, integer, integers, is_sequence, per_axis, require_float
from .._ir import Axis, Value, have_simple_ratio
from .._primitives.unpool.nodes import Unpool
from .._primitives.window.reductions import reduction
from .geometry import NORM, too_small, window_count


def spatial_axes(x: Value, n: int, channels_last: bool, adaptive: str = "") -> range:
    if x.ndim not in (n + 1, n + 2):
        raise ValueError(f"input must have {n + 1} axes, or {n + 2} with a batch, but has shape {x.shape}")
    first = x.ndim - n - flag("channels_last", channels_last)
    spatial = range(first, first + n)
    # PyTorch's adaptive pools let the first axis be empty even without a batch, and some let any channels be.
    first_filled = 1 if adaptive else x.ndim - n - 1
    filled = () if adaptive == "mean" and n != 3 else range(first_filled, x.ndim)
    if not all(x.shape[i] for i in (*spatial, *filled)):
        raise ValueError(f"input has shape {x.shape}, but only its batch may be empty")
    return spatial


def _sizes(name: str, value: Any, n: int, least: int) -> list[int]:
    return integers(name, value, n, least, repeat_single=True)


def _window(n: int, kernel_size: Any, stride: Any, padding: Any) -> tuple[list[int], list[int], list[int]]:
    windows = _sizes("kernel_size", kernel_size, n, 1)
    unset = stride is None or (is_sequence(stride) and not len(stride))
    return windows, windows if unset else _sizes("stride", stride, n, 1), _sizes("padding", padding, n, 0)


def sliding(
    x: Value, spatial: range, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: Any
) -> dict[int, Axis]:
    axes, ceil, n = {}, flag("ceil_mode", ceil_mode), len(spatial)
    geometry = *_window(n, kernel_size, stride, padding), _sizes("dilation", dilation, n, 1)
    for i, k, s, p, d in zip(spatial, *geometry, strict=True):
        if p > k // 2:
            raise ValueError(f"padding must be at most half of kernel_size {k}, but is {p}")
        if (count := window_count(x, i, k, s, p, p, d, ceil)) < 1:
            raise too_small(x, i, k, p, p, d)
        axes[i] = Axis.sliding(x.shape[i], count, k, s, p, d)
    return axes


def plane_strides(x: Value, spatial: range, wanted: Any) -> tuple[int, ...] | None:
    strides = dict(zip(spatial, dense_strides([x.shape[i] for i in spatial]), strict=True))
    return tuple(strides.get(i, 0) for i in range(x.ndim)) if flag("return_indices", wanted) else None


def averaged(
    x: Value, n: int, channels_last: bool, kernel_size: Any, stride: Any, padding: Any, ceil_mode: Any
) -> dict[int, Axis]:
    axes = sliding(x, spatial_axes(x, n, channels_last), kernel_size, stride, padding, 1, ceil_mode)
    for i, axis in axes.items():
        if n == 3 and axis.size < axis.extent:  # PyTorch refuses this in three dimensions only
            raise ValueError(f"kernel_size {axis.extent} is larger than axis {i} of shape {x.shape}")
    return axes


def lp_pool(
    x: Value, n: int, channels_last: bool, norm_type: Any, kernel_size: Any, stride: Any, ceil_mode: Any
) -> Value:
    require_float(x)
    if not is_real(norm_type):
        raise TypeError(f"norm_type must be a number, not {norm_type!r}")
    power = float(norm_type)
    if not power or math.isnan(power):
        raise ValueError(f"norm_type must not be {norm_type}")
    if math.isinf(power):
        axes = sliding(x, spatial_axes(x, n, channels_last), kernel_size, stride, 0, 1, ceil_mode)
        return reduction(x, "max" if power > 0 else "min", axes, absolute=True)
    axes = averaged(x, n, channels_last, kernel_size, stride, 0, ceil_mode)
    gain = float(math.prod(axis.extent for axis in axes.values()))
    return reduction(x, NORM, axes, power=power, gain=gain, divides=True)


def adaptive_pool(
    x: Value, n: int, channels_last: bool, op: str, output_size: Any, indices: Any = False
) -> tuple[Value, ...]:
    spatial = spatial_axes(x, n, channels_last, adaptive=op)
    axes = {}
    for i, size in zip(spatial, per_axis("output_size", output_size, n), strict=True):
        axes[i] = Axis.adaptive(x.shape[i], x.shape[i] if size is None else integer("output_size", size, 0))
    # Global pools and simple ratios have shaders of their own. Other even bins share those of uneven ones.
    bins = axes.values()
    if not (all(axis.count <= 1 for axis in bins) or have_simple_ratio(bins)):
        axes = {i: axis.as_adaptive() for i, axis in axes.items()}
    return reduction(x, op, axes, index_strides=plane_strides(x, spatial, indices)).with_siblings


def check_indices(x: Value, indices: Value) -> None:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {indices.dtype}")
    if indices.shape != x.shape:
        raise ValueError(f"indices has shape {indices.shape}, but the input has {x.shape}")


def max_unpool(
    x: Value, indices: Value, n: int, channels_last: bool, kernel_size: Any, stride: Any, padding: Any, output_size: Any
) -> Value:
    spatial, shape = spatial_axes(x, n, channels_last), list(x.shape)
    check_indices(x, indices)
    if is_sequence(output_size) and len(output_size) in (x.ndim, n + 2):
        output_size = list(output_size)[spatial.start + len(output_size) - x.ndim :][:n]
    wanted = per_axis("output_size", output_size, n)
    for i, k, s, p, size in zip(spatial, *_window(n, kernel_size, stride, padding), wanted, strict=True):
        usual = (x.shape[i] - 1) * s + k - 2 * p
        shape[i] = integer("output_size", usual if size is None else size, 0, None)
        if abs(shape[i] - usual) >= s:
            raise ValueError(
                f"output_size has {size} for axis {i}, but must be from {usual - s + 1} to {usual + s - 1}"
            )
    return Unpool(tuple(shape), tuple(spatial))(x, indices)
