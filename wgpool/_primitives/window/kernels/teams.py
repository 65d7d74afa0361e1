"""How the invocations of loop.wgsl share a window."""

import math
from typing import NamedTuple

from ...._program import Limits, ceil_div, round_up
from ..passes import Pass
from .launch import power_of_two_above, power_of_two_below, vector_elements

# Trips of one loop. Longer chains of float32 additions could miss the promised 1e-5.
MAX_TRIPS = 64
# Trips of all the loops of one invocation. Old Mesa drivers silently stop looping after 65,535.
MAX_TOTAL_TRIPS = 4096
# Loads that an invocation has in flight at once.
UNROLL = 8
# Small workgroups spend less time at barriers.
WORKGROUP = 128
CACHE_LINE = 128
# Invocations that fill a large GPU.
ENOUGH_INVOCATIONS = 100_000
# What a lane must load to pay for its setting up and its shuffles: bytes of a run, bytes of rows, or
# vectors across for each axis of its window.
RUN_BYTES, ROW_BYTES, LOADS_ACROSS = 40, 64, 3
# Lanes or teams that read side by side. With fewer, cache lines are evicted half read.
LEAST_LANES, LEAST_TEAMS = 8, 4
# More lanes to a window gain nothing, unless it is too long for these.
MAX_LANES = 512
# Across the rows of one windowed axis: the loads of four elements that suit a lane best, and the most that suit it.
LOADS_DOWN, LONGEST = 12, 56
# From this many bytes on, the window of a global pool shares its shaders with those of other lengths.
LONG_BYTES = 512

# For each windowed axis, the loads of one trip and whether more trips may follow.
Loops = tuple[tuple[int, bool], ...]
# The few loops that shared shaders have, for one windowed axis and for the last two of several. Each kind of team has
# its own: the usual one, one whose loads are less than whole vectors, one that reads across, and one that needs a
# larger workgroup.
USUAL_LOOPS: tuple[Loops, ...] = (
    ((2, False),),
    ((6, True),),
    ((6, True), (1, False)),
    ((8, True), (1, False)),
    ((4, True), (2, False)),
    ((1, True), (3, True)),
)
NARROW_LOOPS: tuple[Loops, ...] = ((3, True),), ((3, True), (2, False)), ((4, True), (3, False))
ACROSS_LOOPS: tuple[Loops, ...] = ((6, True),), ((4, True), (2, False)), ((1, True), (3, True))
WIDE_LOOPS: tuple[Loops, ...] = ((6, True),), ((1, True), (3, True))


class Team(NamedTuple):
    """The invocations that compute one run of outputs."""

    along: bool  # whether a load is a run of one window's elements, rather than one element of each in a run of windows
    reads: tuple[int, bool]  # the elements of a load, and whether it is a whole vector
    exact: bool  # whether no load holds elements from outside its window
    splits: tuple[int, ...]  # the lanes that share each windowed axis
    loops: Loops
    loads: int  # of one lane
    workgroup: int
    shared: bool = False  # whether `splits` is a parameter of a shader that other teams use too

    @property
    def lanes(self) -> int:
        return math.prod(self.splits)

    @property
    def writes(self) -> tuple[int, bool]:
        return (1, True) if self.along else self.reads


def is_contiguous(pass_: Pass) -> bool:
    """Whether a window's elements lie in runs."""
    axis = pass_.axes[-1]
    return not axis.is_plain and axis.dilation == 1 and axis.border == "skip"


def run_across(pass_: Pass) -> tuple[int, bool]:
    """The most outputs of one invocation along a plain innermost axis, and whether they are aligned."""
    axis = pass_.axes[-1]
    if not axis.is_plain:
        return 1, True
    run, word = vector_elements(pass_.sources, axis.size), 4 // min(element.size for element in pass_.sources)
    return (run, True) if run >= word else (word, False)


