"""slide.wgsl: windows that slide by one cell along the last two axes, or the last two but a pixel's channels."""

import math

from ..._ir.axis import Axis
from ..._program import Limits, ceil_div, round_up
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, moves, reduction, vector_cells

# The share of an invocation's registers that may carry a window's column.
CARRIED_SHARE = 13 / 32
# Workgroups that fill a large GPU. A strip is made longer only while there are these.
ENOUGH_GROUPS = 1536
MAX_TRIPS = 16


def _serves(pass_: Pass) -> bool:
    moving = all(axis.is_regular and axis.num == axis.dilation == 1 <= axis.extent for axis in pass_.axes[-2:])
    outer = all(axis.is_plain for axis in pass_.axes[:-2])
    return moving and outer and len(pass_.axes) > 1 and not moves(pass_) and not pass_.wrapped.tracks_taps


def _layout(pass_: Pass, limits: Limits, y: Axis, halo: int) -> tuple[int, int]:
    """The rows of a trip and the invocations of a workgroup.

    Short blocks leave room for more workgroups, and long ones share more of their windows' cells.
    All are odd, so that neighbours start in different banks of workgroup memory.
    """
    reach, workgroup = max(y.extent - 1, halo), limits.workgroup
    if limits.compile_budget:
        block = 7
    elif pass_.wrapped.words > 1:
        block, workgroup = (7, workgroup) if reach <= 16 else (15, workgroup // 2)
    elif reach <= 12:
        block = min((11, 7), key=lambda rows: round_up(y.count, rows) * (1 + 1 / rows))
    else:
        block = 23 if y.extent > (36 if pass_.source.size == 4 else 30) else 15
    if halo > workgroup // 2 and y.extent <= 16:
        workgroup = min(2 * workgroup, limits.widest)
    while block > 1 and workgroup * block * pass_.wrapped.stride > limits.shared_bytes:
        block = block // 2 | 1
    return block, workgroup


def design(pass_: Pass, limits: Limits) -> Launch | None:
    pixels, channels = pass_.as_pixels()
    if not _serves(pixels):
        pixels, channels = pass_, 1
    if not pass_.cells or not _serves(pixels):
        return None
    (*outer, y, x) = pixels.axes
    width, halo = x.count * channels, (x.extent - 1) * channels
    block, workgroup = _layout(pass_, limits, y, halo)
    word = max(1, 4 // pass_.sink.size)
    run = max(word, min(4, vector_cells(pass_.sinks, width)))
    lead = run if width % run else 0
    columns = (workgroup // block * block - halo - lead) // run * run
    planes, pitch = math.prod(axis.size for axis in outer), round_up(width + max(halo, lead - 1), run)
    if y.extent * pass_.wrapped.words > CARRIED_SHARE * limits.registers:
        return None
    if columns < max(workgroup // 4, 1) or planes * pitch >> 31:
        return None
    if workgroup * block * pass_.wrapped.stride > limits.shared_bytes:
        return None
    strips = ceil_div((planes - 1) * pitch + width + max(lead - 1, 0), columns)
    blocks = ceil_div(y.count, block)
    stages = ceil_div(blocks, max(1, min(strips * blocks // ENOUGH_GROUPS, MAX_TRIPS)))
    rows = ceil_div(blocks, stages) * block
    # Cells above a strip are only loaded, and all are dearer the longer the windows are.
    cells = strips * workgroup * (blocks * block + stages * (y.extent - 1) / 4)
    cost = cells / pass_.outputs * (1 + (max(y.extent, halo) / 110) ** 2)
    return reduction(
        "slide",
        pixels,
        limits,
        {"planes": planes, "pitch": pitch, "columns": columns, "strips": strips, "rows": rows},
        strips * ceil_div(y.count, rows),
        int(3 * cost * pass_.outputs),
        cost,
        axes=tuple(AxisVariant.of(axis.unmasked() if pass_.wrapped.idempotent else axis) for axis in pixels.axes),
        taps=(y.extent, x.extent),
        channels=channels,
        block=block,
        divisor=pass_.constant_divisor,
        reads=(1, True),
        writes=(run, not lead),
        workgroup=workgroup,
    )
