"""Removes small objects and holes, and thins objects to lines."""

from typing import Any

import numpy as np

from ... import ndimage
from ..._errors import warn
from ..._form import NDArray
from ..._frontend import by_label
from ..._frontend.arguments import choice
from ..._frontend.core import compute
from ..._frontend.symbolic import Symbolic, composed
from ..._ir import Value
from ..._ops.ndimage.zones import table_length
from ..._primitives.fixed_point import fixed_point
from .._calls import OnlyOnCpu, on_gpu
from .._shared import extremes, neighbourhood, require_axes


def _require_whole(x: Any) -> None:
    if x.dtype.kind not in "biu":
        raise TypeError(f"the image must hold bools or integers, not {x.dtype}")


@composed
def _is_large(labels: Any, *, slots: int, max_size: float) -> Any:
    """The background is not counted."""
    return np.pad(by_label.counts(labels, slots=slots, origin=1) > max_size, (1, 0))[labels]


@on_gpu
def remove_small_objects(
    ar: Any, min_size: Any = None, connectivity: int = 1, *, max_size: float = 64, out: Any = None
) -> Any:
    """Removes the objects of up to `max_size` elements. Integers are taken as labels, and bools are labelled first.

    Args:
        min_size: As in scikit-image 0.26, another name for `max_size`.
    """
    _require_whole(ar)
    if not (max_size := max_size if min_size is None else min_size) or not ar.size:
        return ar.copy()
    if ar.dtype == bool:
        labels, count = ndimage.label(ar, neighbourhood(ar.ndim, connectivity))
        return _is_large(labels, slots=table_length(int(count)), max_size=max_size)
    if (span := extremes(ar))[0] < 0:
        raise ValueError("labels must not be negative; see relabel_sequential")
    if span[1] == 1:
        warn("the image has only one label; pass bools to have its objects labelled")
    return ar * _is_large(ar, slots=table_length(int(span[1])), max_size=max_size)


@on_gpu
def remove_small_holes(
    ar: Any, area_threshold: Any = None, connectivity: int = 1, *, max_size: float = 64, out: Any = None
) -> Any:
    """Fills the holes of up to `max_size` elements, and gives bools. `area_threshold` is another name for that."""
    _require_whole(ar)
    if out is not None and out.dtype != bool:
        raise TypeError(f"out must hold bools, not {out.dtype}")
    if ar.dtype != bool:
        warn("the result has bools, and no longer the labels")
    return ~remove_small_objects(ar == 0, area_threshold, connectivity, max_size=max_size)


# The bit of each neighbour in the code of a neighbourhood, clockwise from the top left.
RING = np.array([[1, 2, 4], [128, 0, 8], [64, 32, 16]], "u1")
# For each half of a turn, the codes on which scikit-image's skeletons are seen to depart from the paper's rule.
DEPARTURES = (
    [10, 11, 24, 40, 48, 56, 96, 129, 130, 134, 160, 161, 192, 194, 198, 224],
    [3, 6, 12, 14, 26, 40, 48, 104, 108, 129, 130, 131, 160, 176],
)


def _stays(half: int) -> NDArray:
    """For each code, whether its element stays (Zhang and Suen, 1984)."""
    ring = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    first, second, *others = np.roll(ring[[3, 5, 7, 1]], 2 * half, 0)
    is_simple = ((~ring & np.roll(ring, -1, 0)).sum(0) == 1) & (ring.sum(0) >= 2) & (ring.sum(0) <= 6)
    goes = is_simple & ~(first & second & np.any(others, 0))
    return np.asarray(goes == np.isin(np.arange(256), DEPARTURES[half]))


def _thinned(mask: Value) -> Value:
    x: Any = Symbolic(mask)
    for half in 0, 1:
        x = x & x._adopt(_stays(half))[ndimage.correlate(x.astype("u1"), RING, mode="constant")]
    return x.value  # type: ignore[no-any-return]


def _skeleton(mask: Value) -> Value:
    return fixed_point(_thinned, mask)


@on_gpu
def skeletonize(image: Any, *, method: str | None = None) -> Any:
    """Thins each object to lines one element wide. Volumes and the method "lee" are handed to scikit-image."""
    require_axes(image, 2, 3)
    if choice("method", method or "zhang", ("zhang", "lee")) == "lee" or image.ndim == 3:
        raise OnlyOnCpu
    return compute("skeletonize", _skeleton, image != 0)
