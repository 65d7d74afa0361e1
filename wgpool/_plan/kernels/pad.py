"""pad.wgsl: windows of one cell, whose rows would otherwise be stored a cell at a time."""

from ..._program import Limits, ceil_div
from ..passes import Pass
from .launch import Launch, reduction, vector_cells
from .params import AxisVariant, pack


def _spreads(step: Pass) -> bool:
    """Whether it is the gradient of a mean along rows: of all of each, or of blocks that are no whole vectors."""
    single = all(
        axis.taps == 1 and axis.border == "skip" and axis.anchor is None and not axis.tally and not axis.span
        for axis in step.axes
    )
    awkward = step.axes[-1].den not in (1, 2, 3, 4, 8) or step.axes[-1].is_broadcast
    return step.rule.op == "sum" and not step.rule.tag and single and awkward


def design(step: Pass, limits: Limits) -> Launch | None:
    rule, row = step.rule, step.axes[-1].count
    run = vector_cells(rule.sinks, step.outputs)
    # Rows that end on vectors, or on vectors as long as the whole output's, are the unrolled kernel's.
    pads = rule.op == "move" and vector_cells(rule.sinks, row) < run
    if not (pads or _spreads(step)) or not step.cells or row < run or run * rule.sink.size < 4:
        return None
    items = step.outputs // run
    return reduction(
        "pad",
        step,
        limits,
        pack(step, items),
        ceil_div(items, limits.workgroup),
        step.outputs,
        axes=tuple(map(AxisVariant.of, step.axes)),
        reads=(1, True),
        writes=(run, True),
        workgroup=limits.workgroup,
    )
