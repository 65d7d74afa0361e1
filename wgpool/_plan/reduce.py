"""Chooses a kernel for a pass, or splits the pass until there is one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from .._errors import WgpoolError
from .._program import Limits, ceil_div
from .axis import Axis
from .binding import bound_tiles, fits_whole
from .builder import Builder, View
from .cells import Cell
from .kernels import glsl, loop, pad, plane, scan, slide, unrolled
from .kernels.launch import Launch, is_ragged
from .passes import Pass
from .tiles import hull

# Below this many cells and taps, a call takes little longer than its dispatch, so it is not worth
# a shader of its own.
SMALL_WORK = 1 << 22
# Looping over each window beats further passes until cells are read this many times over.
MAX_REREADS = 5
# Windows too long for the scan kernel are built from blocks of this many taps.
BLOCK_TAPS = 64
# Windows this large that hardly overlap are read faster by several lanes each than by one.
TEAM_TAPS, TEAM_BYTES = 49, 128

_DESIGNS: dict[str, Callable[[Pass, Limits], Launch | None]] = {
    "loop": loop.design,
    "unrolled": unrolled.design,
    "scan": scan.design,
    "slide": slide.design,
    "plane": plane.design,
    "pad": pad.design,
}


def choose(plan: Builder, step: Pass) -> Launch | None:
    """The kernel for `step`, or None if it is better split."""
    limits = plan.limits
    if plan.family == "glsl":
        return glsl.design(step, limits)
    if plan.family in _DESIGNS and (launch := _DESIGNS[plan.family](step, limits)):
        return launch
    if plan.family == "scan" and len(step.windowed) > 1:
        return None
    work = step.outputs * step.taps
    if max(work, plan.largest) < SMALL_WORK or not step.cells:
        return loop.design(step, limits, general=True)
    # The last pass of a large call may be small, and its window changes with the shape.
    if plan.family != "loop" and work >= SMALL_WORK and (launch := _compiled_in(step, limits)):
        return launch
    if work > MAX_REREADS * max(step.cells, step.outputs):
        if len(step.windowed) > 1:
            return None
        if plan.family != "loop" and (launch := scan.design(step, limits)):
            return launch
        if _block_taps(step.axes[step.windowed[0]]):
            return None
    return loop.design(step, limits)


def _compiled_in(step: Pass, limits: Limits) -> Launch | None:
    """The best of the kernels that are made for one window, unless loops or further passes are better."""
    many_planes = max(step.cells, step.outputs) >= SMALL_WORK and plane.is_worth_a_shader(step)
    if launch := pad.design(step, limits) or (plane.design(step, limits) if many_planes else None):
        return launch
    large = step.taps >= TEAM_TAPS and (step.axes[-1].is_plain or step.taps * step.rule.source.size >= TEAM_BYTES)
    if large and step.outputs * step.taps < 2 * step.cells:
        return None
    launch, sliding = unrolled.design(step, limits), slide.design(step, limits)
    other_cost = launch.cost if launch else scan.cost(step) * len(step.windowed)
    return sliding if sliding and sliding.cost < other_cost else launch


def reduce(plan: Builder, step: Pass, sources: Sequence[View], sinks: Sequence[View]) -> None:
    step = step.simplified()
    if not step.outputs:
        return
    # A binding must hold a window and, where windows overlap, enough more for a tile not to be all halo.
    window = hull(step.axes, [1] * len(step.axes))
    needed = min(2 * window, step.cells) if step.outputs * step.taps > MAX_REREADS * step.cells else window
    launch = choose(plan, step) if needed <= plan.capacity(*step.rule.sources) else None
    if launch is None:
        _split(plan, step, sources, sinks)
        return
    share = plan.max_groups / launch.groups
    if (share >= 1 or step.outputs == 1) and fits_whole(plan, step.axes, sources, sinks):
        launch.emit(plan, [(view, step.cells) for view in sources] + [(view, step.outputs) for view in sinks])
        return
    for tile, inputs, outputs in bound_tiles(plan, step.axes, sources, sinks, int(step.outputs * share)):
        reduce(plan, replace(step, axes=tile.axes), inputs, outputs)


def _split(plan: Builder, step: Pass, sources: Sequence[View], sinks: Sequence[View]) -> None:
    if (
        not step.windowed
        or any(axis.span for axis in step.axes)
        or (plan.family == "glsl" and not glsl.knows(step.rule))
    ):
        raise WgpoolError(f"the {plan.family!r} kernels cannot serve this call")
    # The axis that shrinks the array most goes first. Among equals that is the innermost, unless it
    # is better last: beside its neighbour in one pass, or because only it stores ragged rows well.
    order = step.windowed if is_ragged(step, plan.limits) or len(step.windowed) > 2 else reversed(step.windowed)
    i = min(order, key=lambda i: step.axes[i].outputs / max(step.axes[i].size, 1))
    axis = step.axes[i]
    if len(step.windowed) > 1:
        head, tail = step.split_axis(i)
        if is_ragged(head.simplified(), plan.limits):
            head, tail = _in_words(step).split_axis(i)
    elif plan.family != "glsl" and (taps := _block_taps(axis)):
        _slide_by_blocks(plan, step, i, taps, sources, sinks)
        return
    else:
        taps = glsl.PART_TAPS if plan.family == "glsl" else loop.part_taps(step.head(i, axis).simplified(), plan.limits)
        taps = min(taps, ceil_div(axis.taps, 2), ceil_div(plan.capacity(*step.rule.sources) // 4, axis.dilation))
        head, tail = step.split_windows(i, max(taps, 1))
    partials = [plan.scratch(cell, head.outputs) for cell in head.rule.sinks]
    reduce(plan, head, sources, partials)
    reduce(plan, tail, partials, sinks)


def _in_words(step: Pass) -> Pass:
    """The pass with partial maxima of a word each, which need no atomics. The identity would not survive that."""
    rule = step.rule
    if not rule.is_idempotent or rule.work.kind not in "ui" or any(axis.has_empty_window for axis in step.axes):
        return step
    return replace(step, rule=replace(rule, work=Cell(rule.work.kind, max(4, rule.work.size))))


def _block_taps(axis: Axis) -> int:
    """The taps of a block, if the windows overlap enough to gain by sharing blocks, else 0."""
    if not axis.is_regular or (axis.num > 1 and axis.dilation > 1):
        return 0
    taps = axis.num * max(1, BLOCK_TAPS // axis.num)
    shared = axis.count > MAX_REREADS and axis.taps > MAX_REREADS * axis.num
    return taps if shared and axis.taps >= 2 * taps else 0


def _slide_by_blocks(
    plan: Builder, step: Pass, i: int, taps: int, sources: Sequence[View], sinks: Sequence[View]
) -> None:
    """A long window as a dilated window over sliding blocks, joined with the taps left over."""
    axis = step.axes[i]
    span = taps * axis.dilation
    blocks, left_over = divmod(ceil_div(axis.extent, axis.dilation), taps)
    apart = span // axis.num
    count = axis.count + (blocks - 1) * apart
    each = step.head(i, replace(axis, count=count, last=axis.first + span - axis.dilation + 1))
    joined = replace(Axis.sliding(count, axis.count, blocks, dilation=apart), weight=axis.weight * axis.num)
    whole = step.tail(i, joined)
    cells = each.rule.sinks
    partials = [plan.scratch(cell, each.outputs) for cell in cells]
    reduce(plan, each, sources, partials)
    if not left_over:
        reduce(plan, whole, partials, sinks)
        return
    pair = [plan.scratch(cell, 2 * step.outputs) for cell in cells]
    reduce(plan, whole.head(i, joined), partials, pair)
    rest = step.head(i, replace(axis, first=axis.first + blocks * span))
    reduce(plan, rest, sources, [view.skip(step.outputs) for view in pair])
    final = step.tail(i, Axis.plain(axis.count))
    both = replace(Axis.whole(2), weight=axis.weight * blocks * span)
    reduce(plan, replace(final, axes=(both, *final.axes)), pair, sinks)
