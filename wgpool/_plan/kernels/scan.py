"""scan.wgsl: long overlapping windows along one axis."""

import math

from ..._program import Limits, ceil_div
from ..passes import Pass
from .launch import Launch, power_of_two_above, reduction, vector_cells
from .params import AxisVariant, pack

# Whole blocks in one window. They are added in a chain, and each costs a read.
MAX_BLOCKS = 32
# Bytes that a workgroup reads side by side when it scans an outer axis: one memory sector.
ROW_BYTES = 32


def layout(step: Pass, limits: Limits, taps: int, length: int, contiguous: bool) -> tuple[int, int, int] | None:
    """The cells of a block, the blocks of a segment and the invocations of a workgroup."""
    slot = 4 * power_of_two_above(step.rule.words)
    blocks = [n for n in (15, 7, 3) if n < taps and limits.workgroup * n * slot <= limits.shared_bytes]
    if not blocks:
        return None
    lines = 1 if contiguous else max(ROW_BYTES // max(step.rule.source.size, 4), 1)
    lanes = min(max(1, limits.workgroup // lines), power_of_two_above(ceil_div(length, blocks[0])))
    return blocks[0], lanes, limits.workgroup


def design(step: Pass, limits: Limits) -> Launch | None:
    if len(step.windowed) != 1 or not step.cells:
        return None
    rule, i = step.rule, step.windowed[0]
    axis = step.axes[i]
    stride, dilation, taps = axis.num, axis.dilation, ceil_div(axis.extent, axis.dilation)
    if not axis.is_regular or (stride > 1 and dilation > 1) or dilation > axis.count:
        return None
    inner = math.prod(other.size for other in step.axes[i + 1 :])
    contiguous = inner == dilation == 1
    count = ceil_div(axis.count, dilation)
    length = (count - 1) * stride + taps
    chosen = layout(step, limits, taps, length, contiguous)
    if chosen is None:
        return None
    block, lanes, workgroup = chosen
    segment = block * lanes
    if taps > MAX_BLOCKS * block or (segment < length and segment < 2 * taps):
        return None
    # Offsets are counted from the start of a segment, and must not overflow on the way.
    if rule.tag == "offset" and segment * dilation * axis.weight >> 30:
        return None

    word = max(1, 4 // min(cell.size for cell in rule.sinks))
    outputs = min(count, (segment - taps) // stride + 1)
    if contiguous:
        outputs -= outputs % word if word < outputs < count else 0
        writes = (word, vector_cells(rule.sinks, axis.count, outputs) >= word)
    else:
        writes = (word if vector_cells(rule.sinks, inner, workgroup // lanes) >= word else 1, True)
    segments = ceil_div(count, outputs)
    lines = step.cells // axis.size * dilation
    variants = [AxisVariant.of(other) for other in step.axes]
    return reduction(
        "scan",
        step,
        limits,
        pack(step, lines, extra=(taps, outputs, segments)),
        ceil_div(lines, workgroup // lanes) * segments,
        axes=tuple(variants),
        along=i,
        contiguous=contiguous,
        restaged=contiguous or stride > 1 or writes[0] > 1,
        block=block,
        lanes=lanes,
        reads=(1, True),
        writes=writes,
        workgroup=workgroup,
    )
