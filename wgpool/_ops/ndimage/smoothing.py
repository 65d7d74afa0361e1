"""Box means, Gaussians, and the derivatives of a Gaussian."""

import math
import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType, NDArray, is_real
from ..._frontend.arguments import Ints, integer, is_sequence, real_number
from ..._ir import MAX_REACH, Value
from ..._primitives.window.reductions import window_over
from .complex_input import any_dtype, linear
from .convention import chosen_axes, each, one_axis, windows
from .flat import Neighbourhood, line, mean, neighbourhood, reduced
from .omission import Omit
from .record import Modes, scipy_filter
from .sums import converted, magnitude, total, weighted, working_dtype

MAX_ORDER = 64
# An axis whose sigma is no greater is left as it is.
LEAST_SIGMA = 1e-15


def _box_mean(x: Value, around: Neighbourhood, output: Any, cval: Any, omit: Omit) -> Value:
    missing = omit.missing(x, around.taps)

    def real_filter(part: Value, dtype: DType, cval: Any) -> Value:
        return mean(part, around, dtype, cval, missing)

    return linear(real_filter, x, around.windowed, any_dtype(x, output), cval, missing)


@scipy_filter(takes_complex=True)
def uniform_filter(
    input: Value,
    size: Ints = 3,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    omit: Omit,
) -> Value:
    """The mean of the box around each element. Integers round toward zero, once. See `maximum_filter`.

    Examples:
        >>> ndimage.uniform_filter(np.float32([2, np.nan, 4, 4]), 3, nan_policy="omit").tolist()
        [2.0, 3.0, 4.0, 4.0]
    """
    around = neighbourhood(input, chosen_axes(input, axes), size, None, origin, mode)
    return _box_mean(input, around, output, cval, omit)


@scipy_filter(takes_complex=True)
def uniform_filter1d(
    input: Value,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
    *,
    omit: Omit,
) -> Value:
    """`uniform_filter` along one axis."""
    around = line(input, one_axis(input, axis), size, origin, mode)
    return _box_mean(input, around, output, cval, omit)


class _Bell(NamedTuple):
    """A Gaussian along one axis, or a derivative of it."""

    sigma: float
    order: int
    radius: int

    @staticmethod
    def of(sigma: float, order: Any, radius: Any, truncate: Any) -> "_Bell":
        order = integer("order", order, 0, MAX_ORDER)
        if radius is None:
            reach = float(real_number("truncate", truncate)) * sigma + 0.5
            if not -1 < reach <= MAX_REACH:
                raise ValueError(
                    f"truncate times sigma is {reach - 0.5}, but must be from 0 to the limit of {MAX_REACH:,}"
                )
            radius = int(reach)
        elif is_real(radius) and not isinstance(radius, numbers.Integral):
            raise ValueError(f"radius must be an integer, but is {radius}")
        return _Bell(sigma, order, integer("radius", radius, 0))

    def weights(self) -> NDArray:
        """The samples of the bell sum to 1. A derivative is the bell times a Hermite polynomial."""
        at = np.arange(-self.radius, self.radius + 1) / self.sigma
        bell = np.exp(-0.5 * at * at)
        before, factor = np.zeros_like(at), np.ones_like(at)
        for n in range(self.order):
            before, factor = factor, (at * factor - n * before / self.sigma) / self.sigma
        return np.asarray(factor * (bell / bell.sum()))


def _gaussian(
    x: Value, axes: Sequence[int], dtype: DType, shapes: tuple[Any, ...], mode: Any, cval: Any, omit: Omit
) -> Value:
    sigma, order, truncate, radius = shapes
    n, bells, modes = len(axes), {}, []
    given = each("sigma", sigma, n), each("order", order, n), each("radius", radius, n), each("mode", mode, n)
    for axis, own_sigma, own_order, own_radius, own_mode in zip(axes, *given, strict=True):
        if math.isnan(own_sigma := float(real_number("sigma", own_sigma))):
            raise ValueError("sigma is NaN")
        if own_sigma > LEAST_SIGMA:
            bells[axis] = _Bell.of(own_sigma, own_order, own_radius, truncate)
            modes.append(own_mode)
    windowed = windows(x, list(bells), [2 * bell.radius + 1 for bell in bells.values()], 0, modes)
    taps = window_over(x, windowed).taps  # this refuses an absurd window before its weights are made
    smooths = not any(bell.order for bell in bells.values())
    if not smooths:
        omit.refuse("a derivative")
    missing = omit.missing(x, taps)
    if not bells:
        alone = Neighbourhood({})
        return linear(lambda part, dtype, _: reduced(part, "max", alone, dtype, 0, missing), x, {}, dtype, 0, None)
    weights = {axis: bell.weights() for axis, bell in bells.items()}
    return weighted(x, windowed, weights, dtype, cval, nearest=True, smooths=smooths, missing=missing)


