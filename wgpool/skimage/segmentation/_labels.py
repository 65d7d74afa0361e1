"""What is done with labels: their boundaries, growing them, and dropping or renumbering some."""

from typing import Any

import numpy as np
import skimage.segmentation

from ... import ndimage
from ..._frontend.arguments import choice
from .._calls import OnlyOnCpu, on_gpu
from .._shared import ends, interior, neighbourhood, sizes
from ..measure._labels import components


@on_gpu
def find_boundaries(label_img: Any, connectivity: int = 1, mode: str = "thick", background: int = 0) -> Any:
    """The elements that have a neighbour with another label.

    Args:
        mode: "thick" marks both sides, "inner" only those in objects, and "outer" those in the background and where
            objects touch. "subpixel" is handed to scikit-image.
    """
    if choice("mode", mode, ("thick", "inner", "outer", "subpixel")) == "subpixel":
        raise OnlyOnCpu

    def differ(high: Any, low: Any, footprint: Any) -> Any:
        return ndimage.maximum_filter(high, footprint=footprint) != ndimage.minimum_filter(low, footprint=footprint)

    found, is_outside = (
        differ(label_img, label_img, neighbourhood(label_img.ndim, connectivity)),
        label_img == background,
    )
    if mode != "outer":
        return found & ~is_outside if mode == "inner" else found
    raised = np.where(is_outside, ends(label_img.dtype)[1], label_img)
    return found & (is_outside | differ(label_img, raised, neighbourhood(label_img.ndim)))


@on_gpu
def clear_border(labels: Any, buffer_size: int = 0, bgval: float = 0, mask: Any = None, *, out: Any = None) -> Any:
    """Gives `bgval` to the objects that reach within `buffer_size` of the edges, or else beyond a mask."""
    if mask is None and buffer_size >= min(labels.shape):
        raise ValueError(f"buffer_size must be less than each side of the image, but is {buffer_size}")
    if mask is not None and mask.shape != labels.shape:
        raise ValueError(f"the mask must have the shape {labels.shape}, but has {mask.shape}")
    if mask is not None and mask.dtype != bool:
        raise TypeError(f"the mask must hold bools, not {mask.dtype}")
    (objects, count), inside = (
        components(labels, 0, labels.ndim),
        interior(labels, buffer_size + 1) if mask is None else mask,
    )
    return np.where(
        (sizes(np.where(inside, -1, objects), count) > 0)[objects], np.array(bgval).astype(labels.dtype)[()], labels
    )


@on_gpu
def expand_labels(label_image: Any, distance: float = 1, spacing: Any = 1) -> Any:
    """Gives the background within some distance of an object the label of the nearest."""
    gaps, nearest = ndimage.distance_transform_edt(label_image == 0, spacing, return_indices=True)
    return np.where(gaps <= distance, label_image[tuple(nearest)], label_image)


@on_gpu
def relabel_sequential(label_field: Any, offset: int = 1) -> tuple[Any, Any, Any]:
    """Renumbers the labels above 0 from `offset` on. Gives them, and scikit-image's maps there and back."""
    if label_field.dtype.kind not in "iu" or not label_field.size:
        raise OnlyOnCpu
    new, *maps = skimage.segmentation.relabel_sequential(old := np.asarray(np.unique(label_field)), offset)
    return label_field._adopt(new)[np.searchsorted(old, label_field)], *maps  # type: ignore[return-value, unused-ignore]
