"""The watershed by flooding, without a queue.

A flood from the markers takes the elements in an order: by the level to which it must rise, and then by the steps that
it has gone at that level. Each element has the label of the neighbour that is taken first, its parent.
"""

from typing import Any

import numpy as np
from skimage.util import regular_grid

from ... import ndimage
from ..._frontend.core import compute
from ..._frontend.symbolic import composed
from ..._primitives.flood import NEVER, basins
from .._calls import OnlyOnCpu, on_gpu
from .._flooding import Offsets, flood_levels, is_entered, keys_of, relaxed, sources_of
from .._shared import as_float, neighbourhood
from ..morphology._maxima import local_maxima


@composed
def _flooded(image: Any, markers: Any, mask: Any, *, sources: Offsets, has_lines: bool) -> Any:
    keys = keys_of(image)
    top, markers = np.iinfo(keys.dtype).max, markers * mask
    levels = flood_levels(np.where(markers != 0, keys, top), np.where(mask, keys, top), sources)
    starts = np.where((markers != 0) | is_entered(levels, sources) & mask, np.uint32(0), NEVER)
    steps = relaxed(starts, np.where(mask, np.uint32(0), NEVER), levels, sources=sources, cost=1)
    return compute("watershed", basins, levels, steps, markers, sources=sources, has_lines=has_lines)


@on_gpu
def watershed(
    image: Any,
    markers: Any = None,
    connectivity: Any = 1,
    offset: Any = None,
    mask: Any = None,
    compactness: float = 0,
    watershed_line: bool = False,
) -> Any:
    """Floods the image from the markers, and labels each element with the marker whose basin it lies in.

    Args:
        markers: Labels, with 0 where there is none; or about how many to spread evenly. By default the minima.
        connectivity: The most axes along which two neighbours may differ, or a footprint.
        mask: Only its elements are labelled.
        compactness: Unless it is 0, the call is handed to scikit-image.
        watershed_line: Whether a line of zeros divides the basins.
    """
    footprint = neighbourhood(image.ndim, connectivity)
    sources, mask = sources_of(footprint, offset), np.ones_like(image, bool) if mask is None else mask != 0
    if compactness or not image.size:
        raise OnlyOnCpu
    for name, own in ("mask", mask), ("markers", markers):
        if np.ndim(own) and own.shape != image.shape:
            raise ValueError(f"{name} must have the image's shape {image.shape}, but has {own.shape}")
    if markers is None:
        markers = ndimage.label(local_maxima(-as_float(image, True), footprint) & mask, footprint)[0]
    elif not np.ndim(markers):
        grid = regular_grid(image.shape, int(markers / float(mask.mean())))
        places = (markers := np.zeros_like(image, np.int64))[grid]
        places[...] = np.arange(1, places.size + 1).reshape(places.shape)
    return _flooded(image, markers, mask, sources=sources, has_lines=bool(watershed_line))
