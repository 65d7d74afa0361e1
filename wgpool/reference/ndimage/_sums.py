"""Weighted sums. Each is taken in the widest floats, or exactly in integers, and rounded once at the end."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _blocks, _windows as w
from .._missing import apart, holes, marked, missing
from .._windows import NDArray, kind_of
from ._borders import Reach, axes_of, delivered, dtype_of, each, has_constant, reaches, taps

__all__ = [
    "convolve", "convolve1d", "correlate", "correlate1d", "gaussian_filter", "gaussian_filter1d",
    "gaussian_gradient_magnitude", "gaussian_laplace", "generic_gradient_magnitude", "generic_laplace", "laplace",
    "prewitt", "sobel",
]  # fmt: skip

# A sum that is so little short of a whole number is truncated to that number.
SLACK = 2.0**-20


class Sums(NamedTuple):
    """A filter's result before it is rounded, with what its accuracy is measured against."""

    values: NDArray  # exact ones are the low 64 bits of each sum
    magnitudes: NDArray  # the same sums of |weight x element|, without NaN and the infinities
    gain: float  # the sum of |weight|
    dtype: np.dtype[Any]
    nearest: bool = False  # how an integer is made: rounded, or else truncated
    too_few: NDArray | None = None  # the windows that give `nodata`, if elements are left out
    nodata: Any = None
    masks: bool = False  # whether those windows are masked
    reach: Any = 0  # where separable weights hold a 0, about the most that a partial sum can be

    def rounded(self) -> NDArray:
        values = np.asarray(self.values)
        if kind_of(values.dtype) == "f" and kind_of(self.dtype) != "f":
            values = np.asarray(np.trunc(values + np.copysign(0.5 if self.nearest else SLACK, values)))
        result = _blocks.cast(values, self.dtype)
        return result if self.too_few is None else marked(result, self.too_few, self.nodata, self.masks)


def weighted(sums: Callable[..., Sums]) -> Callable[..., Any]:
    """Makes a definition. `wgpool.testing` reads its `_sums`."""
    signature = inspect.signature(sums)

    @functools.wraps(sums)
    def defined(*args: Any, **kwargs: Any) -> Any:
        return delivered(sums(*args, **kwargs).rounded(), signature.bind(*args, **kwargs).arguments.get("output"))

    defined.__dict__.update(_sums=w.definition(sums), __signature__=signature.replace(return_annotation=Any))
    return w.definition(defined)


Pass = tuple[dict[int, Reach], NDArray]


def _magnitudes(x: Any) -> NDArray:
    x = np.asarray(x).astype(np.clongdouble)
    return np.where(np.isfinite(x), np.abs(x), 0)


def _passed(x: NDArray, passes: list[Pass], cval: Any, skips_zeros: bool) -> NDArray:
    """Each pass sees `cval` beyond the edge."""
    for reach, weights in passes:
        total = np.zeros(x.shape, np.result_type(x, weights))
        for place, elements in taps(x, reach, cval, (weights != 0) | (not skips_zeros)):
            total += _times(elements, weights[place])
        x = total
    return x


def _times(elements: NDArray, weight: Any) -> Any:
    """numpy would make a real factor complex, and then an infinity in one part would give NaN in the other."""
    if elements.dtype.kind != "c" or np.iscomplexobj(weight):
        return elements * weight
    product = np.empty_like(elements)
    product.real, product.imag = elements.real * weight, elements.imag * weight
    return product


def _is_whole(value: Any) -> bool:
    value = np.asarray(value)
    return value.dtype.kind != "c" and bool(np.all((value % 1 == 0) & (np.abs(value.astype(float)) < 2.0**63)))


def _sums(x: NDArray, passes: list[Pass], dtype: Any, cval: Any, skips_zeros: bool = False) -> Sums:
    cval = cval if any(has_constant(reach) for reach, _ in passes) else 0
    sizes = [(reach, _magnitudes(weights)) for reach, weights in passes]
    magnitudes = _passed(_magnitudes(x), sizes, _magnitudes(cval), True)
    exact = x.dtype.kind in "iub" and dtype.kind in "iub" and all(map(_is_whole, [cval, *(k for _, k in passes)]))

    def wide(value: Any) -> NDArray:
        floats = np.clongdouble if np.iscomplexobj(value) else np.longdouble
        return np.asarray(value).astype(np.int64 if exact else floats)

    values = _passed(wide(x), [(reach, wide(weights)) for reach, weights in passes], wide(cval), skips_zeros)
    most: Any = 0
    if len(passes) > 1 and not all(weights.all() for _, weights in sizes):
        # An element under a weight of 0 is in no magnitude, but another axis may have summed it first.
        at_least_once = [(reach, np.where(weights, weights, 1)) for reach, weights in sizes]
        most = _passed(_magnitudes(x), at_least_once, _magnitudes(cval), True)
    return Sums(values, magnitudes, float(np.prod([weights.sum() for _, weights in sizes])), dtype, reach=most)


