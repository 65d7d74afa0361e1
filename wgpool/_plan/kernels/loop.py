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
# Loads that pay for an invocation's setting up, its shuffles and its store.
LOADS_PER_LANE = 8
# Lanes that read side by side use whole cache lines. With fewer, lines are evicted half read.
LEAST_LANES = 8
# Loads that an invocation has in flight at once.
UNROLL = 4


def _loads_along(step: Pass) -> bool:
    """Whether a window's cells are contiguous enough for vector loads."""
    axis = step.axes[-1]
    contiguous = not axis.is_plain and axis.dilation == 1 and axis.border == "skip"
    return contiguous and axis.taps >= min(vector_cells(step.rule.sources), 8)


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
    axis, rule = step.axes[-1], step.rule
    if not axis.is_plain:
        return 1, True
    run, word = vector_cells(rule.sources, axis.size), 4 // min(cell.size for cell in rule.sources)
    return (run, True) if run >= word else (word, False)


def _teams_across(step: Pass, run: int) -> int:
    """Teams of one workgroup: enough to read whole rows of the innermost axis, or 32 runs of it."""
    runs = ceil_div(step.axes[-1].size, run) if step.axes[-1].is_plain else 1
    return max(1, min(runs, 32))


def _loops(trips: list[int], general: bool) -> tuple[tuple[int, bool], ...]:
    """For each axis, the loads of one trip and whether more trips may follow."""
    if general:
        return ((1, True),) * len(trips)
    unroll = 2 if trips[-1] in (UNROLL + 1, UNROLL + 2) else max(1, min(trips[-1], UNROLL))
    loops = [(1, True)] * (len(trips) - 1) + [(unroll, trips[-1] > unroll)]
    # Short rows are taken two at a time. A finer choice gains nothing, and multiplies the shaders.
    if len(trips) > 1 and 2 * trips[-1] <= UNROLL:
        loops[-2] = 2, True
    return tuple(loops)


def design(step: Pass, limits: Limits, general: bool = False) -> Launch | None:
    """A `general` design serves most shapes with one shader."""
    looped, inner = step.windowed, step.axes[-1]
    taps = [step.axes[i].taps for i in looped] or [1]
    outer = math.prod(taps[:-1])
    along = _loads_along(step) and (not general or taps[-1] > FEW_TRIPS)
    writes = (1, True) if along or general else _run_across(step)
    reads = (vector_cells(step.rule.sources), True) if along else writes
    per_axis = [axis.outputs for axis in step.axes]
    per_axis[-1] = ceil_div(per_axis[-1], writes[0])
    items = math.prod(per_axis)
    workgroup = _max_workgroup(step, limits, writes[0])

    # A window that does not start on a vector may end in one more.
    edges = inner.size, inner.first, inner.last, inner.num * (inner.count > 1), inner.span
    aligned = along and not general and inner.den == 1 and vector_cells(step.rule.sources, *edges) == reads[0]
    loads = ceil_div(taps[-1] + (0 if aligned else reads[0] - 1), reads[0]) if along else taps[-1]
    # With few outputs, more lanes are worth having even if each loads little.
    wanted = max(loads * (outer if along else 1) // LOADS_PER_LANE, min(loads, ENOUGH_INVOCATIONS // max(items, 1)))
    if general:
        lanes = min(workgroup, 1 if loads <= FEW_TRIPS else 16 if loads <= FEW_TRIPS**2 else 256)
    elif along:
        lanes = max(LEAST_LANES, power_of_two_below(wanted))
        lanes = min(lanes, workgroup, power_of_two_above(loads))
    elif loads > MAX_TRIPS or (loads > FEW_TRIPS and items < 4 * ENOUGH_INVOCATIONS):
        teams = min(workgroup, _teams_across(step, writes[0]))
        lanes = min(workgroup // teams, power_of_two_below(wanted))
        workgroup = workgroup // (teams * lanes) * teams * lanes
    else:
        lanes = 1
    trips = [*taps[:-1], ceil_div(loads, lanes)]
    if max(trips) > MAX_TRIPS or math.prod(trips) > MAX_TOTAL_TRIPS:
        return None
    starved = items * lanes < ENOUGH_INVOCATIONS and math.prod(trips) > 2 * FEW_TRIPS
    if starved and not general and not any(axis.span for axis in step.axes):
        return None
    return reduction(
        "loop",
        step,
        limits,
        pack(step, items, per_axis),
        ceil_div(items, workgroup // lanes),
        step.outputs * (step.taps + 1),
        axes=tuple(AxisVariant.of(axis, general) for axis in step.axes),
        looped=tuple(looped),
        loops=_loops(trips, general),
        along="aligned" if aligned else along,
        lanes=lanes,
        shuffled=min(lanes, limits.subgroup) if along else 1,
        reads=reads,
        writes=writes,
        workgroup=workgroup,
    )
