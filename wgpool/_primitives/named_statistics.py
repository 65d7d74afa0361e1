"""Applies any statistic that an `op` can name, whether it is a reduction or a selection by rank."""

from collections.abc import Mapping
from typing import Any

from .._form import DType, kind_of
from .._ir import F64, U64, Axis, ElementType, Missing, Value
from .check import Check
from .map.elementwise import apply
from .rank.selections import selection
from .window.reductions import reduction, window_over
from .window.statistics import STATISTICS, Statistic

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
    missing: Missing | None = None,
    ddof: int = 0,
    q: float | None = None,
    rank: int = 0,
) -> Value:
    fields: dict[str, Any] = {"footprint": footprint, "fill": fill, "missing": missing}
    if not isinstance(op, str) or op not in SELECTIONS:
        options: dict[str, Any] = {"ddof": ddof} if ddof else {"stays_finite": True} if op == "mean" else {}
        result = reduction(x, op, windowed, dtype=dtype, **fields, **options)
    else:
        window, dtype = window_over(x, windowed, footprint=footprint, fill=fill), x.dtype if dtype is None else dtype
        pick = "median" if op == "quantile" and q == 0.5 else op
        result = selection(x, window, pick, dtype, missing=missing, rank=rank, share=(q or 0.0) * (pick == "quantile"))
    if not isinstance(op, str) or op == "count" or kind_of(result.dtype) == "f":
        return result
    return _checked_integers(x, op, result, windowed, fields)


def _checked_integers(x: Value, op: str, result: Value, windowed: Mapping[int, Axis], fields: dict[str, Any]) -> Value:
    """`result`, which raises where its integer dtype would hide a NaN, or cannot hold a range."""
    source, sink, missing = ElementType.of(x.dtype), ElementType.of(result.dtype), fields["missing"]
    if source.kind == "f" and not (missing and missing.nan):
        zero_if_empty = {"missing": missing and missing._replace(empty=bytes(source.size))}
        has_nan = apply("isnan", reduction(x, "max", windowed, **fields | zero_if_empty))
        result = Check(f'a window holds NaN, which {sink.name} cannot; pass nan_policy="omit"')(result, has_nan)
    if op == "range" and (source.kind == "f" or source.bounds[1] - source.bounds[0] > sink.bounds[1]):
        exact = reduction(x, op, windowed, dtype=(F64 if source.kind == "f" else U64).dtype, **fields)
        too_large = apply("greater_equal", apply("rint", exact) if source.kind == "f" else exact, sink.bounds[1] + 1)
        result = Check(f"a range is more than {sink.name} can hold; ask for a wider dtype")(result, too_large)
    return result
