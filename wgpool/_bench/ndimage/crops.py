"""Checks a filter's result in its corners and in a piece of its interior. All of it would take hours."""

import math

import numpy as np

import wgpool

from ..._form import NDArray, kind_of
from ..workloads import Workload
from .workloads import function_name, reach, window

# Each piece has this many elements along each axis.
SIDE = 3
# The reference sorts a window for every element of a crop, halo included, which takes too long for larger windows.
MOST_SORTED_ELEMENTS = 256
# A sum of fractions that lies close to a half may round to either of two integers.
ROUNDED = "gaussian", "correlate", "convolve"

Elements = tuple[NDArray, NDArray]  # along one axis: the elements that are checked, and those that they depend on


def _ends(length: int, halo: int) -> Elements:
    """The two ends are joined into one crop, so that a border that wraps finds the other end."""
    at = np.arange(length)
    to_edge = np.minimum(at, length - 1 - at)
    return at[to_edge < SIDE], at[to_edge < SIDE + halo]


def _middle(length: int, halo: int) -> Elements:
    at, start = np.arange(length), length // 2 - 1
    if start < halo or start + SIDE + halo > length:
        return at[start : start + SIDE], at
    return at[start : start + SIDE], at[start - halo : start + SIDE + halo]


def _expected(workload: Workload, crop: NDArray, places: list[NDArray]) -> NDArray:
    sides = window(workload)
    plain_median = function_name(workload) == "median_filter" and set(workload.kwargs) == {"size"}
    if not plain_median or math.prod(sides) <= MOST_SORTED_ELEMENTS:
        return np.asarray(workload.bound(wgpool.reference)(crop)[np.ix_(*places)])
    padded = np.pad(crop, [(side // 2, (side - 1) // 2) for side in sides], "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, sides)[np.ix_(*places)]
    return np.sort(windows.reshape(*map(len, places), -1))[..., math.prod(sides) // 2]


def _agree(workload: Workload, found: NDArray, expected: NDArray, crop: NDArray) -> bool:
    if found.dtype != expected.dtype:
        return False
    if kind_of(found.dtype) == "f":
        tolerance = 2e-5 * max(float(np.abs(crop).max()), float(np.abs(expected).max()))
    else:
        tolerance = int(function_name(workload).startswith(ROUNDED))
    return bool(np.all(np.abs(found.astype(np.float64) - expected) <= tolerance))


def check(workload: Workload, x: NDArray, result: NDArray) -> None:
    for piece in _ends, _middle:
        checked, needed = zip(*map(piece, x.shape, reach(workload)), strict=True)
        crop = x[np.ix_(*needed)]
        places = [np.flatnonzero(np.isin(*pair)) for pair in zip(needed, checked, strict=True)]
        if not _agree(workload, result[np.ix_(*checked)], _expected(workload, crop, places), crop):
            raise wgpool.WgpoolError(f"the result of {workload} is wrong")
