"""Chooses a kernel for a pass, or splits the pass until there is one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from ..._errors import WgpoolError
from ..._ir import BF16, Axis, have_simple_ratio
from ..._plan.binding import bound_tiles, fits_whole
from ..._plan.binding_tiles import hull
from ..._plan.builder import Bound, Builder, View
from ..._plan.kernels import forced_design
from ..._program import Limits, ceil_div
from . import patterns
from .kernels import (
    deviations,
    glsl,
    long_window,
    loop,
    packed,
    plane,
    ragged,
    route,
    slide,
    slide_pixels,
    spread,
    unrolled,
    walk,
)
from .kernels.launch import Launch, is_ragged
from .kernels.pad import design as pad_design
from .passes import Pass

# Below this many elements and taps, a call takes little longer than its dispatch, so it is not worth
# a shader of its own.
SMALL_WORK = 1 << 22
# Looping over each window beats further passes until elements are read this many times over.
MAX_REREADS = 5
# Windows too long for long_window.wgsl are built from blocks of this many taps.
BLOCK_TAPS = 64
# On a software adapter, a pass for each axis is faster than one that loads more elements than this for an output.
MAX_WALK_LOADS = 4
# Windows this large that hardly overlap are read faster by several lanes each than by one.
TEAM_TAPS, TEAM_BYTES = 49, 128


def choose(builder: Builder, pass_: Pass) -> Launch | None:
    """The kernel for `pass_`, or None if it is better split."""
    limits = builder.limits
    if builder.family == "glsl":
        return None if pass_.has_pattern else glsl.design(pass_, limits)
    tuned = builder.family in ("auto", "wgsl", "tuned") and not is_small(builder, pass_)
    if (tuned or builder.family == "deviations") and (launch := deviations.design(pass_, limits)):
        return launch
    if builder.family == "walk" and (launch := walk.design(pass_, limits)):
        return launch
    # "tuned" keeps the choice of a GPU, so that its kernels can be tested without one.
    if limits.software and tuned and builder.family != "tuned" and walk.serves(pass_):
        launch, is_separable = walk.design(pass_, limits), pass_.is_box and len(pass_.windowed) > 1
        if launch and not (is_separable and launch.cost > MAX_WALK_LOADS):
            return launch
        if is_separable:
            return None if pass_.has_pattern else unrolled.design(pass_, limits)
    if pass_.has_pattern:
        return patterns.choose(builder, pass_, is_small(builder, pass_))
    if pass_.wrapped.reducer.is_bulky(limits):
        return None if len(pass_.windowed) > 1 else loop.design(pass_, limits, general=True)
    # The kernels for patterns would take any box too.
    forced = builder.family not in ("taps", "runs") and forced_design(builder.family, __package__)
    if forced and (launch := forced(pass_, limits)):
        return cast(Launch, launch)
    if builder.family == "long_window" and len(pass_.windowed) > 1:
        return None
    work, small = pass_.outputs * pass_.taps, 0 if builder.family == "tuned" else SMALL_WORK
    if is_small(builder, pass_):
        return loop.design(pass_, limits, general=True)
    # The last pass of a large call may be small, and its window changes with the shape.
    if builder.family != "loop" and work >= small and (launch := _compiled_in(pass_, limits, small)):
        return launch
    if work > MAX_REREADS * max(pass_.elements, pass_.outputs):
        if len(pass_.windowed) > 1:
            return None
        if builder.family != "loop" and (launch := long_window.design(pass_, limits)):
            return launch
        if _block_taps(pass_.axes[pass_.windowed[0]]):
            return None
    return loop.design(pass_, limits)


def is_small(builder: Builder, pass_: Pass) -> bool:
    work = max(pass_.outputs * pass_.taps, builder.largest)
    return not pass_.elements or (builder.family != "tuned" and work < SMALL_WORK)


def _compiled_in(pass_: Pass, limits: Limits, small: int) -> Launch | None:
    """The best of the kernels that are made for one window, unless loops or further passes are better."""
    if spread.is_worth_a_shader(pass_) and (launch := spread.design(pass_, limits)):
        return launch
    if launch := route.design(pass_, limits):
        return launch
    many_planes = max(pass_.elements, pass_.outputs) >= small and plane.is_worth_a_shader(pass_)
    # A shader that is made for one adaptive window hardly serves another shape, and loops can be shared.
    if any(axis.is_adaptive for axis in pass_.axes) and not have_simple_ratio(pass_.axes):
        return plane.design(pass_, limits) if many_planes else None
    if ragged.is_worth_a_shader(pass_) and (launch := ragged.design(pass_, limits)):
        return launch
    if launch := pad_design(pass_, limits) or (plane.design(pass_, limits) if many_planes else None):
        return launch
    large = pass_.taps >= TEAM_TAPS and (pass_.axes[-1].is_plain or pass_.taps * pass_.source.size >= TEAM_BYTES)
    if large and pass_.outputs * pass_.taps < 2 * pass_.elements:
        return None
    if slide_pixels.is_worth_a_shader(pass_) and (launch := slide_pixels.design(pass_, limits)):
        return launch
    launch = unrolled.design(pass_, limits)
    sliders = filter(None, (slide.design(pass_, limits), packed.design(pass_, limits)))
    sliding = min(sliders, key=lambda each: each.cost, default=None)
    other_cost = launch.cost if launch else long_window.cost(pass_) * len(pass_.windowed)
    return sliding if sliding and sliding.cost < other_cost else launch


def reduce(builder: Builder, pass_: Pass, sources: Sequence[View], sinks: Sequence[View]) -> None:
    pass_.wrapped.reducer.require(builder.limits)
    pass_ = patterns.lightened(pass_.simplified(), builder.limits)
    if not pass_.outputs:
        return
    # A binding must hold a window and, where windows overlap, enough more for a tile not to be all halo.
    window = hull(pass_.axes, [1] * len(pass_.axes))
    needed = min(2 * window, pass_.elements) if pass_.outputs * pass_.taps > MAX_REREADS * pass_.elements else window
    launch = choose(builder, pass_) if needed <= builder.capacity(*pass_.sources) else None
    if launch is None:
        _split(builder, pass_, sources, sinks)
        return
    share = builder.max_groups / launch.groups
    if (share >= 1 or pass_.outputs == 1) and fits_whole(builder, pass_.axes, sources, sinks):
        bound = [(view, pass_.elements) for view in sources] + [(view, pass_.outputs) for view in sinks]
        launch.emit(builder, [*bound, *_run_ahead(builder, launch.ahead, sources)])
        return
    tiles = bound_tiles(builder, pass_.axes, sources, sinks, int(pass_.outputs * share), len(pass_.beside))
    for tile, inputs, outputs in tiles:
        reduce(builder, replace(pass_, axes=tile.axes), inputs, outputs)


def _run_ahead(builder: Builder, passes: Sequence[Pass], sources: Sequence[View]) -> Bound:
    """Gives the results of the last pass."""
    for each in passes:
        partials = [builder.scratch(element, each.outputs) for element in each.sinks]
        reduce(builder, each, sources, partials)
        sources = partials
    return [(view, passes[-1].outputs) for view in sources] if passes else []


def _split(builder: Builder, pass_: Pass, sources: Sequence[View], sinks: Sequence[View]) -> None:
    if builder.family == "glsl" and BF16 in (pass_.source, pass_.sink):
        raise WgpoolError("the 'glsl' kernels cannot serve this call: they take float32 and float16, not bfloat16")
    if builder.family != "glsl" and pass_.has_pattern and (not pass_.is_box or len(pass_.windowed) == 1):
        _by_halves(builder, pass_, sources, sinks)
        return
    beyond_glsl = builder.family == "glsl" and (pass_.has_pattern or not glsl.knows(pass_))
    if not pass_.windowed or any(axis.span for axis in pass_.axes) or beyond_glsl:
        raise WgpoolError(f"the {builder.family!r} kernels cannot serve this call")
    # The axis that shrinks the array most goes first, and among equals the innermost. But the innermost is kept for
    # last in two cases: with three or more windowed axes, so that one kernel can then take the last two together;
    # and if rows of results end within a word, because only a pass along those rows stores them quickly.
    order = pass_.windowed if is_ragged(pass_, builder.limits) or len(pass_.windowed) > 2 else reversed(pass_.windowed)
    i = min(order, key=lambda i: pass_.axes[i].outputs / max(pass_.axes[i].size, 1))
    axis = pass_.axes[i]
    if len(pass_.windowed) > 1:
        head, tail = pass_.split_axis(i)
        # Rows of narrow accumulators that end within a word take atomics, unless ragged.wgsl stores them.
        if is_ragged(simple := head.simplified(), builder.limits) and not _goes_to_ragged(simple, builder.limits):
            head, tail = pass_.split_axis(i, whole_words=True)
    elif builder.family != "glsl" and (taps := _block_taps(axis)):
        _slide_by_blocks(builder, pass_, i, taps, sources, sinks)
        return
    else:
        is_glsl = builder.family == "glsl"
        taps = glsl.PART_TAPS if is_glsl else loop.part_taps(pass_.head(i, axis).simplified(), builder.limits)
        taps = min(taps, ceil_div(axis.taps, 2), ceil_div(builder.capacity(*pass_.sources) // 4, axis.dilation))
        head, tail = pass_.split_windows(i, max(taps, 1))
    partials = [builder.scratch(element, head.outputs) for element in head.sinks]
    reduce(builder, head, sources, partials)
    reduce(builder, tail, partials, sinks)


def _goes_to_ragged(pass_: Pass, limits: Limits) -> bool:
    return ragged.is_worth_a_shader(pass_) and ragged.design(pass_, limits) is not None


def _by_halves(builder: Builder, pass_: Pass, sources: Sequence[View], sinks: Sequence[View]) -> None:
    halves = pass_.halves()
    pair = [builder.scratch(element, len(halves) * pass_.outputs) for element in pass_.wrapped.partials()]
    for i, half in enumerate(halves):
        reduce(builder, half, sources, [view.skip(i * pass_.outputs) for view in pair])
    reduce(builder, pass_.joining(Axis.whole(len(halves))), pair, sinks)


def _block_taps(axis: Axis) -> int:
    """The taps of a block, if the windows overlap enough to gain by sharing blocks, else 0."""
    if not axis.is_regular or (axis.num > 1 and axis.dilation > 1):
        return 0
    taps = axis.num * max(1, BLOCK_TAPS // axis.num)
    shared = axis.count > MAX_REREADS and axis.taps > MAX_REREADS * axis.num
    return taps if shared and axis.taps >= 2 * taps else 0


def _slide_by_blocks(
    builder: Builder, pass_: Pass, i: int, taps: int, sources: Sequence[View], sinks: Sequence[View]
) -> None:
    """A long window as a dilated window over sliding blocks, joined with the taps left over."""
    axis = pass_.axes[i]
    span = taps * axis.dilation
    blocks, left_over = divmod(axis.all_taps, taps)
    apart = span // axis.num
    count = axis.count + (blocks - 1) * apart
    each = pass_.head(i, replace(axis, count=count, last=axis.first + span - axis.dilation + 1))
    joined = replace(Axis.sliding(count, axis.count, blocks, dilation=apart), offset_unit=axis.offset_unit * axis.num)
    whole = pass_.tail(i, joined)
    elements = each.sinks
    partials = [builder.scratch(element, each.outputs) for element in elements]
    reduce(builder, each, sources, partials)
    if not left_over:
        reduce(builder, whole, partials, sinks)
        return
    pair = [builder.scratch(element, 2 * pass_.outputs) for element in elements]
    reduce(builder, whole.head(i, joined), partials, pair)
    rest = pass_.head(i, replace(axis, first=axis.first + blocks * span))
    reduce(builder, rest, sources, [view.skip(pass_.outputs) for view in pair])
    both = replace(Axis.whole(2), offset_unit=axis.offset_unit * blocks * span)
    reduce(builder, pass_.joining(both), pair, sinks)
