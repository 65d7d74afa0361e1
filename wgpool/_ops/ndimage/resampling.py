"""Shifts, zooms, rotations and other maps of an array's elements, by way of the spline through them."""

import math
import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType, Form, NDArray, checked_shape, kind_of, supported
from ..._frontend.arguments import axis_numbers, fill_element, flag, real_number
from ..._frontend.operation import Request
from ..._frontend.symbolic import Symbolic
from ..._ir import ElementType, Value
from ..._primitives.complex_numbers import joined, part_dtype, split
from ..._primitives.copy.nodes import Zeros
from ..._primitives.resample.nodes import CUBIC_CONVOLUTION, MAX_TAPS, WITHIN_RANGE, Affine, AtCoordinates
from ..._primitives.resample.positions import BORDERS, MAX_ROUGH_RESULTS, Track
from .complex_input import any_dtype
from .convention import each, nearest_element, small_array
from .record import Filter, scipy_filter
from .splines import coefficients, radius_for, spline_mode, spline_order

F32, F64 = np.dtype(np.float32), np.dtype(np.float64)


class _Spline(NamedTuple):
    """The arguments that all these functions end with."""

    output: Any
    order: Any
    mode: Any
    cval: Any
    prefilter: Any


# Makes the samples, given the coefficients, the order and the margin along each axis, and the node's other fields.
Sampler = Callable[..., Value]


def _resampled(x: Value, shape: tuple[int, ...], spline: _Spline, is_whole: Sequence[bool], sample: Sampler) -> Value:
    """Along an axis whose positions are all whole, the spline has the elements themselves, so they are only moved."""
    order, mode, dtype = spline_order(spline.order), spline_mode(spline.mode), any_dtype(x, spline.output)
    if not x.ndim or not shape:
        raise ValueError("the input and the result must each have at least one axis")
    cval = real_number("cval", spline.cval, complex_too=x.dtype.kind == "c")
    if x.dtype.kind == "c":
        parts = zip(split(x), (complex(cval).real, complex(cval).imag), strict=True)
        real = (
            _resampled(own, shape, spline._replace(output=part_dtype(dtype), cval=c), is_whole, sample)
            for own, c in parts
        )
        return joined(next(real), next(real), dtype)
    if 0 in shape:
        return Zeros(Form.of(shape, dtype))()
    if not x.form.size:
        raise ValueError(f"an input of shape {x.shape} has no element to sample")
    orders = [0 if whole else order for whole in is_whole]
    if math.prod(own + 1 for own in orders) > MAX_TAPS:
        raise ValueError(f"order {order} along {x.ndim} axes is above the limit of {MAX_TAPS:,} elements for a sample")
    work = _working_dtype(x.dtype, dtype, any(orders), cval)
    # scikit-image's functions ask for their own kinds of interpolation through `prefilter`.
    variety = spline.prefilter if spline.prefilter in (CUBIC_CONVOLUTION, WITHIN_RANGE) and any(orders) else ""
    axes = [i for i, own in enumerate(orders) if own > 1 and not variety and flag("prefilter", spline.prefilter)]
    # These two borders do not repeat, so their coefficients settle only some way beyond the edge.
    margin = radius_for(order, work) if axes and mode in ("nearest", "grid-constant") else 0
    source = coefficients(x, axes, order, BORDERS[mode], work, cval, margin) if axes else x
    margins = [margin * (i in axes) for i in range(x.ndim)]
    found = sample(source, orders, margins, shape, work, mode, fill_element(cval, work), variety=variety)
    return _rounded(Symbolic(found), dtype).value  # type: ignore[no-any-return]


def _working_dtype(source: DType, sink: DType, interpolates: bool, cval: float) -> DType:
    """Integers that are only moved stay exact. As in the filters, only those of up to 16 bits are summed in float32."""
    if not interpolates and kind_of(source) != "f" and cval == cval and cval == nearest_element(cval, source):
        return np.dtype(f"{'i' if source.kind == 'i' else 'u'}{max(source.itemsize, 4)}")
    is_narrow = all(own.itemsize <= (4 if kind_of(own) == "f" else 2) for own in (source, sink))
    return F32 if is_narrow and not 3e38 < abs(cval) < math.inf else F64


def _rounded(x: Any, dtype: DType) -> Any:
    """As in scipy, an integer is rounded half away from zero, and stops at its dtype's ends."""
    if kind_of(dtype) == "f" or x.dtype == dtype:
        return x.astype(dtype, copy=False)
    if dtype.kind == "b":
        return abs(x) >= 0.9999 if x.dtype.kind == "f" else x != 0
    low, high = ElementType.of(dtype).bounds
    if x.dtype.kind != "f":
        return np.clip(x, low, high).astype(dtype)
    whole = np.trunc(x + np.copysign(0.5, x))
    return np.where(whole >= high, high, np.maximum(whole, low).astype(dtype))


