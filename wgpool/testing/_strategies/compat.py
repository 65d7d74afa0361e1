"""Valid arguments for `wgpool.compat`."""

import math
from typing import Any

import numpy as np

from .maker import FLOATS, Arguments, Maker, given
from .pooling import boxes

_SINGLE_OR_HALF = FLOATS[:2]
_BYTES = "u1", "i1"


def ggml(n: int, m: Maker) -> Arguments:
    x, rows = m.array(m.shape(n, m.pick(0, 1, 2)), m.dtype(_SINGLE_OR_HALF)), []
    for size in x.shape[::-1][:n]:
        # Padding may exceed the window, which leaves windows with no element.
        p = m.integer(0, 4) + (0.5 if n == 2 and m.sometimes(8) else 0)
        k = m.window(int(size + 2 * p))
        rows.append((k, m.stride(k), p))
    return (x, m.pick("max", "avg"), *(value for column in zip(*rows, strict=True) for value in column)), {}


def ggml_back(m: Maker) -> Arguments:
    args, _ = ggml(2, m)
    x, _, k0, k1, s0, s1, p0, p1 = args
    height, width = int(x.shape[-2] + 2 * p1 - k1) // s1 + 1, int(x.shape[-1] + 2 * p0 - k0) // s0 + 1
    return (m.array((*x.shape[:-2], height, width), np.dtype(np.float32)), *args), {}


def ncnn(letters: str, m: Maker) -> Arguments:
    shape, packed = m.shape(len(letters), 1), m.sometimes(3)
    params: dict[str, Any] = {"pooling_type": m.pick(0, 1)} | given(elempack=(4 if packed else 1, 1))
    kind = m.pick("sliding", "sliding", "sliding", "global_pooling", "adaptive_pooling")
    if kind == "sliding":
        params |= {"pad_mode": m.pick(0, 1, 2, 3), "avgpool_count_include_pad": m.pick(0, 1)}
    else:
        params[kind] = 1
    sides = {"w": ("left", "right"), "h": ("top", "bottom"), "d": ("front", "behind")}
    for letter, size in zip(letters, shape[1:], strict=True):
        if kind == "adaptive_pooling":
            params[f"out_{letter}"] = -233 if letters == "hw" and m.sometimes(6) else m.integer(1, min(size + 2, 20))
        elif kind == "sliding":
            pads = [m.integer(0, 3) if params["pad_mode"] < 2 or m.sometimes(6) else 0 for _ in range(2)]
            k = m.window(size + sum(pads))
            params |= {f"kernel_{letter}": k, f"stride_{letter}": m.stride(k)}
            params |= {f"pad_{side}": pad for side, pad in zip(sides[letter], pads, strict=True)}
    return (m.array(shape + [4] * packed, m.dtype([*_SINGLE_OR_HALF, "bfloat16"])),), params


def pack4(m: Maker) -> Arguments:
    shape, padded = m.shape(m.pick(2, 0, 1, 3), 1), m.sometimes(3)
    return (m.array([shape[0] * (1 if padded else 4), *shape[1:]]),), given(use_padding=(padded, False))


def unpack4(m: Maker) -> Arguments:
    return (m.array([*m.shape(m.pick(2, 0, 1, 3), 1), 4]),), {}


def onnx(m: Maker) -> Arguments:
    has_floats = any(dtype in FLOATS for dtype in m.options.dtypes)
    has_bytes = any(dtype in _BYTES for dtype in m.options.dtypes)
    return m.pick(*[onnx_pool] * 4, *[onnx_rois] * has_floats, *[onnx_quantised] * has_bytes)(m)  # type: ignore[no-any-return]


