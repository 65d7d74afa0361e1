"""loop.wgsl: any window. The fallback, and the kernel for windows that are large but hardly overlap."""

import math

from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from . import teams
from .geometry import AxisVariant
from .launch import Launch, reduction, vector_elements
from .teams import Team

# Loads of one lane, in a pass over parts of windows.
PART_LOADS = 8
# With more loads than this to a lane, a second pass costs less than the multiprocessors that wait for the last team.
MAX_LOADS = 40


def part_taps(pass_: Pass, limits: Limits) -> int:
    """How many taps a part should have, when the windows of the one windowed axis must be cut."""
    if pass_.wrapped.reducer.is_bulky(limits):
        return teams.MAX_TRIPS
    if teams.is_contiguous(pass_):
        return min(limits.workgroup, teams.room(pass_, limits, 1)) * PART_LOADS * vector_elements(pass_.sources)
    run, inner = teams.run_across(pass_)[0], pass_.axes[-1]
    side_by_side = min(ceil_div(inner.size, run), 32) if inner.is_plain else 1
    return max(1, min(limits.workgroup, teams.room(pass_, limits, run)) // max(1, side_by_side)) * 4 * PART_LOADS


def _is_better_split(pass_: Pass, team: Team) -> bool:
    if any(axis.span for axis in pass_.axes):
        return False
    few = pass_.outputs * team.lanes < teams.ENOUGH_INVOCATIONS * team.writes[0] // 4
    if few or (team.along and len(team.splits) == 1):
        return team.loads > MAX_LOADS
    # Windows along several axes would take several more passes.
    return team.loads > (teams.LONGEST if len(team.splits) == 1 else 4 * MAX_LOADS)


@kernel("loop", "blocks")
def design(pass_: Pass, limits: Limits, general: bool = False) -> Launch | None:
    """A `general` design serves most shapes with one shader."""
    team = teams.general(pass_, limits) if general else teams.tuned(pass_, limits)
    if team is None or (not general and _is_better_split(pass_, team)):
        return None
    per_axis = [axis.outputs for axis in pass_.axes]
    per_axis[-1] = ceil_div(per_axis[-1], team.writes[0])
    items = math.prod(per_axis)
    launch = reduction(
        "window/loop",
        pass_,
        # The general design is the last resort, however long it takes to compile.
        limits._replace(compile_budget=0) if general else limits,
        {"items": items, "lane_bits": team.lanes.bit_length() - 1, "inner_bits": team.splits[-1].bit_length() - 1},
        ceil_div(items, team.workgroup // team.lanes),
        pass_.outputs * (pass_.taps + 1),
        items=per_axis,
        axes=tuple(AxisVariant.of(axis, general) for axis in pass_.axes),
        looped=tuple(pass_.windowed),
        loops=team.loops,
        along=team.along,
        exact=team.exact,
        splits=None if team.shared else team.splits,
        shuffled=min(team.workgroup if team.shared else team.lanes, limits.subgroup) if team.along else 1,
        reads=team.reads,
        writes=team.writes,
        workgroup=team.workgroup,
    )
    return launch or design(pass_, limits, general=True)
