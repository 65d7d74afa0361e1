"""The filters that pick an element of each window: extremes, medians, ranks and percentiles."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..._form import DType, kind_of
from ..._frontend.arguments import Ints, integer, real_number
from ..._ir import Missing, Value
from .convention import chosen_axes, one_axis, result_dtype
from .flat import Neighbourhood, line, neighbourhood, ranked, reduced, selected
from .omission import Omit
from .record import Modes, scipy_filter

# The arguments that follow the neighbourhood in `reduced`, `selected` and `ranked`.
Options = tuple[DType, Any, Missing | None]


def _options(x: Value, around: Neighbourhood, output: Any, cval: Any, omit: Omit) -> Options:
    return result_dtype(x, output), cval, omit.missing(x, around.taps)


def _filter(pick: Callable[[Value, Neighbourhood, Options], Value], ranks: bool = False) -> Callable[..., Any]:
    """Gives a function of the input and its windows the signature of `maximum_filter`."""

    @scipy_filter(like=pick)
    def translate(
        input: Value,
        size: Ints | None = None,
        footprint: Any = None,
        output: Any = None,
        mode: Modes = "reflect",
        cval: float = 0.0,
        origin: Ints = 0,
        *,
        axes: Ints | None = None,
        omit: Omit,
    ) -> Value:
        around = neighbourhood(input, chosen_axes(input, axes), size, footprint, origin, mode, ranks=ranks)
        return pick(input, around, _options(input, around, output, cval, omit))

    return translate


def _filter1d(pick: Callable[[Value, Neighbourhood, Options], Value]) -> Callable[..., Any]:
    """The same, for `maximum_filter1d`."""

    @scipy_filter(like=pick)
    def translate(
        input: Value,
        size: int,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: float = 0.0,
        origin: int = 0,
        *,
        omit: Omit,
    ) -> Value:
        around = line(input, one_axis(input, axis), size, origin, mode)
        return pick(input, around, _options(input, around, output, cval, omit))

    return translate


@_filter
def maximum_filter(x: Value, around: Neighbourhood, options: Options) -> Value:
    """The maximum of the window around each element.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        input: An array of any rank.
        size: The box: one size, or one for each of `axes`.
        footprint: In place of `size`, an array whose true elements are the window.
        output: The result's dtype, or the array to fill and return, which may be `input`.
        mode: What lies beyond the edge: "reflect", "constant", "nearest", "mirror", "wrap" or one of
            scipy's "grid-" names; one for all of `axes`, or one for each.
        cval: The constant of "constant".
        origin: Shifts the window toward lower indices.
        axes: The axes to filter along; by default all.
        nan_policy: With "omit", NaN is left out of its windows.
        min_count: A window with fewer elements that are not left out gives `nodata`, or else NaN.
        nodata: Elements of this value are left out, as the masked elements of a masked array are. So is a `cval` of it.
        fill_missing: Gives an element that is `nodata` or masked the result of its window. By default it stays so.

    Examples:
        >>> ndimage.maximum_filter(np.uint8([1, 9, 2, 3, 1]), 3).tolist()
        [9, 9, 9, 3, 3]
    """
    return reduced(x, "max", around, *options)


@_filter
def minimum_filter(x: Value, around: Neighbourhood, options: Options) -> Value:
    """The minimum of the window around each element. See `maximum_filter`."""
    return reduced(x, "min", around, *options)


@partial(_filter, ranks=True)
def median_filter(x: Value, around: Neighbourhood, options: Options) -> Value:
    """The middle element of each window in sorted order, or the upper of two. See `maximum_filter`.

    Examples:
        >>> ndimage.median_filter(np.uint8([1, 2, 200, 4, 5]), 3).tolist()
        [1, 2, 4, 5, 5]
    """
    return selected(x, "middle", around, *options)


@scipy_filter()
def rank_filter(
    input: Value,
    rank: int,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    omit: Omit,
) -> Value:
    """The element of each window that has this place in sorted order. See `maximum_filter`.

    A negative `rank` counts from the greatest. If elements are left out, the places are those of the others, and a
    rank beyond them gives the last that there is.
    """
    around = neighbourhood(input, chosen_axes(input, axes), size, footprint, origin, mode, ranks=True)
    rank = integer("rank", rank, most=None)
    return ranked(input, rank, around, *_options(input, around, output, cval, omit))


@scipy_filter()
def percentile_filter(
    input: Value,
    percentile: float,
    size: Ints | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    omit: Omit,
) -> Value:
    """The element of each window whose rank is `percentile` percent of its size, rounded down. See `maximum_filter`.

    Nothing is interpolated. 100 is added to a negative percentile. Elements that are left out do not count.
    """
    around = neighbourhood(input, chosen_axes(input, axes), size, footprint, origin, mode, ranks=True)
    percentile = float(real_number("percentile", percentile))
    if not -100 <= percentile <= 100:
        raise ValueError(f"percentile must be from -100 to 100, but is {percentile}")
    percentile += 100 * (percentile < 0)
    dtype, cval, missing = _options(input, around, output, cval, omit)
    if (omit.nodata is not None or (missing and missing.nan and kind_of(input.dtype) == "f")) and 0 < percentile < 100:
        return selected(input, "percentile", around, dtype, cval, missing, share=percentile / 100)
    return ranked(input, min(int(around.taps * percentile / 100), around.taps - 1), around, dtype, cval, missing)


@_filter1d
def maximum_filter1d(x: Value, around: Neighbourhood, options: Options) -> Value:
    """`maximum_filter` along one axis."""
    return reduced(x, "max", around, *options)


@_filter1d
def minimum_filter1d(x: Value, around: Neighbourhood, options: Options) -> Value:
    """`minimum_filter` along one axis."""
    return reduced(x, "min", around, *options)
