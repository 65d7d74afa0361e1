"""Reconstruction, and regional maxima."""

from typing import Any

import numpy as np

from ... import ndimage
from ..._errors import warn
from ..._frontend import by_label
from ..._frontend.arguments import choice
from ..._frontend.numpy_table.reductions import checked
from ..._frontend.symbolic import composed
from .._calls import OnlyOnCpu, on_gpu
from .._flooding import Offsets, flood_levels, keys_of, sources_of
from .._shared import ends, extremes, float_dtype, interior, is_float, joined_to, neighbourhood, without_nan


@composed
def _reconstructed(seed: Any, mask: Any, *, grows: bool, sources: Offsets) -> Any:
    dtype = np.result_type(seed, mask)
    # float32 holds these exactly, and takes half the work of float64.
    work = np.dtype("f4" if dtype.itemsize <= 2 or dtype == "f4" else "f8")
    seeds, floors = (
        ~keys_of(own.astype(work, copy=False)) if grows else keys_of(own.astype(work, copy=False))
        for own in (seed, mask)
    )
    seeds = checked(seeds, seeds < floors, f"no element of the seed may be {'above' if grows else 'below'} the mask's")
    levels = flood_levels(seeds, floors, sources)
    return by_label.unordered(~levels if grows else levels, work).astype(float_dtype(mask), copy=False)


@on_gpu
def reconstruction(seed: Any, mask: Any, method: str = "dilation", footprint: Any = None, offset: Any = None) -> Any:
    """Dilates the seed under the mask, or erodes it above the mask, until nothing changes. The result has floats.

    A footprint that reaches beyond the nearest neighbours is handed to scikit-image.
    """
    if seed.shape != mask.shape:
        raise ValueError(f"the seed and the mask must have one shape, but have {seed.shape} and {mask.shape}")
    grows, sources = (
        choice("method", method, ("dilation", "erosion")) == "dilation",
        sources_of(neighbourhood(seed.ndim, footprint), offset),
    )
    return _reconstructed(seed, mask, grows=grows, sources=sources)


@on_gpu
def h_maxima(image: Any, h: float, footprint: Any = None) -> Any:
    """Marks with 1 the maxima from which any path to a higher one descends by at least `h`."""
    if not h > 0:
        raise ValueError(f"h must be above 0, but is {h}")
    low, high = extremes(without_nan(image))
    if h > float(high) - float(low):
        return np.zeros_like(image, "u1")
    if h % 1 and not is_float(image):
        warn(f"h is {h}, so the image's integers are taken as floats, which may round them")
        image = image.astype(float)
    if is_float(image):
        # Rounding must not hide a maximum whose height is just h.
        lowered = image - float(h) - 2 * float(np.finfo(image.dtype).resolution) * abs(image)
    else:
        lowered = np.maximum(image, ends(image.dtype)[0] + int(h)) - int(h)
    return (image - reconstruction(lowered, image, footprint=footprint) >= h).astype("u1")


@on_gpu
def local_maxima(
    image: Any,
    footprint: Any = None,
    connectivity: int | None = None,
    indices: bool = False,
    allow_borders: bool = True,
) -> Any:
    """The plateaus that have only lower neighbours, as bools or as their `indices`. A flat image has none."""
    structure = neighbourhood(image.ndim, connectivity if footprint is None else footprint).copy()
    if set(structure.shape) != {3} or not image.size or not np.array_equal(structure, np.flip(structure)):
        raise OnlyOnCpu
    structure[(1,) * image.ndim] = True
    x, lowest = without_nan(image), ends(image.dtype)[0]

    def highest(values: Any) -> Any:
        return ndimage.maximum_filter(values, footprint=structure, mode="constant", cval=lowest)

    # A plateau is no maximum if it goes on into an element that has a higher neighbour.
    is_top = (x == highest(x)) & (x > x.min())
    leaks = highest(np.where(is_top, lowest, x)) == x
    found = is_top & ~joined_to(leaks if allow_borders else leaks | ~interior(x, 1), is_top, structure)
    return tuple(map(np.asarray, np.nonzero(found))) if indices else found