def _normalised(
    x: NDArray,
    mask: NDArray | None,
    passes: list[Pass],
    dtype: Any,
    cval: Any,
    nan_policy: str = "propagate",
    min_count: int = 1,
    nodata: Any = None,
    fill_missing: bool = False,
) -> Sums | None:
    """The sums over the valid elements, scaled up to the whole weight. None if no element can be missing."""
    omit, floats, masks = nan_policy == "omit", np.dtype(float), mask is not None
    has_nan = kind_of(x.dtype) in "fc" or (cval != cval and any(has_constant(reach) for reach, _ in passes))
    if not (omit and has_nan) and min_count == 1 and nodata is None and not masks:
        return None
    there, kept = ~missing(x, mask, nodata, omit), holes(x, mask, nodata, fill_missing)
    rounds = kind_of(x.dtype) == "c" or (kind_of(x.dtype) == "f" and not np.iscomplexobj(cval))
    constant = np.asarray(cval).astype(x.dtype) if rounds else np.asarray(cval)
    border = not missing(constant, None, nodata, omit)
    sums = _sums(np.where(there, x, np.zeros_like(x)), passes, floats, cval if border else 0, skips_zeros=True)
    share = _sums(there, passes, floats, border).values / sums.gain
    counts, full = np.ones(x.shape) * there, 1
    for reach, weights in passes:
        counts = _passed(counts, [(reach, weights != 0)], full * border, True)
        full *= int(np.count_nonzero(weights))
    too_few = np.asarray((counts < min_count) | kept)
    values = np.where(too_few, np.nan, sums.values / share)
    return Sums(values, _magnitudes(sums.magnitudes / share), sums.gain, dtype, True, too_few, nodata, masks)


def _correlated(input: Any, lay: Callable[[NDArray], Pass], output: Any, cval: Any, dense: bool, **nans: Any) -> Sums:
    x, mask = apart(input)
    reach, weights = lay(x)
    dtype = dtype_of(x, output, [weights])
    if np.iscomplexobj(weights) or (weights < 0).any() or not weights.any():
        x = w.array(input)  # such weights cannot leave elements out
    elif sums := _normalised(x, mask, [(reach, weights)], dtype, cval, **nans):
        return sums._replace(nearest=_is_whole(weights) and (_is_whole(cval) or not has_constant(reach)))
    return _sums(x, [(reach, weights)], dtype, cval, skips_zeros=dense)


def _along(x: NDArray, axis: int, weights: Any, mode: Any, origin: int = 0, flipped: bool = False) -> Pass:
    return reaches(x, axis, len(weights), origin, mode, flipped=flipped), np.asarray(weights)


def _with_weights(convolves: bool) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def laid(weights: Any) -> NDArray:
        weights = w.array(weights)
        return np.asarray(np.flip(weights) if convolves else weights.conj() if weights.dtype.kind == "c" else weights)

    def filter(
        input: Any,
        weights: Any,
        output: Any = None,
        mode: Any = "reflect",
        cval: complex = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
        **nans: Any,
    ) -> Sums:
        def lay(x: NDArray) -> Pass:
            own = laid(weights)
            return reaches(x, axes, own.shape, origin, mode, is_array=True, flipped=convolves), own

        return _correlated(input, lay, output, cval, True, **nans)

    def filter1d(
        input: Any,
        weights: Any,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: complex = 0.0,
        origin: int = 0,
        **nans: Any,
    ) -> Sums:
        def lay(x: NDArray) -> Pass:
            return _along(x, axis, laid(weights), mode, origin, convolves)

        return _correlated(input, lay, output, cval, False, **nans)

    return weighted(filter), weighted(filter1d)


def _edge_filter(across: list[int]) -> Callable[..., Any]:
    def filter(input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: complex = 0.0) -> Sums:
        x = w.array(input)
        modes, axis = each(mode, x.ndim), axis % x.ndim
        others = [_along(x, i, across, modes[i]) for i in range(x.ndim) if i != axis]
        return _sums(x, [_along(x, axis, [-1, 0, 1], modes[axis]), *others], dtype_of(x, output), cval)

    return weighted(filter)


def _joined(x: NDArray, terms: list[Sums], dtype: Any, squares: bool = False) -> Sums:
    """The sum of the terms, or the root of the sum of their `squares`."""
    if not terms:
        return Sums(x, _magnitudes(x), 1, dtype)
    values: Any = sum(term.values for term in terms)
    if squares and dtype.kind == "c":
        values = np.sqrt(sum(term.values**2 for term in terms))
    elif squares:
        values = np.hypot.reduce([np.abs(term.values) for term in terms])
    magnitudes = np.asarray(sum(term.magnitudes for term in terms))
    gain, reach = sum(term.gain for term in terms), sum(term.reach for term in terms)
    return Sums(np.asarray(values), magnitudes, gain, dtype, terms[0].nearest, reach=reach)


@weighted
def laplace(input: Any, output: Any = None, mode: Any = "reflect", cval: complex = 0.0, *, axes: Any = None) -> Sums:
    x = w.array(input)
    axes, dtype = axes_of(x, axes), dtype_of(x, output)
    passes = [_along(x, axis, [1, -2, 1], own) for axis, own in zip(axes, each(mode, len(axes)), strict=True)]
    # The terms must be all exact or all floats, whichever of them meets the constant.
    exact = _is_whole(cval) or not any(has_constant(reach) for reach, _ in passes)
    return _joined(x, [_sums(x, [own], dtype if exact else np.dtype(float), cval) for own in passes], dtype)


