"""unrolled.wgsl: small windows, compiled in. Sizes stay parameters, so one shader serves many shapes."""

import math
from dataclasses import replace
from typing import NamedTuple

from ..._program import Limits, ceil_div
from ..axis import Axis
from ..passes import Pass
from .launch import Launch, reduction, vector_cells
from .params import AxisVariant, pack

MAX_AXIS_TAPS = 15
MAX_AXES = 5
# Adaptive windows repeat with a period, and a tile holds whole periods.
MAX_PERIOD = 8
# Cells that one invocation loads. Compile time grows with them.
MAX_TILE_CELLS = 640

Taps = tuple[tuple[int, int], ...]  # each tap's cell in the tile, and its place in the window


class TileAxis(NamedTuple):
    outputs: int
    step: int  # cells from one tile to the next
    corner: int  # where the first tile starts
    cells: tuple[int, ...]
    checked: tuple[int, ...]  # those that may lie outside the array
    windows: tuple[tuple[Taps, Taps], ...]  # each in two parts, in the order of their folding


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


def tile_shape(step: Pass) -> tuple[list[int], int]:
    """The outputs of one invocation along each axis, and the cells of one load."""
    rule, inner = step.rule, step.axes[-1]
    word = 4 // min(cell.size for cell in rule.sources)
    vector = vector_cells(rule.sources, inner.size) if inner.border in ("skip", "constant") else 1
    row = inner.den
    while (row * inner.num // inner.den) % vector or row * min(cell.size for cell in rule.sinks) < 4:
        row *= 2
    if vector < word:
        row *= 2
    shape = [axis.den for axis in step.axes[:-1]] + [row]
    for i in reversed(range(len(shape) - 1)):
        axis = step.axes[i]
        cells = math.prod(each.hull(n) for each, n in zip(step.axes, shape, strict=True))
        if axis.last - axis.first > axis.num and axis.dilation == 1:
            shape[i] *= 4 if math.prod(shape) <= 8 else 2 if math.prod(shape) <= 16 else 1
        elif cells * rule.source.size < 32:
            shape[i] *= 2 if cells * rule.source.size >= 16 else 4
    return shape, vector


def design(step: Pass, limits: Limits) -> Launch | None:
    rule = step.rule
    if len(step.axes) > MAX_AXES or not step.cells or step.divisor >> 32:
        return None
    for axis in step.axes:
        if axis.span or axis.den > MAX_PERIOD or ceil_div(axis.extent, axis.dilation) > MAX_AXIS_TAPS:
            return None
    shape, vector = tile_shape(step)
    inner = step.axes[-1]
    word = 4 // min(cell.size for cell in rule.sources)
    reads = (vector, True) if vector >= word or inner.border not in ("skip", "constant") else (word, False)
    run = vector_cells(rule.sinks, shape[-1], inner.count)
    writes = (run, True) if run * min(cell.size for cell in rule.sinks) >= 4 else (shape[-1], False)
    tiles = [_tile_axis(axis, outputs) for axis, outputs in zip(step.axes[:-1], shape, strict=False)]
    tiles.append(_tile_axis(inner, shape[-1], vector))
    if math.prod(len(tile.cells) for tile in tiles) * rule.words > MAX_TILE_CELLS:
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
        axes=tuple(AxisVariant.of(axis) for axis in axes),
        tiles=tuple(tiles),
        divisor=step.divisor,
        reads=reads,
        writes=writes,
        workgroup=limits.workgroup,
    )
