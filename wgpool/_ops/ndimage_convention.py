"""scipy.ndimage's conventions."""

import math
import numbers
from typing import Any

import numpy as np

from .._array import Array
from .._form import supported
from .._host import unmasked
from .._ir.axis import Axis
from .._ir.graph import Value
from .._ir.nodes.maps import cast
from .._ir.nodes.select import Select
from .._ir.reductions import reduction, window_over
from .._ir.statistics import Statistic
from .arguments import axis_numbers, choice, fill_cell, integer, integers, omits_nan, per_axis
from .operation import Operation, Request

BORDERS = {
    "reflect": "symmetric",
    "constant": "constant",
    "nearest": "edge",
    "mirror": "reflect",
    "wrap": "wrap",
    "grid-mirror": "symmetric",
    "grid-constant": "constant",
    "grid-wrap": "wrap",
}


class Filter(Operation):
    """Its `output` is a dtype or an array, which may be the input."""

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        place = self.parameters.index("output")
        output = args[place] if len(args) > place else kwargs.get("output")
        stores = hasattr(output, "__setitem__") and hasattr(output, "dtype") and not isinstance(output, type)
        if output is None or not (stores or isinstance(output, Array)):
            return super().bind(args, kwargs)
        if len(args) > place:
            args = (*args[:place], output.dtype, *args[place + 1 :])
        else:
            kwargs["output"] = output.dtype
        return super().bind(args, kwargs)._replace(out=output)


def translate(
    op: str | Statistic,
    input: Value,
    *,
    size: Any,
    output: Any = None,
    mode: Any,
    cval: Any = 0,
    origin: Any = 0,
    nan_policy: Any = "propagate",
    min_count: Any = 1,
    footprint: Any = None,
    axes: Any = None,
    axis: Any = ...,  # given by the 1-D filters alone
    **for_running: Any,
) -> Value:
    x = input
    if axis is not ...:
        chosen = axis_numbers("axis", integer("axis", axis), x.ndim)
    else:
        chosen = list(range(x.ndim)) if axes is None else axis_numbers("axes", axes, x.ndim)
    n, cells = len(chosen), None
    if footprint is not None:
        # A bool may hold any byte, as in Pillow's masks, but the planner reads 0 or 1.
        cells = np.asarray(unmasked(footprint), bool).view(np.uint8) != 0
        if cells.ndim != n or not cells.any():
            raise ValueError(
                f"footprint must have {n} axes and a true cell, but has shape {cells.shape} and {cells.sum()}"
            )
        size, cells = cells.shape, None if cells.all() else cells
    elif size is None:
        raise ValueError("either size or footprint must be given")
    sizes = integers("size", size, n, 1)
    # scipy lays a footprint, and a median's box, over the axes in ascending order, however they were listed.
    ascending = sorted(chosen) if op == "median" or cells is not None else chosen
    sizes_by_axis, chosen = dict(zip(ascending, sizes, strict=True)), ascending if n == x.ndim else chosen
    windowed = {}
    for i, shift, name in zip(chosen, integers("origin", origin, n), per_axis("mode", mode, n), strict=True):
        k, border = sizes_by_axis[i], BORDERS[choice("mode", name, BORDERS)]
        if not -(k // 2) <= shift <= (k - 1) // 2:
            raise ValueError(f"origin must be from {-(k // 2)} to {(k - 1) // 2} for size {k}, but is {shift}")
        if k > 1:
            border = "edge" if x.shape[i] == 1 and border != "constant" else border
            windowed[i] = Axis.sliding(x.shape[i], x.shape[i], k, low=k // 2 + shift, border=border)

    taps, min_count = math.prod(sizes) if cells is None else int(cells.sum()), integer("min_count", min_count, 1)
    if min_count > taps and x.dtype.kind != "f":
        raise ValueError(f"min_count is {min_count}, but a window has {taps} cells and {x.dtype} has no NaN")
    dtype, fill = x.dtype if output is None else supported(output), b""
    omit_nan = omits_nan(nan_policy) or min_count > taps
    if any(axis.border == "constant" for axis in windowed.values()):
        x, fill = _with_constant(x, cval, op)
    holes = None if cells is None else cells.tobytes()
    if op != "median":
        options: dict[str, Any] = {"rounding": "zero"} if op == "mean" else {"footprint": holes}
        return reduction(x, op, windowed, dtype=dtype, fill=fill, min_count=min_count if omit_nan else None, **options)
    window = window_over(x, windowed, fill=fill, footprint=holes)
    return Select(window, "middle", dtype, omit_nan=omit_nan, min_count=min_count)(x)


def _with_constant(x: Value, cval: Any, op: str | Statistic) -> tuple[Value, bytes]:
    """The input in a dtype that holds `cval`, and that cell."""
    dtype = x.dtype
    if not isinstance(cval, numbers.Real | np.bool_):
        raise TypeError(f"cval must be a real number, not {cval!r}")
    value: Any = cval.item() if isinstance(cval, np.generic) else cval
    if dtype.kind == "f":
        return x, fill_cell(float(value), dtype)
    low, high = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    if op == "mean" and not (low <= float(value) <= high and value == int(float(value))):
        # No integer of this dtype stands for it, so the mean is taken in float64, as scipy takes all.
        wide = np.dtype(np.float64)
        return cast(x, wide), fill_cell(float(value), wide)
    if value != value:
        raise ValueError(f"cval is NaN, which {dtype} cannot hold")
    return x, np.array(int(min(max(value, low), high)), dtype).tobytes()
