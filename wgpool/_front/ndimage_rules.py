"""scipy.ndimage's conventions."""

import math
import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from .._array import Array
from .._errors import renamed
from .._form import DType, Form, supported
from .._gpu.device import Device
from .._host import unmasked
from .._plan.axis import Axis
from .._plan.ranking import Ranking
from .._plan.task import Task
from .._run.call import Operation, streaming
from .arguments import axis_numbers, choice, fill_cell, integer, integers, omits_nan, per_axis
from .geometry import all_axes, reduction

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


def translate(
    op: str,
    x: Form,
    *,
    size: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    nan_policy: Any,
    min_count: Any,
    footprint: Any = None,
    axes: Any = None,
    axis: Any = ...,  # given by the 1-D filters alone
) -> Task:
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
    fields: dict[str, Any] = {
        "dtype": x.dtype if output is None else supported(output),
        "omit_nan": omits_nan(nan_policy) or min_count > taps,
        "min_count": min_count,
    }
    if any(axis.border == "constant" for axis in windowed.values()):
        fields |= _constant(cval, x.dtype, op)
    if op == "mean":
        return reduction(x, op, windowed, divisor=taps, rounding="zero", **fields)
    if op != "median" and cells is None:
        return reduction(x, op, windowed, **fields)
    ranking = Ranking(axes=all_axes(x, windowed), pick="middle" if op == "median" else op, **fields)
    return ranking if cells is None else replace(ranking, footprint=cells.tobytes())


def _constant(cval: Any, dtype: DType, op: str) -> dict[str, Any]:
    if not isinstance(cval, numbers.Real | np.bool_):
        raise TypeError(f"cval must be a real number, not {cval!r}")
    value: Any = cval.item() if isinstance(cval, np.generic) else cval
    if dtype.kind == "f":
        return {"fill": fill_cell(float(value), dtype)}
    low, high = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    if op == "mean" and not (low <= float(value) <= high and value == int(float(value))):
        # No integer of this dtype stands for it, so the mean is taken in float64, as scipy takes all.
        wide = np.dtype(np.float64)
        return {"fill": fill_cell(float(value), wide), "through": wide}
    if value != value:
        raise ValueError(f"cval is NaN, which {dtype} cannot hold")
    return {"fill": np.array(int(min(max(value, low), high)), dtype).tobytes()}


def run(
    operation: Operation,
    *,
    input: Any,
    output: Any,
    device: Device | None,
    memory_budget: Any,
    progress: Any,
    **options: Any,
) -> Any:
    """`output` is a dtype or an array, which may be the input."""
    is_array = isinstance(output, Array) or (
        hasattr(output, "__setitem__") and hasattr(output, "dtype") and not isinstance(output, type)
    )
    options["output"] = output.dtype if is_array else output
    try:
        stream = streaming(memory_budget, progress)
    except (TypeError, ValueError) as error:
        raise renamed(error, operation.name) from None
    return operation([input], (), options, device, output if is_array else None, stream)
