"""window/common/middles.wgsl: windows that are too long for a workgroup to hold.

Neighbouring windows share most of their elements. The outputs are cut into segments, and earlier passes reduce the
middle that all the windows of a segment share. The kernel then skips those elements, as if its windows were short.
"""

from dataclasses import replace
from typing import NamedTuple

from ...._ir import Axis
from ...._program import ceil_div
from ..passes import Pass

# With fewer outputs to a segment, the middles would not be much smaller than the array.
LEAST_OUTPUTS = 16
# The storage buffers that every device can bind at once.
MAX_BUFFERS = 8


class Segment(NamedTuple):
    outputs: int
    taps: int  # of a window, without its middle
    skipped: int = 0  # the elements of the middle, which follow the segment's first `outputs` elements


def can_skip(pass_: Pass) -> bool:
    """Whether the pass slides by one element along one axis, and there is room to bind the middles."""
    axis, *others = (pass_.axes[i] for i in pass_.windowed)
    buffers = len(pass_.sources + pass_.sinks + pass_.beside + pass_.wrapped.partials())
    slides = axis.is_regular and axis.num == axis.dilation == 1 and axis.count >= LEAST_OUTPUTS
    return slides and not (others or pass_.has_pattern or pass_.wrapped.tracks_taps) and buffers <= MAX_BUFFERS


def skipping(taps: int, elements: int, multiple: int) -> Segment | None:
    """The most outputs, in whole multiples, that need no more than `elements` besides their middle."""
    for outputs in range(min(elements, taps) // 2 // multiple * multiple, LEAST_OUTPUTS - 1, -multiple):
        kept = outputs + taps % outputs
        if outputs + kept - 1 <= elements:
            return Segment(outputs, kept, taps - kept)
    return None


def passes(pass_: Pass, segment: Segment) -> tuple[Pass, ...]:
    """The passes that leave an accumulator for the middle of each segment: first of blocks, then of a run of blocks."""
    if not segment.skipped:
        return ()
    (i,), block = pass_.windowed, segment.outputs
    axis = pass_.axes[i]
    segments, run = ceil_div(axis.count, block), segment.skipped // block
    blocks = replace(axis, count=segments + run - 1, num=block, first=axis.first + block, last=axis.first + 2 * block)
    runs = Axis.sliding(blocks.count, segments, run)
    return (pass_.head(i, blocks), pass_.tail(i, runs).head(i, runs))[: 1 if run == 1 else 2]
