"""route.wgsl: the gradient of a stride-1 maximum."""

import math
from typing import NamedTuple

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from ..wrappers import Routed
from .launch import Launch, reduction, stores_halves, vector_elements
from .teams import ENOUGH_INVOCATIONS

WORKGROUP = 128
# A window's taps down the rows, which are rows of registers, and in its other axes together. Both are unrolled.
MAX_DOWN_TAPS, MAX_ACROSS_TAPS = 15, 25
# Up to this many taps, there are registers to spare: for more columns, and for loading more rows at once.
FEW_TAPS, FEWEST_TAPS = 25, 9
# A band's first rows of windows are loaded again by the band above, so longer bands gain until they are too few.
BAND_ROWS = 64
# The smallest windows wait for memory. On short rows they get short bands, so that all of a plane is read together.
SHORT_ROW_BYTES, SHORT_BAND_ROWS = 256, 10
# Along an axis with this many taps, the windows that hold the same elements are summed first.
MANY_TAPS = 7


class Side(NamedTuple):
    """What the shader is told of an axis."""

    number: int
    first: int = 0  # the first window that holds element 0
    taps: int = 1
    unit: int = 0  # of its field in an offset
    mask: int = 0


class Block(NamedTuple):
    """What an invocation takes of each row, as the shader's inputs of the same names."""

    columns: int
    reads: tuple[int, bool]
    writes: tuple[int, bool]
    skewed: bool = False


def _slides(axis: Axis) -> bool:
    tracked = axis.forward_first is not None and not axis.span
    return axis.is_plain or (tracked and axis.num == axis.den == axis.dilation == axis.forward_dilation == 1)


def _sides(pass_: Pass) -> list[Side] | None:
    """The last windowed axis and the two before it, if no other has windows and at most channels follow."""
    axes, windowed = pass_.axes, pass_.windowed
    if not windowed or not all(map(_slides, axes)):
        return None
    if (last := windowed[-1]) < max(1, len(axes) - 2) or windowed[0] < last - 2:
        return None
    return [
        Side(i, axes[i].first, axes[i].extent, axes[i].offset_unit, axes[i].offset_mask) if i in windowed else Side(i)
        for i in range(last - 2, last + 1)
    ]


def _block(pass_: Pass, limits: Limits, open_rows: int) -> Block:
    inner = pass_.axes[-1]
    if inner.is_plain:
        most = 2 if 8 * open_rows <= limits.registers // 2 else 1
        run = min(most, vector_elements(pass_.sources + pass_.sinks, inner.size))
        return Block(4, (run, True), (run, True))
    run, word = vector_elements(pass_.sinks, inner.count), 4 // pass_.sink.size
    if run < word and stores_halves(pass_, limits):
        return Block(2, (2, False), (2, False))
    # Stores that are not whole vectors must lie close to those of the neighbours.
    columns = 8 if run == 8 and pass_.taps <= FEW_TAPS else 4 if run == 4 or word == 2 else 2
    read = min(4, columns, vector_elements(pass_.sources))
    reads = read, inner.size % read == 0
    writes = (word, False) if run < word else (min(run, columns), True)
    return Block(columns, reads, writes, skewed=run < word)


def _has_short_bands(pass_: Pass) -> bool:
    row = pass_.axes[-1]
    return not row.is_plain and pass_.taps <= FEWEST_TAPS and row.count * pass_.sink.size < SHORT_ROW_BYTES


def _trip_rows(pass_: Pass, limits: Limits, is_tall: bool) -> int:
    planar = not pass_.axes[-1].is_plain
    if planar and limits.registers >= 256 and (is_tall or _has_short_bands(pass_)):
        return 4
    return 2 if is_tall or pass_.taps <= (FEW_TAPS if planar else FEWEST_TAPS) else 1


@kernel("route")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not isinstance(pass_.wrapped, Routed) or pass_.writes_partial or "before" in pass_.formulas:
        return None
    if not pass_.elements or not (sides := _sides(pass_)):
        return None
    deep, down, across = sides
    if down.taps > MAX_DOWN_TAPS or deep.taps * across.taps > MAX_ACROSS_TAPS:
        return None
    block, items, inner = _block(pass_, limits, down.taps), [axis.count for axis in pass_.axes], pass_.axes[-1]
    if inner.is_plain:
        items[-1] //= block.reads[0]
    items[across.number] = ceil_div(items[across.number], block.columns)
    rows = items[down.number]
    wanted = min(ceil_div(ENOUGH_INVOCATIONS * rows, math.prod(items)), rows // (2 * down.taps))
    band = ceil_div(rows, max(wanted, ceil_div(rows, SHORT_BAND_ROWS if _has_short_bands(pass_) else BAND_ROWS)))
    items[down.number], workgroup = ceil_div(rows, band), min(WORKGROUP, limits.workgroup)
    is_tall, is_wide = down.taps >= MANY_TAPS, across.taps >= MANY_TAPS and not deep.mask
    unroll = _trip_rows(pass_, limits, is_tall)
    pairs_of_bytes = inner.is_plain and (block.reads[0], pass_.sources[1].size) == (2, 1)
    return reduction(
        "window/route",
        pass_,
        limits,
        {"items": math.prod(items), "rows": band},
        ceil_div(math.prod(items), workgroup),
        pass_.outputs * (down.taps + deep.taps * across.taps) // 2,
        items=items,
        deep=deep,
        down=down,
        across=across,
        unroll=unroll,
        common_windows=tuple(range(block.columns + block.skewed - 1, across.taps)) if is_wide else (),
        common_rows=tuple(range(unroll - 1, down.taps)) if is_tall else (),
        half_words=is_wide and pairs_of_bytes and inner.size % 4 == 0,
        workgroup=workgroup,
        **block._asdict(),
    )