@scipy_filter(takes_complex=True)
def gaussian_filter(
    input: Value,
    sigma: float | Sequence[float],
    order: Ints = 0,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Ints | None = None,
    axes: Ints | None = None,
    omit: Omit,
) -> Value:
    """Smooths with a Gaussian, or takes a derivative of that. Integers round to nearest, once.

    See `maximum_filter` for the other arguments.

    Args:
        sigma: The standard deviation in elements: one for all of `axes`, or one for each. 0 leaves an axis alone.
        order: Which derivative to take along each axis.
        truncate: The window ends this many deviations from its centre.
        radius: In place of `truncate`, the window ends this many elements from its centre.
        nan_policy: With "omit", NaN is left out, and the sum is divided by the weight of the other elements.
            Every order must then be 0. The same goes for `nodata` and for masked elements.

    Examples:
        >>> ndimage.gaussian_filter(np.uint8([0, 0, 100, 0, 0]), 1).tolist()
        [6, 24, 40, 24, 6]
    """
    chosen, dtype = chosen_axes(input, axes), any_dtype(input, output)
    return _gaussian(input, chosen, dtype, (sigma, order, truncate, radius), mode, cval, omit)


@scipy_filter(takes_complex=True)
def gaussian_filter1d(
    input: Value,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
    omit: Omit,
) -> Value:
    """`gaussian_filter` along one axis."""
    chosen, dtype = [one_axis(input, axis)], any_dtype(input, output)
    if (sigma := real_number("sigma", sigma)) < 0 and radius is None:
        raise ValueError(f"sigma must not be negative, but is {sigma}")
    return _gaussian(input, chosen, dtype, (abs(sigma), order, truncate, radius), mode, cval, omit)


def _for_every_axis(x: Value, axes: Sequence[int], name: str, value: Any, otherwise: Any) -> list[Any]:
    """From what was given for `axes`. scipy passes over their order if they are all the axes."""
    by_axis = dict(zip(sorted(axes) if len(axes) == x.ndim else axes, each(name, value, len(axes)), strict=True))
    return [by_axis.get(i, otherwise) for i in range(x.ndim)]


def _is_short(x: Value, value: Any) -> bool:
    """Whether a sequence has entries for only some of the axes."""
    return is_sequence(value) and len(value) < x.ndim


def _of_derivatives(order: int, join: Callable[[list[Value], DType], Value]) -> Callable[..., Any]:
    """Makes a filter that joins a Gaussian's derivatives of one order, one along each of `axes`."""

    @scipy_filter(like=join, takes_complex=True)
    def translate(
        input: Value,
        sigma: float | Sequence[float],
        output: Any = None,
        mode: Modes = "reflect",
        cval: complex = 0.0,
        *,
        axes: Ints | None = None,
        truncate: float = 4.0,
        radius: Ints | None = None,
    ) -> Value:
        chosen, dtype, every, terms = chosen_axes(input, axes), any_dtype(input, output), range(input.ndim), []
        sigma = _for_every_axis(input, chosen, "sigma", sigma, 0) if order == 2 or _is_short(input, sigma) else sigma
        radii = _for_every_axis(input, chosen, "radius", radius, None) if _is_short(input, radius) else radius
        # As in scipy, each derivative uses its own axis's mode for all the axes that it smooths.
        for axis, own_mode in zip(chosen, each("mode", mode, len(chosen)), strict=True):
            shapes = sigma, [order * (i == axis) for i in every], truncate, radii
            terms.append(_gaussian(input, every, working_dtype(input, dtype), shapes, own_mode, cval, Omit()))
        return join(terms, dtype) if terms else converted(input, dtype)

    return translate


@partial(_of_derivatives, 2)
def gaussian_laplace(terms: list[Value], dtype: DType) -> Value:
    """The sum of a Gaussian's second derivatives along `axes`. Integers round once. See `gaussian_filter`."""
    return total(terms, dtype, nearest=True)


@partial(_of_derivatives, 1)
def gaussian_gradient_magnitude(terms: list[Value], dtype: DType) -> Value:
    """The length of the vector of a Gaussian's first derivatives along `axes`. See `gaussian_laplace`.

    As in scipy, a single `sigma` smooths along every axis, also those that are not in `axes`. Give one for each of
    `axes` to leave the others alone.
    """
    return magnitude(terms, dtype, nearest=True)
