"""Compares a result with the expected one: exactly, or as closely as is promised."""

import math
from typing import Any

import numpy as np

from .._form import DType, NDArray, kind_of
from .._ir import SUM, Accuracy, ElementType
from ..reference._missing import as_held, one_step_from
from ..reference.ndimage._sums import Sums


def assert_same(got: Any, want: NDArray) -> None:
    got = comparable(got, want)
    report(got, want, (got == want) | ((got != got) & (want != want)))


def share(accuracy: Accuracy, want: NDArray) -> float:
    return accuracy.double if want.itemsize == 8 else accuracy.single


def assert_rounded(got: Any, want: NDArray, tolerance: float) -> None:
    """Integers that were rounded from a float64. Only the squares of large ones do not fit that exactly."""
    got, size = comparable(got, want), np.abs(want.astype(np.float64))
    error = np.asarray(np.abs(got.astype(object) - want.astype(object)), np.float64)
    report(got, want, error <= np.where(size > 1 << 20, np.ceil(tolerance * size), 0))


def before_stepping(got: Any, want: NDArray, nodata: Any) -> tuple[NDArray, NDArray]:
    """A valid result that rounds to `nodata` moves by a step. Where only one of the two did so, that step is undone."""
    got, element = comparable(got, want), as_held(nodata, want.dtype)
    if element is None or not np.isfinite(element) or want.dtype.kind in "bc":
        return got, want
    report(got, want, (got == element) == (want == element))
    step = one_step_from(element)
    beyond = np.less if step > element else np.greater
    got_moved, want_moved = (got == step) & beyond(want, element), (want == step) & beyond(got, element)
    return np.where(got_moved, element, got), np.where(want_moved, element, want)


def assert_sums(got: Any, sums: Sums, source: DType) -> None:
    """A weighted filter: within a share of each window's sum of |weight x element|, and then rounded once."""
    with np.errstate(all="ignore"):
        want = sums.rounded()
    got, want = before_stepping(got, want, None if sums.masks else sums.nodata)
    if kind_of(want.dtype) in "fc":
        for part in (np.real, np.imag)[: 1 + (want.dtype.kind == "c")]:
            # A pass may overflow although the weights of the next would have brought its sums back.
            room = math.ceil(2 / min(sums.gain or 1, 1))
            reach = np.maximum(sums.magnitudes * room, sums.reach)
            assert_close(part(got), part(want), sums.magnitudes, share(SUM, part(want)), sums.gain, reach=reach)
    elif kind_of(sums.values.dtype) != "f":
        assert_same(got, want)
    else:
        # Only integers of up to 16 bits may be summed in float32.
        single = source.kind != "f" and source.itemsize <= 2
        error = sums.magnitudes * (SUM.single if single else SUM.double)
        _assert_rounded_within(got, want, sums, error, 0.5 if sums.nearest else 2.0**-12 if single else 2.0**-20)


def _assert_rounded_within(got: NDArray, want: NDArray, sums: Sums, error: NDArray, nudge: float) -> None:
    """Each integer is what some sum within `error` of the true one gives, if it is nudged from 0 and truncated."""
    right = np.array(got == want)
    for at in map(tuple, np.argwhere(~right & np.isfinite(sums.values))):
        ends = [sums.values[at] + side * error[at] for side in (-1, 1)]
        # A sum that is to be truncated need not be nudged.
        ends = [end + np.copysign(each, end) for end in ends for each in (nudge, nudge * sums.nearest)]
        low, high = int(min(ends)), int(max(ends))
        if want.dtype.kind == "b":
            right[at] = (low, high) != (0, 0) if got[at] else low <= 0 <= high
        else:
            right[at] = (int(got[at]) - low) % (1 << 8 * want.itemsize) <= high - low
    report(got, want, right)


def assert_close(got: Any, want: NDArray, magnitudes: Any, tolerance: float, ones: Any = 0, reach: Any = None) -> None:
    """Within `tolerance` of `magnitudes`, which leave out NaN and infinities, plus one rounding for a float of 16 bits.

    `ones` is the result for an input of ones: each element may be flushed to zero if it is subnormal.
    `reach` is how large a partial sum may get, by default `magnitudes`. Beyond the accumulator, it may overflow.
    """
    got, work = comparable(got, want), np.finfo(np.float64 if want.itemsize == 8 else np.float32)
    with np.errstate(all="ignore"):
        found, wanted, magnitudes = (np.asarray(each, np.longdouble) for each in (got, want, magnitudes))
        allowed = tolerance * magnitudes + work.tiny * (2 + np.nan_to_num(np.asarray(ones, np.longdouble)))
        if want.itemsize == 2:
            element = ElementType.of(want.dtype)
            sizes = np.clip(np.abs(wanted), element.least_normal, element.greatest)
            allowed += np.ldexp(element.epsilon / 2, np.frexp(sizes)[1])
            # Rounding may end on either side of the overflow threshold, so infinity counts as the next step.
            beyond = 4 / element.least_normal
            at_limit = magnitudes >= element.greatest
            found, wanted = (np.where(at_limit, np.clip(each, -beyond, beyond), each) for each in (found, wanted))
        right = (got == want) | (np.isnan(got) & np.isnan(want))
        right |= np.isfinite(wanted) & np.isfinite(found) & (np.abs(found - wanted) <= allowed)
        right |= ~np.isfinite(got) & ((magnitudes if reach is None else reach) > work.max)
    report(got, want, right)


def finite_magnitudes(x: NDArray) -> NDArray:
    return np.where(np.isfinite(x), np.abs(x), np.zeros((), np.real(x).dtype))


def comparable(got: Any, want: NDArray) -> NDArray:
    found: NDArray = np.asarray(got)
    if found.shape != want.shape or found.dtype.newbyteorder("=") != want.dtype.newbyteorder("="):
        raise AssertionError(f"expected {want.dtype} of shape {want.shape}, got {found.dtype} of shape {found.shape}")
    return found


def report(got: NDArray, want: NDArray, right: Any) -> None:
    if not np.all(right):
        at = tuple(map(int, np.unravel_index(np.argmin(right), want.shape)))
        wrong = want.size - np.count_nonzero(right)
        raise AssertionError(
            f"{wrong} of {want.size} elements are wrong; at {at} expected {want[at]!s}, got {got[at]!s}"
        )
