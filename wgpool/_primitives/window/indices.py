"""indices.wgsl: from the offsets of maxima in their windows to indices in the array."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..._ir import Axis
from ..._plan.binding import bound_tiles
from ..._plan.builder import Builder, View
from ..._program import ceil_div
from ..._shaders.templates import wgsl
from .kernels.geometry import AxisVariant, axis_params


def offsets_to_indices(
    builder: Builder, windows: Sequence[Axis], strides: Sequence[int], base: int, offsets: View, out: View
) -> None:
    """The index of an element is `base` plus its coordinates times `strides`."""
    if not all(axis.count for axis in windows):
        return
    joined: list[tuple[Axis, int]] = []
    for axis, stride in zip(windows, strides, strict=True):
        if joined and axis.is_plain and joined[-1][0].is_plain and joined[-1][1] == stride * axis.size:
            axis = Axis.plain(joined.pop()[0].size * axis.size)
        joined.append((axis, stride))
    workgroup = builder.limits.workgroup
    plain = [Axis.plain(axis.count) for axis, _ in joined]
    for tile, (source,), (sink,) in bound_tiles(builder, plain, [offsets], [out], builder.max_groups * workgroup):
        axes, first = [], base
        for (axis, stride), outputs in zip(joined, tile.outputs, strict=True):
            cropped, runs = replace(axis, counted=None).cropped(outputs)
            axes.append(cropped)
            first += runs[0].start * stride
        items = math.prod(axis.count for axis in axes)
        steps = [{"index_stride": stride} for _, stride in joined]
        params = {"items": items, "first_index": first, "axes": axis_params(axes), "steps": steps}
        variants = tuple(AxisVariant(edge="sloped" if axis.den > 1 else "straight") for axis in axes)
        shader = wgsl("window/indices", builder.limits, axes=variants, element=offsets.element)
        builder.dispatch(shader, [(source, items), (sink, items)], params, ceil_div(items, workgroup))
