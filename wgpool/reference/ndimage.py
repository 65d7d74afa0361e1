"""The definitions of `wgpool.ndimage`: each filter pads its input, then reduces explicit windows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _blocks, _windows as _w

__all__ = [
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "uniform_filter",
    "uniform_filter1d",
]

_MODES: dict[str, Any] = {"reflect": "symmetric", "nearest": "edge", "mirror": "reflect", "grid-mirror": "symmetric"}


def _filter(
    op: str,
    x: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    nan_policy: str = "propagate",
    min_count: int = 1,
) -> Any:
    x, filled = _w.array(x), hasattr(output, "__setitem__") and not isinstance(output, type)
    dtype = _w.ordinary(output.dtype if filled else x.dtype if output is None else output)
    footprint = None if footprint is None else _w.array(footprint)
    axes = range(x.ndim) if axes is None else [axis % x.ndim for axis in _w.each(axes, 1)]
    box = footprint is None or np.all(footprint)
    sizes = _w.each(size, len(axes)) if footprint is None else np.shape(footprint)
    size_of = dict(zip(axes if box and op != "middle" else sorted(axes), sizes, strict=True))
    axes = list(size_of) if len(axes) == x.ndim else axes
    modes = [_MODES.get(name, name.removeprefix("grid-")) for name in _w.each(mode, len(axes))]
    if x.dtype.kind != "f" and "constant" in modes:
        least, most = int(_w.worst(x.dtype, "max")), int(_w.worst(x.dtype, "min"))
        if op == "mean" and not (least <= cval <= most and cval == int(cval)):
            x = x.astype(np.float64)
        else:
            cval = int(min(max(cval, least), most))

    table, padded = {}, x
    for axis, shift, name in zip(axes, _w.each(origin, len(axes)), modes, strict=True):
        k, n = size_of[axis], x.shape[axis]
        cells = _w.bordered(n, k // 2 + shift, (k - 1) // 2 - shift, name)
        padded = _w.taken(padded, axis, cells, cval if name == "constant" else 0)
        table[axis] = _w.sliding(n + k - 1, n, k, 1, 0)
    if box and op != "middle":
        result = _blocks.separable(padded, table, op, dtype, nan_policy == "omit", min_count, "zero")
    else:
        values = _w.gathered(padded, table, 0)[..., slice(None) if box else np.asarray(footprint, bool).ravel()]
        real = np.ones(values.shape, bool)
        result = _blocks.ranked(values, real, op, -(op == "max"), dtype, nan_policy == "omit", min_count)
    if filled:
        output[...] = result
    return output if filled else result


def _with_footprint(op: str) -> Callable[..., Any]:
    def filter(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
        **nans: Any,
    ) -> Any:
        return _filter(op, input, size, footprint, output, mode, cval, origin, axes, **nans)

    return _w.definition(filter)


def _along_one_axis(op: str) -> Callable[..., Any]:
    def filter1d(
        input: Any,
        size: int,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: float = 0.0,
        origin: int = 0,
        **nans: Any,
    ) -> Any:
        return _filter(op, input, size, None, output, mode, cval, origin, [axis], **nans)

    return _w.definition(filter1d)


@_w.definition
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **nans: Any,
) -> Any:
    return _filter("mean", input, size, None, output, mode, cval, origin, axes, **nans)


maximum_filter, minimum_filter, median_filter = map(_with_footprint, ("max", "min", "middle"))
maximum_filter1d, minimum_filter1d, uniform_filter1d = map(_along_one_axis, ("max", "min", "mean"))
