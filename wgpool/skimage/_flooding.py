"""How high a flood from some seeds must rise to reach each element, for reconstruction and the watershed."""

from typing import Any

import numpy as np

from .. import ndimage
from .._form import NDArray
from .._frontend import by_label
from .._frontend.core import compute
from .._primitives.flood import NEVER, Relax
from ._calls import OnlyOnCpu
from ._shared import is_float, without_nan

Offsets = tuple[tuple[int, ...], ...]


def sources_of(footprint: NDArray, centre: Any = None) -> Offsets:
    """Where the elements lie from which one step of a footprint leads to an element."""
    if centre is None and not all(side % 2 for side in footprint.shape):
        raise ValueError(f"without an offset the footprint's sides must be odd, but they are {footprint.shape}")
    if centre is not None and not (
        len(centre) == footprint.ndim and all(0 <= at < side for at, side in zip(centre, footprint.shape, strict=True))
    ):
        raise ValueError(f"offset must be a place in the footprint, but is {centre}")
    steps = (np.array(footprint.shape) // 2 if centre is None else np.array(centre)) - np.argwhere(footprint)
    if not 0 < footprint.ndim <= 3 or abs(steps).max(initial=0) > 1:
        raise OnlyOnCpu
    return tuple(tuple(step) for step in steps.tolist() if any(step))


def keys_of(x: Any) -> Any:
    """Unsigned integers of 32 or 64 bits that order as the elements do."""
    if is_float(x):
        x = np.where(x == 0, 0, without_nan(x)).astype(f"f{max(x.itemsize, 4)}", copy=False)
    return by_label.ordered(x).astype(f"u{max(x.itemsize, 4)}", copy=False)


def is_entered(levels: Any, sources: Offsets) -> Any:
    """Whether the flood comes to each element from a lower level."""
    footprint = np.zeros((3,) * levels.ndim, bool)
    footprint[tuple(np.add([(0,) * levels.ndim, *sources], 1).T)] = True
    return (
        ndimage.minimum_filter(levels, footprint=footprint, mode="constant", cval=np.iinfo(levels.dtype).max) < levels
    )


def relaxed(values: Any, floors: Any, *classes: Any, sources: Offsets, cost: int = 0) -> Any:
    return compute("flood", Relax(sources, cost), values, floors, *classes)


def flood_levels(seeds: Any, floors: Any, sources: Offsets) -> Any:
    """For keys: the least, over all paths to an element, of the greatest among the first seed and the floors."""
    if seeds.itemsize == 4:
        return relaxed(seeds, floors, sources=sources)
    # Atomics have 32 bits. The high words of the levels follow from the high words alone.
    high = relaxed((seeds >> 32).astype("u4"), (floors >> 32).astype("u4"), sources=sources)
    low_floors = np.where(floors >> 32 == high, floors.astype("u4"), 0)
    low_seeds = np.where(
        is_entered(high, sources), low_floors, np.where(seeds >> 32 == high, seeds.astype("u4"), NEVER)
    )
    return high.astype("u8") << 32 | relaxed(low_seeds, low_floors, high, sources=sources)
