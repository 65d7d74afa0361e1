"""A statistic over boxes that lie anywhere, for the xarray accessor. It is not a public function.

xarray's windows may trail along several axes at once, and its blocks may start from the far end. `rolling` and
`downsample` have neither.
"""

import importlib
import math
from dataclasses import replace
from typing import Any

from .._form import DType, kind_of
from .._frontend.arguments import CannotLeaveOutError, fill_element
from .._frontend.operation import Operation
from .._ir import Axis, Value
from .._primitives.map.node import as_dtype
from .vocabulary import asked

# Along one axis: how many boxes there are, their size, their stride, and how far before the array the first starts.
Along = tuple[int, int, int, int]


def _boxes(
    x: Value,
    op: str,
    boxes: dict[int, Along],
    dtype: DType,
    min_count: int,
    *,
    ddof: int = 0,
    q: float | None = None,
    nodata: float | None = None,
) -> Value:
    """NaN, `nodata` and what lies beyond the edge are left out. A box with fewer than `min_count` others is missing.

    But for "any" and "all", all of those count as true.
    """

    def axes(outside: str) -> dict[int, Axis]:
        found = {i: Axis.sliding(x.shape[i], *along) for i, along in boxes.items()}
        return {i: replace(each, border=outside) if any(each.overhang) else each for i, each in found.items()}

    if op in ("any", "all"):
        if nodata is not None:
            raise CannotLeaveOutError(f"nodata does not apply to {op}")
        statistic = asked("max" if op == "any" else "min", ddof, q)
        return statistic.over(as_dtype(x, dtype), axes("constant"), dtype, fill=b"\1")
    statistic, sizes = asked(op, ddof, q), {i: size for i, (_, size, _, _) in boxes.items()}
    fits = all(size <= x.shape[i] for i, size in sizes.items())
    if min_count == math.prod(sizes.values()) and fits and kind_of(x.dtype) == "f" and op != "count" and nodata is None:
        # One missing element is too many, so NaN can spoil its boxes, and no elements need be counted.
        return statistic.over(x, axes("constant"), dtype, fill=fill_element(math.nan, x.dtype))
    return statistic.over(x, axes("skip"), dtype, missing=statistic.missing(x, "omit", min_count, nodata))


class _Boxes(Operation):
    def reference(self) -> Any:
        return importlib.import_module("wgpool.reference._sliding").boxes


BOXES = _Boxes("xarray", _boxes)
