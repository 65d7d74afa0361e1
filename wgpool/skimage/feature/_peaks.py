"""Local maxima that keep their distance. The GPU finds and measures them, and the host thins the crowded ones."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ... import ndimage
from ..._errors import warn
from ..._form import NDArray
from ..._frontend.arguments import integers
from ..._frontend.symbolic import composed
from .._calls import on_gpu
from .._shared import ends, interior, neighbourhood, sizes

# The most elements that are looked up at once, to compare peaks with their own label's.
MOST_LOOKED_UP = 1 << 24


def _border(exclude_border: Any, min_distance: int, ndim: int) -> list[int]:
    if not isinstance(exclude_border, int | tuple):
        raise TypeError(f"exclude_border must be a bool, an integer or a tuple, not {exclude_border!r}")
    if isinstance(exclude_border, tuple) and not all(isinstance(own, int) for own in exclude_border):
        raise ValueError(f"exclude_border must hold integers, but is {exclude_border}")
    return integers("exclude_border", min_distance if exclude_border is True else exclude_border, ndim, 0)


def _peaks_of_labels(x: Any, labels: Any, footprint: NDArray) -> Any:
    """The elements that are highest among those under the footprint that have their own label."""
    (lowest, _), top = ends(x.dtype), ends(labels.dtype)[1]
    x, options = np.where(labels > 0, x, lowest), dict[str, Any](footprint=footprint, mode="nearest")
    found = (labels > 0) & (x == ndimage.maximum_filter(x, **options))
    is_mixed = ndimage.maximum_filter(labels, **options) != ndimage.minimum_filter(
        np.where(labels > 0, labels, top), **options
    )
    # Where another label is near, each element is compared with its window, nearest taps first.
    unsure, taps = (
        np.argwhere((labels > 0) & is_mixed & ~found),
        np.argwhere(footprint) - np.array(footprint.shape) // 2,
    )
    taps, count = taps[np.argsort((taps**2).sum(1))], 5
    while len(taps) and len(unsure):
        some, taps, count = taps[:count], taps[count:], min(4 * count, MOST_LOOKED_UP // len(unsure) + 1)
        here, there = (
            tuple(unsure.T[..., None]),
            tuple(np.moveaxis(np.clip(unsure[:, None] + some, 0, np.array(x.shape) - 1), -1, 0)),
        )
        unsure = unsure[~((labels[there] == labels[here]) & (x[there] > x[here])).any(1)]
    found[tuple(unsure.T)] = True
    # A label that is flat has peaks only where it is too thin to hold a cross.
    cross = dict[str, Any](footprint=neighbourhood(x.ndim, 1), mode="constant")
    is_thick = ndimage.maximum_filter(
        ndimage.minimum_filter(labels, **cross) == ndimage.maximum_filter(labels, **cross), **cross
    )
    is_flat = sizes(np.where(found, 0, labels), labels.max()) == 0
    return found & ~(is_flat[labels] & is_thick)


@composed
def _described(places: Any, *arrays: Any) -> Any:
    """One array, for one download."""
    return np.stack([places.astype(float), *(own.reshape(-1)[places].astype(float) for own in arrays)])


def _falling(heights: NDArray) -> NDArray:
    """The order from the highest down, with equals as they come. Two of numpy's quick sorts beat its stable one."""
    order = np.argsort(-heights)
    ranks = np.cumsum(np.append(0, heights[order[1:]] != heights[order[:-1]]))[: len(order)]
    return np.asarray(np.sort(ranks << 32 | order) & 0xFFFFFFFF)


def _spaced(points: NDArray, is_crowded: NDArray, distance: int, p_norm: float) -> NDArray:
    """Whether each point stays, if those that stay remove the later ones that are nearer than the distance."""
    stays, crowded = np.ones(len(points), bool), np.flatnonzero(is_crowded)
    tree = KDTree(points[crowded])
    for i in crowded:
        if stays[i]:
            near = crowded[tree.query_ball_point(points[i], distance * (1 - 1e-12), p_norm)]
            stays[near[near > i]] = False
    return stays


@on_gpu
def peak_local_max(
    image: Any,
    min_distance: int = 1,
    threshold_abs: float | None = None,
    threshold_rel: float | None = None,
    exclude_border: Any = True,
    num_peaks: float = np.inf,
    footprint: Any = None,
    labels: Any = None,
    num_peaks_per_label: float = np.inf,
    p_norm: float = np.inf,
) -> NDArray:
    """The indices of the peaks, on the host: a row for each, from the highest down, or label by label.

    Args:
        min_distance: The least between two peaks. It also sets the default footprint and border.
        threshold_abs: A peak is above this, by default the image's minimum.
        threshold_rel: And above this share of the image's maximum.
        labels: Each region is searched by itself.
    """
    if min_distance < 1 and footprint is None:
        warn("with a min_distance below 1, every element above the threshold is a peak", RuntimeWarning)
    inside = interior(image, _border(exclude_border, min_distance, image.ndim))
    footprint = (
        np.ones((2 * int(min_distance) + 1,) * image.ndim, bool) if footprint is None else np.asarray(footprint, bool)
    )
    threshold = image.min() if threshold_abs is None else threshold_abs
    threshold = threshold if threshold_rel is None else np.maximum(threshold, threshold_rel * image.max())
    if labels is not None:
        if labels.dtype.kind not in "biu":
            raise TypeError(f"labels must hold integers or bools, not {labels.dtype}")
        labels = np.maximum(labels.astype("u1") if labels.dtype == bool else labels, 0) * inside
        found = labels > 0 if footprint.size == 1 else _peaks_of_labels(image, labels, footprint)
    elif footprint.size > 1 and image.size > 1:
        found = image == ndimage.maximum_filter(image, footprint=footprint, mode="nearest")
        found = found & ~found.all() & inside
    else:
        found = inside
    found = found & (image > threshold)
    # Only peaks that have another in the box around them can be too near.
    crowds = ndimage.uniform_filter(found.astype("f4"), side := max(2 * int(min_distance) - 1, 1), mode="constant")
    described = _described(np.flatnonzero(found), image, crowds, *([] if labels is None else [labels]))
    places, heights, crowds, *owners = np.asarray(described)
    order = np.lexsort([-heights, *owners]) if owners else _falling(heights)
    points = np.stack(np.unravel_index(places[order].astype(np.intp), image.shape), -1)
    # Peaks of two labels are set far apart, along a further axis.
    owner = owners[0][order] if owners else np.zeros(len(order))
    stays = _spaced(
        np.column_stack([points, owner * 2 * side]), crowds[order] * side**image.ndim > 1.5, min_distance, p_norm
    )
    points, heights, owner = points[stays], heights[order][stays], owner[stays]
    if owners:
        stays = np.arange(len(owner)) - owner.searchsorted(owner) < num_peaks_per_label
        points, heights = points[stays], heights[stays]
    if len(points) <= num_peaks:
        return points
    points = points[np.lexsort([*points.T[::-1], -heights])]
    return points[_spaced(points, np.full(len(points), bool(owners)), min_distance, p_norm)][: int(num_peaks)]
