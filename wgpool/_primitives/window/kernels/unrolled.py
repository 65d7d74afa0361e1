"""unrolled.wgsl: small windows, compiled in. Sizes stay parameters, so one shader serves many shapes."""

import math
from dataclasses import replace

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, reduction, stores_halves, vector_elements
from .tile_axis import tile_axis, with_swaps
from .tile_shape import MAX_PITCH, overlapping_axes, overlaps, tile_shape

MAX_AXIS_TAPS = 15
MAX_AXES = 5
# Adaptive windows repeat with a period, and a tile holds whole periods.
MAX_PERIOD = 8
# Each ratio of sizes is a shader of its own, which only the smallest such windows repay.
MAX_PERIODIC_TAPS = 8
# The words that one invocation may load, by the registers that it has. Compilers load most before using any.
MAX_TILE_WORDS = {256: 640, 128: 160}
# By the size of an element: the bytes loaded for an output at which this kernel is as slow as slide.wgsl at its best.
FREE_BYTES = {1: 7.5, 2: 16, 4: 18, 8: 30, 16: 60}
# Times that an element is loaded, by tiles on different rows. Beyond this a pass for each axis is faster.
MAX_REREADS = 8.5


@kernel("unrolled", "blocks")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if len(pass_.axes) > MAX_AXES or not pass_.elements:
        return None
    for axis in pass_.axes:
        if axis.span or axis.den > MAX_PERIOD or axis.all_taps > MAX_AXIS_TAPS:
            return None
        if (axis.den > 1 and axis.extent > MAX_PERIODIC_TAPS) or axis.is_broadcast:
            return None
    # A row of narrow pixels is taken as a row of elements, which can be loaded and stored in whole vectors.
    (pixels, channels), size = pass_.as_pixels(), pass_.source.size
    if channels > 1 and size < 4 and (channels * size % 4 or overlaps(pixels.axes[-1])):
        return _design(pixels, limits, channels) or _design(pass_, limits, 1)
    return _design(pass_, limits, 1)


def _design(pass_: Pass, limits: Limits, channels: int) -> Launch | None:
    inner = pass_.axes[-1]
    shape, vector = tile_shape(pass_, limits, channels)
    word = 4 // min(element.size for element in pass_.sources)
    reads = (vector, True) if vector >= word else (word, False)
    run = vector_elements(pass_.sinks, shape[-1] * channels, inner.count * channels)
    writes = (run, True) if run * min(element.size for element in pass_.sinks) >= 4 else (shape[-1] * channels, False)
    if inner.num * pass_.source.size > MAX_PITCH and (inner.taps >= 8 or inner.den > 1):
        return None
    # A long period's results would be stored an element at a time, far from the neighbours'.
    if inner.den > 3 and (run == 1 or not writes[1]) and len(pass_.sources) == 1:
        return None
    tiles = [tile_axis(axis, count) for axis, count in zip(pass_.axes[:-1], shape, strict=False)]
    if not (row := with_swaps(inner, tile_axis(inner, shape[-1], vector, channels), reads[0])):
        if channels > 1:
            return None
        row, reads = tile_axis(inner, shape[-1]), (1, True)
    tiles.append(row)
    elements = math.prod(len(tile.elements) for tile in tiles)
    rereads = math.prod(len(tile.elements) / max(tile.step, tile.outputs) for tile in tiles[:-1])
    # A run that is not aligned takes two loads a word.
    loads = elements * (1 if reads[1] else 2)
    # A large tile of such runs is slower than two passes for an extreme, whose partial results stay narrow.
    if (loads if pass_.wrapped.idempotent else elements) * pass_.wrapped.words > MAX_TILE_WORDS[limits.registers]:
        return None
    if rereads > MAX_REREADS and len(pass_.windowed) > 1:
        return None

    flat = Axis(inner.size * channels, inner.count * channels, border=inner.border, counted=inner.counted)
    axes = (
        *pass_.axes[:-1],
        inner if channels == 1 else replace(flat, offset_unit=inner.offset_unit, offset_mask=inner.offset_mask),
    )
    per_axis = [ceil_div(axis.count, tile.outputs) for axis, tile in zip(axes, tiles, strict=True)]
    items = math.prod(per_axis)
    outer = [axis.unmasked() if pass_.wrapped.idempotent else axis for axis in axes[:-1]]
    loaded = items * loads * pass_.source.size / pass_.outputs / channels
    # Stores are dear if atomic, or of a few channels at a time.
    scattered = not (writes[1] or stores_halves(pass_, limits)) or (channels == 1 and pass_.as_pixels()[1] > 1)
    # A large tile takes many registers, which small workgroups pack better.
    workgroup = min(limits.workgroup, 128) if overlapping_axes(pass_) > 1 else limits.workgroup
    return reduction(
        "window/unrolled",
        replace(pass_, axes=axes),
        limits,
        {"items": items},
        ceil_div(items, workgroup),
        items * elements,
        loaded / FREE_BYTES[pass_.source.size] + scattered,
        items=per_axis,
        axes=tuple(map(AxisVariant.of, (*outer, axes[-1]))),
        tiles=tuple(tiles),
        divisor=pass_.constant_divisor,
        reads=reads,
        writes=writes,
        workgroup=workgroup,
    )
