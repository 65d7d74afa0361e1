"""How many windows one invocation of unrolled.wgsl takes along each axis."""

import math

from ...._ir import Axis
from ...._program import Limits, ceil_div
from ..passes import Pass
from .launch import stores_halves, vector_elements

# Bytes from one invocation's elements to its neighbour's. At twice this, cache lines are evicted half read.
MAX_PITCH = 32
# Bytes that an invocation should load, to pay for working out where it is.
LEAST_BYTES = 32


def _row(pass_: Pass, limits: Limits, channels: int) -> tuple[int, int]:
    """The windows of one invocation along the innermost axis, and the elements of one load.

    The widest load wins for which neighbouring invocations still read and write side by side.
    """
    inner = pass_.axes[-1]
    size = max(element.size for element in pass_.sources)
    word = max(1, 4 // min(element.size for element in pass_.sinks))
    stored = vector_elements(pass_.sinks, inner.count * channels)
    # Rows of narrow elements that do not end on words share words, so longer runs need fewer atomics.
    least, most = (2 * word, 4 * word) if stored < word else (word, stored * (2 if inner.num > inner.den else 1))
    if stored < word and stores_halves(pass_, limits) and len(pass_.sinks) == 1:
        least = most = word = 1 if inner.num > 2 * inner.den else 2
    vector = vector_elements(pass_.sources, inner.size * channels) if inner.border != "wrap" else 1
    if overlapping_axes(pass_) > 1:
        # Registers save more loads as further rows than as a longer one.
        enough = (2 if inner.is_plain else 8) // pass_.wrapped.words
        vector = min(vector, max(1, enough, 4 // min(element.size for element in pass_.sources)))
    # The lines of many rows stay in the cache only if a tile takes little of each.
    is_halved = inner.num % 2 and pass_.taps >= 9 * inner.taps and inner.num > 2 * inner.den
    pitch = MAX_PITCH // 2 if is_halved else MAX_PITCH
    while True:
        row = inner.den
        while (
            (row * inner.num // inner.den * channels) % vector
            or row * channels < (least if inner.num <= 2 * inner.den else word)
            or (row * channels % word and channels > 1)
        ):
            row *= 2
        is_short = row <= max(most, inner.den) and row * inner.num // inner.den * channels * size <= pitch
        if vector * size <= max(size, 4) or is_short:
            return row, vector
        vector //= 2


def overlaps(axis: Axis) -> bool:
    """Whether windows share enough elements for a tile of several to save loads."""
    return axis.den == axis.dilation == 1 and axis.extent > 2 * axis.num


def overlapping_axes(pass_: Pass) -> int:
    """Not counting the innermost."""
    return sum(map(overlaps, pass_.axes[:-1]))


def _rows(axis: Axis, most: int) -> int:
    """The number of overlapping windows, up to `most`, with which tiles load the fewest elements in all."""
    if axis.count > 8 * most:
        return most
    return min(range(1, most + 1), key=lambda n: ceil_div(axis.count, n) * (axis.hull(n) + 1))


def _accumulators(pass_: Pass) -> int:
    """With more than these, too few invocations fit on a multiprocessor. Cubes of windows save most by having more."""
    extents = [axis.extent for axis in pass_.axes[:-1] if overlaps(axis)]
    if len(extents) < 2:
        return 32
    size, longest = pass_.source.size, max(extents)
    if pass_.axes[-1].is_plain:
        return 48 if len(extents) > 2 else 30 if longest < 5 else 56 if longest > 5 and size >= 4 else 40
    return 32 if longest < 5 and size > 1 else 64 if size < 4 else 48


def tile_shape(pass_: Pass, limits: Limits, channels: int = 1) -> tuple[list[int], int]:
    """The windows of one invocation along each axis, and the elements of one load."""
    row, vector = _row(pass_, limits, channels)
    shape = [axis.den for axis in pass_.axes[:-1]] + [row]
    overlapping = overlapping_axes(pass_)
    for i in reversed(range(len(shape) - 1)):
        axis, outputs = pass_.axes[i], math.prod(shape) * channels
        along = zip(pass_.axes, shape, strict=True)
        loaded = math.prod(n * min(each.num, each.extent * each.den) / each.den for each, n in along)
        loaded *= channels * max(pass_.source.size, pass_.sink.size)
        if overlaps(axis):
            most = max(1, min(_accumulators(pass_), limits.registers // 4) // (outputs * pass_.wrapped.words))
            # The axes that are left share the accumulators. Outer ones get more: their rereads miss the nearest cache.
            if (left := sum(map(overlaps, pass_.axes[: i + 1]))) > 1:
                most = min(round(0.85 * most ** (1 / left)), 4 if overlapping == 2 else 2)
            shape[i] = _rows(axis, min(most, 2 * axis.extent if outputs < 4 or overlapping > 1 else axis.extent - 1))
        elif loaded < LEAST_BYTES and outputs < 8 and not any(map(overlaps, pass_.axes[i:-1])):
            shape[i] *= 2 if 2 * loaded >= LEAST_BYTES else 4
    # Narrow elements are dear to load from rows that are unaligned or padded, so there even shared faces are worth
    # saving.
    touching = [i for i, axis in enumerate(pass_.axes[:-1]) if axis.is_regular and axis.num < axis.taps == axis.extent]
    dear = pass_.source.size < 4 and (vector * pass_.source.size < 4 or any(pass_.axes[-1].overhang))
    if dear and len(touching) > 1 and not overlapping:
        shape[touching[0]] = 2
        if math.prod(shape) < 8:
            shape[touching[1]] = 2
    return shape, vector
