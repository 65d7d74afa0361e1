"""The kernels in shaders_glsl/, which serve float32 and float16.

All the passes of a call are then theirs, so they hand on partial results in their own way: as floats.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...._ir import F16, F32, Axis
from ...._plan.builder import Bound, Builder, View
from ...._plan.kernels import kernel
from ...._program import Limits, Shader, ceil_div
from ...._shaders.loader.blocks import Block
from ...._shaders.loader.glsl import GlslSource
from ...._shaders.loader.preprocess import read_source
from ...._shaders.loader.source import Build
from ...._shaders.templates import shader_directory
from ..passes import Pass
from ..reducers import Extreme, Reducer, Sum
from .launch import Launch
from .teams import MAX_TOTAL_TRIPS, MAX_TRIPS

PART_TAPS = MAX_TRIPS
# The last stage of a global reduction adds at most this many partial results.
LAST_PARTIALS = 32


class Compiled(NamedTuple):
    shader: Shader
    block: Block

    def pack(self, params: Mapping[str, Any]) -> bytes:
        return self.block.pack({"first_group": 0, **params})

    def dispatch(self, builder: Builder, bound: Bound, params: Mapping[str, Any], groups: int, work: int = 0) -> None:
        builder.dispatch(self.shader, bound, self.pack(params), groups, work)


@functools.lru_cache(maxsize=128)
def compiled(name: str, limits: Limits, constants: tuple[tuple[str, int], ...] = (), **defines: object) -> Compiled:
    path, build = shader_directory("glsl") / name, Build({"WORKGROUP": limits.workgroup, **defines}, dict(constants))
    source = GlslSource(read_source(path), build, path)
    assert source.block
    return Compiled(source.shader(limits), source.block)


def op_number(reducer: Reducer) -> int:
    """As in common/reduce.glsl."""
    return (2 if reducer.least else 0) if isinstance(reducer, Extreme) else 1


def knows(pass_: Pass) -> bool:
    reducer = pass_.wrapped.reducer
    plain = isinstance(reducer, Sum) or (isinstance(reducer, Extreme) and not reducer.absolute)
    return plain and not pass_.wrapped.tag and {reducer.source, reducer.sink} <= {F16, F32}


@kernel("glsl", "glsl", ".comp")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not knows(pass_):
        return None
    axes = [part for axis in pass_.axes for part in _unparted(axis)]
    busy = [i for i, axis in enumerate(axes) if axis.counted or not axis.is_plain] or [len(axes) - 1]
    window, inner = axes[busy[0] : busy[-1] + 1], math.prod(axis.size for axis in axes[busy[-1] + 1 :])
    if len(window) == 1 and window[0].is_partition and window[0].taps > 1 and not window[0].counted:
        return _global(pass_, limits, window[0].taps, inner)
    return _pool2d(pass_, limits, [Axis.plain(1), *window][-2:], inner) if len(window) <= 2 else None


def _unparted(axis: Axis) -> list[Axis]:
    """The parts of windows that cover an axis are windows over each of those."""
    if axis.span and replace(axis, parts=1, span=0).is_partition:
        return [Axis.plain(axis.count), Axis.sliding(axis.last, axis.parts, axis.span, axis.span)]
    return [axis]


def _finishes_with(pass_: Pass, flag: str) -> bool:
    return not pass_.writes_partial and getattr(pass_.wrapped.reducer, flag, False)


def _divisor(pass_: Pass) -> int:
    return -pass_.divisor if _finishes_with(pass_, "negated") else pass_.divisor


def _pool2d(pass_: Pass, limits: Limits, window: list[Axis], inner: int) -> Launch | None:
    counts = [axis.counted or Axis.plain(axis.count) for axis in window]
    regular = all(axis.is_regular and axis.border == "skip" for axis in window)
    if not regular or pass_.taps > MAX_TOTAL_TRIPS or any(counted.den * counted.dilation > 1 for counted in counts):
        return None
    groups = ceil_div(pass_.outputs * pass_.sink.size, 4 * limits.workgroup)

    def emit(builder: Builder, bound: Bound) -> None:
        params = {"outputs": pass_.outputs, "inner": inner, "op": op_number(pass_.wrapped.reducer)}
        params |= {"finite_if_empty": _finishes_with(pass_, "finite_if_empty"), "divisor": _divisor(pass_)}
        sides = zip("yx", ("height", "width"), ("rows", "columns"), window, counts, strict=True)
        for letter, size, count, axis, counted in sides:
            params |= {count: axis.count, f"dilation_{letter}": axis.dilation}
            for prefix, each in ("", axis), ("counted_", counted):
                params |= {f"{prefix}{size}": each.size, f"{prefix}extent_{letter}": each.extent}
                params |= {f"{prefix}stride_{letter}": each.num, f"{prefix}pad_{letter}": -each.first}
        pool = compiled("pool2d.comp", limits, IN_HALF=int(pass_.source.size == 2), OUT_HALF=int(pass_.sink.size == 2))
        pool.dispatch(builder, bound, params, groups, 2 * pass_.outputs * pass_.taps)

    return Launch(emit, groups)


def _global(pass_: Pass, limits: Limits, elements: int, inner: int) -> Launch:
    packs, op = ceil_div(pass_.outputs, 4), op_number(pass_.wrapped.reducer)

    def emit(builder: Builder, bound: Bound) -> None:
        source, length, channels, apart = bound[0], elements, pass_.outputs, inner
        while source is bound[0] or length > LAST_PARTIALS:
            parts = ceil_div(length, PART_TAPS)
            partials = builder.scratch(F32, 4 * packs * parts), 4 * packs * parts
            stage = compiled("global_partial.comp", limits, IN_HALF=int(source[0].element.size == 2), OP=op)
            params = {"channels": channels, "elements": length, "inner": apart, "parts": parts}
            stage.dispatch(builder, [source, partials], params, ceil_div(packs * parts, limits.workgroup))
            source, length, channels, apart = partials, parts, 4 * packs, 4
        # The few possible lengths are worth a pipeline each; the other sizes come as push constants.
        known = ("w", length), ("cstep", length)
        last = compiled("global_pool.comp", limits, known, OUT_HALF=int(pass_.sink.size == 2), OP=op)
        params = {"w": 0, "c": packs, "cstep": 0, "channels": pass_.outputs, "size": _divisor(pass_)}
        last.dispatch(builder, [source, bound[1]], params, ceil_div(packs, limits.workgroup))

    return Launch(emit, ceil_div(packs * ceil_div(elements, PART_TAPS), limits.workgroup))


def shift(builder: Builder, view: View, elements: int, row: int, pad: int, width: int) -> None:
    size = view.element.size
    batch = math.lcm(row * size, 4) // 4  # the words of the fewest rows that end on one
    groups = ceil_div(ceil_div(elements * size, 4 * batch), builder.limits.workgroup)
    mover = compiled("tensor_shift.comp", builder.limits, BITS=8 * size)
    params = {"elements": elements, "row": row, "pad": pad, "width": width, "batch": batch}
    for stop in range(batch, 0, -MAX_TOTAL_TRIPS):
        words = {"first": max(0, stop - MAX_TOTAL_TRIPS), "stop": stop}
        mover.dispatch(builder, [(view, elements)], params | words, groups)
