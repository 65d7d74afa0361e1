"""column_strip.wgsl: how the last two axes, or the last two but a pixel's channels, are shared out in strips."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from ...._ir import Axis
from ...._program import Limits, ceil_div, round_up
from ..passes import Pass
from .launch import moves, vector_elements

# The share of an invocation's registers that may hold a window's column.
CARRIED_SHARE = 13 / 32
# Workgroups that fill a large GPU. A strip is made longer only while there are these.
ENOUGH_GROUPS = 1536
# Planes with fewer rows would leave much of a long block idle, and a short one is quicker to compile.
FEW_ROWS = 30


class Strips(NamedTuple):
    params: dict[str, int]
    groups: int
    stages: int  # strips above each other
    variant: dict[str, Any]

    @property
    def loaded_columns(self) -> int:
        return int(self.params["across"] * self.variant["workgroup"])


def as_sliding_pixels(pass_: Pass) -> tuple[Pass, int] | None:
    """As `Pass.as_pixels`, if the windows slide by one element along the last two axes that are then left.

    Only a footprint may have windows along the other axes.
    """
    if moves(pass_) or pass_.wrapped.tracks_taps or not pass_.elements:
        return None
    for pixels, channels in pass_.as_pixels(), (pass_, 1):
        last = pixels.axes[-2:]
        flat = not pass_.is_box or all(axis.is_plain for axis in pixels.axes[:-2])
        slides = all(axis.is_regular and axis.num == axis.dilation == 1 <= axis.extent for axis in last)
        if flat and len(last) == 2 and slides:
            return pixels, channels
    return None


def repeats_own_elements(axis: Axis) -> bool:
    """Whether the border gives each window only copies of elements that the window holds anyway."""
    beyond = max(axis.overhang)
    needed = {"edge": 1, "symmetric": beyond, "reflect": beyond + 1}
    return axis.border in needed and beyond + needed[axis.border] <= axis.extent


def with_one_outside(pixels: Pass) -> list[Axis] | None:
    """The last two axes, for a kernel in which one value stands for all that is skipped or constant.

    A border that changes no result is skipped.
    """
    axes = list(pixels.axes[-2:])
    if any(axis.border == "constant" for axis in axes):
        return None if any(axis.is_cut_by_edge for axis in axes) else axes
    idempotent = pixels.wrapped.idempotent
    return [replace(axis, border="skip") if idempotent and repeats_own_elements(axis) else axis for axis in axes]


def takes_short_blocks(pixels: Pass, limits: Limits) -> bool:
    """For weights and footprints, whose shaders grow with the block."""
    return limits.software or pixels.axes[-2].count < FEW_ROWS


def fitted_block(pass_: Pass, limits: Limits, block: int, workgroup: int) -> int:
    """The rows of a trip, fewer if workgroup memory is short."""
    while block > 1 and workgroup * block * pass_.wrapped.stride > limits.shared_bytes:
        block = block // 2 | 1
    return block


def strips(
    pixels: Pass, channels: int, limits: Limits, taps: tuple[int, int], block: int, workgroup: int, most_trips: int
) -> Strips | None:
    """`taps` are the elements of a column that registers hold, and the windows' width. None if there is no room."""
    *outer, y, x = pixels.axes
    width, halo = x.count * channels, (taps[1] - 1) * channels
    word = max(1, 4 // pixels.sink.size)
    run = max(word, min(4, vector_elements(pixels.sinks, width)))
    lead = run if width % run else 0
    columns = (workgroup // block * block - halo - lead) // run * run
    planes, pitch = math.prod(axis.count for axis in outer), round_up(width + max(halo, lead - 1), run)
    if taps[0] * pixels.wrapped.words > CARRIED_SHARE * limits.registers:
        return None
    if columns < max(workgroup // 4, 1) or planes * pitch >> 31:
        return None
    if workgroup * block * pixels.wrapped.stride > limits.shared_bytes:
        return None
    across = ceil_div((planes - 1) * pitch + width + max(lead - 1, 0), columns)
    blocks = ceil_div(y.count, block)
    stages = ceil_div(blocks, max(1, min(across * blocks // ENOUGH_GROUPS, most_trips)))
    rows = ceil_div(blocks, stages) * block
    variant = {"channels": channels, "block": block, "divisor": pixels.constant_divisor, "workgroup": workgroup}
    params = {"planes": planes, "pitch": pitch, "columns": columns, "across": across, "rows": rows}
    return Strips(params, across * ceil_div(y.count, rows), stages, variant | {"writes": (run, not lead)})
