"""pad.wgsl: padding and cropping to rows that would otherwise be stored a cell at a time."""

from ..._program import Limits, ceil_div
from ..passes import Pass
from .launch import Launch, reduction, vector_cells
from .params import AxisVariant, pack


def design(step: Pass, limits: Limits) -> Launch | None:
    rule, row = step.rule, step.axes[-1].count
    run = vector_cells(rule.sinks, step.outputs)
    # Rows that end on vectors, or on vectors as long as the whole output's, are the unrolled kernel's.
    if (
        rule.op != "move"
        or not step.cells
        or row < run
        or vector_cells(rule.sinks, row) >= run
        or run * rule.sink.size < 4
    ):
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
