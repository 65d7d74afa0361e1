"""spread.wgsl and spread_pixels.wgsl: far more outputs than inputs, as in gradients of global and adaptive pools."""

import math

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div, round_up
from ..passes import Pass
from .launch import Launch, moves, power_of_two_below, reduction, vector_elements

WORKGROUP = 128
# More parts share the cost of finding windows, and leave fewer workgroups.
MAX_PARTS = 8
STAGED_BYTES = 12288
# The pixels of one invocation.
MAX_STRETCH = 40
# Along a row, where an invocation keeps something for each tap in registers; and in all.
MAX_ROW_TAPS, MAX_TAPS = 3, 27


def _row(pass_: Pass) -> Axis:
    """The innermost axis, unless that is channels."""
    return pass_.axes[-2 if pass_.axes[-1].is_plain and len(pass_.axes) > 1 else -1]


def is_worth_a_shader(pass_: Pass) -> bool:
    """Whether the other kernels are far from the floor."""
    x = _row(pass_)
    if pass_.axes[-1].is_plain:
        return (x.is_broadcast and pass_.wrapped.tracks_taps) or (x.den > x.num and x.is_adaptive)
    # The tiles of unrolled.wgsl hold whole periods of the windows, and only some periods make whole vectors.
    return x.is_broadcast or (x.den > x.num and (x.is_adaptive or x.den not in (2, 3, 4, 8)))


@kernel("spread")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    x = _row(pass_)
    if moves(pass_) or not pass_.elements or x.is_plain or x.taps > MAX_ROW_TAPS or pass_.taps > MAX_TAPS:
        return None
    for axis in pass_.axes:
        if axis.border != "skip" or axis.counted or axis.span or axis.dilation > 1 or axis.forward_dilation > 1:
            return None
    return (_pixels if pass_.axes[-1].is_plain else _planes)(pass_, limits)


def _slots(x: Axis, outputs: int) -> int:
    """The most elements that a stretch of `outputs` results reads, where rows of both are laid end to end."""
    rows, rest = divmod(outputs, x.count)
    unread = max(0, x.start(0)) + max(0, x.size - x.stop(x.count - 1))
    return rows * x.size + min(2 * x.size, ceil_div(rest * x.num, x.den) + 2 * x.extent + unread + 2)


def _planes(pass_: Pass, limits: Limits) -> Launch | None:
    stack, x = pass_.axes[0], pass_.axes[-1]
    run, workgroup = vector_elements(pass_.sinks, pass_.outputs), min(WORKGROUP, limits.workgroup)
    room = min(STAGED_BYTES, limits.shared_bytes) // pass_.wrapped.stride
    if not (most := room // (_slots(x, workgroup * run) + 1)):
        return None
    # A part is whole planes and whole vectors.
    planes = stack.size if stack.is_plain else 1
    grain = run // vector_elements(pass_.sinks, run, pass_.outputs // planes)
    parts = power_of_two_below(min(most, MAX_PARTS, workgroup, planes // grain))
    each = round_up(ceil_div(planes, parts), grain)
    part_outputs = pass_.outputs // planes * each
    return reduction(
        "window/spread",
        pass_,
        limits,
        {"part_elements": pass_.elements // planes * each, "part_outputs": part_outputs, "outputs": pass_.outputs},
        ceil_div(part_outputs, workgroup * run),
        pass_.outputs * pass_.taps,
        looped=tuple(pass_.windowed),
        parts=parts,
        slots=room // parts,
        taps=x.taps,
        writes=(run, True),
        workgroup=workgroup,
    )


def _pixels(pass_: Pass, limits: Limits) -> Launch | None:
    *outer, pixels, channels = (axis.count for axis in pass_.axes)
    run, workgroup = vector_elements(pass_.sinks, channels), min(WORKGROUP, limits.workgroup)
    if run * pass_.sink.size < 4:
        return None
    items = [*outer, ceil_div(pixels, MAX_STRETCH), channels // run]
    return reduction(
        "window/spread_pixels",
        pass_,
        limits,
        {"items": math.prod(items), "stretch": ceil_div(pixels, items[-2])},
        ceil_div(math.prod(items), workgroup),
        pass_.outputs * pass_.taps,
        items=items,
        looped=tuple(pass_.windowed),
        taps=pass_.axes[-2].taps,
        reads=(vector_elements(pass_.sources, run), True),
        writes=(run, True),
        workgroup=workgroup,
    )
