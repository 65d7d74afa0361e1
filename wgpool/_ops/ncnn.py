"""The functions of `wgpool.compat.ncnn`, with ncnn's conventions and quirks."""

import math
from collections.abc import Mapping
from typing import Any

from .._frontend import arguments
from .._frontend.arguments import choice, integer
from .._frontend.operation import operation
from .._ir import Axis, Value
from .._primitives.copy.nodes import Reorder
from .._primitives.copy.reshaping import reshape
from .._primitives.copy.views import transpose
from .._primitives.window.padding import Pad
from .._primitives.window.reductions import counting, reduction, window_over
from .geometry import lowest_where_empty, same_padding, too_small
from .windows import over_whole_axes

_SIDES = {"w": ("pad_left", "pad_right"), "h": ("pad_top", "pad_bottom"), "d": ("pad_front", "pad_behind")}
_FLAGS = "pooling_type", "pad_mode", "global_pooling", "avgpool_count_include_pad", "adaptive_pooling"
KEEP_SIZE = -233


def _with_defaults(letters: str, given: Mapping[str, Any]) -> dict[str, int]:
    defaults: dict[str, int | str] = {**dict.fromkeys(_FLAGS, 0), "elempack": 1}
    for letter in reversed(letters):
        low, high = _SIDES[letter]
        for name, first in ("kernel", 0), ("stride", 1), ("out", 0):
            defaults[f"{name}_{letter}"] = first if letter == "w" else f"{name}_w"
        defaults |= {low: 0 if letter == "w" else "pad_left", high: low}
    if unknown := set(given) - set(defaults):
        raise TypeError(f"unknown parameters {sorted(unknown)}; this layer has {list(defaults)}")
    params: dict[str, int] = {}
    for name, default in defaults.items():
        value = given.get(name, params[default] if isinstance(default, str) else default)
        params[name] = integer(name, value, None if name.startswith("out_") else 0)
    return params


def layer(x: Value, letters: str, given: Mapping[str, Any]) -> Value:
    params = _with_defaults(letters, given)
    packed = choice("elempack", params["elempack"], (1, 4)) == 4
    if x.ndim != 1 + len(letters) + packed or (packed and x.shape[-1] != 4):
        layout = ", ".join(["C/4" if packed else "C", *letters.upper(), *["4"] * packed])
        raise ValueError(f"x must be ({layout}), but has shape {x.shape}")
    op, spatial = ("max", "mean")[choice("pooling_type", params["pooling_type"], (0, 1))], dict(enumerate(letters, 1))
    if not all(x.shape[i] for i in spatial):
        raise ValueError(f"x has shape {x.shape}, but only its channels may be empty")
    if params["global_pooling"]:
        return over_whole_axes(x, op, list(spatial))
    if not params["adaptive_pooling"]:
        return _sliding(x, op, spatial, params)
    axes = {}
    for i, letter in spatial.items():
        size = params[f"out_{letter}"]
        axes[i] = Axis.adaptive(x.shape[i], x.shape[i] if size == KEEP_SIZE else integer(f"out_{letter}", size, 1))
    return reduction(x, op, axes)


