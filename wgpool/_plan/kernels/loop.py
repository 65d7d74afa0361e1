"""loop.wgsl: any window. The fallback, and the kernel for windows that are large but hardly overlap."""

import math

from ..._program import Limits, ceil_div
from ..passes import Pass
from .launch import Launch, power_of_two_above, power_of_two_below, reduction, vector_cells
from .params import AxisVariant, pack

# Trips of one loop. Longer chains of float32 additions could miss the promised 1e-5.
MAX_TRIPS = 64
# Trips of all the loops of one invocation. Old Mesa drivers silently stop looping after 65,535.
MAX_TOTAL_TRIPS = 4096
# Invocations that fill a large GPU, and the trips up to which fewer are better than another pass.
ENOUGH_INVOCATIONS = 1 << 17
FEW_TRIPS = 16
# Vectors that pay for an invocation's setting up, its shuffles and its store.
VECTORS_PER_LANE = 4
# Trips of one dispatch.
MAX_WORK = 1 << 32


def _loads_along(step: Pass) -> bool:
    """Whether a window's cells are contiguous enough for vector loads."""
    axis = step.axes[-1]
    contiguous = not axis.is_plain and axis.dilation == 1 and axis.border == "skip"
    return contiguous and axis.taps > vector_cells(step.rule.sources)


def _max_workgroup(step: Pass, limits: Limits, run: int) -> int:
    slot = power_of_two_above(step.rule.words) * 4 * run
    return min(limits.workgroup, power_of_two_below(limits.shared_bytes // slot))


def part_taps(step: Pass, limits: Limits) -> int:
    """How many taps a part should have, when the windows of the one windowed axis must be cut."""
    if _loads_along(step):
        return _max_workgroup(step, limits, 1) * FEW_TRIPS * vector_cells(step.rule.sources) // 2
    run = _run_across(step)[0]
    return max(1, _max_workgroup(step, limits, run) // _teams_across(step, run)) * FEW_TRIPS


def _run_across(step: Pass) -> tuple[int, bool]:
    """The outputs of one invocation along a plain innermost axis, and whether they are aligned."""
    axis, cells = step.axes[-1], step.rule.sources + step.rule.sinks
    if not axis.is_plain:
        return 1, True
    run, word = vector_cells(cells, axis.size), 4 // min(cell.size for cell in cells)
    return (run, True) if run >= min(word, vector_cells(cells)) else (word, False)


def _teams_across(step: Pass, run: int) -> int:
    """Teams of one workgroup: enough to read whole rows of the innermost axis, or 32 runs of it."""
    runs = ceil_div(step.axes[-1].size, run) if step.axes[-1].is_plain else 1
    return max(1, ceil_div(runs, ceil_div(max(runs, 1), 32)))


def design(step: Pass, limits: Limits, general: bool = False) -> Launch | None:
    """A `general` design serves most shapes with one shader."""
    looped = step.windowed
    taps = [step.axes[i].taps for i in looped] or [1]
    outer = math.prod(taps[:-1])
    along = _loads_along(step) and (not general or taps[-1] > FEW_TRIPS)
    writes = (1, True) if along or general else _run_across(step)
    reads = (vector_cells(step.rule.sources), True) if along else writes
    per_axis = [axis.outputs for axis in step.axes]
    per_axis[-1] = ceil_div(per_axis[-1], writes[0])
    items = math.prod(per_axis)
    workgroup = _max_workgroup(step, limits, writes[0])

    # A window that does not start on a vector ends in one more.
    loads = ceil_div(taps[-1] + reads[0] - 1, reads[0]) if along else taps[-1]
    if general:
        lanes = min(workgroup, 1 if loads <= FEW_TRIPS else 16 if loads <= FEW_TRIPS**2 else 256)
    elif along:
        lanes = min(workgroup, power_of_two_above(loads), power_of_two_below(loads * outer // VECTORS_PER_LANE))
    elif loads > MAX_TRIPS or (loads > FEW_TRIPS and items < 4 * ENOUGH_INVOCATIONS):
        teams = min(workgroup, _teams_across(step, writes[0]))
        lanes = min(workgroup // teams, power_of_two_below(loads // VECTORS_PER_LANE))
        workgroup = workgroup // (teams * lanes) * teams * lanes
    else:
        lanes = 1
    trips = ceil_div(loads, lanes)
    if max([trips, *taps[:-1]]) > MAX_TRIPS or trips * outer > MAX_TOTAL_TRIPS:
        return None
    starved = items * lanes < ENOUGH_INVOCATIONS and trips * outer > 2 * FEW_TRIPS
    if starved and not general and not any(axis.span for axis in step.axes):
        return None
    return reduction(
        "loop",
        step,
        limits,
        pack(step, items, per_axis),
        ceil_div(items, workgroup // lanes),
        MAX_WORK / max(1, items * loads * outer * step.rule.words**2),
        axes=tuple(AxisVariant.of(axis, general) for axis in step.axes),
        looped=tuple(looped),
        along=along,
        lanes=lanes,
        shuffled=min(lanes, limits.subgroup) if along else 1,
        reads=reads,
        writes=writes,
        workgroup=workgroup,
    )
