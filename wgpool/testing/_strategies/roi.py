"""Valid arguments for ROI and fractional pooling."""

from typing import Any

import numpy as np

from ..._form import NDArray
from .maker import FLOATS, Arguments, Maker, given, short
from .pooling import blob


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
        options = {
            "output_ratio": tuple(min((count + 0.5) / size, 1) for count, size in zip(counts, sizes, strict=True))
        }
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
