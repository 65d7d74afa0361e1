"""deviations.wgsl: variances of windows that slide by one element, along one axis or two neighbouring ones."""

import itertools
import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...._ir import F32, F64
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div, round_up
from ..passes import Pass
from ..statistics import Variance
from . import middles
from .geometry import AxisVariant
from .launch import Launch, power_of_two_above, reduction, vector_elements
from .middles import Segment

# The outputs of an invocation. Odd, so that neighbouring blocks start in different banks of workgroup memory.
BLOCKS = 15, 7, 3, 1
WORKGROUPS = 64, 128
# Lines that a workgroup reads side by side, if they are not contiguous. Fewer waste most of a cache line.
LINES = 8, 16, 32, 64
CONTIGUOUS_LINES = 1, 2, 4, 8, 16, 32
# A window that is done again takes a trip for each tap. Larger ones are quicker an axis at a time, too.
MAX_TAPS, MAX_RUNS = 2048, 64
# Deviations are taken from an anchor. In a window of up to FEW_TAPS elements (the shader's MOST_CANCELLED), any one of
# them is a good enough anchor. A larger window's anchor is the mean of SAMPLES elements.
FEW_TAPS, SAMPLES = 32, 8
# Operations: to stage an element, to add one to a sum, to join two sums, for an anchor, and to skip a middle.
STAGE_COST, ADD_COST, JOIN_COST, ANCHOR_COST, MIDDLE_COST = 20, 5, 2, 150, 40


class Run(NamedTuple):
    """Elements of a window that follow each other along a line."""

    line: int
    first: int
    elements: int


class VarianceBlocks(NamedTuple):
    block: int
    lanes: int
    lines: int
    length: int  # the elements of a line that are staged
    segment: Segment
    runs: list[Run]


def serves(pass_: Pass, limits: Limits) -> bool:
    reducer, windowed = pass_.wrapped.reducer, pass_.windowed
    # The kernel keeps one float for an element, which does not hold every 64-bit integer.
    is_wide = limits.native_f64 and (reducer.source.size < 8 or reducer.source == F64)
    return (
        isinstance(reducer, Variance)
        and (pass_.sink.size <= 4 if reducer.work == F32 else is_wide and reducer.sink == F64 and pass_.sink.size >= 4)
        and not (pass_.reads_partial or pass_.writes_partial)
        and bool(pass_.elements and windowed)
        and windowed[-1] - windowed[0] < 2
        and all(axis.is_regular and axis.num == axis.dilation == 1 for axis in pass_.axes)
    )


