"""pad.wgsl: padding whose rows would otherwise be stored an element at a time."""

from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from .launch import Launch, moves, reduction, vector_elements


@kernel("pad", "padding")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    row = pass_.axes[-1].count
    run = vector_elements(pass_.sinks, pass_.outputs)
    # Rows that end on vectors, or on vectors as long as the whole output's, are the unrolled kernel's.
    pads = moves(pass_) and vector_elements(pass_.sinks, row) < run
    if not pads or not pass_.elements or row < run or run * pass_.sink.size < 4:
        return None
    items = pass_.outputs // run
    groups = ceil_div(items, limits.workgroup)
    return reduction("window/pad", pass_, limits, {"items": items}, groups, pass_.outputs, writes=(run, True))
