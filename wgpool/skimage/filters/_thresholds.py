"""Thresholds of a whole image. The GPU counts the elements, and the host works on the bins."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import warn
from ..._form import NDArray
from ..._frontend import by_label
from ..._frontend.arguments import integer
from .._calls import on_gpu
from .._shared import extremes, is_float
from ..exposure._intensity import counted


def _bins(image: Any, nbins: int, hist: Any = None) -> tuple[NDArray, NDArray]:
    """The counts and the centres from the first bin that is in use to the last. A flat image has one, at its value."""
    if hist is not None:
        counts, centres = (
            map(np.asarray, hist) if isinstance(hist, tuple | list) else (np.asarray(hist), np.arange(len(hist)))
        )
    elif image is None:
        raise ValueError("either image or hist must be given")
    elif image.dtype.kind in "iu":
        counts, centres = counted(image, nbins)
    elif (span := extremes(image))[0] == span[1]:
        return np.ones(1), span[:1]
    else:
        counts, centres = counted(image, nbins, span)
    if not (used := np.flatnonzero(counts)).size:
        raise ValueError("the histogram is empty")
    return counts[used[0] : used[-1] + 1].astype(float), centres[used[0] : used[-1] + 1]


def _warn_of_colour(image: Any) -> None:
    if image is not None and image.ndim > 2 and image.shape[-1] in (3, 4):
        warn(f"an image of shape {image.shape} looks like RGB, but this threshold is for grey")


def _best_cuts(counts: NDArray, centres: NDArray, classes: int) -> NDArray:
    """The last centre of each class but the last, so that the variance between the classes is greatest."""
    counts, centres = counts[counts > 0], centres[counts > 0]
    weights, sums = (
        np.append(0, own.cumsum()) for own in (counts, counts * (centres - np.average(centres, weights=counts)))
    )
    # For each number of bins: the best score of the classes so far, and where the last of them then starts.
    scores, starts = np.append(-np.inf, sums[1:] ** 2 / weights[1:]), np.zeros((classes - 1, len(sums)), int)
    for k in range(classes - 1):
        before, scores = scores, np.full_like(scores, -np.inf)
        for end in range(len(counts) if k == classes - 2 else 1, len(sums)):
            offers = before[:end] + (sums[end] - sums[:end]) ** 2 / (weights[end] - weights[:end])
            starts[k, end], scores[end] = offers.argmax(), offers.max()
    cuts = [len(counts)]
    for own in starts[::-1]:
        cuts.append(own[cuts[-1]])
    return np.asarray(centres[np.array(cuts[:0:-1], int) - 1])


@on_gpu
def threshold_otsu(image: Any = None, nbins: int = 256, *, hist: Any = None) -> Any:
    """The threshold that gives the greatest variance between the two classes (Otsu, 1979). The foreground is above it.

    Args:
        hist: In place of the image, its counts, or those and the centres of their bins.
    """
    _warn_of_colour(image)
    counts, centres = _bins(image, nbins, hist)
    below, sums = counts.cumsum(), (counts * (centres - counts @ centres / counts.sum())).cumsum()[:-1]
    return centres[np.argmax(sums * sums / (below[:-1] * (below[-1] - below[:-1]))) if sums.size else 0]


@on_gpu
def threshold_multiotsu(image: Any = None, classes: int = 3, nbins: int = 256, *, hist: Any = None) -> NDArray:
    """The thresholds of `threshold_otsu` for any number of classes. They are exact, by dynamic programming."""
    _warn_of_colour(image)
    counts, centres = _bins(image, nbins, hist)
    if (used := np.count_nonzero(counts)) < integer("classes", classes, 1):
        raise ValueError(f"only {used} bins are in use, which cannot make {classes} classes")
    return _best_cuts(counts, centres, classes)


def _sides(values: NDArray) -> tuple[NDArray, NDArray]:
    """For a cut after each bin but the last, the sums before it and after it."""
    return values.cumsum()[:-1], values[::-1].cumsum()[::-1][1:]


@on_gpu
def threshold_yen(image: Any = None, nbins: int = 256, *, hist: Any = None) -> Any:
    """The threshold of greatest entropic correlation (Yen, Chang and Chang, 1995)."""
    counts, centres = _bins(image, nbins, hist)
    (below, above), squares = _sides(counts), _sides(counts**2)
    return centres[np.argmax((below * above) ** 2 / (squares[0] * squares[1])) if below.size else 0]


@on_gpu
def threshold_isodata(image: Any = None, nbins: int = 256, return_all: bool = False, *, hist: Any = None) -> Any:
    """The first threshold that lies halfway between the means of its classes (Ridler and Calvard, 1978), or all."""
    counts, centres = _bins(image, nbins, hist)
    if len(counts) > 1:
        beyond = np.divide(_sides(counts * centres), _sides(counts)).mean(0) - centres[:-1]
        centres = centres[:-1][(beyond >= 0) & (beyond < centres[1] - centres[0])]
    return centres if return_all else centres[0]


@on_gpu
def threshold_triangle(image: Any, nbins: int = 256) -> Any:
    """The bin farthest below the line from the peak to the end of the longer tail (Zack, Rogers and Latt, 1977)."""
    counts, centres = _bins(image, nbins)
    if (peak := int(counts.argmax())) < len(counts) - 1 - peak:
        counts, centres, peak = counts[::-1], centres[::-1], len(counts) - 1 - peak
    return centres[np.argmax(counts[peak] * np.arange(peak) - peak * counts[:peak]) if peak else 0]


@on_gpu
def threshold_mean(image: Any) -> Any:
    """The mean of the elements."""
    return np.asarray(image.mean())[()]


@on_gpu
def threshold_li(
    image: Any,
    *,
    tolerance: float | None = None,
    initial_guess: Any = None,
    iter_callback: Callable[[Any], Any] | None = None,
) -> Any:
    """The threshold of least cross-entropy, by the iteration of Li and Tam (1998). NaN and infinities are left out.

    Args:
        tolerance: It ends at a step of at most this, by default half the least gap between two values.
        initial_guess: A number, or a function of the elements. By default it is their mean.
        iter_callback: It is given each threshold on the way.
    """
    x = image[np.isfinite(image)] if is_float(image) else image
    if not x.size:
        signs = [sign for sign in (-np.inf, np.inf) if (image == sign).any()]
        return 0.0 if signs[1:] else signs[0] if signs else np.nan
    keys, counts = np.unique(by_label.ordered(x + x.dtype.type(0)), return_counts=True)
    values = by_label.unordered(keys, x.dtype) if x.dtype != bool else keys
    if len(values) == 1:
        return np.asarray(values[0])[()]
    # The logarithms need values from 0 on.
    low, values = float(values[0]), values.astype(float) - float(values[0])
    tolerance = tolerance or (float(np.diff(values).min()) / 2 if is_float(x) else 0.5)
    totals = np.stack([counts.cumsum().astype(float), (counts * values).cumsum()], 1)
    count, total = np.asarray(totals[-1])
    if callable(initial_guess):
        guess = float(initial_guess(np.asarray(x).ravel() - x.dtype.type(low)))
    elif initial_guess is None:
        guess = total / count
    elif not np.isscalar(initial_guess):
        raise TypeError(f"initial_guess must be a number or a function, not {initial_guess!r}")
    elif not 0 < (guess := float(initial_guess) - low) < float(values[-1]):  # type: ignore[arg-type]
        raise ValueError(f"initial_guess must lie within the image's range, but is {initial_guess!r}")
    last = -2 * tolerance
    while True:
        if iter_callback:
            iter_callback(guess + low)
        below, part = np.asarray(totals[np.searchsorted(values, np.array([guess]), "right") - 1])[0]
        if abs(guess - last) <= tolerance or not part or below == count:
            return (x.dtype.type if is_float(x) else np.float64)(guess + low)
        dark, bright = part / below, (total - part) / (count - below)
        last, guess = guess, (dark - bright) / (np.log(dark) - np.log(bright))
