"""Reduces elements by their labels: to counts and sums, or to extremes. `_frontend/by_label.py` reads the tables.

Floats are summed in fixed point: float32 exactly, and float64 below the greatest magnitude of its own label. So all
sums are those of integers, and neither the order nor the tiles can change a bit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._form import Form, NDArray
from .._ir import I64, U32, Axis, Box, Link, Region, Split, Value
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._plan.host_merge import HostMerge
from .._plan.lower import lower_as
from .._plan.strided import dense, in_c_order, zero
from .._program import Limits, ceil_div, round_up
from .._shaders.templates import wgsl
from .blocks import Blocks, Blockwise, PerBlock
from .window.reductions import reduction

# The rows of an invocation's strip. measure.wgsl has room for the sum of at most 64.
STRIP_ROWS = 32
# An array whose rows are too short or too few is walked as if they had this length.
USUAL_PITCH = 128
# A small table is copied until it has about this many slots, or a slot for so many elements.
ENOUGH_SLOTS, ELEMENTS_A_SLOT = 1 << 14, 1 << 10
# These hold a sum of float32 in units of the least subnormal.
FLOAT32_LIMBS = 9


@dataclass(frozen=True)
class Measure(Bounded, Blockwise):
    """Gives a row for each label from `origin` on, and drops the elements with any other. See measure.wgsl for a row.

    Its inputs are the labels; then any values, of the same shape; and for a sum of float64, their table of extremes.
    """

    op: str  # "sums" or "extremes"
    slots: int
    cells: int  # of a row
    origin: int = 0
    axes: tuple[tuple[int, int], ...] = ()  # those whose indices are reduced too, each with the first element's index
    takes_large_blocks = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of((self.slots, self.cells), (U32 if self.op == "extremes" else I64).dtype),)

    def describe(self) -> str:
        return f"{self.op} by label"

    def follows(self, *inputs: Form) -> list[Link]:
        return []

    def widened(self, region: Region) -> Region:
        return region[0], (range(self.cells),)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        (slots,), whole = region[0], tuple((range(size),) for size in inputs[0].shape)
        needed = whole, whole, ((slots,), (range(2),))
        return replace(self, slots=len(slots), origin=self.origin + slots.start), needed[: len(inputs)]

    def for_box(self, box: Box) -> Self:
        return replace(self, axes=tuple((i, start + box[i].start) for i, start in self.axes))

    def global_axes(self, *inputs: Form) -> list[int]:
        """Each block gives a whole table, which does not pay if the input is small beside that."""
        return [i for i, size in enumerate(inputs[0].shape) if size > 1 and 4 * inputs[0].size > self.slots]

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        shape = inputs[0].shape
        cut = Blocks(shape, tuple(blocks.get(i, size) for i, size in enumerate(shape)))
        partial = PerBlock(self, cut, len(inputs[:2]))(*inputs)
        return Split((partial,), (_MergeTables(self.op, Form.of(partial.shape[-2:], partial.dtype))(partial),))

    def _walk(self, labels: Form) -> tuple[int, int]:
        """How far apart the rows lie, and how many strips there are."""
        row = min((stride for stride in labels.strides if stride >= 32), default=labels.size)
        pitch = round_up(row, 4) if 0 < 8 * row <= labels.size and row < 1 << 24 else USUAL_PITCH
        return pitch, pitch // 4 * ceil_div(labels.size, STRIP_ROWS * pitch)

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        return ceil_div(self._walk(inputs[0])[1], limits.workgroup)

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        labels, (result,) = inputs[0].form, results
        if inputs[1:] and not inputs[1].form.lies_like(labels):
            alike = dense(
                builder,
                inputs[1]._replace(form=inputs[1].form._replace(order=labels.order), own_strides=inputs[1].strides),
            )
            inputs = inputs[0], alike, *inputs[2:]
        inputs = *inputs[:2], *(in_c_order(builder, each) for each in inputs[2:])
        most = min(ENOUGH_SLOTS, labels.size // ELEMENTS_A_SLOT, builder.capacity(I64) // self.cells)
        copies = max(most // self.slots, 1)
        table = result if copies == 1 else builder.array(Form.of((copies, *result.form.shape), result.form.dtype))
        zero(builder, table.view, table.form.size)
        if not labels.size:
            return
        pitch, items = self._walk(labels)
        params: dict[str, Any] = {"items": items, "elements": labels.size, "pitch": pitch, "origin": self.origin}
        params |= {"slots": self.slots, "copies": copies}
        for k, (i, start) in enumerate(self.axes):
            params[f"axis{k}"] = {"stride": labels.strides[i], "size": labels.shape[i], "start": start}
        values, limbs = inputs[1].view.element if inputs[1:] else None, self.cells - 1 - 2 * len(self.axes)
        variant = {"op": self.op, "t": values, "axes": len(self.axes), "cells": self.cells, "rows": STRIP_ROWS}
        variant |= {"labels": inputs[0].view.element, "limbs": limbs * (self.op == "sums")}
        shader = wgsl("measure/measure", builder.limits, **variant)
        bound = [(each.view, each.form.size) for each in (*inputs, table)]
        builder.dispatch(
            shader._replace(loops_end=True), bound, params, self.workgroups(builder.limits, labels), 16 * labels.size
        )
        if copies > 1:
            op, across = "max" if self.op == "extremes" else "sum", {0: Axis.whole(copies)}
            lower_as(lambda x: [reduction(x, op, across, drop=(0,), dtype=x.dtype)], builder, [table], results)


@dataclass(frozen=True)
class _MergeTables(HostMerge):
    """Most of a block's table is zeros, so only its other rows are kept."""

    op: str
    table: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.table,)

    def grain(self, form: Form) -> tuple[int, ...]:
        return *[1] * (form.ndim - 2), *((1, form.shape[-1]) if form.ndim > 2 else form.shape)

    def digest(self, box: Box, elements: NDArray) -> tuple[NDArray, NDArray]:
        """A row is in use if its count is not 0, or either of its keys."""
        used = np.nonzero(elements[..., 0] | elements[..., 1] if self.op == "extremes" else elements[..., 0])
        return used[-1] + box[-2].start, elements[used]

    def merge(self, digests: list[tuple[NDArray, NDArray]]) -> tuple[NDArray, NDArray]:
        slots, rows = map(np.concatenate, zip(*digests, strict=True))
        used, places = np.unique(slots, return_inverse=True)
        merged = np.zeros((len(used), rows.shape[1]), rows.dtype)
        (np.maximum if self.op == "extremes" else np.add).at(merged, places, rows)
        return used, merged

    def elements(self, merged: tuple[NDArray, NDArray], box: Box) -> NDArray:
        (used, rows), (slots, cells) = merged, box
        own, table = slice(*used.searchsorted([slots.start, slots.stop])), np.zeros(list(map(len, box)), rows.dtype)
        table[used[own] - slots.start] = rows[own, cells.start : cells.stop]
        return table


def measure(labels: Value, *others: Value, op: str, slots: int, origin: int = 0, axes: Sequence[int] = ()) -> Value:
    cells = 2 * len(axes) + (op == "sums")
    if others and op == "sums" and others[0].dtype == np.float32:
        cells += FLOAT32_LIMBS + 2  # the last two count the infinities of each sign
    elif others:
        cells += 4 if op == "sums" and others[0].dtype.itemsize == 8 else 2
    return Measure(op, slots, cells, origin, tuple((i, 0) for i in axes))(labels, *others)
