"""indices.wgsl: from the offsets of maxima in their windows to indices in the array."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..._program import ceil_div
from ..._shaders.templates import wgsl
from ..axis import Axis
from ..binding import bound_tiles
from ..builder import Builder, View
from ..passes import Pass
from .params import AxisVariant, pack


def offsets_to_indices(plan: Builder, step: Pass, strides: Sequence[int], base: int, offsets: View, out: View) -> None:
    """The index of a cell is `base` plus its coordinates times `strides`."""
    if not step.outputs:
        return
    joined: list[tuple[Axis, int]] = []
    for axis, stride in zip(step.axes, strides, strict=True):
        if joined and axis.is_plain and joined[-1][0].is_plain and joined[-1][1] == stride * axis.size:
            axis = Axis.plain(joined.pop()[0].size * axis.size)
        joined.append((axis, stride))
    workgroup = plan.limits.workgroup
    plain = [Axis.plain(axis.count) for axis, _ in joined]
    for tile, (source,), (sink,) in bound_tiles(plan, plain, [offsets], [out], plan.max_groups * workgroup):
        axes, first = [], base
        for (axis, stride), outputs in zip(joined, tile.outputs, strict=True):
            cropped, runs = replace(axis, tally=None).cropped(outputs)
            axes.append(cropped)
            first += runs[0].start * stride
        items = math.prod(axis.count for axis in axes)
        anchors = [(0, 0, stride, stride >> 32, 0, 0, 0, 0) for _, stride in joined]
        params = pack(replace(step, axes=tuple(axes)), items, extra=(first, first >> 32), anchors=anchors)
        variants = tuple(AxisVariant(edge="sloped" if axis.den > 1 else "straight") for axis in axes)
        shader = wgsl("indices", plan.limits, axes=variants, cell=offsets.cell)
        plan.dispatch(shader, [(source, items), (sink, items)], params, ceil_div(items, workgroup))
