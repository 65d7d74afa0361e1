"""Valid arguments for `downsample` and `pyramid`."""

import math
from typing import Any

from ..._form import NDArray, kind_of
from ..._primitives.named_statistics import NAMES
from ..._primitives.window.statistics import STATISTICS
from .maker import Arguments, Maker, given, short


def nan_policy(m: Maker) -> dict[str, Any]:
    return {"nan_policy": "omit"} if not m.options.finite and m.sometimes(3) else {}


def nodata(m: Maker, x: NDArray, op: str = "") -> dict[str, Any]:
    """Sometimes the value of one of the elements, which is then likely to be that of others."""
    if not x.size or not m.sometimes(3):
        return {}
    value = x.flat[m.integer(0, x.size - 1)].item()
    # A count is an int64, which must hold it too.
    return {"nodata": value} if op != "count" or (abs(value) < 2**63 and value == int(value)) else {}


def own_arguments(m: Maker, x: NDArray, op: str) -> dict[str, Any]:
    """A statistic's `ddof` or `q`, and sometimes a dtype."""
    options = given(dtype=(m.pick("float32", "float64") if x.itemsize < 8 and m.sometimes(6) else None, None))
    if op in STATISTICS and STATISTICS[op].takes_ddof:
        options |= given(ddof=(m.pick(0, 1, 1, 3), 0))
    return options | ({"q": m.pick(0.25, 0.9, 0.1, 1 / 3, 0.999, 0.5, 0, 1)} if op == "quantile" else {})


def downsample(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3, 4)))
    factors = [m.window(size + 1) for size in x.shape]
    op, elements = m.pick(*NAMES, "rank"), math.prod(factors)
    rank = m.integer(-elements, elements - 1) if op == "rank" else None
    options = given(edge=(m.pick("partial", "partial", "trim"), "partial"), rank=(rank, None))
    if m.sometimes(4):
        axes = m.permutation(x.ndim)
        axes = [axis for axis in axes if factors[axis] > 1] or axes
        factors, options["axes"] = [factors[axis] for axis in axes], tuple(axes)
    options |= given(min_count=(m.integer(0, elements) if m.sometimes(4) else None, None))
    return (x, short(factors), op), options | own_arguments(m, x, op) | nan_policy(m) | nodata(m, x, op)


def pyramid(m: Maker) -> Arguments:
    x = m.array(m.shape(m.pick(2, 1, 3)))
    # Rounding at one level feeds the next, so floats get only the operations that are exact.
    op = m.pick("max", "min", "mode", "count", *["mean", "median", "sum", "range"] * (kind_of(x.dtype) != "f"))
    options = given(edge=(m.pick("partial", "trim"), "partial")) | nan_policy(m) | nodata(m, x, op)
    factors, levels = short([m.integer(1, 3) for _ in x.shape]), m.integer(1, 4)
    if m.sometimes(3):
        factors = [tuple(m.integer(1, 3) for _ in x.shape) for _ in range(levels)]
    options |= given(axes=(tuple(m.permutation(x.ndim)), tuple(range(x.ndim))), min_count=(m.pick(None, None, 2), None))
    return (x, factors, levels, op), options
