"""Valid arguments for `downsample` and `pyramid`."""

import math
from typing import Any

from .._ir.statistics import STATISTICS
from .maker import Arguments, Maker, given, short


def nan_policy(m: Maker) -> dict[str, Any]:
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
    return (x, short(factors), op), options | nan_policy(m)


def pyramid(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    # Rounding at one level feeds the next, so floats get only the operations that are exact.
    op = m.pick("max", "min", "mode", "count", *["mean", "median", "sum", "range"] * (x.dtype.kind != "f"))
    options = given(edge=(m.pick("partial", "trim"), "partial")) | nan_policy(m)
    factors, levels = short([m.integer(1, 3) for _ in x.shape]), m.integer(1, 4)
    if m.sometimes(3):
        factors = [tuple(m.integer(1, 3) for _ in x.shape) for _ in range(levels)]
    return (x, factors, levels, op), options
