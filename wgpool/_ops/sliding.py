"""A statistic of the window at every element: trailing along a series, or centred and of any shape."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._form import DType, NDArray, float_dtype, kind_of, supported
from .._frontend import arguments
from .._frontend.arguments import Ints, axis_numbers, choice, fill_element, flag, integer, integers, per_axis
from .._frontend.nodata import element_of
from .._frontend.operation import operation
from .._host import unmasked
from .._ir import Axis, Value
from .._primitives.map.node import cast
from .ndimage.convention import BORDERS
from .vocabulary import Asked, Op, asked

_MODES = {"shrink": "skip", **BORDERS}
_FLOAT64 = np.dtype(np.float64)
# These are no element of the window, nor a sum or a difference of some, so `focal` gives them as floats.
_FRACTIONAL = "mean", "var", "std", "rms", "median", "quantile"


def _shrinking(size: int, before: int, after: int) -> Axis:
    """Windows that leave out what lies beyond the edge, so none need reach further than the axis is long."""
    before, after = (min(reach, max(size - 1, 0)) for reach in (before, after))
    return Axis.sliding(size, size, before + 1 + after, low=before)


@operation(follows_time=True)
def rolling(
    x: Value,
    op: Op,
    window: int,
    axis: int | None = None,
    *,
    min_count: int | None = None,
    center: bool = False,
    ddof: int = 0,
    q: float | None = None,
    nodata: float | None = None,
    dtype: DTypeLike | None = None,
) -> Value:
    """A statistic of the window that ends at each element of an axis, as in pandas and bottleneck. NaN is skipped.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        x: An array of any rank: numpy, memory-mapped, Zarr, HDF5, Dask or an `Array`.
        op: "sum", "mean", "min", "max", "range", "count", "var", "std", "rms", "median", "quantile", "mode", or a
            `Reducer`. See `downsample`.
        window: Its number of elements.
        axis: The axis along which it moves. By default it runs down a DataFrame's rows, and else along the last axis.
        min_count: A window with fewer elements that are not missing gives NaN. By default it needs all of them.
            With 0, a sum or a count of no elements is 0.
        center: Centre the window on its element. An even one has one more element before it than after.
        ddof: "var" and "std" divide by the count less this. pandas uses 1.
        q: For "quantile", from 0 to 1.
        nodata: Elements of this value are skipped too, and it takes the place of NaN for a window with too few others.
        dtype: The result's. By default floats keep theirs, and integers give float64. An integer dtype has no NaN, so
            a window with too few elements is then a ValueError, unless there is a `nodata` or a mask.

    Examples:
        >>> wgpool.rolling(np.float32([10, 12, np.nan, 11, 15]), "mean", 2, min_count=1).tolist()
        [10.0, 11.0, 12.0, 11.0, 13.0]
    """
    statistic, window = asked(op, ddof, q), integer("window", window, 1)
    (i,) = axis_numbers("axis", -1 if axis is None else integer("axis", axis), x.ndim)
    fewest = window if min_count is None else integer("min_count", min_count, 0)
    if fewest > window:
        raise ValueError(f"min_count is {fewest}, but a window has only {window} elements")
    size, before = x.shape[i], window // 2 if flag("center", center) else window - 1
    result = float_dtype(x.dtype) if dtype is None else supported(dtype)
    spreads_nan = statistic.name not in ("", "count") and kind_of(x.dtype) == kind_of(result) == "f"
    if spreads_nan and nodata is None and 1 < fewest == window <= size:
        # One missing element is too many, so NaN can spoil its windows, in the array and beyond it. Nothing is counted.
        whole = Axis.sliding(size, size, window, low=before, border="constant")
        return statistic.over(x, {i: whole}, result, fill=fill_element(math.nan, x.dtype))
    missing = statistic.missing(x, "omit", fewest, nodata)
    return statistic.over(x, {i: _shrinking(size, before, window - 1 - before)}, result, missing=missing)


@operation()
def focal(
    x: Value,
    op: Op,
    size: Ints | None = None,
    *,
    footprint: ArrayLike | None = None,
    axes: Ints | None = None,
    mode: str | Sequence[str] = "shrink",
    cval: float = 0,
    nan_policy: Literal["propagate", "omit"] = "propagate",
    min_count: int = 1,
    nodata: float | None = None,
    fill_missing: bool = False,
    ddof: int = 0,
    q: float | None = None,
    dtype: DTypeLike | None = None,
) -> Value:
    """A statistic of the window around each element, which may have any shape.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        x: An array of any rank: numpy, memory-mapped, Zarr, HDF5, Dask or an `Array`.
        op: "sum", "mean", "min", "max", "range", "count", "var", "std", "rms", "median", "quantile", "mode", or a
            `Reducer`. See `downsample`.
        size: The box: one size, or one for each of `axes`. An even one has one more element before its centre than
            after.
        footprint: In place of `size`, an array of bools, or of 0 and 1, whose true elements are the window. Its axes
            are `axes`, in that order.
        axes: The axes that the window spans; by default all.
        mode: "shrink" leaves out what lies beyond the edge. "reflect", "constant", "nearest", "mirror" and "wrap" are
            scipy's. One for all of `axes`, or one for each.
        cval: The constant of "constant". It is missing if an element of that value would be.
        nan_policy: With "omit", NaN is left out of its windows.
        min_count: A window with fewer elements that are not left out gives `nodata`, or else NaN. An integer
            result with neither is a ValueError. With 0, a sum of no elements is 0. A count of none is 0 with 1 as well.
        nodata: Elements of this value are left out.
        fill_missing: Gives an element that is `nodata` or masked the statistic of its window. By default it stays so.
        ddof: "var" and "std" divide by the count less this.
        q: For "quantile", from 0 to 1.
        dtype: The result's. By default "min", "max" and "mode" keep the input's, and "range", "sum" and "count" are
            as in `downsample`. For the rest, floats keep theirs and integers give float64.

    Examples:
        >>> heights = np.int16([[5, 6, 9], [4, -99, 7]])
        >>> wgpool.focal(heights, "range", 3, nodata=-99).tolist()
        [[2, 5, 3], [2, -99, 3]]
    """
    statistic = asked(op, ddof, q)
    spanned = list(range(x.ndim)) if axes is None else axis_numbers("axes", axes, x.ndim)
    sizes, elements = _shape(size, footprint, spanned)
    windowed = _centred(x, spanned, sizes, mode, is_box=elements is None)
    borders = {axis.border for axis in windowed.values()}
    if {"skip", "constant"} <= borders:
        raise ValueError(f'mode is {mode!r}, but "shrink" and "constant" disagree on what lies beyond a corner')
    usual = float_dtype(x.dtype) if statistic.name in _FRACTIONAL else statistic.usual_dtype(x)
    result, fill = usual if dtype is None else supported(dtype), b""
    if "constant" in borders:
        x, fill = _with_constant(x, arguments.real_number("cval", cval), statistic, result)
    fewest = integer("min_count", min_count, 0)
    fewest = 0 if statistic.name == "count" and fewest == 1 else fewest
    # A window without its centre may lie wholly beyond the edge.
    hollow = elements is not None and not elements[tuple(k // 2 for k in elements.shape)]
    missing = statistic.missing(x, nan_policy, fewest, nodata, may_be_empty=hollow and "skip" in borders)
    holes = None if elements is None else elements.tobytes()
    return statistic.over(x, windowed, result, fill=fill, missing=missing, footprint=holes)


def _shape(size: Any, footprint: Any, axes: list[int]) -> tuple[list[int], NDArray | None]:
    """The size of the window along each of `axes`; and unless it is a box, its elements, with those axes ascending."""
    if (size is None) == (footprint is None):
        raise ValueError("either size or footprint must be given, and not both")
    if footprint is None:
        return integers("size", size, len(axes), 1), None
    given = unmasked(footprint)
    if kind_of(given.dtype) not in "biuf":
        raise TypeError(f"footprint must hold bools or real numbers, not {given.dtype}")
    if given.ndim != len(axes):
        raise ValueError(f"footprint has shape {given.shape}, but the window spans {len(axes)} axes; name its axes=")
    # A bool may hold any byte, as in Pillow's masks, but the planner reads 0 or 1.
    elements = np.asarray((given.view(np.uint8) if given.dtype.kind == "b" else given) != 0)
    is_image_mask = given.dtype == np.uint8 and (given[elements] == 255).all()
    if given.dtype.kind != "b" and (given[elements] != 1).any() and not is_image_mask:
        raise ValueError(
            "footprint holds weights, but can only say which elements count; "
            "pass footprint != 0, or weigh them with wgpool.ndimage.correlate"
        )
    if not elements.any():
        raise ValueError("footprint must have a true element")
    return list(elements.shape), None if elements.all() else elements.transpose(np.argsort(axes))


def _centred(x: Value, axes: list[int], sizes: list[int], mode: Any, is_box: bool) -> dict[int, Axis]:
    borders = [_MODES[choice("mode", name, _MODES)] for name in per_axis("mode", mode, len(axes))]
    windowed = {}
    for i, k, border in zip(axes, sizes, borders, strict=True):
        n = x.shape[i]
        if k > 1 and border == "skip" and is_box:
            windowed[i] = _shrinking(n, k // 2, (k - 1) // 2)
        elif k > 1:
            border = "edge" if n == 1 and border not in ("skip", "constant") else border
            windowed[i] = Axis.sliding(n, n, k, low=k // 2, border=border)
    return windowed


def _with_constant(x: Value, cval: Any, statistic: Asked, result: DType) -> tuple[Value, bytes]:
    """The input in a dtype that holds `cval`, and that element."""
    if not element_of(cval, x.dtype) and statistic.name and kind_of(result) == "f" and kind_of(x.dtype) != "f":
        x = cast(x, _FLOAT64)
    if not (fill := element_of(cval, x.dtype)):
        raise ValueError(f"cval is {cval!r}, which {x.dtype} cannot hold; cast the input to a dtype that can")
    return x, fill
