"""B-splines through an array's elements, and their values at any positions."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _windows as w
from .._windows import NDArray, kind_of
from ._borders import dtype_of, each
from ._sums import Sums, weighted

__all__ = ["affine_transform", "map_coordinates", "rotate", "shift", "spline_filter", "spline_filter1d", "zoom"]

# Beyond this many elements, the response of the filter that gives the coefficients is below 1e-17.
REACH = 48
# A position that is this near a whole or a half is taken for that.
DOUBT = 1e-10


def _basis(order: int, at: NDArray) -> NDArray:
    """The centred B-spline, by the recurrence of Cox and de Boor."""
    if not order:
        return np.asarray((at >= -0.5) & (at < 0.5), float)
    half = (order + 1) / 2
    return np.asarray(((half + at) * _basis(order - 1, at + 0.5) + (half - at) * _basis(order - 1, at - 0.5)) / order)


def _border(mode: str) -> str:
    return "reflect" if mode in ("constant", "wrap") else w.pad_mode(mode)


def _filtered(x: NDArray, axes: Sequence[int], order: int, border: str, cval: Any = 0, margin: int = 0) -> NDArray:
    """Undoes the smoothing by the spline's own samples. The result goes on for `margin` elements beyond each end."""
    samples = _basis(order, np.fft.fftfreq(8 * REACH, 1 / (8 * REACH)))
    response = np.fft.ifft(1 / np.fft.fft(samples)).real[np.arange(-REACH, REACH + 1)]
    for i in axes if order > 1 else ():
        padded = w.taken(x, i, w.bordered(x.shape[i], REACH + margin, REACH + margin, border), cval)
        x = np.lib.stride_tricks.sliding_window_view(padded, len(response), i) @ response
    return x


def _wide(x: NDArray) -> NDArray:
    return x.astype(complex if x.dtype.kind == "c" else float)


def _with_accuracy(values: NDArray, x: NDArray, cval: Any, gain: float, dtype: Any, nearest: bool) -> Sums:
    """It is measured against the greatest element, times the `gain` of the filter."""
    sizes = np.abs(np.append(_wide(x), cval))
    return Sums(values, np.full(values.shape, gain * sizes[np.isfinite(sizes)].max(initial=0)), gain, dtype, nearest)


def _gain(order: int, axes: Sequence[int]) -> float:
    """The filter gains most where the elements alternate."""
    return float(_basis(order, np.arange(-2, 3)) @ [1, -1, 1, -1, 1]) ** -len(axes)


def _coefficients(input: Any, axes: Sequence[int], order: int, output: Any, mode: str) -> Sums:
    x, border = w.array(input), _border({"nearest": "reflect", "grid-constant": "mirror"}.get(mode, mode))
    values = _filtered(_wide(x), axes if x.size else [], order, border)
    return _with_accuracy(values, x, 0, _gain(order, axes), dtype_of(x, output), False)


