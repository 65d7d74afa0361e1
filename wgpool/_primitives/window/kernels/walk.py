"""walk.wgsl: windows that slide by one element along the last axis and any one other, on software adapters."""

import itertools
import math

import numpy as np

from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, is_bounded, moves, reduction, vector_elements

# The pixels of an invocation. More share more of their loads, but take longer to compile.
BLOCKS = 64, 32, 16, 8, 4
# A software driver compiles this many steps in half a second. A load or a store counts for several.
MAX_STEPS, ACCESS_STEPS = 1300, 8
# An invocation stores at least so many rows, and so many for each that it only loads.
LEAST_ROWS, ROWS_A_HALO = 32, 12
WORKGROUP = 32
# Weights are compiled for up to this many taps, so that a few shaders serve every sigma.
WEIGHTS = 0, 1, 3, 5, 9, 13, 17, 25, 33, 49, 65


def serves(pass_: Pass) -> bool:
    slides = all(axis.is_regular and axis.num == axis.dilation == 1 <= axis.extent for axis in pass_.axes)
    return slides and bool(pass_.elements and pass_.windowed) and not (moves(pass_) or pass_.wrapped.tracks_taps)


def _served(extent: int, weights: bytes) -> tuple[int, int]:
    """The fewest weights and the most taps of the shader for a window along one axis."""
    if not weights:
        return 0, extent
    return next(((less + 1, most) for less, most in itertools.pairwise(WEIGHTS) if extent <= most), (extent, extent))


@kernel("walk", "boxes weights footprints")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not serves(pass_) or pass_.wrapped.reducer.is_bulky(limits):
        return None
    pixels, channels = pass_.as_pixels()
    *outer, x = pixels.axes
    if len(earlier := [i for i in pixels.windowed if i < len(outer)]) > 1:
        return None
    down = earlier[0] if earlier else len(outer) - 1 if outer else None
    tall, wide, element = 1 if down is None else outer[down].extent, x.extent, pass_.wrapped.reducer.weight
    own, sure, taps = {"tall": tall, "wide": wide}, [0, 0], tuple[tuple[int, ...], ...]()
    if pass_.is_box:
        along = b"" if down is None else outer[down].weights, x.weights
        (sure[0], tall), (sure[1], wide) = (_served(*each) for each in zip((tall, wide), along, strict=True))
        weights = along[1].ljust(wide * element.size if element else 0) + along[0]
        steps = tall + (wide if x.weights else 3)
    else:
        footprint, dense = pixels.pattern()
        taps = tuple(tuple(np.flatnonzero(row).tolist()) for row in footprint.reshape(tall, wide))
        weights, steps = b"" if dense is None else dense.tobytes(), int(footprint.sum())

    def is_short(block: int) -> bool:
        work = block * steps * pass_.wrapped.cost(limits) + (2 * block + wide) * ACCESS_STEPS
        return (
            work * channels <= MAX_STEPS
            and block <= max(4 * (wide - 1), 16)
            and (block < 2 * x.count or block == BLOCKS[-1])
        )

    if not (block := next(filter(is_short, BLOCKS), 0)):
        return None
    rows, items = max(LEAST_ROWS, ROWS_A_HALO * (tall - 1)), [axis.count for axis in pixels.axes]
    items[-1] = ceil_div(x.count, block)
    if down is not None:
        items[down] = ceil_div(items[down], rows)
        rows = ceil_div(outer[down].count, items[down])
    run, workgroup = (
        vector_elements(pass_.sinks, block * channels, x.count * channels),
        min(WORKGROUP, limits.workgroup),
    )
    return reduction(
        "window/walk",
        pixels,
        limits,
        own | {"items": math.prod(items), "rows": rows} | ({"weights": weights} if element else {}),
        ceil_div(math.prod(items), workgroup),
        pass_.outputs * (2 + steps // 8),
        # The elements that are loaded for an output.
        (1 + (wide - 1) / block) * (1 + (tall - 1) / rows),
        items=items,
        axes=tuple(AxisVariant.of(axis, beyond=block + 16 * any(sure)) for axis in pixels.axes),
        down=down,
        tall=tall,
        wide=wide,
        block=block,
        channels=channels,
        taps=taps,
        sure=tuple(sure),
        bounded=is_bounded(pass_),
        writes=(run, True) if run * min(each.size for each in pass_.sinks) >= 4 else (block * channels, False),
        workgroup=workgroup,
    )