def room(pass_: Pass, limits: Limits, run: int) -> int:
    """The invocations whose partial results fit in workgroup memory."""
    return power_of_two_below(limits.shared_bytes // (pass_.wrapped.stride * run))


def _taps(pass_: Pass) -> list[int]:
    return [pass_.axes[i].taps for i in pass_.windowed] or [1]


def _is_safe(trips: list[int]) -> bool:
    return max(trips) <= MAX_TRIPS and math.prod(trips) <= MAX_TOTAL_TRIPS


def general(pass_: Pass, limits: Limits) -> Team | None:
    """One of a few teams that between them serve every shape."""
    *outer, loads = _taps(pass_)
    alone = loads <= 16 or pass_.wrapped.reducer.is_bulky(limits)
    run = vector_elements(pass_.sources) if is_contiguous(pass_) and not alone else 0
    loads = ceil_div(loads + run - 1, run) if run else loads
    workgroup = min(limits.workgroup, room(pass_, limits, 1))
    lanes = min(workgroup, 1 if alone or loads <= 16 else 16 if loads <= 256 else 256)
    trips = [*outer, ceil_div(loads, lanes)]
    splits, loops = (*[1] * len(outer), lanes), ((1, True),) * len(trips)
    team = Team(bool(run), (run or 1, True), not run, splits, loops, math.prod(trips), workgroup)
    return team if _is_safe(trips) else None


def _loops(trips: list[int]) -> Loops:
    """Inner loops are unrolled first, and coarsely: a finer choice gains little, and multiplies the shaders."""
    loops, left = [], UNROLL
    for n in reversed(trips):
        if n <= min(2, left):
            loops.append((max(n, 1), False))
            left //= max(n, 1)
            continue
        # The most loads that leave few of the last trip's idle.
        choices = (ceil_div(n, ceil_div(n, left)),) if n > left == UNROLL else (UNROLL, 6, 4, 3)
        fitting = [u for u in choices if u <= left and -n % u <= n // 5]
        loops.append((fitting[0] if fitting else min(left, 2), True))
        left = 1
    return tuple(reversed(loops))


def _follows_shape(pass_: Pass) -> bool:
    """Whether the windows change with the array's shape, so that each call would otherwise compile a shader."""
    x = pass_.axes[-1]
    is_global = len(pass_.axes) == 1 and x.is_partition and x.taps * pass_.source.size >= LONG_BYTES
    return is_global or any(axis.is_adaptive for axis in pass_.axes)


def _padded(trips: list[int], loops: Loops) -> int:
    """The loads of one lane, with those that are dropped."""
    return math.prod(round_up(n, unroll) for n, (unroll, _) in zip(trips, loops, strict=True))


def _shared_loops(trips: list[int], choices: tuple[Loops, ...]) -> Loops | None:
    """The choice that loads least, where a trip counts as one load more."""
    fitting = (
        ((1, True),) * (len(trips) - len(loops)) + loops
        for loops in choices
        if len(loops) == min(len(trips), 2) and (loops[-1][1] or trips[-1] <= loops[-1][0])
    )
    return min(fitting, key=lambda each: _padded(trips, each) * (1 + 1 / math.prod(n for n, _ in each)), default=None)


def _team(
    along: bool,
    reads: tuple[int, bool],
    exact: bool,
    loads: list[int],
    lanes: int,
    inner: int,
    workgroup: int,
    choices: tuple[Loops, ...] = (),
) -> Team | None:
    """Up to `lanes` lanes, of which `inner` share the last axis and the others the axis before.

    With `choices` for its loops, the team shares a shader with others.
    """
    rows = min(lanes // inner, power_of_two_above(loads[-2])) if len(loads) > 1 else 1
    splits = (*[1] * len(loads), rows, inner)[-len(loads) :]
    trips = list(map(ceil_div, loads, splits))
    if not _is_safe(trips) or not (loops := _shared_loops(trips, choices) if choices else _loops(trips)):
        return None
    return Team(along, reads, exact, splits, loops, _padded(trips, loops), workgroup, bool(choices))


def _along(pass_: Pass, limits: Limits) -> Team | None:
    axis, taps = pass_.axes[-1], _taps(pass_)
    size, widest = max(element.size for element in pass_.sources), vector_elements(pass_.sources)
    nbytes, most = pass_.taps * size, min(limits.widest, room(pass_, limits, 1))
    if len(taps) == 1:
        lanes = max(power_of_two_below(nbytes // RUN_BYTES), min(LEAST_LANES, power_of_two_below(nbytes // 16)))
    else:
        # Rows waste lanes at their ends, so a lane is given more to read.
        lanes = power_of_two_below(min(nbytes // max(ROW_BYTES, 2 * ROW_BYTES // size), math.isqrt(nbytes // 6)))
        lanes = max(lanes, power_of_two_above(min(ENOUGH_INVOCATIONS // pass_.outputs, nbytes // ROW_BYTES)))
    lanes = min(lanes, most, MAX_LANES if nbytes <= 16 * MAX_LANES * MAX_TRIPS // 2 else most)
    edges = axis.size, axis.first, axis.last, axis.num * (axis.count > 1), axis.span
    word = min(widest, max(1, 4 // min(element.size for element in pass_.sources)))
    teams, shared = [], _follows_shape(pass_)
    half = max(word, widest // 2)
    workgroup = max(lanes, min(WORKGROUP, most))
    for run in [widest] if axis.taps * size >= CACHE_LINE else sorted({half if shared else word, half, widest}):
        exact = run == 1 or (not shared and axis.den == 1 and not any(edge % run for edge in edges))
        choices = NARROW_LOOPS if run < widest else WIDE_LOOPS if lanes > WORKGROUP else USUAL_LOOPS
        # A window that does not start on a vector may end in one more.
        loads = [*taps[:-1], ceil_div(taps[-1] + (0 if exact else run - 1), run)]
        cover = min(lanes, power_of_two_above(loads[-1]))
        for inner in {cover, max(1, cover // 2)} if len(taps) > 1 else {cover}:
            teams.append(_team(True, (run, True), exact, loads, lanes, inner, workgroup, choices if shared else ()))
    per_element = 1.7 * pass_.wrapped.words * (1 if pass_.reads_partial else pass_.wrapped.reducer.lift_cost)

    def instructions(team: Team) -> float:
        """Fitted to timings on an H100. Lanes that read less than a row side by side count as dearer."""
        run = team.reads[0]
        scattered = math.log2(max(1, min(axis.taps, CACHE_LINE / size) / (team.splits[-1] * run)))
        each_load = 9 + run * (per_element + 1.3 * (not team.exact))
        return team.lanes * (36 + team.loads * each_load) * (1 + scattered / 10)

    return min(filter(None, teams), key=instructions, default=None)


def _across(pass_: Pass, limits: Limits) -> Team | None:
    """A workgroup holds teams enough to read whole rows of the innermost axis, or long pieces of them."""
    reads, taps, axis = run_across(pass_), _taps(pass_), pass_.axes[-1]
    runs = ceil_div(axis.size, reads[0]) if axis.is_plain else 1
    most, items = min(limits.widest, room(pass_, limits, reads[0])), pass_.outputs // reads[0]
    # An unaligned run is dear to store, so it is given to fewer lanes.
    wanted = power_of_two_below(pass_.taps // (LOADS_ACROSS * len(taps) * (1 if reads[1] else 2)))
    if len(taps) == 1:
        teams = min(runs, 32)
        lanes = power_of_two_below(min(pass_.taps // (LOADS_DOWN * ceil_div(reads[0], 4)), most // teams))
    else:
        teams = runs if runs <= 16 else 8
        lanes = min(wanted, power_of_two_below(min(most, 2 * WORKGROUP) // teams))
    # Where there are few outputs or long windows, teams grow at the cost of their number in a workgroup.
    while lanes < min(wanted, most // min(teams, LEAST_TEAMS)) and (
        items * lanes < ENOUGH_INVOCATIONS or (taps[-1] > lanes * LONGEST and most // lanes > 2 * LEAST_TEAMS)
    ):
        lanes *= 2
    inner = min(lanes, power_of_two_above(taps[-1]))
    # Half as many lanes to a row, if a fifth of them would be idle.
    if len(taps) > 1 and 4 * ceil_div(taps[-1], inner) * inner > 5 * taps[-1]:
        inner = max(1, inner // 2)
    if _follows_shape(pass_):
        workgroup = min(most, 2 * WORKGROUP)
        lanes = min(lanes, max(1, workgroup // LEAST_TEAMS))
        return _team(False, reads, True, taps, lanes, min(inner, lanes), workgroup, ACROSS_LOOPS)
    if not (team := _team(False, reads, True, taps, lanes, inner, 0)):
        return None
    teams = min(teams * max(1, WORKGROUP // (teams * team.lanes)), most // team.lanes)
    return team._replace(workgroup=teams * team.lanes)


def tuned(pass_: Pass, limits: Limits) -> Team | None:
    """The team for this pass alone. It has as many lanes as it can while the kernel stays bound by memory."""
    return _along(pass_, limits) if is_contiguous(pass_) else _across(pass_, limits)
