"""loop.wgsl: any window. The fallback, and the kernel for windows that are large but hardly overlap."""

import math

from ..._program import Limits, ceil_div
from ..passes import Pass
from . import teams
from .launch import Launch, reduction, vector_cells
from .params import AxisVariant, pack
from .teams import Team

# Loads of one lane, in a pass over parts of windows.
PART_LOADS = 8
# With more loads than this to a lane, a second pass costs less than the multiprocessors that wait for the last team.
MAX_LOADS = 40


def part_taps(step: Pass, limits: Limits) -> int:
    """How many taps a part should have, when the windows of the one windowed axis must be cut."""
    if teams.is_contiguous(step):
        return min(limits.workgroup, teams.room(step, limits, 1)) * PART_LOADS * vector_cells(step.rule.sources)
    run, inner = teams.run_across(step)[0], step.axes[-1]
    side_by_side = min(ceil_div(inner.size, run), 32) if inner.is_plain else 1
    return max(1, min(limits.workgroup, teams.room(step, limits, run)) // max(1, side_by_side)) * 4 * PART_LOADS


def _is_better_split(step: Pass, team: Team) -> bool:
    if any(axis.span for axis in step.axes):
        return False
    few = step.outputs * team.lanes < teams.ENOUGH_INVOCATIONS * team.writes[0] // 4
    if few or (team.along and len(team.splits) == 1):
        return team.loads > MAX_LOADS
    # Windows along several axes would take several more passes.
    return team.loads > (teams.LONGEST if len(team.splits) == 1 else 4 * MAX_LOADS)


def design(step: Pass, limits: Limits, general: bool = False) -> Launch | None:
    """A `general` design serves most shapes with one shader."""
    team = teams.general(step, limits) if general else teams.tuned(step, limits)
    if team is None or (not general and _is_better_split(step, team)):
        return None
    per_axis = [axis.outputs for axis in step.axes]
    per_axis[-1] = ceil_div(per_axis[-1], team.writes[0])
    items = math.prod(per_axis)
    launch = reduction(
        "loop",
        step,
        # The general design is the last resort, however long it takes to compile.
        limits._replace(compile_budget=0) if general else limits,
        pack(step, items, per_axis),
        ceil_div(items, team.workgroup // team.lanes),
        step.outputs * (step.taps + 1),
        axes=tuple(AxisVariant.of(axis, general) for axis in step.axes),
        looped=tuple(step.windowed),
        loops=team.loops,
        along=team.along,
        exact=team.exact,
        splits=team.splits,
        shuffled=min(team.lanes, limits.subgroup) if team.along else 1,
        reads=team.reads,
        writes=team.writes,
        workgroup=team.workgroup,
    )
    return launch or design(step, limits, general=True)
