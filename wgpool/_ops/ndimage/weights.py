"""Correlations and convolutions: with a caller's weights, and with those of the small derivatives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._frontend.arguments import Ints
from ..._ir import Value
from ..._primitives.window.reductions import window_over
from .complex_input import any_dtype
from .convention import chosen_axes, one_axis, small_array, windows
from .omission import Omit
from .record import Modes, scipy_filter
from .sums import converted, correlated, weighted


def _with_weights(convolves: bool, x: Value, axes: list[int], separable: bool, *arguments: Any) -> Value:
    """A convolution mirrors its weights, and a correlation conjugates them."""
    weights, output, mode, cval, origin, omit = arguments
    weights = small_array("weights", weights, len(axes), complex_too=True)
    windowed = windows(x, axes, weights.shape, origin, mode, ascending=True, mirrored=convolves)
    with np.errstate(all="ignore"):
        if weights.dtype.kind == "c" or (weights < 0).any() or not 0 < weights.astype(float).sum() < np.inf:
            omit.refuse("weights that are complex, negative, all zero or not finite")
    missing = omit.missing(x, max(int(np.count_nonzero(weights)), 1))
    if weights.dtype.kind == "c" and not convolves:
        weights = weights.conj()
    # Only dense weights can say that the element under a weight of 0 does not count.
    separable = separable and (missing is None or bool(weights.all()))
    weights = np.asarray(np.flip(weights) if convolves else weights)
    return correlated(x, windowed, weights, output, cval, separable, missing)


def _filter(weigh: Callable[..., Value]) -> Callable[..., Any]:
    """Gives a function the signature of `correlate`."""

    @scipy_filter(like=weigh, takes_complex=True)
    def translate(
        input: Value,
        weights: Any,
        output: Any = None,
        mode: Modes = "reflect",
        cval: complex = 0.0,
        origin: Ints = 0,
        *,
        axes: Ints | None = None,
        omit: Omit,
    ) -> Value:
        return weigh(input, chosen_axes(input, axes), False, weights, output, mode, cval, origin, omit)

    return translate


def _filter1d(weigh: Callable[..., Value]) -> Callable[..., Any]:
    """Gives a function the signature of `correlate1d`."""

    @scipy_filter(like=weigh, takes_complex=True)
    def translate(
        input: Value,
        weights: Any,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: complex = 0.0,
        origin: int = 0,
        *,
        omit: Omit,
    ) -> Value:
        return weigh(input, [one_axis(input, axis)], True, weights, output, mode, cval, origin, omit)

    return translate


@_filter
def correlate(*arguments: Any) -> Value:
    """The sum of the elements around each element, each times its weight. See `maximum_filter` for the other arguments.

    `weights` has one axis for each of `axes`. Complex weights are conjugated. A weight of 0 leaves its element out, so
    a NaN there does not spread. Whole weights on integers are exact, and any other integer result is truncated.

    If no weight is negative, missing elements can be left out. The sum of the others is then scaled up to the whole
    weight, so a flat image stays flat. With whole weights, an integer result is rounded to nearest.

    Examples:
        >>> ndimage.correlate(np.int16([1, 2, 4, 8]), [-1, 0, 1], mode="nearest").tolist()
        [1, 3, 6, 4]
    """
    return _with_weights(False, *arguments)


@_filter1d
def correlate1d(*arguments: Any) -> Value:
    """`correlate` along one axis. As in scipy, a NaN spreads even under a weight of 0."""
    return _with_weights(False, *arguments)


@_filter
def convolve(*arguments: Any) -> Value:
    """`correlate` with the weights mirrored about their origin, and not conjugated."""
    return _with_weights(True, *arguments)


@_filter1d
def convolve1d(*arguments: Any) -> Value:
    """`convolve` along one axis. As in scipy, a NaN spreads even under a weight of 0."""
    return _with_weights(True, *arguments)


def _edges(x: Value, axis: Any, across: list[int], output: Any, mode: Any, cval: Any) -> Value:
    """A central difference along one axis, and then the weights `across` along each of the others."""
    axis, every = one_axis(x, axis), range(x.ndim)
    weights = {axis: np.array([-1, 0, 1])} | {i: np.array(across) for i in every if i != axis}
    return weighted(x, windows(x, every, [3] * x.ndim, 0, mode), weights, any_dtype(x, output), cval)


@scipy_filter(takes_complex=True)
def sobel(input: Value, axis: int = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0) -> Value:
    """The difference of each element's two neighbours along `axis`, smoothed by 1, 2, 1 along every other axis.

    Unsigned integers wrap where it is negative, so give them a signed `output`. See `maximum_filter`.
    """
    return _edges(input, axis, [1, 2, 1], output, mode, cval)


@scipy_filter(takes_complex=True)
def prewitt(input: Value, axis: int = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0) -> Value:
    """`sobel`, but smoothed by 1, 1, 1."""
    return _edges(input, axis, [1, 1, 1], output, mode, cval)


@scipy_filter(takes_complex=True)
def laplace(
    input: Value, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0, *, axes: Ints | None = None
) -> Value:
    """The sum of the second differences 1, -2, 1 along each of `axes`. See `sobel`."""
    chosen, dtype = chosen_axes(input, axes), any_dtype(input, output)
    if not (n := len(chosen)):
        return converted(input, dtype)
    windowed = windows(input, chosen, [3] * n, 0, mode)
    window_over(input, windowed)  # this refuses too many axes before their weights are made
    # Together the differences are one cross of weights.
    cross = np.zeros((3,) * n, np.int64)
    for i in range(n):
        cross[tuple(slice(None) if j == i else 1 for j in range(n))] += 1, -2, 1
    return weighted(input, windowed, cross, dtype, cval)
