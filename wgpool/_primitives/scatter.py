"""Counts elements into the slots of a table: by their value, by the bin that they lie in, or by a byte of their key.

Counts are exact in any order, so results repeat bit for bit. Each block of a large input gives its own table.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from .._form import Form, NDArray
from .._ir import I64, Axis, Link, Region, Split, Value
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder, Placed
from .._plan.lower import lower_as
from .._plan.strided import in_c_order, zero
from .._program import Limits, ceil_div
from .._shaders.templates import wgsl
from .copy.nodes import Zeros, constant
from .copy.reshaping import reshape
from .lookup import Guess, Search
from .window.reductions import reduction

# The elements that one invocation visits. More would leave too few workgroups, and fewer too many tables to merge.
TAPS = 128
LOCAL_WORDS, MOST_COPIES = 2048, 16
# A longer table, such as that of a camera's 12 bits, still gains by workgroup memory, if each workgroup fills it well.
MOST_LOCAL_WORDS, LONG_TAPS = 8192, 384
DIGIT_VALUES = 256


@dataclass(frozen=True)
class Scatter(Bounded):
    """The result has an axis of blocks for each axis of the first input, and a last one for each block's table.

    That input holds the numbers of the slots, and those beyond the table are dropped. A second input is one of these:

    - With a `search`, sorted edges. The slot of an element is then its place among them.
    - With a `shift`, a last axis of prefixes for each block, or one for all the blocks along an axis. For each prefix
      that the key of an element starts with, the byte of that key at `shift` picks one of 256 slots.
    """

    blocks: tuple[int, ...]  # their length along each axis
    slots: int
    origin: int = 0  # the number of the table's first slot
    search: Search | None = None
    shift: int | None = None

    def _windows(self, x: Form) -> list[Axis]:
        return [Axis.sliding(n, ceil_div(n, k), k, k) for n, k in zip(x.shape, self.blocks, strict=True)]

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of((*(axis.count for axis in self._windows(inputs[0])), self.slots), I64.dtype),)

    def describe(self) -> str:
        return "histogram" if self.search else "count digits" if self.shift is not None else "count"

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(i, 0, i, axis) for i, axis in enumerate(self._windows(inputs[0]))]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        *blocks, (slots,) = region
        needed = [tuple(axis.cropped(run)[1] for axis, (run,) in zip(self._windows(inputs[0]), blocks, strict=True))]
        for second in inputs[1:]:
            sides = zip(second.shape, blocks if self.shift is not None else [], strict=False)
            for_blocks = (runs if size > 1 else (range(1),) for size, runs in sides)
            needed.append((*for_blocks, (range(second.shape[-1]),)))
        return replace(self, slots=len(slots), origin=self.origin + slots.start), needed

    def global_axes(self, *inputs: Form) -> list[int]:
        """Each block gives a whole table, which does not pay if the input is small beside that."""
        x = inputs[0]
        return [i for i, size in enumerate(x.shape) if self.blocks[i] >= size > 1 and 4 * x.size > self.slots]

    def partial_size(self, *inputs: Form) -> int:
        return self.slots

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        partial = replace(self, blocks=tuple(blocks.get(i, own) for i, own in enumerate(self.blocks)))(*inputs)
        windows = {i: Axis.whole(partial.shape[i]) for i in blocks}
        return Split((partial,), (reduction(partial, "sum", windows, dtype=I64.dtype),))

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        """The kernel takes blocks of one shape, so the shorter ones at the end of an axis go by themselves."""
        if (search := self.search) and inputs[1].form.size > builder.capacity(inputs[1].view.element):

            def searched_first(x: Value, edges: Value) -> list[Value]:
                return [replace(self, search=None)(reshape(search(edges, x), x.shape))]

            lower_as(searched_first, builder, inputs, results)
            return
        for i, (size, block) in enumerate(zip(inputs[0].form.shape, self.blocks, strict=True)):
            if size > block and size % block:
                self.lower_apart(builder, inputs, results, i, size // block)
                return
        super().lower(builder, inputs, results)

    def _local(self, limits: Limits) -> int:
        """The words of workgroup memory."""
        most = min(MOST_LOCAL_WORDS, limits.shared_bytes // 4)
        is_long = self.shift is None and LOCAL_WORDS < self.slots <= most
        return min(1 << (self.slots - 1).bit_length() if is_long else LOCAL_WORDS, most)

    def _lines(self, x: Form, limits: Limits) -> tuple[int, int, int]:
        """How many blocks there are, the elements of each, and how many of those a workgroup takes."""
        lines = math.prod(axis.count for axis in self._windows(x))
        # Old drivers end an invocation's loops early, and there is one over many prefixes for each element.
        taps = max(TAPS * LOCAL_WORDS // (self.origin + self.slots), 4)
        return (
            lines,
            x.size // lines,
            limits.workgroup
            * (min(taps, TAPS) if self.shift is not None else LONG_TAPS if self._local(limits) > LOCAL_WORDS else TAPS),
        )

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        lines, length, span = self._lines(inputs[0], limits)
        return lines * ceil_div(length, span)

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (x, *second), (table,), limits = inputs, results, builder.limits
        (lines, length, span), keyed = self._lines(x.form, limits), x.view.element
        local = self._local(limits)
        copies = min(local // self.slots, MOST_COPIES)
        groups = self.workgroups(limits, x.form)
        variant: dict[str, Any] = {"slot_by": "index", "targets": 0, "local": copies and local}
        params: dict[str, Any] = {"groups": groups, "spans": groups // lines, "span": span, "length": length}
        params |= {"slots": self.slots, "origin": self.origin, "copy_bits": max(copies.bit_length() - 1, 0)}
        if self.search:
            variant |= {"slot_by": "edges", **self.search.variant()}
            params |= self.search.params(second[0].form.size)
        elif self.shift is not None:
            prefixes, targets = second[0], second[0].form.shape[-1]
            form = Form.of((*table.form.shape[:-1], targets), prefixes.form.dtype)
            second = [in_c_order(builder, Placed(prefixes.view, form, prefixes.broadcast_strides(form.ndim)))]
            are_held = copies and self.slots == targets * DIGIT_VALUES
            variant |= {"slot_by": "digit", "targets": targets if are_held else 0}
            params |= {"targets": targets, "shift": self.shift, "prefix_mask": -DIGIT_VALUES << self.shift}
        shader = wgsl("scatter/scatter", limits, keyed=keyed, run=4 // keyed.words, **variant)
        zero(builder, table.view, table.form.size)
        bound = [(each.view, each.form.size) for each in (self._in_lines(builder, x), *second, table)]
        builder.dispatch(shader._replace(loops_end=True, in_bounds=True), bound, params, groups, 8 * x.form.size)

    def _in_lines(self, builder: Builder, x: Placed) -> Placed:
        """The blocks one after another, each with its axes in the order that they have in memory."""
        lengths, order = list(map(min, x.form.shape, self.blocks)), x.form.order
        shape = *(n // k for n, k in zip(x.form.shape, lengths, strict=True)), *(lengths[i] for i in order)
        strides = *(k * stride for k, stride in zip(lengths, x.strides, strict=True)), *(x.strides[i] for i in order)
        return in_c_order(builder, Placed(x.view, Form.of(shape, x.form.dtype), strides))


def bincount(indices: Value, slots: int) -> Value:
    """An index beyond the table counts for nothing."""
    if not indices.form.size or not slots:
        return Zeros(Form.of((slots,), I64.dtype))()
    return reshape(Scatter(indices.shape, slots)(indices), (slots,))


def histogram(x: Value, edges: NDArray, bins: int) -> Value:
    """How many elements lie from each edge up to the next. The edges have the dtype of `x`, and may end early."""
    if not x.form.size or not edges.size:
        return Zeros(Form.of((bins,), I64.dtype))()
    search = Search(0, len(edges), counts_equal=True, guess=Guess.of(edges))
    return reshape(Scatter(x.shape, bins, 1, search)(x, constant(edges)), (bins,))


def digit_counts(x: Value, prefixes: Value, axes: tuple[int, ...], shift: int) -> Value:
    """For each line along some axes and each of its prefixes, how many keys go on with each value of a byte.

    A key orders as its element does, and lies in the high end of 32 or 64 bits: see numbers/keys.wgsl.
    """
    blocks, targets = tuple(size if i in axes else 1 for i, size in enumerate(x.shape)), prefixes.shape[-1]
    counts = Scatter(blocks, targets * DIGIT_VALUES, shift=shift)(x, prefixes)
    return reshape(counts, (*counts.shape[:-1], targets, DIGIT_VALUES))