@weighted
def spline_filter(input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror") -> Sums:
    return _coefficients(input, range(np.ndim(input)), order, output, mode)


@weighted
def spline_filter1d(input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror") -> Sums:
    return _coefficients(input, [axis], order, output, mode)


def _taps(at: NDArray, size: int, order: int, mode: str) -> list[tuple[NDArray, NDArray]]:
    """The elements that the positions read along one axis, with -1 for the constant, and their weights."""
    if mode == "wrap":
        period = max(size - 1, 1)
        at = np.where(at < 0, period - -at % period, np.where(at > size - 1, at % period, at)) * (size > 1)
    if not order and mode in ("mirror", "reflect", "grid-mirror"):
        low, period = (0, max(2 * size - 2, 1)) if mode == "mirror" else (-0.5, 2 * size)
        at = np.minimum(low + abs((at - low + period / 2) % period - period / 2), size - 1)
    first = np.floor(at + (1 - order) / 2).astype(np.int64)
    reach = int(abs(first).max(initial=0)) + order + 1
    elements = w.bordered(size, reach, reach, _border(mode))
    return [(elements[first + k + reach], _basis(order, at - first - k)) for k in range(order + 1)]


def _sampled(input: Any, positions: Any, spline: tuple[Any, ...], plain: Sequence[int] = ()) -> Sums:
    x, (output, order, mode, cval, prefilter) = w.array(input), spline
    dtype, is_outside, axes = (
        dtype_of(x, output),
        np.isnan(positions).any(0),
        [i for i in range(x.ndim) if i not in plain],
    )
    positions = np.nan_to_num(np.asarray(positions, float))
    positions = np.where(abs(positions - (halves := np.rint(2 * positions) / 2)) < DOUBT, halves, positions)
    for at, size in zip(positions, x.shape, strict=True):
        is_outside = is_outside | ((at < 0) | (at > size - 1)) & (mode == "constant")
    margin = REACH if order > 1 and prefilter and mode in ("nearest", "grid-constant") else 0
    is_exact = not order and x.dtype == dtype and kind_of(dtype) in "iu" and cval == np.array(cval).astype(dtype)
    source = x if is_exact else _filtered(_wide(x), axes if prefilter else [], order, _border(mode), cval, margin)
    along = [
        _taps(at + margin * (i in axes), source.shape[i], order * (i in axes), mode) for i, at in enumerate(positions)
    ]
    padded, values = np.pad(source, (0, 1), constant_values=np.array(cval, source.dtype)), np.zeros((), source.dtype)
    for taps in itertools.product(*along):
        elements, weights = zip(*taps, strict=True)
        values = values + padded[elements] * (math.prod(weights) if order else 1)
    values = np.where(is_outside, np.array(cval, source.dtype), values)
    if dtype.kind in "iub" and not is_exact:
        values = (
            1.0 * (abs(values) >= 0.9999)
            if dtype.kind == "b"
            else values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
    return _with_accuracy(values, x, cval, _gain(order, axes), dtype, True)


def _mapped(
    input: Any, matrix: Any, offsets: Any, shape: Any, spline: tuple[Any, ...], plain: Sequence[int] = ()
) -> Sums:
    positions = np.tensordot(matrix, np.indices(shape), 1) + np.reshape(offsets, (-1, *[1] * len(shape)))
    return _sampled(input, positions, spline, plain)


@weighted
def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Sums:
    return _sampled(input, w.array(coordinates).astype(float), (output, order, mode, cval, prefilter))


@weighted
def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Sums:
    n, rows = np.ndim(input), np.diag(matrix) if np.ndim(matrix) == 1 else np.asarray(matrix)
    shape = np.shape(output if isinstance(output, np.ndarray) else input) if output_shape is None else output_shape
    if rows.shape[1] == n + 1 != len(shape):
        rows, offset = rows[:n, :n], rows[:n, n]
    return _mapped(input, rows, each(offset, n), shape, (output, order, mode, cval, prefilter))


@weighted
def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Sums:
    n = np.ndim(input)
    return _mapped(
        input, np.eye(n), -np.array(each(shift, n), float), np.shape(input), (output, order, mode, cval, prefilter)
    )


@weighted
def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Sums:
    old, short = np.array(np.shape(input)), int(not grid_mode)
    new = np.rint(old * np.array(each(zoom, len(old)), float)).astype(int)
    steps = np.where(new > short, (old - short) / (new - short), 1)
    return _mapped(input, np.diag(steps), (steps - 1) / 2 * grid_mode, new, (output, order, mode, cval, prefilter))


@weighted
def rotate(
    input: Any,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Sums:
    old, cos, sin = np.array(np.shape(input)), math.cos(math.radians(angle)), math.sin(math.radians(angle))
    matrix, plane = np.eye(len(old)), sorted(int(i) % len(old) for i in axes)
    matrix[np.ix_(plane, plane)] = [[cos, sin], [-sin, cos]]
    new = (abs(matrix) @ old + 0.5).astype(int) if reshape else old
    spline, plain = (output, order, mode, cval, prefilter), [i for i in range(len(old)) if i not in plane]
    return _mapped(input, matrix, (old - 1) / 2 - matrix @ (new - 1) / 2, new, spline, plain)
