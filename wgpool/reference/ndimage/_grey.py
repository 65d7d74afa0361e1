"""Grey morphology, from explicit erosions and dilations."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _blocks, _windows as w
from .._missing import apart, holes, marked, missing
from .._windows import NDArray, kind_of
from ._borders import delivered, dtype_of, has_constant, held, is_array, reaches, taps
from ._flat import filtered

__all__ = [
    "black_tophat", "grey_closing", "grey_dilation", "grey_erosion", "grey_opening", "morphological_gradient",
    "morphological_laplace", "white_tophat",
]  # fmt: skip

# An erosion or a dilation of an array, into a dtype.
Step = Callable[[NDArray, Any], NDArray]


def _extreme(op: str, shared: tuple[Any, ...], x: NDArray, dtype: Any) -> Any:
    size, footprint, structure, mode, cval, origin, axes, nans = shared
    flipped = op == "max"
    if structure is None:
        return filtered(op, x, size, footprint, dtype, mode, cval, origin, axes, flipped=flipped, **nans)
    heights = w.array(structure).astype(np.float64)
    elements = np.ones(heights.shape, bool) if footprint is None else w.array(footprint) != 0
    if not heights[elements].any():
        # "rank" lays even a full footprint over the axes as an array.
        options: dict[str, Any] = {"place": -flipped, "flipped": flipped}
        return filtered("rank", x, None, elements, dtype, mode, cval, origin, axes, **options, **nans)
    x = w.array(x)
    reach = reaches(x, axes, heights.shape, origin, mode, is_array=True, flipped=flipped)
    heights, elements = (np.flip(heights), np.flip(elements)) if flipped else (-heights, elements)
    exact = kind_of(x.dtype) != "f" and bool(np.all(heights[elements] % 1 == 0))
    cval = held(cval, x.dtype) if has_constant(reach) else 0
    sums = (
        np.asarray(found.astype(object) + int(heights[place]) if exact else found.astype(np.float64) + heights[place])
        for place, found in taps(x if exact else x.astype(np.float64), reach, cval, elements)
    )
    best = np.asarray(functools.reduce(np.maximum if flipped else np.minimum, sums))
    if kind_of(dtype) == "f":
        return best.astype(dtype)
    least, most = int(w.worst(dtype, "max")), int(w.worst(dtype, "min"))
    whole = [int(min(max(value, least), most)) if value == value else 0 for value in best.ravel().tolist()]
    return np.array(whole, dtype).reshape(x.shape)


def _definition(
    compose: Callable[[NDArray, Step, Step, Any], list[NDArray]],
    join: Callable[..., NDArray] | None = None,
    takes_dtype: bool = True,
) -> Callable[..., Any]:
    """`compose` gives the result, or the terms for `join`. An element is missing where one of its terms is."""

    def filter(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
        fill_missing: bool = False,
        **nans: Any,
    ) -> Any:
        (x, mask), nodata, omit = apart(input), nans.get("nodata"), nans.get("nan_policy") == "omit"
        absent, rounded = holes(x, mask, nodata, fill_missing), kind_of(x.dtype) == "f"
        nans |= {"fill_missing": True}
        x = x if mask is None else np.ma.masked_array(x, mask)
        shared = size, footprint, structure, mode, cval, origin, axes, nans
        erode, dilate = (functools.partial(_extreme, op, shared) for op in ("min", "max"))
        dtype = dtype_of(x, output if takes_dtype or is_array(output) else None)
        terms = compose(x, erode, dilate, dtype)
        sides = list(map(apart, terms))
        result = sides[0][0] if join is None else join(*(elements for elements, _ in sides), dtype)
        if nodata is not None or mask is not None:
            for side in sides:
                absent = absent | missing(*side, nodata, omit and bool(join))
            result = marked(result, np.asarray(absent), nodata, mask is not None, rounded)
        return delivered(result, output)

    return w.definition(filter)


def _less(a: NDArray, b: NDArray, dtype: Any) -> NDArray:
    return _blocks.cast(np.asarray(a ^ b if a.dtype == b.dtype == bool else a - b), dtype)


def _opening(x: NDArray, erode: Step, dilate: Step, dtype: Any) -> NDArray:
    return dilate(erode(x, x.dtype), dtype)


def _closing(x: NDArray, erode: Step, dilate: Step, dtype: Any) -> NDArray:
    return erode(dilate(x, x.dtype), dtype)


def _extremes(x: NDArray, erode: Step, dilate: Step, dtype: Any) -> list[NDArray]:
    return [dilate(x, x.dtype), erode(x, dtype)]


def _laplace(high: NDArray, low: NDArray, x: NDArray, dtype: Any) -> NDArray:
    return _less(_less(_blocks.cast(np.asarray(high + low), dtype), x, dtype), x, dtype)


grey_erosion = _definition(lambda x, erode, dilate, dtype: [erode(x, dtype)])
grey_dilation = _definition(lambda x, erode, dilate, dtype: [dilate(x, dtype)])
grey_opening = _definition(lambda x, *steps: [_opening(x, *steps)])
grey_closing = _definition(lambda x, *steps: [_closing(x, *steps)])
white_tophat = _definition(lambda x, *steps: [x, _opening(x, *steps)], _less)
black_tophat = _definition(lambda x, *steps: [_closing(x, *steps), x], _less)
morphological_gradient = _definition(_extremes, _less, takes_dtype=False)
morphological_laplace = _definition(lambda x, *steps: [*_extremes(x, *steps), x], _laplace, takes_dtype=False)
