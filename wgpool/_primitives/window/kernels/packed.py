"""packed.wgsl: maxima, minima, sums and means of boxes that slide by one element, on elements of one or two bytes."""

import math

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div, round_up
from ..passes import Pass
from ..reducers import Extreme, Sum
from .column_strips import as_sliding_pixels, repeats_own_elements, with_one_outside
from .geometry import AxisVariant
from .launch import Launch, reduction

# The rows of a tile, and of one trip through workgroup memory, which must divide both those and the workgroup.
# Software drivers compile slowly, and get a smaller tile.
TILE, SMALL_TILE = (16, 8), (8, 4)
# With registers to spare, windows of these heights gain by loading fewer rows twice.
TALL_TILE_ROWS, TALL_WINDOWS = 32, range(7, 49)
# Planes of so few rows take whichever of these tiles wastes the least.
SHORT_PLANE_ROWS, SHORT_PLANE_TILES = 128, (TILE, (24, 8), (40, 8), (48, 16))
# The workgroup is doubled if the windows span more than a quarter of it.
WORKGROUP = 128
# The middle rows of tall windows are reduced this many at a time.
CHUNK = 8
# A sum of more bytes might not fit in half a word.
MAX_TALL = 256
# By the size of an element: the cost of a small window, on a tile with nothing wasted.
LEAST_COST = {1: 0.5, 2: 0.6}
MASKED = "skip", "constant"


def held_bytes(pass_: Pass) -> int:
    """The bytes that hold the accumulator of a window's column, or 0 if this kernel cannot serve the pass.

    Words of elements must give words of results, and some element must be able to stand for one that is skipped.
    """
    reducer = pass_.wrapped.reducer
    plain = isinstance(reducer, Sum) or (isinstance(reducer, Extreme) and not reducer.absolute)
    narrow = reducer.source == reducer.sink and pass_.source.size == pass_.sink.size < 4
    if not (plain and narrow) or pass_.wrapped.words > 1 or pass_.formulas or pass_.has_pattern:
        return 0
    return pass_.source.size * (1 if pass_.wrapped.idempotent else 2)


def _tile(pass_: Pass, y: Axis, limits: Limits) -> tuple[int, int]:
    if limits.software:
        return SMALL_TILE
    # Sums take twice the workgroup memory, so their trips stay short. Those of bytes gain nothing from a tall tile.
    idempotent, fills_tiles = pass_.wrapped.idempotent, round_up(y.count, TALL_TILE_ROWS) <= 1.1 * y.count
    if limits.registers >= 256 and y.extent in TALL_WINDOWS and fills_tiles and (idempotent or pass_.source.size > 1):
        return TALL_TILE_ROWS, TILE[1] * (2 if idempotent else 1)
    if limits.registers >= 256 and y.count < SHORT_PLANE_ROWS and y.extent < TILE[0] and pass_.source.size > 1:
        rows, trip = min(SHORT_PLANE_TILES, key=lambda tile: round_up(y.count, tile[0]) * (1 + 2 / tile[0]))
        return rows, trip if idempotent else TILE[1]
    return TILE


def _workgroup(halo: int, words: int, limits: Limits) -> int:
    """For windows that span `halo` more words, if each invocation stages `words` words; or 0 if none has room."""
    sizes = [size for size in (WORKGROUP, 2 * WORKGROUP) if size <= limits.workgroup] or [limits.workgroup]
    fitting = [size for size in sizes if 2 * halo <= size and 4 * (size + 1) * words <= limits.shared_bytes]
    return next((size for size in fitting if 4 * halo <= size), max(fitting, default=0))


@kernel("packed")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    # Most of these shaders are too large for a slow compiler.
    if limits.compile_budget or not (held := held_bytes(pass_)) or not (found := as_sliding_pixels(pass_)):
        return None
    pixels, channels = found
    *outer, y, x = pixels.axes
    if any(axis.counted for axis in outer) or y.extent > MAX_TALL or not (bordered := with_one_outside(pixels)):
        return None
    y, x = bordered

    size = pass_.source.size
    elements, parts = 4 // size, held // size
    width, whole_rows = x.count * channels, x.size * channels % elements == 0
    offset, lead = x.first * channels % elements if whole_rows else 0, int(width % elements != 0)
    reach = offset + (x.extent - 1) * channels
    halo = ceil_div(reach, elements) + lead
    height, block = _tile(pass_, y, limits)
    if (workgroup := _workgroup(halo, block * parts, limits)) < block:
        return None

    # Where both borders hold the same word, the one after a plane is also the one before the next.
    overlap = min(x.overhang) * channels if x.border in MASKED else 0
    planes = math.prod(axis.count for axis in outer)
    pitch = ceil_div(width + max(reach - overlap, lead * (elements - 1)), elements)
    if (planes + 1) * pitch >> 29:
        return None
    columns = workgroup - halo
    across = ceil_div((planes - 1) * pitch + ceil_div(width + lead * (elements - 1), elements), columns)
    groups = across * ceil_div(y.count, height)
    tiled = across * workgroup * elements * round_up(y.count, height)
    return reduction(
        "window/packed",
        pixels,
        limits,
        {"planes": planes, "pitch": pitch, "columns": columns, "across": across, "rows": height},
        groups,
        tiled * (height + y.extent) // height + tiled * (block + halo) // block,
        LEAST_COST[size] * tiled / pass_.outputs * (1 + y.extent / 100 + reach / 400),
        axes=tuple(map(AxisVariant.of, (*outer, y, x))),
        height=height,
        block=block,
        tall=y.extent,
        wide=x.extent,
        chunk=CHUNK,
        chunks=(y.extent - 1 - height) // CHUNK if y.extent > height + 2 * CHUNK else 0,
        channels=channels,
        held=held,
        offset=offset,
        whole_rows=whole_rows,
        mirrors=repeats_own_elements(x),
        divisor=pixels.constant_divisor,
        writes=(elements, not lead),
        workgroup=workgroup,
    )
