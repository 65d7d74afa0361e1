"""scan.wgsl: long overlapping windows along one axis."""

import math
from collections.abc import Iterator

from ..._ir.reducers import Indexed
from ..._program import Limits, ceil_div
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, reduction, vector_cells

# Whole blocks in one window. They are added in a chain, and each costs a read.
MAX_BLOCKS = 32
# Odd, so that neighbouring blocks start in different banks of workgroup memory.
BLOCKS = 23, 15, 13, 11, 7, 3
# Lines that a workgroup reads side by side when it scans an outer axis. Fewer waste most of a cache line.
LEAST_LINES = 8
# Small workgroups spend less time at barriers.
WORKGROUPS = 128, 256


def cost(pass_: Pass) -> float:
    """Of one pass, in the unit of `Launch.cost`. Narrow cells take as long as words, and pixels are read in pieces."""
    size, channels = pass_.source.size, pass_.as_pixels()[1]
    if channels == 3 or (channels > 1 and channels * size < 4):
        return 40 if size < 4 else 5
    return 2.7 if size < 4 or channels > 1 else 1.5


def _layouts(pass_: Pass, limits: Limits, taps: int, contiguous: bool) -> Iterator[tuple[int, int, int]]:
    """The cells of a block, the blocks of a segment and the invocations of a workgroup."""
    slot = pass_.wrapped.stride
    for workgroup in sorted({min(size, limits.workgroup) for size in WORKGROUPS}):
        most = workgroup if contiguous else max(1, workgroup // LEAST_LINES)
        for block in BLOCKS[-2:] if limits.compile_budget else BLOCKS:
            if block < taps <= MAX_BLOCKS * block and workgroup * block * slot <= limits.shared_bytes:
                yield from ((block, 1 << bit, workgroup) for bit in range(most.bit_length()) if block << bit >= taps)


def design(pass_: Pass, limits: Limits) -> Launch | None:
    if len(pass_.windowed) != 1 or not pass_.cells:
        return None
    i = pass_.windowed[0]
    axis = pass_.axes[i]
    stride, dilation, taps = axis.num, axis.dilation, ceil_div(axis.extent, axis.dilation)
    if not axis.is_regular or (stride > 1 and dilation > 1) or dilation > axis.count:
        return None
    inner = math.prod(other.size for other in pass_.axes[i + 1 :])
    contiguous = inner == dilation == 1
    count, lines = ceil_div(axis.count, dilation), pass_.cells // axis.size * dilation

    def staged(layout: tuple[int, int, int]) -> float:
        """The cells that are staged, each dearer in a short block or on a narrow front."""
        block, lanes, workgroup = layout
        segments = ceil_div(count, (block * lanes - taps) // stride + 1)
        narrow = lanes < 16 if contiguous else workgroup // lanes < 2 * LEAST_LINES
        invocations = segments * ceil_div(lines, workgroup // lanes) * workgroup
        return (
            invocations
            * (block + 2 + taps / block / 4)
            * (1.25 if narrow else 1)
            * (1 + workgroup * max(block, 15) / 40_000)
        )

    chosen = min(_layouts(pass_, limits, taps, contiguous), key=staged, default=None)
    if chosen is None:
        return None
    block, lanes, workgroup = chosen
    segment = block * lanes
    if segment < min(2 * taps, (count - 1) * stride + taps):
        return None
    # Offsets are counted from the start of a segment, and must not overflow on the way.
    if isinstance(pass_.wrapped, Indexed) and segment * dilation * axis.offset_unit >> 30:
        return None

    word = max(1, 4 // min(cell.size for cell in pass_.sinks))
    outputs = min(count, (segment - taps) // stride + 1)
    if contiguous:
        outputs -= outputs % word if word < outputs < count else 0
        writes = (word, vector_cells(pass_.sinks, axis.count, outputs) >= word)
    else:
        writes = (word if vector_cells(pass_.sinks, inner, workgroup // lanes) >= word else 1, True)
    segments = ceil_div(count, outputs)
    variants = [AxisVariant.of(other) for other in pass_.axes]
    return reduction(
        "scan",
        pass_,
        limits,
        {"lines": lines, "taps": taps, "outputs": outputs, "segments": segments},
        ceil_div(lines, workgroup // lanes) * segments,
        2 * lines * segments * segment,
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