def onnx_rois(m: Maker) -> Arguments:
    shape, scale, counts = m.shape(2, 2), m.pick(1.0, 0.25, 2.0), [m.integer(1, 7), m.integer(1, 7)]
    x = m.array(shape, m.dtype(FLOATS))
    table, attributes = boxes(m, shape, scale, x.itemsize == 8), given(spatial_scale=(scale, 1.0))
    if m.sometimes(3):
        return ("MaxRoiPool", [x, table]), attributes | {"pooled_shape": counts}
    attributes |= given(
        output_height=(counts[0], 1),
        output_width=(counts[1], 1),
        mode=(m.pick("avg", "max"), "avg"),
        sampling_ratio=(m.integer(0, 3), 0),
        coordinate_transformation_mode=(m.pick("half_pixel", "output_half_pixel"), "half_pixel"),
    )
    return ("RoiAlign", [x, table[:, 1:].copy(), table[:, 0].astype(np.int64)]), attributes


def onnx_quantised(m: Maker) -> Arguments:
    shape, dtype, last, whole = m.shape(m.pick(2, 1, 3), 2), m.dtype(_BYTES), m.sometimes(3), m.sometimes(3)
    inputs, low = [m.array([shape[0], *shape[2:], shape[1]] if last else shape, dtype)], np.iinfo(dtype).min
    for _ in "xy":
        inputs += [np.array(m.pick(1, 0.25, 2, 0.1, 0.37), np.float32), np.array(m.integer(low, low + 255), dtype)]
    attributes = given(channels_last=(int(last), 0))
    if whole:
        return ("QLinearGlobalAveragePool", inputs), attributes
    attributes |= _onnx_windows(m, shape[2:], False) | {"count_include_pad": m.pick(0, 1)}
    return ("QLinearAveragePool", inputs), attributes


def _onnx_windows(m: Maker, sizes: list[int], dilated: bool) -> dict[str, Any]:
    auto_pad, rows = m.pick(*["NOTSET"] * 4, "SAME_UPPER", "SAME_LOWER", "VALID"), []
    for size in sizes:
        window = m.window(size)
        low, high = (m.integer(0, min(window - 1, 6)) if auto_pad == "NOTSET" else 0 for _ in range(2))
        d = m.integer(1, min(3, (size + low + high - 1) // max(window - 1, 1))) if dilated and m.sometimes(3) else 1
        rows.append((window, m.stride(window), d, low, high))
    k, s, dilations, lows, highs = (list(column) for column in zip(*rows, strict=True))
    attributes = {"kernel_shape": k, "strides": s, "ceil_mode": m.pick(0, 1)}
    attributes |= {"dilations": dilations} if dilated else {}
    return attributes | ({"pads": lows + highs} if auto_pad == "NOTSET" else {"auto_pad": auto_pad})


def onnx_pool(m: Maker) -> Arguments:
    sliding = "MaxPool", "AveragePool", "LpPool"
    op = m.pick(*sliding * 3, "MaxUnpool", *(f"Global{name}" for name in sliding))
    shape = m.shape(m.pick(2, 1, 3), 2)
    x = m.array(shape, m.dtype([*FLOATS, *_BYTES] if op == "MaxPool" else FLOATS), tame="Lp" in op)
    attributes: dict[str, Any] = given(p=(m.pick(2, 1, 3) if "Lp" in op else 2, 2))
    if op.startswith("Global"):
        return (op, [x]), attributes
    if op == "MaxUnpool":
        k, s = ([m.integer(1, 3) for _ in shape[2:]] for _ in range(2))
        out = [*shape[:2], *((n - 1) * stride + window for n, window, stride in zip(shape[2:], k, s, strict=True))]
        indices = np.random.default_rng(m.integer(0, 99)).integers(0, math.prod(out), shape)
        larger = [np.array([*out[:-1], out[-1] + 1])] * m.sometimes()
        return (op, [x, indices, *larger]), {"kernel_shape": k, "strides": s}
    attributes |= _onnx_windows(m, shape[2:], True)
    if op == "MaxPool":
        attributes |= given(outputs=(m.pick(1, 2), 1), storage_order=(m.pick(0, 1), 0))
    elif op == "AveragePool":
        attributes["count_include_pad"] = m.pick(0, 1)
    return (op, [x]), attributes
