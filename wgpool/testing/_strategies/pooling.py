"""Valid arguments for the pooling functions, `reduce_window`, `pad` and `tensor_shift`."""

import math
from typing import Any

import numpy as np

from ..._form import NDArray, kind_of
from .maker import FLOATS, Arguments, Maker, given, short


def blob(m: Maker, n: int) -> tuple[list[int], list[int], dict[str, Any]]:
    """A shape, its spatial sizes, and the keyword that says where those are."""
    shape = m.shape(n, m.pick(2, 2, 1))
    sizes = shape[-n:]
    if len(shape) == n + 2 and m.sometimes(25):
        shape[0] = 0
    if m.sometimes(4):
        return [*shape[: -n - 1], *sizes, shape[-n - 1]], sizes, {"channels_last": True}
    return shape, sizes, {}


def _geometry(m: Maker, sizes: list[int], padded: bool, dilated: bool, fits: bool = False) -> list[list[int]]:
    """Windows, strides, padding and dilation. Unless it `fits`, a window may be longer than its axis."""
    rows = []
    for size in sizes:
        k = m.window(size + (padded and not fits))
        p = m.integer(k > size, k // 2) if padded else 0
        d = m.integer(1, min(4, (size + 2 * p - 1) // max(k - 1, 1))) if dilated and m.sometimes(3) else 1
        rows.append((k, m.stride(k), p, d))
    return [list(column) for column in zip(*rows, strict=True)]


def max_pool(n: int, m: Maker) -> Arguments:
    shape, sizes, layout = blob(m, n)
    k, s, p, d = _geometry(m, sizes, True, True)
    flags = given(ceil_mode=(m.sometimes(), False), return_indices=(m.sometimes(3), False))
    return (m.array(shape), short(k)), given(stride=(s, short(k)), padding=(p, 0), dilation=(d, 1)) | flags | layout


def avg_pool(n: int, m: Maker) -> Arguments:
    shape, sizes, layout = blob(m, n)
    k, s, p, _ = _geometry(m, sizes, True, False, fits=n == 3)
    x = m.array(shape)
    divisor = m.pick(1, 7, 3 if x.dtype.kind in "ub" else -3) if n > 1 and m.sometimes(6) else None
    flags = given(ceil_mode=(m.sometimes(), False), count_include_pad=(not m.sometimes(), True))
    return (x, short(k)), given(stride=(s, short(k)), padding=(p, 0), divisor_override=(divisor, None)) | flags | layout


def lp_pool(n: int, m: Maker) -> Arguments:
    shape, sizes, layout = blob(m, n)
    k, s, _, _ = _geometry(m, sizes, False, False)
    x, p = m.array(shape, m.dtype(FLOATS), tame=True), m.pick(2, 1, 3, 4, 1.5, -2, math.inf, -math.inf)
    return (x, p, short(k)), given(stride=(s, short(k)), ceil_mode=(m.sometimes(), False)) | layout


def adaptive(n: int, locates: bool, m: Maker) -> Arguments:
    shape, sizes, layout = blob(m, n)
    counts = [None if n > 1 and m.sometimes(8) else m.pick(1, m.integer(1, 7), m.integer(1, k + 3)) for k in sizes]
    return (m.array(shape), short(counts)), given(return_indices=(locates and m.sometimes(3), False)) | layout


def max_unpool(n: int, m: Maker) -> Arguments:
    shape, sizes, layout = blob(m, n)
    k = [m.integer(1, 3) for _ in sizes]
    s, p = [m.integer(1, 3) for _ in sizes], [m.integer(0, (each - 1) // 2) for each in k]
    out = [(size - 1) * stride + window - 2 * pad for size, window, stride, pad in zip(sizes, k, s, p, strict=True)]
    if m.sometimes(3):
        out = [size + m.integer(0, stride - 1) for size, stride in zip(out, s, strict=True)]
        layout["output_size"] = tuple(out)
    indices = np.random.default_rng(m.integer(0, 99)).integers(0, math.prod(out), shape)
    return (m.array(shape), indices, short(k)), given(stride=(s, short(k)), padding=(p, 0)) | layout


def global_pool(m: Maker) -> Arguments:
    return (m.array(m.shape(m.pick(2, 1, 3), 2)),), given(channels_last=(m.sometimes(3), False))


def reduce_window(m: Maker) -> Arguments:
    x, op = m.array(m.shape(m.pick(1, 2, 2, 3, 4, 5))), m.pick("max", "min", "sum", "mean")
    axes = [axis for axis in range(x.ndim) if not m.sometimes(3)] or [x.ndim - 1]
    axes = axes[:: m.pick(1, -1)]
    # An integer mean of no elements is an error.
    gapless, rows = op == "mean" and kind_of(x.dtype) != "f", []
    for axis in axes:
        size = x.shape[axis]
        k = m.window(size + 2)
        d = m.pick(1, 1, 1, 2, 3) if not gapless or size >= 3 else 1
        extent = (k - 1) * d + 1
        most = extent - 1 if gapless else min(extent + 1, 40 // len(axes))
        low = m.integer(0, most) if m.sometimes() else 0
        high = max(m.integer(0, most) if m.sometimes() else 0, extent - size - low)
        rows.append((k, m.stride(k), (low, high), d))
    windows, s, padding, dilation = (list(column) for column in zip(*rows, strict=True))
    pads = "same" if m.sometimes(6) else tuple(padding) if any(map(any, padding)) else 0
    options = given(stride=(s, short(windows)), padding=(pads, 0), dilation=(dilation, 1))
    return (x, op, tuple(windows)), options | given(axes=(tuple(axes), tuple(range(x.ndim - len(axes), x.ndim))))


def pad(m: Maker) -> Arguments:
    x, widths = m.array(m.shape(m.pick(1, 2, 3, 4))), []
    for size in x.shape:
        most = min(3 * size, 20) if x.ndim < 3 and m.sometimes(4) else 3
        low = -m.integer(0, size - 1) if m.sometimes(6) else m.integer(0, most)
        widths.append((low, -m.integer(0, size - 1 + min(low, 0)) if m.sometimes(6) else m.integer(0, most)))
    mode = m.pick("constant", "edge", "reflect", "symmetric", "wrap")
    constant = m.pick(0, 1, (1, 0), tuple((i % 2, 7) for i in range(x.ndim))) if mode == "constant" else 0
    return (x, tuple(widths)), given(mode=(mode, "constant"), constant_values=(constant, 0))


def tensor_shift(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 2, 3)))
    pad = m.integer(0, m.pick(min(x.shape[-1], 9), x.shape[-1]))
    return (x, pad), given(width=(m.integer(0, x.shape[-1] - pad) if m.sometimes() else None, None))


def fractional(n: int, m: Maker) -> Arguments:
    shape, sizes, layout = blob(m, n)
    first = len(shape) - n - bool(layout)
    # PyTorch wants a spare element along each of three axes.
    spare = int(n == 3)
    shape[first : first + n] = sizes = [max(size, 1 + spare) for size in sizes]
    window = [m.window(size - spare) for size in sizes]
    counts = [m.integer(1, size - spare - k + 1) for size, k in zip(sizes, window, strict=True)]
    options: dict[str, Any] = {"output_size": short(counts)}
    if m.sometimes(4):
        ratios = (min((count + 0.5) / size, 1) for count, size in zip(counts, sizes, strict=True))
        options = {"output_ratio": tuple(ratios)}
    x = m.array(shape)
    planes = shape[0] if len(shape) == n + 2 else 1, shape[-1 if layout else -n - 1], n
    rng = np.random.default_rng(m.integer(0, 99))
    samples = rng.choice([0, 0.5, 1 - 2**-8], planes) if m.sometimes(4) else rng.random(planes)
    options["_random_samples"] = samples.astype(x.dtype.name if x.dtype.kind not in "biu" else np.float32)
    return (x, short(window)), options | given(return_indices=(m.sometimes(3), False)) | layout


def boxes(m: Maker, shape: list[int], scale: float, double: bool) -> NDArray:
    """For an (N, C, H, W) shape. Some have whole or half corners, some overhang, and some are empty or swapped."""
    rng, count = np.random.default_rng(m.integer(0, 1 << 16)), m.pick(1, 2, 3, 5, 5, 35, 0)
    sides = np.array([shape[3], shape[2]])
    overhang = m.pick(0, 0, 0.3, 2)
    corners = rng.uniform(-overhang, 1 + overhang, (count, 2, 2)) * sides
    if not m.sometimes(5):
        corners.sort(1)
    if m.sometimes(4):
        corners[:, 1] = corners[:, 0] + rng.uniform(0, 2, (count, 2))
    if m.sometimes(3):
        corners = np.round(2 * corners) / 2
    table = np.column_stack([rng.integers(0, shape[0], count), corners.reshape(count, 4) / scale])
    return table.astype(np.float64 if double else np.float32)


def roi_pool(m: Maker) -> Arguments:
    shape, scale, last = m.shape(2, 2), m.pick(1.0, 1.0, 0.25, 0.3, 2.0), m.sometimes(4)
    x = m.array([shape[0], *shape[2:], shape[1]] if last else shape, m.dtype(FLOATS))
    table = boxes(m, shape, scale, x.itemsize == 8)
    lists = [table[table[:, 0] == image, 1:] for image in range(shape[0])]
    options = given(spatial_scale=(scale, 1.0), channels_last=(last, False))
    return (x, lists if m.sometimes(4) else table, short([m.integer(1, 7), m.integer(1, 7)])), options


def roi_align(m: Maker) -> Arguments:
    args, options = roi_pool(m)
    return args, options | given(sampling_ratio=(m.pick(-1, 2, 0, 1, 3), -1), aligned=(m.sometimes(), False))
