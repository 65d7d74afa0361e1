"""slide.wgsl: windows that slide by one cell along the last two axes, or the last two but a pixel's channels."""

import math

from ..._program import Limits, ceil_div, round_up
from ..axis import Axis
from ..passes import Pass
from .launch import Launch, power_of_two_above, reduction, vector_cells
from .params import AxisVariant, pack

# The share of an invocation's registers that may carry a window's column.
CARRIED_SHARE = 13 / 32
# Workgroups that fill a large GPU. A strip is made longer only while there are these.
ENOUGH_GROUPS = 1536
MAX_TRIPS = 16


def _serves(step: Pass) -> bool:
    moving = all(axis.is_regular and axis.num == axis.dilation == 1 <= axis.extent for axis in step.axes[-2:])
    outer = all(axis.is_plain for axis in step.axes[:-2])
    return moving and outer and len(step.axes) > 1 and step.rule.op != "move" and step.rule.tag in ("", "count")


def _layout(step: Pass, limits: Limits, y: Axis, halo: int) -> tuple[int, int]:
    """The rows of a trip and the invocations of a workgroup.

    Short blocks leave room for more workgroups, and long ones share more of their windows' cells.
    All are odd, so that neighbours start in different banks of workgroup memory.
    """
    rule, reach, workgroup = step.rule, max(y.extent - 1, halo), limits.workgroup
    if limits.compile_budget:
        block = 7
    elif rule.words > 1:
        block, workgroup = (7, workgroup) if reach <= 16 else (15, workgroup // 2)
    elif reach <= 12:
        block = min((11, 7), key=lambda rows: round_up(y.count, rows) * (1 + 1 / rows))
    else:
        block = 23 if y.extent > (36 if rule.source.size == 4 else 30) else 15
    if halo > workgroup // 2 and y.extent <= 16:
        workgroup = min(2 * workgroup, limits.widest)
    while block > 1 and workgroup * block * 4 * power_of_two_above(rule.words) > limits.shared_bytes:
        block = block // 2 | 1
    return block, workgroup


def design(step: Pass, limits: Limits) -> Launch | None:
    pixels, channels = step.as_pixels()
    if not _serves(pixels):
        pixels, channels = step, 1
    if not step.cells or not _serves(pixels):
        return None
    rule, (*outer, y, x) = step.rule, pixels.axes
    width, halo = x.count * channels, (x.extent - 1) * channels
    block, workgroup = _layout(step, limits, y, halo)
    word = max(1, 4 // rule.sink.size)
    run = max(word, min(4, vector_cells(rule.sinks, width)))
    lead = run if width % run else 0
    columns = (workgroup // block * block - halo - lead) // run * run
    planes, pitch = math.prod(axis.size for axis in outer), round_up(width + max(halo, lead - 1), run)
    if y.extent * rule.words > CARRIED_SHARE * limits.registers:
        return None
    if columns < max(workgroup // 4, 1) or planes * pitch >> 31:
        return None
    if workgroup * block * 4 * power_of_two_above(rule.words) > limits.shared_bytes:
        return None
    strips = ceil_div((planes - 1) * pitch + width + max(lead - 1, 0), columns)
    blocks = ceil_div(y.count, block)
    stages = ceil_div(blocks, max(1, min(strips * blocks // ENOUGH_GROUPS, MAX_TRIPS)))
    rows = ceil_div(blocks, stages) * block
    # Cells above a strip are only loaded, and all are dearer the longer the windows are.
    cells = strips * workgroup * (blocks * block + stages * (y.extent - 1) / 4)
    cost = cells / step.outputs * (1 + (max(y.extent, halo) / 110) ** 2)
    return reduction(
        "slide",
        step,
        limits,
        pack(pixels, planes, extra=(pitch, columns, strips, rows)),
        strips * ceil_div(y.count, rows),
        int(3 * cost * step.outputs),
        cost,
        axes=tuple(AxisVariant.of(axis.unmasked() if rule.is_idempotent else axis) for axis in pixels.axes),
        taps=(y.extent, x.extent),
        channels=channels,
        block=block,
        divisor=step.constant_divisor,
        reads=(1, True),
        writes=(run, not lead),
        workgroup=workgroup,
    )