def _mapped(
    x: Value,
    matrix: Sequence[Sequence[Any]],
    offsets: Sequence[Any],
    shape: tuple[int, ...],
    spline: _Spline,
    plain: Sequence[int] = (),
) -> Value:
    """A result's position in the input is `matrix @ index + offsets`. Nothing is smoothed along `plain` axes."""
    if not np.isfinite(np.array([*offsets, *(step for row in matrix for step in row)], float)).all():
        raise ValueError("the positions must be finite")
    rows = [
        [Fraction(step) if count > 1 else Fraction(0) for step, count in zip(row, shape, strict=True)] for row in matrix
    ]
    starts, interpolates = list(map(Fraction, offsets)), spline.prefilter or spline_order(spline.order) < 2
    is_whole = [
        i in plain or (interpolates and all(own.denominator == 1 for own in (starts[i], *row)))
        for i, row in enumerate(rows)
    ]

    def sample(source: Value, orders: list[int], margins: list[int], *fields: Any, variety: str) -> Value:
        precise = fields[1].itemsize == 8 or not any(orders) or sum(shape) > MAX_ROUGH_RESULTS
        sides = zip(source.shape, orders, starts, margins, rows, strict=True)
        tracks = (
            Track.of(size, order, start + margin, row, shape, precise) for size, order, start, margin, row in sides
        )
        return Affine(tuple(tracks), *fields, precise, variety=variety)(source)  # type: ignore[call-arg, misc, unused-ignore]

    return _resampled(x, shape, spline, is_whole, sample)


def _numbers(name: str, value: Any, count: int) -> list[float]:
    return [float(real_number(name, own)) for own in each(name, value, count)]


def _diagonal(steps: Sequence[Any]) -> list[list[Any]]:
    return [[step if i == k else 0 for k in range(len(steps))] for i, step in enumerate(steps)]


class _Shaped(Filter):
    """An array as `output` gives the result its shape, unless that is given too."""

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        output = self._given("output", args, kwargs)
        if self._given("output_shape", args, kwargs) is None and isinstance(getattr(output, "shape", None), tuple):
            args = args if isinstance(output, np.dtype) else self._with("output_shape", output.shape, args, kwargs)
        return super().bind(args, kwargs)


_resampling = partial(scipy_filter, takes_complex=True)


