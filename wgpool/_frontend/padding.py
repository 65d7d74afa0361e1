"""numpy's `pad` in the modes that repeat or fill, for `wgpool.pad` and for `numpy.pad` of an `Array`."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._form import is_scalar
from .._host import unmasked
from .._ir import Axis, Value
from .._primitives.window.padding import Pad
from .._primitives.window.reductions import window_over
from .arguments import choice, integer

MODES = "constant", "edge", "reflect", "symmetric", "wrap"


def _pairs(name: str, value: Any, ndim: int) -> list[list[Any]]:
    """A (low, high) pair for each axis, from any of the shapes that `numpy.pad` takes."""
    if isinstance(value, np.ndarray):
        value = unmasked(value)
    try:
        return np.broadcast_to(np.array(value, object), (ndim, 2)).tolist()  # type: ignore[no-any-return]
    except ValueError:
        raise ValueError(f"{name} must be a value, a pair, or a pair for each of {ndim} axes, not {value!r}") from None


def _element(value: Any, x: Value) -> bytes:
    if not is_scalar(value) or np.iscomplexobj(value):
        raise TypeError(f"constant_values must be real numbers, not {value!r}")
    element = np.empty((), x.dtype)
    try:
        with np.errstate(over="ignore"):
            element[()] = value.item() if isinstance(value, np.generic) else value
    except (OverflowError, ValueError):
        raise ValueError(f"constant_values has {value!r}, which {x.dtype} cannot hold") from None
    return element.tobytes()


def pad_in_mode(x: Value, pad_width: Any, mode: str, constant_values: Any) -> Value:
    choice("mode", mode, MODES)
    widths = [[integer("pad_width", each) for each in pair] for pair in _pairs("pad_width", pad_width, x.ndim)]
    for i, (low, high) in enumerate(widths):
        kept = x.shape[i] + min(low, 0) + min(high, 0)
        if kept < 0:
            raise ValueError(f"pad_width {(low, high)} crops more than axis {i} of shape {x.shape} has")
        if not kept and mode != "constant" and max(low, high) > 0:
            raise ValueError(f"mode {mode!r} cannot extend axis {i} of shape {x.shape}, which is left with no element")

    def padded(y: Value, sides: dict[int, tuple[int, int]], fill: bytes = b"") -> Value:
        axes = {i: Axis.sliding(y.shape[i], y.shape[i] + low + high, 1, low=low) for i, (low, high) in sides.items()}
        axes = {i: replace(axis, border=mode) if any(axis.overhang) else axis for i, axis in axes.items()}
        return Pad(window_over(y, axes, fill=fill))(y)

    values = _pairs("constant_values", constant_values, x.ndim) if mode == "constant" else [[0, 0]] * x.ndim
    grown = [(i, side) for i, pair in enumerate(widths) for side in (0, 1) if pair[side] > 0]
    fills = {(i, side): _element(values[i][side], x) for i, side in grown}
    # A mirror or a wrap must not see the elements that its axis loses at the other end.
    crops_first = mode not in ("constant", "edge") and any(low * high < 0 for low, high in widths)
    if len(set(fills.values())) <= 1 and not crops_first:
        return padded(x, {i: (low, high) for i, (low, high) in enumerate(widths)}, next(iter(fills.values()), b""))
    if any(min(pair) < 0 for pair in widths):
        x = padded(x, {i: (min(low, 0), min(high, 0)) for i, (low, high) in enumerate(widths)})
    if mode != "constant":
        return padded(x, {i: (max(low, 0), max(high, 0)) for i, (low, high) in enumerate(widths)})
    for (i, side), fill in fills.items():
        x = padded(x, {i: (0, widths[i][1]) if side else (widths[i][0], 0)}, fill)
    return x
