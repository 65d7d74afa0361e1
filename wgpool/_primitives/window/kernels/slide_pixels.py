"""slide_pixels.wgsl: boxes that slide by one element over pixels of many channels."""

import math
from typing import NamedTuple

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import VECTOR_BYTES, Limits, ceil_div, round_up
from ..passes import Pass
from .geometry import AxisVariant
from .launch import WARP, Launch, moves, reduction
from .packed import held_bytes

# Beyond this, most of a tile is halo.
MAX_SIDE = 15
# Up to this many taps, unrolled.wgsl is as fast.
FEW_TAPS = 25
# The words of a pixel that a tile takes. Memory moves in units of eight, and elements of a whole word gain by two
# units.
LANES, WORD_LANES = 8, 16
# A trip's rows, and the trips of a tile. Short trips leave room for more workgroups.
ROWS = (8, 2), (7, 2), (5, 2), (7, 1)
# A small plane is one tile, even if that takes a third trip.
WHOLE_ROWS = 7, 3
# A tile's columns of results are this many blocks, each of one of these widths.
BLOCKS, WIDTHS = 4, (7, 5, 4, 2)


class PixelTile(NamedTuple):
    """As the shader's inputs of the same names."""

    height: int
    trip: int
    block: int
    lanes: int
    workgroup: int


def _elements(pass_: Pass) -> int:
    """How many elements of the pass's narrowest array fit in a 32-bit word."""
    return max(1, 4 // min(element.size for element in pass_.sources + pass_.sinks))


def _fills(lanes: int, words: int) -> bool:
    return 3 * round_up(words, lanes) <= 4 * words


def is_worth_a_shader(pass_: Pass) -> bool:
    """Whether the other kernels are far from the floor, and a pixel has enough channels to keep this one near it."""
    return pass_.taps > FEW_TAPS and _fills(LANES, pass_.axes[-1].size // _elements(pass_))


def _serves(pass_: Pass) -> bool:
    if len(pass_.axes) < 3 or not pass_.elements or moves(pass_) or pass_.has_pattern or pass_.wrapped.words > 1:
        return False
    *outer, y, x, channels = pass_.axes
    elements, widest = _elements(pass_), max(element.size for element in pass_.sources + pass_.sinks)
    return (
        all(axis.is_plain and not axis.counted for axis in (*outer, channels))
        and all(axis.is_regular and axis.num == axis.dilation == 1 < axis.extent <= MAX_SIDE for axis in (y, x))
        and channels.size % elements == 0
        and elements * widest <= VECTOR_BYTES
    )


def _loaded(axis: Axis, outputs: int) -> int:
    """The elements that tiles of `outputs` results load along an axis."""
    return ceil_div(axis.count, outputs) * (outputs + axis.extent - 1)


def _tile(y: Axis, x: Axis, lanes: int, staged_bytes: int, limits: Limits) -> PixelTile | None:
    """The tile that loads least, if any fits. An invocation stages `staged_bytes` of each row."""
    rows = (*ROWS, WHOLE_ROWS) if y.count <= math.prod(WHOLE_ROWS) else ROWS
    trip, trips = min(rows, key=lambda each: _loaded(y, math.prod(each)))
    for block in sorted(WIDTHS, key=lambda width: _loaded(x, BLOCKS * width)):
        columns = BLOCKS * block + x.extent - 1
        workgroup = round_up(lanes * max(columns, trip * BLOCKS), WARP)
        fits = workgroup <= limits.widest and trip * (columns | 1) * lanes * staged_bytes <= limits.shared_bytes
        if fits and columns <= 2 * BLOCKS * block:
            return PixelTile(trip * trips, trip, block, lanes, workgroup)
    return None


@kernel("slide_pixels")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not _serves(pass_):
        return None
    *outer, y, x, channels = pass_.axes
    elements, held = _elements(pass_), held_bytes(pass_) or 4
    words = channels.size // elements
    tile = _tile(y, x, WORD_LANES, held, limits) if elements == 1 and _fills(WORD_LANES, words) else None
    if not (tile := tile or _tile(y, x, LANES, elements * held, limits)):
        return None
    items = [axis.count for axis in outer]
    items += ceil_div(y.count, tile.height), ceil_div(x.count, BLOCKS * tile.block), ceil_div(words, tile.lanes)
    tiles, rows = math.prod(items), y.unmasked() if pass_.wrapped.idempotent else y
    # Without naga's checks, even the elements past the last window must be read from within the array.
    beyond = max(tile.height, BLOCKS * tile.block)
    return reduction(
        "window/slide_pixels",
        pass_,
        limits,
        {"tiles": tiles, "rows": tile.height},
        tiles,
        2 * tiles * tile.workgroup * elements * (tile.height + y.extent),
        items=items,
        in_bounds=True,
        axes=tuple(AxisVariant.of(axis, beyond=beyond) for axis in (*outer, rows, x, channels)),
        tall=y.extent,
        wide=x.extent,
        blocks=BLOCKS,
        held=held,
        divisor=pass_.constant_divisor,
        reads=(elements, True),
        writes=(elements, True),
        **tile._asdict(),
    )
