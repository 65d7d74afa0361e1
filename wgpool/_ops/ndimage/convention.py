"""How scipy.ndimage reads axes, sizes, origins, modes and constants, and lays a window over an array."""

import contextlib
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._form import DType, NDArray, kind_of, supported
from ..._frontend.arguments import axis_numbers, choice, integer, is_sequence, per_axis, real_number
from ..._host import unmasked
from ..._ir import Axis, ElementType, Value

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

# The windows along some axes of an array, by the number of the axis.
Windows = dict[int, Axis]


def _listed(value: Any) -> Any:
    """Any iterable stands for a list, except a string and what is also an integer, such as a tensor of size 1."""
    if is_sequence(value) or isinstance(value, str):
        return value
    with contextlib.suppress(TypeError):
        return operator.index(value)
    return list(value) if np.iterable(value) else value


def each(name: str, value: Any, n: int) -> list[Any]:
    """One value for all of `n` axes, or one for each."""
    return per_axis(name, _listed(value), n)


def chosen_axes(x: Value, axes: Any) -> list[int]:
    return list(range(x.ndim)) if axes is None else axis_numbers("axes", _listed(axes), x.ndim)


def one_axis(x: Value, axis: Any) -> int:
    return axis_numbers("axis", integer("axis", axis), x.ndim)[0]


def box_size(size: Any, lenient: bool) -> int:
    """scipy's `lenient` filters drop the fraction of a size, and pass over an axis whose size is below 2."""
    if not isinstance(size := _listed(size), int):
        size = real_number("size", size)
        if math.isfinite(size) and (lenient or size == int(size)):
            size = int(size)
    return integer("size", max(size, 1) if lenient and isinstance(size, int) else size, 1)


def small_array(name: str, value: Any, n: int, complex_too: bool = False) -> NDArray:
    """Weights, a footprint or a structure, which has `n` axes."""
    elements = unmasked(value)
    if elements.dtype.kind == "O":
        elements = elements.astype(np.float64)
    if kind_of(elements.dtype) not in "biuf" + "c" * complex_too:
        raise TypeError(f"{name} must hold {'' if complex_too else 'real '}numbers, not {elements.dtype}")
    if elements.ndim != n or not elements.size:
        raise ValueError(f"{name} must have {n} axes and at least one element, but has shape {elements.shape}")
    # A bool may hold any byte, as in Pillow's masks, but the planner reads 0 or 1.
    return np.asarray(elements.view(np.uint8) != 0) if elements.dtype.kind == "b" else elements


def true_elements(name: str, value: Any, n: int) -> NDArray:
    return small_array(name, np.asarray(unmasked(value), bool), n)


def windows(
    x: Value,
    axes: Sequence[int],
    sizes: Sequence[int],
    origin: Any,
    mode: Any,
    *,
    ascending: bool = False,
    mirrored: bool = False,
    lenient: bool = False,
) -> Windows:
    """A sliding window along each of `axes`.

    Args:
        ascending: scipy lays an array of weights, a footprint and the box of a rank over the axes in ascending
            order, however they were listed. Origins and modes follow the list, unless it names every axis.
        mirrored: Turns the window about its origin, as a convolution and a dilation do.
        lenient: Passes over the origin of an axis whose size is 1.
    """
    n, laid = len(axes), sorted(axes) if ascending else axes
    size_of, found = dict(zip(laid, sizes, strict=True)), {}
    listed = laid if n == x.ndim else axes
    for i, shift, name in zip(listed, each("origin", origin, n), each("mode", mode, n), strict=True):
        k, border = size_of[i], BORDERS[choice("mode", name, BORDERS)]
        shift = 0 if lenient and k == 1 else integer("origin", shift)
        if not -(k // 2) <= shift <= (k - 1) // 2:
            raise ValueError(f"origin must be from {-(k // 2)} to {(k - 1) // 2} for size {k}, but is {shift}")
        low = (k - 1) // 2 - shift if mirrored else k // 2 + shift
        if k == 1:
            border = "skip"
        elif x.shape[i] == 1 and border != "constant":
            border = "edge"
        found[i] = Axis.sliding(x.shape[i], x.shape[i], k, low=low, border=border)
    return found


def result_dtype(x: Value, output: Any) -> DType:
    return x.dtype if output is None else supported(output)


def nearest_element(cval: Any, dtype: DType) -> Any:
    """`cval` as an element of the input holds it. An integer drops the fraction, and stops at its limits."""
    value = real_number("cval", cval)
    if kind_of(dtype) == "f":
        return float(value)
    if value != value:
        raise ValueError(f"cval is NaN, which {dtype} cannot hold")
    low, high = ElementType.of(dtype).bounds
    return int(min(max(value, low), high))
