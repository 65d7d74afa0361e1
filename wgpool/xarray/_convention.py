"""xarray's rules for one variable: where the windows lie, how many elements each needs, and the result's dtype.

The dtypes are those that xarray gives without bottleneck and numbagg.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._form import DType, kind_of, supported
from .._frontend.arguments import flag, integer
from .._ir import ElementType
from .._ops.boxes import BOXES
from .._primitives.window.statistics import STATISTICS
from .._program import ceil_div
from ._variables import Job

_FLOAT64 = np.dtype(np.float64)


def _with_nan(dtype: DType) -> DType:
    """The float that xarray turns an integer into when it pads with NaN. It would turn a bool into an object."""
    if kind_of(dtype) == "f":
        return dtype
    return np.dtype(np.float32) if dtype.kind != "b" and dtype.itemsize <= 2 else _FLOAT64


def rolling(
    x: Any, op: str, windows: Mapping[int, tuple[int, bool]], min_periods: int | None, skipna: Any = None, **kwargs: Any
) -> Job:
    """`windows` has, for some axes, the size and whether it is centred."""
    boxes = {i: (x.shape[i], k, 1, k // 2 if centred else k - 1) for i, (k, centred) in windows.items()}
    elements, dtype = math.prod(k for k, _ in windows.values()), supported(x.dtype)
    fewest = elements if min_periods is None else min_periods
    if skipna is not None and not flag("skipna", skipna) and op not in ("sum", "mean", "min", "max"):
        fewest = max(fewest, elements)
    widens = op == "count" or (op in ("sum", "mean") and kind_of(dtype) != "f")
    return Job(BOXES, (op, boxes, _FLOAT64 if widens else _with_nan(dtype), fewest), kwargs)


def coarsen(
    x: Any,
    op: str,
    blocks: Mapping[int, tuple[int, bool, bool]],
    skipna: Any = None,
    min_count: Any = None,
    **kwargs: Any,
) -> Job:
    """`blocks` has, for some axes, the size, whether a last one is padded, and whether they start from the far end."""
    boxes, dtype = {}, supported(x.dtype)
    for i, (k, pads, from_the_end) in blocks.items():
        count = ceil_div(x.shape[i], k) if pads else x.shape[i] // k
        boxes[i] = count, k, k, count * k - x.shape[i] if from_the_end else 0
        dtype = _with_nan(dtype) if count * k > x.shape[i] else dtype
    has_nodata = kwargs.get("nodata") is not None
    skips = kind_of(dtype) == "f" or has_nodata if skipna is None else flag("skipna", skipna)
    min_count = None if min_count is None else integer("min_count", min_count, 0)
    asked = int(has_nodata) if min_count is None else min_count
    fewest = asked if skips else math.prod(k for k, _, _ in blocks.values())
    if op in ("any", "all", "count"):
        dtype, fewest = np.dtype(np.int64 if op == "count" else bool), 0
    elif op == "sum" and kind_of(dtype) != "f":
        dtype = _FLOAT64 if skips and min_count is not None else np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    elif op == "range":
        dtype = STATISTICS[op].result(ElementType.of(dtype)).dtype
    elif op not in ("min", "max", "mode") and kind_of(dtype) != "f":
        dtype = _FLOAT64
    return Job(BOXES, (op, boxes, dtype, fewest), kwargs)
