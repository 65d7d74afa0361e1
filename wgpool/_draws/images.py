"""Valid arguments for `downsample`, `pyramid` and `wgpool.ndimage`."""

import math
from typing import Any

import numpy as np

from .._form import NDArray
from .._ir.statistics import STATISTICS
from .maker import Arguments, Maker, given, short

MODES = "reflect", "constant", "nearest", "mirror", "wrap"


def _nan_policy(m: Maker) -> dict[str, Any]:
    return {"nan_policy": "omit"} if not m.options.finite and m.sometimes(3) else {}


def downsample(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3, 4)))
    factors = [m.window(size + 1) for size in x.shape]
    op, cells = m.pick(*STATISTICS, "median", "mode", "rank"), math.prod(factors)
    rank = m.integer(-cells, cells - 1) if op == "rank" else None
    dtype = m.pick("float32", "float64") if x.itemsize < 8 and m.sometimes(6) else None
    options = given(edge=(m.pick("partial", "partial", "trim"), "partial"), rank=(rank, None), dtype=(dtype, None))
    if op in STATISTICS and STATISTICS[op].takes_ddof:
        options |= given(ddof=(m.pick(0, 1, 1, 3), 0))
    return (x, short(factors), op), options | _nan_policy(m)


def pyramid(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    # Rounding at one level feeds the next, so floats get only the operations that are exact.
    op = m.pick("max", "min", "mode", "count", *["mean", "median", "sum", "range"] * (x.dtype.kind != "f"))
    options = given(edge=(m.pick("partial", "trim"), "partial")) | _nan_policy(m)
    factors, levels = short([m.integer(1, 3) for _ in x.shape]), m.integer(1, 4)
    if m.sometimes(3):
        factors = [tuple(m.integer(1, 3) for _ in x.shape) for _ in range(levels)]
    return (x, factors, levels, op), options


def _borders(m: Maker, x: NDArray, sizes: list[int], one_mode: bool) -> dict[str, Any]:
    modes = [m.pick(*MODES) for _ in sizes] if not one_mode and m.sometimes(4) else [m.pick(*MODES)]
    origins = [m.integer(-(k // 2), (k - 1) // 2) if m.sometimes(3) else 0 for k in sizes]
    cval = m.pick(0, 1, *[-2.5, 100] * (x.dtype.kind == "f")) if "constant" in modes else 0
    options = given(
        mode=(modes[0] if len(modes) == 1 else tuple(modes), "reflect"), origin=(origins, 0), cval=(cval, 0)
    )
    options |= _nan_policy(m)
    if "nan_policy" in options and x.dtype.kind == "f" and m.sometimes():
        options["min_count"] = m.integer(1, 4)
    return options


def box_filter(m: Maker, footprints: bool = False, ranks: bool = False) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    axes = [axis for axis in range(x.ndim) if not m.sometimes(5)] or [0]
    holes = footprints and m.sometimes(3)
    sizes = [m.window(2 * x.shape[axis] + 2) for axis in axes]
    while math.prod(sizes) * x.size > 100 * m.options.max_cells and (holes or ranks) and max(sizes) > 1:
        sizes[sizes.index(max(sizes))] //= 2
    options = _borders(m, x, sizes, holes or ranks) | given(axes=(tuple(axes), tuple(range(x.ndim))))
    if not holes:
        return (x, short(sizes)), options
    footprint = np.random.default_rng(m.integer(0, 99)).random(sizes) < 0.6
    footprint.flat[m.integer(0, footprint.size - 1)] = True
    return (x,), {"footprint": footprint} | options


def filter1d(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(1, 2, 3)))
    axis = m.integer(0, x.ndim - 1)
    size = m.window(2 * x.shape[axis] + 2)
    return (x, size), given(axis=(axis, x.ndim - 1)) | _borders(m, x, [size], True)
