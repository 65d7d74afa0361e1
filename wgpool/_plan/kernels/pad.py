"""pad.wgsl: windows of one cell, whose rows would otherwise be stored a cell at a time."""

from ..._program import Limits, ceil_div
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, moves, reduction, vector_cells


def _spreads(pass_: Pass) -> bool:
    """Whether it is the gradient of a mean along rows: of all of each, or of blocks that are no whole vectors."""
    single = all(
        axis.taps == 1 and axis.border == "skip" and axis.forward_first is None and not axis.counted and not axis.span
        for axis in pass_.axes
    )
    awkward = pass_.axes[-1].den not in (1, 2, 3, 4, 8) or pass_.axes[-1].is_broadcast
    return not moves(pass_) and len(pass_.sources) == len(pass_.sinks) == 1 and single and awkward


def design(pass_: Pass, limits: Limits) -> Launch | None:
    row = pass_.axes[-1].count
    run = vector_cells(pass_.sinks, pass_.outputs)
    # Rows that end on vectors, or on vectors as long as the whole output's, are the unrolled kernel's.
    pads = moves(pass_) and vector_cells(pass_.sinks, row) < run
    if not (pads or _spreads(pass_)) or not pass_.cells or row < run or run * pass_.sink.size < 4:
        return None
    items = pass_.outputs // run
    return reduction(
        "pad",
        pass_,
        limits,
        {"items": items},
        ceil_div(items, limits.workgroup),
        pass_.outputs,
        axes=tuple(map(AxisVariant.of, pass_.axes)),
        spreads=not pads,
        reads=(1, True),
        writes=(run, True),
        workgroup=limits.workgroup,
    )