@kernel("deviations", "variances")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not serves(pass_, limits):
        return None
    i, across = pass_.windowed[0], len(pass_.windowed) > 1
    axis, width = pass_.axes[i], math.prod(other.count for other in pass_.axes[i + 1 :])
    contiguous = width == 1 and not across
    channels = math.prod(other.size for other in pass_.axes[pass_.windowed[-1] + 1 :])
    reach = (pass_.axes[i + 1].extent - 1) * channels if across else 0
    if reach > LINES[-1]:
        return None
    word, halo = max(1, 4 // pass_.sink.size), _rounded(reach)
    layouts = _layouts(pass_, limits, channels, halo, contiguous)
    chosen = min(layouts, key=lambda layout: _cost(layout, axis.count, halo, contiguous), default=None)
    if chosen is None:
        return None
    block, lanes, lines, length, segment, runs = chosen

    if contiguous:
        writes = word, vector_elements(pass_.sinks, axis.count, segment.outputs) >= word
    else:
        writes = word if width % word == 0 else 1, True
    segments, pitch = ceil_div(axis.count, segment.outputs), 1 if contiguous else round_up(width + reach, writes[0])
    planes, step = math.prod(other.size for other in pass_.axes[:i]) * segments, 1 if contiguous else lines + halo
    taps = sum(run.elements for run in runs)
    core = [run.line + at * step for run in runs for at in range(run.first + block - 1, run.first + run.elements)]
    samples = SAMPLES if taps > FEW_TAPS else 1
    places = [core[(2 * n + 1) * len(core) // (2 * samples)] for n in range(samples)]
    own: dict[str, Any] = {"planes": planes, "pitch": pitch, "width": width, "segments": segments}
    own |= {"outputs": segment.outputs, "skipped": segment.skipped, "run_count": len(runs)}
    own["samples"] = struct.pack(f"<{samples}I", *places)
    own["runs"] = b"".join(struct.pack("<2I8x", run.line + run.first * step, run.elements) for run in runs)
    skips = any(other.is_cut_by_edge for other in pass_.axes)
    return reduction(
        "window/deviations",
        pass_,
        limits,
        own,
        ceil_div(planes * pitch, lines),
        pass_.outputs * (8 + taps // block) // 64,
        # A run that ends early would still read all its elements of the arrays beside it.
        in_bounds=writes[0] == 1 or not pass_.beside,
        ahead=middles.passes(pass_, segment),
        axes=tuple(AxisVariant.of(other, beyond=length + halo) for other in pass_.axes),
        along=i,
        across=across,
        contiguous=contiguous,
        block=block,
        lanes=lanes,
        length=length,
        halo=halo,
        runs=1 if len(runs) == 1 else MAX_RUNS,
        samples=samples,
        holes=skips or bool(pass_.wrapped.tag),
        writes=writes,
        workgroup=lanes * lines,
    )


def _rounded(reach: int) -> int:
    """So that windows of nearly one size share a shader."""
    return min(power_of_two_above(reach), round_up(reach, 16))


def _runs(pass_: Pass, channels: int) -> list[Run]:
    extents = [pass_.axes[i].extent for i in pass_.windowed]
    if pass_.is_box:
        return [Run(x * channels, 0, extents[0]) for x in range(math.prod(extents[1:]))]
    columns = pass_.pattern()[0].reshape(extents[0], -1).T
    ends = np.argwhere(np.diff(columns, prepend=False, append=False)).reshape(-1, 4).tolist()
    return [Run(x * channels, first, stop - first) for x, first, _, stop in ends]


def _layouts(pass_: Pass, limits: Limits, channels: int, halo: int, contiguous: bool) -> Iterator[VarianceBlocks]:
    extent, runs = pass_.axes[pass_.windowed[0]].extent, _runs(pass_, channels)
    if not 0 < len(runs) <= MAX_RUNS:
        return
    if limits.software or limits.compile_budget:
        blocks: tuple[int, ...] = BLOCKS[-2:]
    else:
        # In float64 the longest block fills the registers.
        blocks = BLOCKS[1:] if pass_.wrapped.reducer.sink == F64 else BLOCKS
    word = max(1, 4 // pass_.sink.size)
    sizes = sorted({min(size, limits.widest) for size in WORKGROUPS})
    for block, workgroup, lines in itertools.product(blocks, sizes, CONTIGUOUS_LINES if contiguous else LINES):
        lanes = workgroup // lines
        outputs = lanes * block
        if lanes < 2 or lines + halo > workgroup:
            continue
        # Contiguous lines that share a subgroup must start in different banks.
        overlap = round_up(extent - 1, 32) if contiguous else _rounded(extent - 1)
        choices = [(outputs + overlap, Segment(outputs, extent), runs)]
        length = outputs + round_up(outputs + 1, 32 if contiguous else lanes)
        # The last block of a segment may reach past its outputs. The shader counts elements in float32.
        segment = middles.skipping(extent, min(2 * outputs, length - block + 1), word)
        if segment and extent < 1 << 24 and middles.can_skip(pass_):
            choices.append((length, segment, [Run(0, 0, segment.taps)]))
        for length, segment, kept in choices:
            fits = max(pass_.wrapped.reducer.sink.size, 4) * (lines + halo) * length + 16 <= limits.shared_bytes
            if fits and block <= max(run.elements for run in kept) and sum(run.elements for run in kept) <= MAX_TAPS:
                yield VarianceBlocks(block, lanes, lines, length, segment, kept)


def _cost(layout: VarianceBlocks, count: int, halo: int, contiguous: bool) -> float:
    """The operations for one line of `count` outputs."""
    block, lanes, lines, length, segment, runs = layout
    shared = (block - 1) * (ADD_COST + 2 * JOIN_COST)
    sums = sum(
        run.elements * ADD_COST * block if run.elements < block - 1 else run.elements * ADD_COST + shared
        for run in runs
    )
    each = ANCHOR_COST + sums + block * (STAGE_COST + MIDDLE_COST * bool(segment.skipped))
    narrow = (lanes if contiguous else lines) < 32
    staging = STAGE_COST * length * (1 + halo / lines) * (1.25 if narrow else 1)
    # Small workgroups spend less time at barriers.
    return ceil_div(count, segment.outputs) * (staging + lanes * each) * (1 + lanes * lines / 4000)
