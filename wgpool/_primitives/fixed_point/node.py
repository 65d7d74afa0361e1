"""Steps of a dilation or an erosion, repeated until nothing changes. The elements are packed, 32 to a word.

An erosion is the dilation of the complement, so the bits are inverted on the way in and out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._form import Form, NDArray
from ..._ir import U32, Node
from ..._plan.builder import Arrays, Builder, Placed, View
from ..._program import ceil_div
from ..._shaders.templates import wgsl
from ..window.kernels.launch import power_of_two_above


@dataclass(frozen=True)
class FixedPoint(Node):
    """Repeats `x[i] = any(x[i + offsets])` wherever `mask[i]` is true; or `all`, unless it `grows`.

    `x` and `mask` have one axis. Arrays of more axes come with a border between their rows, so that a tap is at the
    same offset from every element.
    """

    offsets: bytes  # int64, ascending
    grows: bool
    fill: bool  # what lies beyond the ends of `x`
    row: int  # the elements from one row to the next, which only guides the kernel

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        iterate(self, builder, inputs, results)

    def describe(self) -> str:
        return f"{'dilation' if self.grows else 'erosion'} until nothing changes"


# The kernels hold this many elements in a word.
WORD = 32
# The steps of one turn of the loop. They go to and fro between two arrays, so this is even.
STEPS = 4
# An invocation owns a word in each of this many rows.
MAX_ROWS = 8
# One dispatch reads at most this many taps, and at most this many words apart.
MAX_TAPS, MAX_SPAN = 1024, 1 << 26
# What carrying changes once costs for each word, as `Dispatch.work` counts.
TRIP_WORK = 4
ONES = 0xFFFFFFFF
ENDLESS = (
    "the steps go round in a cycle and never reach a fixed point, as they can when the structure lacks its own centre; "
    "give a number of iterations"
)


def iterate(node: "FixedPoint", builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    plan = _Plan(node, builder, inputs[0].form.size)
    state, other, mask = plan.bits(), plan.bits(), plan.bits()
    inverted = 0 if node.grows else ONES
    border = (ONES if node.fill else 0) ^ inverted
    for bits in state, other:
        plan.fill_margins(bits, border)
    plan.convert("pack", inputs[0].view, state, inverted, border)
    plan.convert("pack", inputs[1].view, mask)
    # Without its centre a window can also clear elements, so an earlier state is kept, to see whether it comes back.
    earlier = None if plan.has_centre else plan.bits()
    with builder.loop(plan.status, ENDLESS):
        for step in range(STEPS):
            plan.step(state, mask, other, is_last=step == STEPS - 1)
            state, other = other, state
        plan.judge(state, earlier)
    plan.convert("unpack", results[0].view, state, inverted)


class _Plan:
    def __init__(self, node: "FixedPoint", builder: Builder, elements: int) -> None:
        self.builder, self.elements, self.words = builder, elements, ceil_div(elements, WORD)
        offsets, limits = np.frombuffer(node.offsets, np.int64), builder.limits
        self.has_centre = 0 in offsets
        self.margin = int(np.abs(offsets).max(initial=0)) // WORD + 2
        self.pitch = ceil_div(node.row, WORD)
        neighbours = [row * self.pitch * WORD + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
        self.near = sum(1 << i for i, offset in enumerate(neighbours) if offset in offsets)
        self.rows = max(1, min(MAX_ROWS, limits.shared_bytes // (8 * limits.workgroup)))
        # A dispatch writes one piece of the words, and reads a range that is longer by the span of its taps.
        room = builder.room(U32)
        self.piece = max(1, min(self.words, room // 2, builder.max_groups * limits.workgroup // 4))
        self.tables = list(self._tables(offsets, min(room - self.piece - 1, MAX_SPAN)))
        builder.expect(STEPS * len(self.tables) * ceil_div(self.words, self.piece))
        self.status = builder.scratch(U32, 4, bytes(16))

    def _tables(self, offsets: NDArray, span: int) -> Iterator[tuple[View, int, range]]:
        """The taps in groups: each one's table, its length, and the words that it reads, relative to a word."""
        most = min(MAX_TAPS, self.builder.capacity(U32))
        if not offsets.size:
            yield self.builder.scratch(U32, 1), 0, range(1)
        while offsets.size:
            low = int(offsets[0]) // WORD
            count = int(np.searchsorted(offsets[:most], (low + span) * WORD))
            table, offsets = (offsets[:count] - low * WORD).astype(np.uint32), offsets[count:]
            reach = range(low, low + int(table[-1]) // WORD + 2)
            yield self.builder.scratch(U32, count, table.tobytes()), count, reach

    def bits(self) -> View:
        """A new array of words, with margins at both ends for the taps that reach beyond it."""
        return self.builder.scratch(U32, self.words + 2 * self.margin).skip(self.margin)

    def _pieces(self, words: int) -> Iterator[tuple[int, int]]:
        return ((start, min(self.piece, words - start)) for start in range(0, words, self.piece))

    def _bound(self, bits: View, start: int, count: int) -> tuple[tuple[View, int], int]:
        """A binding that holds these words, and the place of the first in it."""
        view, first = self.builder.aligned(bits.skip(start))
        return (view, first + count), first

    def _groups(self, invocations: int) -> int:
        return ceil_div(invocations, self.builder.limits.workgroup)

    def fill_margins(self, bits: View, border: int) -> None:
        shader = wgsl("fixed_point/bits", self.builder.limits, stage="fill")
        for end in -self.margin, self.words:
            for start, count in self._pieces(self.margin):
                words, first = self._bound(bits, end + start, count)
                params = {"elements": count * WORD, "first": first, "inverted": 0, "border": border}
                self.builder.dispatch(shader, [words], params, self._groups(count))

    def convert(self, stage: str, bools: View, bits: View, inverted: int = 0, border: int = 0) -> None:
        """Packs the bools into the bits, or unpacks them from there."""
        builder = self.builder
        shader, alignment = wgsl("fixed_point/bits", builder.limits, stage=stage), max(builder.limits.alignment, WORD)
        most = min(builder.capacity(bools.element), builder.max_groups * builder.limits.workgroup * WORD)
        most -= most % alignment
        for start in range(0, self.elements, most):
            elements = min(most, self.elements - start)
            words, first = self._bound(bits, start // WORD, count := ceil_div(elements, WORD))
            params = {"elements": elements, "first": first, "inverted": inverted, "border": border}
            builder.dispatch(shader, [words, (bools.skip(start), elements)], params, self._groups(count))

    def step(self, source: View, mask: View, sink: View, is_last: bool) -> None:
        builder, workgroup = self.builder, self.builder.limits.workgroup
        shader = wgsl("fixed_point/fixed_point_step", builder.limits, rows=self.rows)
        for start, count in self._pieces(self.words):
            width, height = min(self.pitch, count), ceil_div(ceil_div(count, self.pitch), self.rows)
            # A workgroup's tile is about square in elements, unless the array is too low or too narrow for that.
            across = power_of_two_above(max(1, math.isqrt(workgroup * self.rows // WORD)))
            across = min(max(across, workgroup // power_of_two_above(height)), power_of_two_above(width))
            down, tiles_across = workgroup // across, ceil_div(width, across)
            (before, first), (free, _), (after, _) = (self._bound(bits, start, count) for bits in (source, mask, sink))
            for number, (table, taps, reach) in enumerate(self.tables):
                read, first_read = self._bound(source, start + reach.start, count + len(reach) - 1)
                ends = number == len(self.tables) - 1
                trips = 2 * max(across, down) if ends and self.has_centre else 0
                params = {"words": count, "first": first, "first_read": first_read, "taps": taps, "pitch": width}
                params |= {"across": across, "tiles_across": tiles_across, "trips": trips}
                params |= {"near": self.near, "continues": int(number > 0), "reports": int(ends and is_last)}
                bound = [read, before, free, (table, taps), after, (self.status, 4)]
                work = count * (4 + 2 * taps + TRIP_WORK * trips)
                builder.dispatch(shader, bound, params, tiles_across * ceil_div(height, down), work)

    def judge(self, state: View, earlier: View | None) -> None:
        """Sets the loop's flag."""
        builder, status = self.builder, (self.status, 4)
        if earlier:
            shader = wgsl("fixed_point/fixed_point_watch", builder.limits, stage="compare")
            for start, count in self._pieces(self.words):
                (now, first), (then, _) = (self._bound(bits, start, count) for bits in (state, earlier))
                builder.dispatch(shader, [status, now, then], {"words": count, "first": first}, self._groups(count))
        shader = wgsl("fixed_point/fixed_point_watch", builder.limits, stage="judge")
        builder.dispatch(shader, [status], {"may_cycle": int(earlier is not None)}, 1)
