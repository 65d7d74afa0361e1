"""unrolled.wgsl: small windows, compiled in. Sizes stay parameters, so one shader serves many shapes."""

import math
from dataclasses import replace
from typing import NamedTuple

from ..._program import Limits, ceil_div
from ..axis import Axis
from ..passes import Pass
from .launch import Launch, reduction, stores_halves, vector_cells
from .params import AxisVariant, pack

MAX_AXIS_TAPS = 15
MAX_AXES = 5
# Adaptive windows repeat with a period, and a tile holds whole periods.
MAX_PERIOD = 8
# Each ratio of sizes is a shader of its own, which only the smallest such windows repay.
MAX_PERIODIC_TAPS = 8
# Cells that one invocation loads. Compile time grows with them.
MAX_TILE_CELLS = 640
# Accumulators of one invocation. With more, too few invocations fit on a multiprocessor.
MAX_TILE_OUTPUTS = 32
# Bytes from one invocation's cells to its neighbour's. At twice this, cache lines are evicted half read.
MAX_PITCH = 32
# Times that a cell is loaded, by tiles on different rows. Beyond this a pass for each axis is faster.
MAX_REREADS = 6.5
# Bytes that an invocation should load, to pay for working out where it is.
LEAST_BYTES = 32

Taps = tuple[tuple[int, int], ...]  # each tap's cell in the tile, and its place in the window


class TileAxis(NamedTuple):
    outputs: int
    step: int  # cells from one tile to the next
    corner: int  # where the first tile starts
    cells: tuple[int, ...]
    checked: tuple[int, ...]  # those that may lie outside the array
    windows: tuple[tuple[Taps, Taps], ...]  # each in two parts, in the order of their folding
    # A border's cell, the tile's own cell that it mirrors, and the corner of the tile in which it
    # does: whether that is counted from the end of the axis, and where it is.
    swaps: tuple[tuple[int, int, bool, int], ...] = ()


