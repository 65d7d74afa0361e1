"""Running sums, maxima and minima along an axis.

No workgroup may wait for another. So a long axis is reduced in blocks, the totals of the blocks are scanned, and each
block is then scanned from the total of those before it. A stream takes the same three steps.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .._form import DType, Form
from .._ir import EXACT, F64, I64, SUM, Accuracy, Axis, ElementType, Link, Region, Split, Value, sum_type
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._program import Limits, ceil_div
from .._shaders.templates import wgsl
from .copy.nodes import alongside, in_order
from .map.node import as_dtype
from .window.reductions import reduction

# The longest block. A workgroup takes one if it lies along the innermost axis and is not too short, and else an
# invocation does. If the lines are then too few to fill a GPU, they are cut into short blocks.
LONG_BLOCK, SHORT_BLOCK, ENOUGH_LINES = 8192, 64, 1 << 18


@dataclass(frozen=True)
class Scan(Bounded):
    """Scans each block along an axis. If it is `carried`, a second input has what each block starts from."""

    op: str  # "sum", "max" or "min"
    dtype: DType  # of the result; for a sum it has 32 or 64 bits
    axis: int
    block: int
    carried: bool = False
    exclusive: bool = False  # whether each result leaves out the element in its own place

    def apply(self, *inputs: Value) -> tuple[Value, ...]:
        """The two inputs must lie alike in memory, which those of a tile may not."""
        return super().apply(inputs[0], *(in_order(carries, inputs[0].form.order) for carries in inputs[1:]))

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (inputs[0]._replace(dtype=self.dtype),)

    def describe(self) -> str:
        return f"running {self.op}"

    @property
    def accuracy(self) -> Accuracy:
        return SUM if self.op == "sum" else EXACT

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def widened(self, region: Region) -> Region:
        start, stop = region[self.axis][0].start, region[self.axis][-1].stop
        run = range(start - start % self.block, stop if self.carried else self.block)
        return (*region[: self.axis], (run,), *region[self.axis + 1 :])

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        (run,) = region[self.axis]
        blocks = range(run.start // self.block, ceil_div(run.stop, self.block))
        return self, [region, (*region[: self.axis], (blocks,), *region[self.axis + 1 :])][: len(inputs)]

    def global_axes(self, *inputs: Form) -> list[int]:
        return [] if self.carried else [self.axis]

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        (x,), size = inputs, inputs[0].shape[self.axis]
        block = min(blocks[self.axis], self._longest_block(x.form))
        count = ceil_div(size, block)
        totals = reduction(x, self.op, {self.axis: Axis.sliding(size, count, block, block)}, dtype=self.dtype)
        carries = replace(self, block=count, exclusive=True)(totals)
        return Split((totals,), (carries,), replace(self, block=block, carried=True).apply(x, carries))

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        form = inputs[0].form
        longest = min(self._longest_block(form), builder.capacity(I64))
        if not self.carried and form.size and form.shape[self.axis] > longest:
            self.lower_split(builder, inputs, results, {self.axis: longest})
        else:
            super().lower(builder, inputs, results)

    def _inner(self, x: Form) -> int:
        return math.prod(x.shape[i] for i in x.order[x.order.index(self.axis) + 1 :])

    def _longest_block(self, x: Form) -> int:
        return LONG_BLOCK if self._inner(x) == 1 or x.size >= ENOUGH_LINES * x.shape[self.axis] else SHORT_BLOCK

    def _is_along(self, x: Form) -> bool:
        return self._inner(x) == 1 and min(self.block, x.shape[self.axis]) > SHORT_BLOCK

    def _items(self, x: Form) -> int:
        """The blocks of all the lines."""
        return x.size // x.shape[self.axis] * ceil_div(x.shape[self.axis], self.block)

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        return ceil_div(self._items(inputs[0]), 1 if self._is_along(inputs[0]) else limits.workgroup)

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        x, result, limits = inputs[0].form, results[0].view.element, builder.limits
        is_emulated = self.op == "sum" and result == F64 and not limits.native_f64
        variant = {"op": self.op, "carried": self.carried, "exclusive": self.exclusive, "along": self._is_along(x)}
        run = 1 if is_emulated else 8 // result.words
        shader = wgsl("scan/scan", limits, element=inputs[0].view.element, result=result, run=run, **variant)
        params = {"items": self._items(x), "size": x.shape[self.axis], "inner": self._inner(x), "block": self.block}
        params["blocks"] = ceil_div(x.shape[self.axis], self.block)
        bound = [(each.view, each.form.size) for each in (*inputs, *results)]
        builder.dispatch(shader._replace(loops_end=True), bound, params, self.workgroups(limits, x))


def scan(x: Value, op: str, axis: int, dtype: DType) -> Value:
    """The elements must be cast to `dtype` first if that can change them."""
    result = ElementType.of(dtype)
    if op == "sum" and result.size < 4:
        result = sum_type(result, result)
    return as_dtype(Scan(op, result.dtype, axis, max(x.shape[axis], 1))(x), dtype)