def _bell(sigma: float, order: int, radius: int) -> NDArray:
    at = np.arange(-radius, radius + 1).astype(np.longdouble) / sigma
    samples = np.exp(-at * at / 2)
    hermite = np.polynomial.hermite_e.hermeval(at, [0] * order + [1])
    return np.asarray(samples / samples.sum() * hermite / np.longdouble(sigma) ** order)


def _gaussian(
    x: NDArray,
    sigma: Any,
    order: Any,
    dtype: Any,
    mode: Any,
    cval: Any,
    truncate: float,
    radius: Any,
    axes: Any,
    mask: NDArray | None = None,
    **nans: Any,
) -> Sums:
    axes, passes, floats = axes_of(x, axes), [], np.dtype(float)
    columns = (each(value, len(axes)) for value in (sigma, order, radius, mode))
    for axis, s, n, r, own in zip(axes, *columns, strict=True):
        if s > 1e-15:
            passes.append(_along(x, axis, _bell(float(s), n, int(truncate * float(s) + 0.5) if r is None else r), own))
    if mask is not None and any(each(order, len(axes))):
        x, mask = w.array(np.ma.masked_array(x, mask)), None  # a derivative cannot leave elements out
    sums = _normalised(x, mask, passes, dtype, cval, **nans) or _sums(x, passes, floats, cval)._replace(dtype=dtype)
    # Without a pass, integers need not go through floats.
    return sums._replace(values=x if not passes and x.dtype.kind in "iub" else sums.values, nearest=bool(passes))


@weighted
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
    **nans: Any,
) -> Sums:
    x, mask = apart(input)
    return _gaussian(x, sigma, order, dtype_of(x, output), mode, cval, truncate, radius, axes, mask=mask, **nans)


@weighted
def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
    **nans: Any,
) -> Sums:
    x, mask = apart(input)
    return _gaussian(x, abs(sigma), order, dtype_of(x, output), mode, cval, truncate, radius, axis, mask=mask, **nans)


def _of_derivatives(order: int) -> Callable[..., Any]:
    def filter(
        input: Any,
        sigma: Any,
        output: Any = None,
        mode: Any = "reflect",
        cval: complex = 0.0,
        *,
        axes: Any = None,
        truncate: float = 4.0,
        radius: Any = None,
    ) -> Sums:
        x = w.array(input)
        axes, dtype, terms = axes_of(x, axes), dtype_of(x, output), []

        def for_all(values: list[Any], otherwise: Any) -> list[Any]:
            if len(values) == x.ndim:
                return values
            return [values[axes.index(i)] if i in axes else otherwise for i in range(x.ndim)]

        # One sigma is for `axes` in the Laplacian, but for every axis in the gradient.
        sigmas = for_all(each(sigma, len(axes) if order == 2 else x.ndim), 0)
        radii = for_all(each(radius, x.ndim), None)
        for axis, own in zip(axes, each(mode, len(axes)), strict=True):
            orders = order * (np.arange(x.ndim) == axis)
            term = _gaussian(x, sigmas, orders, dtype, own, cval, truncate, radii, None)
            terms.append(term._replace(values=term.values + np.longdouble(0), nearest=True))
        return _joined(x, terms, dtype, squares=order == 1)

    return weighted(filter)


def _generic(
    squares: bool, input: Any, function: Any, output: Any, mode: Any, cval: Any, more: Any, keywords: Any, axes: Any
) -> Any:
    x = w.array(input)
    axes, dtype = axes_of(x, axes), dtype_of(x, output)
    terms = [
        np.asarray(function(x, axis, dtype, own, cval, *more, **(keywords or {}))).astype(dtype)
        for axis, own in zip(axes, each(mode, len(axes)), strict=True)
    ]
    if not terms or not squares:
        return delivered(np.asarray(functools.reduce(np.add, terms or [x])).astype(dtype), output)
    if kind_of(dtype) == "f":
        return delivered(functools.reduce(np.hypot, terms, np.zeros(x.shape)).astype(dtype), output)
    root = np.sqrt(sum(term.astype(np.promote_types(dtype, float)) ** 2 for term in terms))
    return delivered(_blocks.cast(np.asarray(root), dtype), output)


@w.definition
def generic_laplace(
    input: Any,
    derivative2: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    return _generic(False, input, derivative2, output, mode, cval, extra_arguments, extra_keywords, axes)


@w.definition
def generic_gradient_magnitude(
    input: Any,
    derivative: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: complex = 0.0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    return _generic(True, input, derivative, output, mode, cval, extra_arguments, extra_keywords, axes)


(correlate, correlate1d), (convolve, convolve1d) = map(_with_weights, (False, True))
sobel, prewitt = map(_edge_filter, ([1, 2, 1], [1, 1, 1]))
gaussian_gradient_magnitude, gaussian_laplace = map(_of_derivatives, (1, 2))
