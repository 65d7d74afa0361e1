"""Checks a result in its corners and in a piece of its interior. The reference would take hours over all of it."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

import wgpool

from .._form import NDArray, kind_of
from .._ir import ElementType
from .workload import Workload

# Each piece has this many elements along each axis.
SIDE = 3
# The reference lists a window for every element of a crop, halo included, which takes too long for larger windows.
MOST_LISTED_TAPS = 256
# A sum of fractions that lies close to a half may round to either of two integers.
ROUNDED = "gaussian", "correlate", "convolve"

Piece = tuple[NDArray, NDArray]  # along one axis: the results that are checked, and those of the crop around them


def _ends(length: int, halo: int) -> Piece:
    """The two ends are joined into one crop, so that a border that wraps finds the other end."""
    at = np.arange(length)
    to_edge = np.minimum(at, length - 1 - at)
    return at[to_edge < SIDE], at[to_edge < SIDE + halo]


def _middle(length: int, halo: int) -> Piece:
    at, start = np.arange(length), max(length // 2 - 1, 0)
    is_inside = halo <= start <= length - SIDE - halo
    return at[start : start + SIDE], at[start - halo : start + SIDE + halo] if is_inside else at


def _of_one_window(workload: Workload, x: NDArray, at: tuple[int, ...]) -> float:
    """One result of a rolling statistic or of a median filter, by numpy."""
    sides = workload.window()
    if workload.is_filter:
        padded = np.pad(x, [(side // 2, (side - 1) // 2) for side in sides], "symmetric")
        return float(np.sort(padded[tuple(map(slice, at, np.add(at, sides)))], None)[math.prod(sides) // 2])
    window = x[tuple(slice(max(i + 1 - side, 0), i + 1) for i, side in zip(at, sides, strict=True))]
    return float(getattr(np, workload.args[0])(window.astype(float))) if window.size == math.prod(sides) else math.nan


def _expected(workload: Workload, arrays: Sequence[NDArray], places: Sequence[NDArray]) -> NDArray:
    is_plain = workload.function == "rolling" or (workload.short_name, *workload.kwargs) == ("median_filter", "size")
    if is_plain and math.prod(workload.window()) > MOST_LISTED_TAPS:
        found = [_of_one_window(workload, arrays[0], at) for at in itertools.product(*places)]
        return np.reshape(found, list(map(len, places))).astype(arrays[0].dtype)
    return np.asarray(workload.bound(wgpool.reference)(*arrays)[np.ix_(*places)])


def _pairs(workload: Workload, arrays: Sequence[NDArray], result: NDArray) -> list[tuple[NDArray, NDArray]]:
    """Parts of the result, each with what it should be. The last array of a gradient's call is that of its result."""
    name, x = workload.short_name, arrays[0]
    if name == "binary_fill_holes":  # a hole depends on all of the image
        from scipy import ndimage

        return [(result, ndimage.binary_fill_holes(x))]
    if workload.eager:
        return [(result, np.asarray(workload.bound(wgpool.reference)(*arrays)))]
    pairs = []
    if workload.slides or name == "downsample":
        factors = np.broadcast_to(1 if workload.slides else workload.args[0], x.ndim)
        for piece in _ends, _middle:
            halos = workload.reach() if workload.slides else [0] * x.ndim
            checked, kept = zip(*map(piece, result.shape, halos), strict=True)
            sides = zip(x.shape, factors, kept, strict=True)
            read = (np.flatnonzero(np.isin(np.arange(n) // k, own)) for n, k, own in sides)
            crop, places = np.ix_(*read), [np.flatnonzero(np.isin(*pair)) for pair in zip(kept, checked, strict=True)]
            pairs.append((result[np.ix_(*checked)], _expected(workload, [each[crop] for each in arrays], places)))
        return pairs
    # A pool treats each image and each channel by itself, but a box may lie in any image.
    for part in [np.s_[:, :1], np.s_[:, -1:]] if name.startswith("roi") else [np.s_[:1, :2], np.s_[-1:, -2:]]:
        own = [each if name.startswith("roi") and each.ndim == 2 else each[part].copy() for each in arrays]
        function = workload.bound(wgpool.reference)
        if workload.backward:
            pairs.append((result[part], wgpool.reference.vjp(function, *own[:-1])[1](own[-1])))
        else:
            pairs.append((result[part], function(*own)))
    return pairs


def check(workload: Workload, arrays: Sequence[NDArray], result: NDArray) -> None:
    if kind_of(result.dtype) == "f":
        share = margin = max(2 * ElementType.of(result.dtype).epsilon, 2e-5)
    else:
        share, margin = 0, workload.short_name.startswith(ROUNDED)
    wrong = wgpool.WgpoolError(f"the result of {workload} is wrong")
    if workload.verify and not workload.verify(workload, arrays, result):
        raise wrong
    for found, expected in [] if workload.verify else _pairs(workload, arrays, result):
        # A filter's sum may cancel, so its error follows the size of its input.
        scale = np.nanmax(np.abs(arrays[0].flat[:1000].astype(float))) if share and workload.is_filter else 1
        scale = np.abs(expected).max(initial=0) if workload.eager else scale
        is_close = np.allclose(found.astype(float), expected.astype(float), share, margin * scale, equal_nan=True)
        if found.dtype != expected.dtype or not is_close:
            raise wrong