def _tile_axis(axis: Axis, outputs: int, vector: int = 1) -> TileAxis:
    corner = axis.start(0) - axis.start(0) % vector
    # Splitting where other windows split too pays once they share several cells.
    shared = axis.taps if axis.is_regular and axis.dilation == 1 and axis.taps > axis.num + 2 else 0
    windows = []
    for j in range(outputs):
        taps = []
        for at in range(axis.start(j), axis.stop(j), axis.dilation):
            tap = at - axis.start(j) if axis.anchor is None else j - (at * axis.den + axis.anchor) // axis.num
            if tap % axis.sieve == 0:
                taps.append((at - corner, tap))
        cut = len(taps) - (j * axis.num) % shared if shared else 0
        windows.append((tuple(reversed(taps[:cut])), tuple(taps[cut:])))
    cells = sorted({cell for window in windows for part in window for cell, _ in part})
    # The last window may be any of its tile's, unless the tiles come out even.
    high = axis.overhang[1]
    end = axis.stop(0 if axis.count % outputs else outputs - 1) - high if high else math.inf
    checked = tuple(cell for cell in cells if not 0 <= corner + cell < end)
    return TileAxis(outputs, outputs * axis.num // axis.den, corner, tuple(cells), checked, tuple(windows))


def _with_swaps(axis: Axis, tile: TileAxis, run: int) -> TileAxis | None:
    """Borders from cells that the tile has loaded anyway, if it has all that they need."""
    if axis.border in ("skip", "constant"):
        return tile
    if axis.border == "wrap" or sum(axis.overhang) > min(axis.size - 1, 2 * MAX_AXIS_TAPS):
        return None
    swaps, loaded, last = [], {cell // run for cell in tile.cells}, ceil_div(axis.count, tile.outputs) - 1
    near = min(last, sum(axis.overhang))
    for number in sorted({*range(near + 1), *range(last - near, last + 1)}):
        corner = tile.corner + number * tile.step
        for cell in tile.cells:
            if not 0 <= (at := corner + cell) < axis.size and at < axis.stop(axis.count - 1):
                mirrored = axis.cell_at(at) - corner
                if mirrored // run not in loaded:
                    return None
                swaps.append((cell, mirrored, at > 0, corner - axis.size * (at > 0)))
    return tile._replace(swaps=tuple(swaps))


def _row(step: Pass, limits: Limits) -> tuple[int, int]:
    """The outputs of one invocation along the innermost axis, and the cells of one load.

    The widest load wins for which neighbouring invocations still read and write side by side.
    """
    rule, inner = step.rule, step.axes[-1]
    size, word = max(cell.size for cell in rule.sources), max(1, 4 // min(cell.size for cell in rule.sinks))
    stored = vector_cells(rule.sinks, inner.count)
    # Rows of narrow cells that do not end on words share words, so longer runs need fewer atomics.
    least, most = (2 * word, 4 * word) if stored < word else (word, stored * (2 if inner.num > inner.den else 1))
    if stored < word and stores_halves(step, limits) and not rule.tag_sink:
        least = most = word = 1 if inner.num > 2 * inner.den else 2
    vector = vector_cells(rule.sources, inner.size) if inner.border != "wrap" else 1
    while True:
        row = inner.den
        while (row * inner.num // inner.den) % vector or row < (least if inner.num <= 2 * inner.den else word):
            row *= 2
        if vector * size <= max(size, 4) or (
            row <= max(most, inner.den) and row * inner.num // inner.den * size <= MAX_PITCH
        ):
            return row, vector
        vector //= 2


def _overlaps(axis: Axis) -> bool:
    """Whether windows share enough cells for a tile of several to save loads."""
    return axis.den == axis.dilation == 1 and axis.extent > 2 * axis.num


def _rows(axis: Axis, most: int) -> int:
    """The number of overlapping windows, up to `most`, with which tiles load the fewest cells in all."""
    if axis.count > 8 * most:
        return most
    return min(range(1, most + 1), key=lambda n: ceil_div(axis.count, n) * (axis.hull(n) + 1))


def tile_shape(step: Pass, limits: Limits) -> tuple[list[int], int]:
    """The outputs of one invocation along each axis, and the cells of one load."""
    row, vector = _row(step, limits)
    shape = [axis.den for axis in step.axes[:-1]] + [row]
    for i in reversed(range(len(shape) - 1)):
        axis, outputs = step.axes[i], math.prod(shape)
        loaded = math.prod(
            n * min(each.num, each.extent * each.den) / each.den for each, n in zip(step.axes, shape, strict=True)
        )
        loaded *= max(step.rule.source.size, step.rule.sink.size)
        if _overlaps(axis):
            # The axes that are left share the accumulators that are left.
            registers = max(1, MAX_TILE_OUTPUTS // (outputs * step.rule.words))
            registers = round(registers ** (1 / sum(map(_overlaps, step.axes[: i + 1]))) + 0.2)
            shape[i] = _rows(axis, min(registers, 2 * axis.extent if outputs < 4 else axis.extent - 1))
        elif loaded < LEAST_BYTES and outputs < 8 and not any(map(_overlaps, step.axes[i:-1])):
            shape[i] *= 2 if 2 * loaded >= LEAST_BYTES else 4
    return shape, vector


def design(step: Pass, limits: Limits) -> Launch | None:
    rule = step.rule
    if len(step.axes) > MAX_AXES or not step.cells:
        return None
    for axis in step.axes:
        if axis.span or axis.den > MAX_PERIOD or ceil_div(axis.extent, axis.dilation) > MAX_AXIS_TAPS:
            return None
        if axis.den > 1 and axis.extent > MAX_PERIODIC_TAPS:
            return None
    shape, vector = tile_shape(step, limits)
    inner = step.axes[-1]
    word = 4 // min(cell.size for cell in rule.sources)
    reads = (vector, True) if vector >= word else (word, False)
    run = vector_cells(rule.sinks, shape[-1], inner.count)
    writes = (run, True) if run * min(cell.size for cell in rule.sinks) >= 4 else (shape[-1], False)
    if inner.num // inner.den * rule.source.size > MAX_PITCH and inner.taps >= 8:
        return None
    tiles = [_tile_axis(axis, outputs) for axis, outputs in zip(step.axes[:-1], shape, strict=False)]
    if not (row := _with_swaps(inner, _tile_axis(inner, shape[-1], vector), reads[0])):
        row, reads = _tile_axis(inner, shape[-1]), (1, True)
    tiles.append(row)
    if math.prod(len(tile.cells) for tile in tiles) * rule.words > MAX_TILE_CELLS:
        return None

    rereads = math.prod(len(tile.cells) / max(tile.step, tile.outputs) for tile in tiles[:-1])
    if rereads > MAX_REREADS and len(step.windowed) > 1:
        return None

    axes = list(step.axes)
    for i, axis in enumerate(axes[:-1]):
        # Reading the edge again is cheaper than masking, and a maximum does not mind.
        if rule.is_idempotent and axis.border == "skip" and axis.dilation == 1 and not axis.has_empty_window:
            axes[i] = replace(axis, border="edge")
    per_axis = [ceil_div(axis.count, outputs) for axis, outputs in zip(axes, shape, strict=True)]
    items = math.prod(per_axis)
    return reduction(
        "unrolled",
        step,
        limits,
        pack(step, items, per_axis),
        ceil_div(items, limits.workgroup),
        items * math.prod(len(tile.cells) for tile in tiles),
        axes=tuple(AxisVariant.of(axis) for axis in axes),
        tiles=tuple(tiles),
        divisor=step.divisor if step.divisor == math.prod(axis.taps for axis in axes) else 0,
        reads=reads,
        writes=writes,
        workgroup=limits.workgroup,
    )
