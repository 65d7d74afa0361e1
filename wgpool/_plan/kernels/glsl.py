"""The three founding kernels in shaders_glsl/, which serve float32 and float16."""

import functools
import math
import struct
from dataclasses import replace

from ..._program import Limits, Shader, ceil_div
from ..._shaders.loader import Source
from ..._shaders.templates import shader_directory
from ..axis import Axis
from ..builder import Builder, View
from ..cells import F32
from ..passes import Pass
from ..rules import Rule
from .launch import Bound, Launch
from .params import words
from .teams import MAX_TOTAL_TRIPS, MAX_TRIPS

PART_TAPS = MAX_TRIPS
# The last stage of a global reduction adds at most this many partial results.
LAST_PARTIALS = 32
OPS = {"max": 0, "sum": 1, "min": 2}


@functools.lru_cache(maxsize=128)
def shader(name: str, limits: Limits, constants: tuple[tuple[str, int], ...] = (), **defines: object) -> Shader:
    source = Source.read(shader_directory("glsl") / name, "glsl", {"WORKGROUP": limits.workgroup, **defines})
    return source.shader(dict(constants), limits)


def knows(rule: Rule) -> bool:
    floats = all(cell.code in ("f2", "f4") for cell in (rule.source, rule.sink))
    return floats and rule.op in OPS and not (rule.tag or rule.absolute or rule.powered or rule.rooted)


def design(step: Pass, limits: Limits) -> Launch | None:
    if not knows(step.rule):
        return None
    axes = [part for axis in step.axes for part in _unparted(axis)]
    busy = [i for i, axis in enumerate(axes) if axis.tally or not axis.is_plain] or [len(axes) - 1]
    window, inner = axes[busy[0] : busy[-1] + 1], math.prod(axis.size for axis in axes[busy[-1] + 1 :])
    if len(window) == 1 and window[0].is_partition and window[0].taps > 1 and not window[0].tally:
        return _global(step, limits, window[0].taps, inner)
    return _pool2d(step, limits, [Axis.plain(1), *window][-2:], inner) if len(window) <= 2 else None


def _unparted(axis: Axis) -> list[Axis]:
    """The parts of windows that cover an axis are windows over each of those."""
    if axis.span and replace(axis, parts=1, span=0).is_partition:
        return [Axis.plain(axis.count), Axis.sliding(axis.last, axis.parts, axis.span, axis.span)]
    return [axis]


def _divisor(step: Pass) -> bytes:
    return struct.pack("<f", -step.divisor if step.rule.negated else step.divisor)


def _types(rule: Rule) -> dict[str, int]:
    return {"IN_HALF": int(rule.source.size == 2), "OUT_HALF": int(rule.sink.size == 2)}


def _pool2d(step: Pass, limits: Limits, window: list[Axis], inner: int) -> Launch | None:
    rule, tallies = step.rule, [axis.tally or Axis.plain(axis.count) for axis in window]
    regular = all(axis.is_regular and axis.border == "skip" for axis in window)
    if not regular or step.taps > MAX_TOTAL_TRIPS or any(tally.den * tally.dilation > 1 for tally in tallies):
        return None
    params = words(step.outputs, inner, OPS[rule.op], rule.floored) + _divisor(step)
    for axis, tally in zip(window, tallies, strict=True):
        params += words(axis.size, axis.count, axis.extent, axis.num, -axis.first, axis.dilation)
        params += words(tally.size, tally.extent, tally.num, -tally.first)
    groups = ceil_div(step.outputs * rule.sink.size, 4 * limits.workgroup)

    def emit(plan: Builder, bound: Bound) -> None:
        plan.dispatch(
            shader("pool2d.comp", limits, **_types(rule)), bound, params, groups, 2 * step.outputs * step.taps
        )

    return Launch(emit, groups)


def _global(step: Pass, limits: Limits, cells: int, inner: int) -> Launch:
    packs, op = ceil_div(step.outputs, 4), OPS[step.rule.op]

    def emit(plan: Builder, bound: Bound) -> None:
        source, length, channels, apart = bound[0], cells, step.outputs, inner
        while source is bound[0] or length > LAST_PARTIALS:
            parts = ceil_div(length, PART_TAPS)
            partials = plan.scratch(F32, 4 * packs * parts), 4 * packs * parts
            stage = shader("global_partial.comp", limits, IN_HALF=int(source[0].cell.size == 2), OP=op)
            groups = ceil_div(packs * parts, limits.workgroup)
            plan.dispatch(stage, [source, partials], words(channels, length, apart, parts), groups)
            source, length, channels, apart = partials, parts, 4 * packs, 4
        # The few possible lengths are worth a pipeline each; the other sizes come as push constants.
        known = ("w", length), ("cstep", length)
        last = shader("global_pool.comp", limits, known, OUT_HALF=_types(step.rule)["OUT_HALF"], OP=op)
        params = words(0, packs, 0, step.outputs) + _divisor(step)
        plan.dispatch(last, [source, bound[1]], params, ceil_div(packs, limits.workgroup))

    return Launch(emit, ceil_div(packs * ceil_div(cells, PART_TAPS), limits.workgroup))


def shift(plan: Builder, view: View, cells: int, row: int, pad: int, width: int) -> None:
    size = view.cell.size
    batch = math.lcm(row * size, 4) // 4  # the words of the fewest rows that end on one
    groups = ceil_div(ceil_div(cells * size, 4 * batch), plan.limits.workgroup)
    kernel = shader("tensor_shift.comp", plan.limits, BITS=8 * size)
    for stop in range(batch, 0, -MAX_TOTAL_TRIPS):
        params = words(cells, row, pad, width, batch, max(0, stop - MAX_TOTAL_TRIPS), stop)
        plan.dispatch(kernel, [(view, cells)], params, groups)