@_resampling(kind=_Shaped)
def affine_transform(
    input: Value,
    matrix: Any,
    offset: float | Sequence[float] = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Value:
    """Gives each element the input's value at the position `matrix @ index + offset`.

    Args:
        matrix: It has a row for each axis of the input, and a column for each axis of the result. It may also be just
            a diagonal, or have a last column in the place of `offset`, and then a last row of 0, ..., 0, 1.
        offset: One for all axes, or one for each.
        output_shape: By default that of the input.
        output: The dtype of the result, by default the input's; or an array to fill and return.
        order: Of the spline, from 0 to 5. 0 takes the nearest element, and 1 is linear.
        mode: What lies beyond the edges. With "grid-constant" it is `cval`, with "nearest" the edge's element, with
            "reflect" or "mirror" a mirror image that does or does not repeat that, and with "grid-wrap" the other end.
            With "constant", any position beyond the first or the last element gives `cval`. "wrap" takes those two
            elements for one place.
        cval: The constant.
        prefilter: If it is false, the input already holds the coefficients that `spline_filter` gives.

    Examples:
        >>> ndimage.affine_transform(np.float32([0, 10, 20]), [0.5], output_shape=[6], order=1).tolist()
        [0.0, 5.0, 10.0, 15.0, 20.0, 0.0]
    """
    n, shape = input.ndim, input.shape if output_shape is None else checked_shape(output_shape)
    rows: NDArray = small_array("matrix", matrix, min(max(np.ndim(matrix), 1), 2)).astype(float)
    if rows.shape in ((n, n + 1), (n + 1, n + 1)) and (len(shape) == n or len(rows) > n):
        if rows[n:].tolist() not in ([], [[*[0] * n, 1]]):
            raise ValueError(f"the last row of a homogeneous matrix must be 0, ..., 0, 1, but is {rows[n]}")
        rows, offset = rows[:n, :n], rows[:n, n].tolist()
    if (rows := np.diag(rows) if rows.ndim == 1 else rows).shape != (n, len(shape)):
        raise ValueError(
            f"matrix must have a row for each of {n} axes, and a column for each of the result's {len(shape)}"
        )
    return _mapped(
        input, rows.tolist(), _numbers("offset", offset, n), shape, _Spline(output, order, mode, cval, prefilter)
    )


@_resampling()
def shift(
    input: Value,
    shift: float | Sequence[float],
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Value:
    """Moves the elements by `shift`, which is one distance for all axes or one for each. See `affine_transform`."""
    offsets, spline = (
        [-own for own in _numbers("shift", shift, input.ndim)],
        _Spline(output, order, mode, cval, prefilter),
    )
    return _mapped(input, _diagonal([1] * input.ndim), offsets, input.shape, spline)


class _Zoom(Filter):
    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        if kwargs.get("grid_mode") and (mode := self._given("mode", args, kwargs) or "constant") in (
            "constant",
            "wrap",
        ):
            warnings.warn(
                f"zoom: with grid_mode, the mode grid-{mode} suits the edges better than {mode}", stacklevel=3
            )
        return super().bind(args, kwargs)


@_resampling(kind=_Zoom)
def zoom(
    input: Value,
    zoom: float | Sequence[float],
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Value:
    """Enlarges or shrinks the array by `zoom`: one factor for all axes or one for each. See `affine_transform`.

    Args:
        grid_mode: Whether the outer edges of the first and the last element stay in place, or else their centres.

    Examples:
        >>> ndimage.zoom(np.uint8([0, 30]), 2, order=1).tolist()
        [0, 10, 20, 30]
    """
    factors = _numbers("zoom", zoom, input.ndim)
    if not all(0 <= own < math.inf for own in factors):
        raise ValueError(f"zoom must be finite and not negative, but is {zoom}")
    shape, short = tuple(round(size * own) for size, own in zip(input.shape, factors, strict=True)), not grid_mode
    steps = [
        Fraction(old - short, new - short) if new > short else Fraction(1)
        for old, new in zip(input.shape, shape, strict=True)
    ]
    offsets = [0 if short else (step - 1) / 2 for step in steps]
    return _mapped(input, _diagonal(steps), offsets, shape, _Spline(output, order, mode, cval, prefilter))


@_resampling()
def rotate(
    input: Value,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Value:
    """Turns the array about its centre. See `affine_transform`.

    Args:
        angle: In degrees. An image turns counterclockwise.
        axes: The two that span the plane of the turn.
        reshape: Whether the result grows to hold all of the input, or else keeps its shape.
    """
    plane = sorted(axis_numbers("axes", [int(i) if float(i).is_integer() else input.ndim for i in axes], input.ndim))
    if len(plane) != 2 or not math.isfinite(angle := float(real_number("angle", angle))):
        raise ValueError(f"axes must name two axes and the angle be finite, but they are {axes} and {angle}")
    # Quarter turns are exact.
    quarters, rest = divmod(angle, 90)
    turn = complex(math.cos(math.radians(rest)), math.sin(math.radians(rest))) * (1, 1j, -1, -1j)[int(quarters % 4)]
    matrix, old = np.eye(input.ndim), np.array(input.shape)
    matrix[np.ix_(plane, plane)] = [[turn.real, turn.imag], [-turn.imag, turn.real]]
    new = (abs(matrix) @ old + 0.5).astype(int) if reshape else old
    offsets, spline = (old - 1) / 2 - matrix @ ((new - 1) / 2), _Spline(output, order, mode, cval, prefilter)
    plain = [i for i in range(input.ndim) if i not in plane]
    return _mapped(input, matrix.tolist(), offsets.tolist(), tuple(new.tolist()), spline, plain)


@_resampling(operands=2)
def map_coordinates(
    input: Value,
    coordinates: Value,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Value:
    """The input's values at any positions. See `affine_transform`.

    Args:
        coordinates: Its first axis has an entry for each axis of the input, and its others are the result's. A position
            with a NaN gives `cval`.
    """
    if coordinates.shape[:1] != (input.ndim,):
        raise ValueError(f"coordinates must have a first axis of {input.ndim}, but has shape {coordinates.shape}")
    is_narrow = supported(coordinates.dtype).itemsize <= (4 if kind_of(coordinates.dtype) == "f" else 2)
    places = Symbolic(coordinates).astype(F32 if is_narrow else F64, copy=False)

    def sample(source: Value, orders: list[int], margins: list[int], *fields: Any, variety: str) -> Value:
        tracks = tuple(
            Track.of(size, order, Fraction(margin), [], [], True)
            for size, order, margin in zip(source.shape, orders, margins, strict=True)
        )
        return AtCoordinates(tracks, *fields, variety=variety)(source, places.value)  # type: ignore[misc, unused-ignore]

    return _resampled(
        input, coordinates.shape[1:], _Spline(output, order, mode, cval, prefilter), [False] * input.ndim, sample
    )
