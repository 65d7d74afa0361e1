"""The elements, or the indices, at which a mask is true.

The size of the result depends on the data. So the host first waits for the count of each block of the mask, and the
node holds those. They also say which blocks a tile of the result comes from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._form import Form, NDArray, dense_strides
from .._ir import I64, U32, Axis, Link, Region, Value, integer
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._program import Limits, ceil_div
from .._shaders.templates import wgsl
from .copy.reshaping import reshape
from .map.node import as_dtype
from .window.reductions import reduction

# Blocks are powers of two. They are longer than the usual length only so that there are not too many.
SHORTEST_BLOCK, USUAL_BLOCK, LONGEST_BLOCK, ENOUGH_BLOCKS = 16, 1 << 14, 1 << 20, 1 << 14


@dataclass(frozen=True)
class Compact(Bounded):
    """Its inputs are a flat mask, and the values. Without values, it gives a row of int64 indices for each axis."""

    block: int
    # For each block the number of its first result, as int64. The first is negative if some results are not wanted.
    table: bytes
    count: int
    shape: tuple[int, ...]  # of the whole mask, before it was flattened
    origin: int = 0  # the flat index of the mask's first element

    @property
    def _starts(self) -> NDArray:
        return np.frombuffer(self.table, np.int64)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (
            Form.of((1, self.count), inputs[1].dtype)
            if inputs[1:]
            else Form.of((len(self.shape), self.count), I64.dtype),
        )

    def follows(self, *inputs: Form) -> list[Link]:
        size, starts = inputs[0].size, self._starts
        windows = Axis(size, self.count, size, max(self.count, 1))
        return [Link(1, 0, 0, windows, lambda element: max(int(starts[element // self.block]), 0))]

    def widened(self, region: Region) -> Region:
        return (range(len(self.shape)),), region[1]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        (run,) = region[1]
        first, last = (int(self._starts.searchsorted(end, "right")) - 1 for end in (run[0], run[-1]))
        needed = range(inputs[0].size)[first * self.block : (last + 1) * self.block]
        table = (self._starts[first : last + 1] - run.start).tobytes()
        node = replace(self, table=table, count=len(run), origin=self.origin + needed.start)
        return node, [((needed,),)] * len(inputs)

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        return len(self._starts)

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        values, blocks = integer(inputs[1].view.element.size) if inputs[1:] else None, len(self._starts)
        shader = wgsl("compact/compact", builder.limits, values=values, rank=len(self.shape))._replace(loops_end=True)
        params = {"blocks": blocks, "block": self.block, "size": inputs[0].form.size, "count": self.count}
        bound = [(each.view, each.form.size) for each in (*inputs, *results)]
        table = builder.table(self._starts.astype(np.int32).tobytes())
        sides = zip(self.shape, dense_strides(self.shape), strict=True)
        axes = [{"size": size, "origin": self.origin // stride % size} for size, stride in sides]
        builder.dispatch(shader, [*table, *bound], params | {"axes": axes}, blocks)


def block_length(size: int, most: int) -> int:
    """For a mask of this size, where a tile or a binding should hold no more than `most` elements."""
    length = min(max(size // ENOUGH_BLOCKS, USUAL_BLOCK), LONGEST_BLOCK, most)
    return 1 << max(length, SHORTEST_BLOCK).bit_length() - 1


def block_counts(mask: Value, block: int) -> Value:
    """How many elements of each block, in C order, are not zero. The mask must not be empty."""
    size = mask.form.size
    return reduction(_flat(mask), "sum", {0: Axis.sliding(size, ceil_div(size, block), block, block)}, dtype=U32.dtype)


def compact(mask: Value, *values: Value, block: int, counts: bytes, flat: bool) -> Value:
    """The values where the mask is not zero, or else the indices there: `flat` ones, or a row for each axis.

    `block_counts` gave the counts. Values are always `flat`.
    """
    ends = np.cumsum(own := np.frombuffer(counts, np.uint32), dtype=np.int64)
    node = Compact(
        block, (ends - own).tobytes(), int(ends[-1]) if counts else 0, (mask.form.size,) if flat else mask.shape
    )
    rows = node(_flat(mask), *(reshape(each, (each.form.size,)) for each in values))
    return reshape(rows, (node.count,)) if flat else rows


def _flat(mask: Value) -> Value:
    return reshape(as_dtype(mask, np.dtype(bool)), (mask.form.size,))