def _sliding(x: Value, op: str, spatial: Mapping[int, str], params: Mapping[str, int]) -> Value:
    pad_mode = choice("pad_mode", params["pad_mode"], (0, 1, 2, 3))
    windows = {
        i: [integer(f"{name}_{letter}", params[f"{name}_{letter}"], 1) for name in ("kernel", "stride")]
        for i, letter in spatial.items()
    }
    totals = {i: same_padding(x.shape[i], k, s) for i, (k, s) in windows.items()}
    axes, counted = {}, {}
    for i, (k, s) in windows.items():
        size, (left, right) = x.shape[i], (params[side] for side in _SIDES[spatial[i]])
        low, high, tail = left, right, 0
        if pad_mode == 0:
            # C's remainder, which is negative when the window is larger than the padded input.
            rest = int(math.fmod(size + left + right - k, s))
            tail = s - rest if rest else 0
        elif pad_mode >= 2:
            # Negative padding crops, but only if some other axis is padded.
            total = totals[i] if max(totals.values()) > 0 else 0
            low = int(total / 2) if pad_mode == 2 or spatial[i] == "d" else total - int(total / 2)
            # Rows are only ever cropped from the bottom.
            low = max(low, 0) if spatial[i] == "h" else low
            high = total - low
        if size + low + high + tail < k:
            raise too_small(x, i, k, low, high + tail)
        axes[i] = Axis.sliding(size, (size + low + high + tail - k) // s + 1, k, s, low)
        # Only the explicit padding is left out of an average, from both ends of whatever was padded.
        counted[i] = range(left - low, max(size + high - right, left - low))
    if op == "max":
        return lowest_where_empty(x, axes)
    if params["avgpool_count_include_pad"]:
        return reduction(x, op, axes, divisor=math.prod(k for k, _ in windows.values()))
    return _partial_average(x, axes, counted)


def _partial_average(x: Value, axes: Mapping[int, Axis], counted: Mapping[int, range]) -> Value:
    """An average over the positions in `counted`, which may take in padding and leave out elements."""
    crops, windowed = {}, {}
    for i, axis in axes.items():
        start = min(max(counted[i].start, 0), axis.size)
        size = max(min(counted[i].stop, axis.size) - start, 0)
        crops[i] = Axis.sliding(axis.size, size, 1, low=-start)
        kept = Axis.sliding(size, axis.count, axis.extent, axis.num, start - axis.first)
        windowed[i] = counting(kept, start - counted[i].start, counted[i].stop - start - size)
    if not all(axis.is_plain for axis in crops.values()):
        x = Pad(window_over(x, crops))(x)
    return reduction(x, "mean", windowed)


@operation(module="compat.ncnn", differentiable=True)
def pooling(x: Value, /, **params: int) -> Value:
    """The Pooling layer, on (C, H, W).

    Parameters: `pooling_type` (0 max, 1 average); `kernel_w`, `kernel_h`; `stride_w`, `stride_h` (1);
    `pad_left`, `pad_right`, `pad_top`, `pad_bottom`; `pad_mode` (0 rounds the size up, 1 down,
    2 is SAME_UPPER, 3 SAME_LOWER); `avgpool_count_include_pad`; `global_pooling`, which gives (C,);
    `adaptive_pooling` with `out_w`, `out_h` (-233 keeps an axis); `elempack` (1 or 4).
    """
    return layer(x, "hw", params)


@operation(module="compat.ncnn", differentiable=True)
def pooling1d(x: Value, /, **params: int) -> Value:
    """The Pooling1D layer, on (C, W). Its parameters are those of `pooling` for the width."""
    return layer(x, "w", params)


@operation(module="compat.ncnn", differentiable=True)
def pooling3d(x: Value, /, **params: int) -> Value:
    """The Pooling3D layer, on (C, D, H, W). It adds `kernel_d`, `stride_d`, `pad_front`, `pad_behind` and `out_d`."""
    return layer(x, "dhw", params)


@operation(module="compat.ncnn")
def pack4(x: Value, use_padding: bool = False) -> Value:
    """(C, ...) to (C/4, ..., 4): channel `c` goes to lane `c % 4` of pack `c // 4`.

    C must be a multiple of 4, unless `use_padding` fills the last pack with zeros.
    """
    if not x.ndim or (x.shape[0] % 4 and not arguments.flag("use_padding", use_padding)):
        raise ValueError(f"x has shape {x.shape}, but its channels must be a multiple of 4 unless use_padding is set")
    packs, rest = -(-x.shape[0] // 4), x.shape[1:]
    if x.shape[0] % 4:
        x = Pad(window_over(x, {0: Axis(x.shape[0], 4 * packs)}))(x)
    return Reorder()(transpose(reshape(x, (packs, 4, *rest)), (0, *range(2, x.ndim + 1), 1)))


@operation(module="compat.ncnn")
def unpack4(x: Value) -> Value:
    """(C/4, ..., 4) to (C, ...)."""
    if x.ndim < 2 or x.shape[-1] != 4:
        raise ValueError(f"x must be (C/4, ..., 4), but has shape {x.shape}")
    return reshape(Reorder()(transpose(x, (0, x.ndim - 1, *range(1, x.ndim - 1)))), (4 * x.shape[0], *x.shape[1:-1]))
