"""Applies any statistic that an `op` can name, whether it is a reduction or a selection by rank."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._form import DType, kind_of
from .axis import Axis
from .cells import I64
from .elementwise import apply
from .gaps import MARKER_64, Gaps
from .graph import Value
from .nodes.maps import cast
from .nodes.select import Select
from .reductions import reduced, reduction, window_over
from .statistics import STATISTICS, Statistic
from .window import Window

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
        options: dict[str, Any] = {"ddof": ddof} if ddof else {}
        return reduction(x, op, windowed, dtype=dtype, footprint=footprint, fill=fill, gaps=gaps, **options)
    window, dtype = window_over(x, windowed, footprint=footprint, fill=fill), x.dtype if dtype is None else dtype
    if op == "quantile" and q != 0.5:
        return selection(x, window, op, dtype, gaps=gaps, share=q or 0.0)
    return selection(x, window, "median" if op == "quantile" else op, dtype, gaps=gaps, rank=rank)


def selection(
    x: Value, window: Window, pick: str, dtype: DType, *, gaps: Gaps | None = None, rank: int = 0, share: float = 0.0
) -> Value:
    """A `Select` node, with what it needs beside it to tell the missing cells from the others."""
    gaps = gaps or Gaps()
    if kind_of(x.dtype) == "f" and not gaps.nan and (gaps.nodata or window.has_cut_footprint):
        # The kernels sort NaN among the missing cells, so the windows that hold one are found apart.
        greatest = reduced(x, "max", window, gaps=gaps._replace(empty=bytes(x.dtype.itemsize)))
        others = Select(window, pick, dtype, rank, share, gaps._replace(nan=True))(x)
        return apply("where", apply("isnan", greatest), dtype.type(np.nan if kind_of(dtype) == "f" else 0), others)
    if x.dtype.kind in "iu" and x.dtype.itemsize >= 4 and window.has_cut_footprint and not gaps.nodata:
        # Such integers have no spare key for what lies beyond the edge, until one value is given up.
        x = x if x.dtype.itemsize == 8 else cast(x, I64.dtype)
        gaps = gaps._replace(nodata=MARKER_64.to_bytes(8, "little"))
    return Select(window, pick, dtype, rank, share, gaps)(x)
