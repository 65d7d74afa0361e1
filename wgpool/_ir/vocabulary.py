"""Applies any statistic that an `op` can name, whether it is a reduction or a selection by rank."""

from collections.abc import Mapping
from typing import Any

from .._form import DType
from .axis import Axis
from .cells import F64, U64, Cell
from .elementwise import apply
from .gaps import Gaps
from .graph import Value
from .nodes.check import Check
from .reductions import reduction, window_over
from .selections import selection
from .statistics import STATISTICS, Statistic

SELECTIONS = "median", "quantile", "mode", "rank"
# What every function that takes a statistic knows. Only blocks also take "rank".
NAMES = *STATISTICS, "median", "quantile", "mode"


def statistic_over(
    x: Value,
    op: str | Statistic,
    windowed: Mapping[int, Axis],
    *,
    dtype: DType | None,
    footprint: bytes | None = None,
    fill: bytes = b"",
    gaps: Gaps | None = None,
    ddof: int = 0,
    q: float | None = None,
    rank: int = 0,
) -> Value:
    if not isinstance(op, str) or op not in SELECTIONS:
        fields: dict[str, Any] = {"footprint": footprint, "fill": fill, "gaps": gaps}
        options: dict[str, Any] = {"ddof": ddof} if ddof else {"stays_finite": True} if op == "mean" else {}
        result = reduction(x, op, windowed, dtype=dtype, **fields, **options)
        return _checked_range(x, result, windowed, **fields) if op == "range" else result
    window, dtype = window_over(x, windowed, footprint=footprint, fill=fill), x.dtype if dtype is None else dtype
    if op == "quantile" and q != 0.5:
        return selection(x, window, op, dtype, gaps=gaps, share=q or 0.0)
    return selection(x, window, "median" if op == "quantile" else op, dtype, gaps=gaps, rank=rank)


def _checked_range(x: Value, result: Value, windowed: Mapping[int, Axis], **fields: Any) -> Value:
    """`result`, which raises if its integer dtype cannot hold one of the ranges."""
    source, sink = Cell.of(x.dtype), Cell.of(result.dtype)
    if sink.kind == "f" or (source.kind != "f" and source.bounds[1] - source.bounds[0] <= sink.bounds[1]):
        return result
    exact = reduction(x, "range", windowed, dtype=(F64 if source.kind == "f" else U64).dtype, **fields)
    too_large = apply("greater_equal", apply("rint", exact) if source.kind == "f" else exact, sink.bounds[1] + 1)
    return Check(f"a range is more than {sink.name} can hold; ask for a wider dtype")(result, too_large)
