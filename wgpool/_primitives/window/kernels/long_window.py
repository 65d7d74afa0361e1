"""long_window.wgsl: long overlapping windows along one axis."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from ..user_reducer import UserReducer
from ..wrappers import Indexed
from . import middles
from .geometry import AxisVariant
from .launch import Launch, reduction, vector_elements
from .middles import Segment

# Whole blocks in one window. They are added in a chain, and each costs a read.
MAX_BLOCKS = 32
# Odd, so that neighbouring blocks start in different banks of workgroup memory.
BLOCKS = 23, 15, 13, 11, 7, 3
# Lines that a workgroup reads side by side when it scans an outer axis. Fewer waste most of a cache line.
LEAST_LINES = 8
# Small workgroups spend less time at barriers.
WORKGROUPS = 128, 256
# Along an outer axis, a wide workgroup of short blocks keeps the most loads in flight. That takes so few registers
# that it pays only for one word, without naga's checks.
WIDE_BLOCK, WIDE_WORKGROUP, WIDE_COST = 11, 512, 0.7


def cost(pass_: Pass) -> float:
    """One pass's `Launch.cost`. Narrow types take as long as words, and pixels are read in pieces."""
    size, channels = pass_.source.size, pass_.as_pixels()[1]
    if channels == 3 or (channels > 1 and channels * size < 4):
        return 40 if size < 4 else 5
    return 2.7 if size < 4 or channels > 1 else 1.5


class SegmentBlocks(NamedTuple):
    block: int  # the elements of an invocation
    lanes: int  # the blocks of a segment
    workgroup: int
    segment: Segment


def _is_lean(pass_: Pass) -> bool:
    """Whether windows slide by one element over single words, and no code of the user's has to be checked."""
    words = all(element.size == 4 for element in (*pass_.sources, *pass_.sinks)) and pass_.wrapped.stride == 4
    slides = pass_.axes[pass_.windowed[0]].num == 1
    return words and slides and not pass_.formulas and not isinstance(pass_.wrapped.reducer, UserReducer)


def _shapes(pass_: Pass, limits: Limits, contiguous: bool) -> Iterator[tuple[int, int, int]]:
    """Each block, number of lanes and workgroup that there is room for."""
    for workgroup in sorted({min(size, limits.widest) for size in WORKGROUPS}):
        most = workgroup if contiguous else max(1, workgroup // LEAST_LINES)
        for block in BLOCKS[-2:] if limits.compile_budget else BLOCKS:
            if workgroup * block * pass_.wrapped.stride <= limits.shared_bytes:
                yield from ((block, 1 << bit, workgroup) for bit in range(most.bit_length()))
    wide_bytes = 4 * WIDE_BLOCK * (WIDE_WORKGROUP + 2 * LEAST_LINES)
    has_room = limits.widest >= WIDE_WORKGROUP and limits.shared_bytes >= wide_bytes
    if has_room and not (contiguous or limits.compile_budget) and _is_lean(pass_):
        yield from ((WIDE_BLOCK, WIDE_WORKGROUP // lines, WIDE_WORKGROUP) for lines in (LEAST_LINES, 2 * LEAST_LINES))


def _layouts(pass_: Pass, limits: Limits, contiguous: bool, word: int, skips: bool) -> Iterator[SegmentBlocks]:
    axis = pass_.axes[pass_.windowed[0]]
    taps, count = axis.all_taps, ceil_div(axis.count, axis.dilation)
    for block, lanes, workgroup in _shapes(pass_, limits, contiguous):
        elements, segment = block * lanes, None
        if skips:
            segment = middles.skipping(taps, elements, word)
        elif elements >= min(2 * taps, (count - 1) * axis.num + taps):
            outputs = min(count, (elements - taps) // axis.num + 1)
            segment = Segment(outputs - (outputs % word if word < outputs < count else 0), taps)
        if segment and block < segment.taps <= MAX_BLOCKS * block:
            yield SegmentBlocks(block, lanes, workgroup, segment)


@kernel("long_window", "boxes")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if len(pass_.windowed) != 1 or not pass_.elements:
        return None
    i = pass_.windowed[0]
    axis = pass_.axes[i]
    stride, dilation = axis.num, axis.dilation
    if not axis.is_regular or (stride > 1 and dilation > 1) or dilation > axis.count:
        return None
    inner = math.prod(other.size for other in pass_.axes[i + 1 :])
    contiguous = inner == dilation == 1
    count, lines = ceil_div(axis.count, dilation), pass_.elements // axis.size * dilation
    word = max(1, 4 // min(element.size for element in pass_.sinks))

    def groups(layout: SegmentBlocks) -> int:
        segments, bundle = ceil_div(count, layout.segment.outputs), layout.workgroup // layout.lanes
        return ceil_div(lines * segments, bundle) if contiguous else ceil_div(lines, bundle) * segments

    def staged(layout: SegmentBlocks) -> float:
        """The elements that are staged, each dearer in a short block or on a narrow front."""
        block, lanes, workgroup, segment = layout
        narrow = lanes < 16 if contiguous else workgroup // lanes < 2 * LEAST_LINES
        work = groups(layout) * workgroup * (block + 2 + segment.taps / block / 4) * (1.25 if narrow else 1)
        return work * (1 + workgroup * max(block, 15) / 40_000) * (WIDE_COST if workgroup == WIDE_WORKGROUP else 1)

    layouts = list(_layouts(pass_, limits, contiguous, word if contiguous else 1, skips=False))
    if not layouts and middles.can_skip(pass_):
        layouts = list(_layouts(pass_, limits, contiguous, word if contiguous else 1, skips=True))
    if not layouts:
        return None
    block, lanes, workgroup, segment = chosen = min(layouts, key=staged)
    # Offsets are counted from the start of a segment, and must not overflow on the way.
    if isinstance(pass_.wrapped, Indexed) and block * lanes * dilation * axis.offset_unit >> 30:
        return None

    if contiguous:
        writes = (word, vector_elements(pass_.sinks, axis.count, segment.outputs) >= word)
    else:
        writes = (word if vector_elements(pass_.sinks, inner, workgroup // lanes) >= word else 1, True)
    segments = ceil_div(count, segment.outputs)
    wide = workgroup == WIDE_WORKGROUP
    # Without naga's checks, even the elements past the last window must be read from within the array.
    variants = [AxisVariant.of(other, beyond=wide * block * lanes * dilation) for other in pass_.axes]
    return reduction(
        "window/long_window",
        pass_,
        limits,
        {"lines": lines, "segments": segments} | segment._asdict(),
        groups(chosen),
        2 * lines * segments * block * lanes,
        in_bounds=wide,
        ahead=middles.passes(pass_, segment),
        axes=tuple(variants),
        along=i,
        contiguous=contiguous,
        restaged=contiguous or stride > 1 or writes[0] > 1,
        lean=wide,
        block=block,
        lanes=lanes,
        writes=writes,
        workgroup=workgroup,
    )
