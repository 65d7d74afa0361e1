"""Labels a mask of any size.

Blocks that overlap by one layer hold every pair of neighbours. So each is labelled by itself, the host joins the
objects that meet in a shared layer and orders them by their first elements, and each block is labelled again with the
final numbers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._form import DType, Form, cubic_blocks
from ..._ir import I32, U32, Box, Link, Node, Region, Split, Value
from ..._plan.builder import Arrays, Builder
from ..._plan.lower import lower_as
from ..._plan.strided import dense, rearrange, zero
from ..._program import Limits, ceil_div
from ..blocks import Blocks, Blockwise, PerBlock
from ..copy.nodes import alongside
from ..copy.reshaping import reshape
from ..copy.views import Take
from .joining import JoinBlocks, Outline
from .kernels import Neighbours, Offsets, Rows, label

# The runs, and a copy of the block with its labels.
SCRATCH_BYTES = 10
# A Dask chunk may run on any device, so its blocks must suit the least.
MOST_BLOCK_WORDS = Limits().binding_bytes // 4


def _dtype(masks: Sequence[Form | Value]) -> DType:
    """It is bool if there are seeds."""
    return np.dtype(bool) if masks[1:] and masks[1].dtype == bool else I32.dtype


@dataclass(frozen=True)
class Label(Node):
    """Numbers the objects of a mask from 1, by their first elements in C order. A second result has their number.

    With a second mask, of seeds, it gives instead whether each element's object holds a seed.
    """

    neighbours: Neighbours
    shape: tuple[int, ...]
    takes_large_blocks = reads_strided = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return Form.of(self.shape, _dtype(inputs)), Form.of([1] * len(self.shape), I32.dtype)

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(self.shape)

    def widened(self, region: Region) -> Region:
        return tuple((range(size),) for size in self.shape)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        return self, [region] * len(inputs)

    def global_axes(self, *inputs: Form) -> list[int]:
        return [i for i, size in enumerate(self.shape) if size > 1]

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        sides = tuple(blocks.get(i, size) for i, size in enumerate(self.shape))
        cut = self._blocks(sides, MOST_BLOCK_WORDS)
        outline = Outline.of(cut, self.neighbours)
        partial = PerBlock(_Outlined(self.neighbours, outline), cut, len(inputs))(*inputs)
        tables = JoinBlocks(cut, self.neighbours, outline, _dtype(inputs) == np.bool_)(partial)
        count = reshape(Take(((range(1),),) * tables.ndim)(tables), (1,) * len(sides))
        return Split((partial,), (tables,), (_Renumbered(self.neighbours, cut)(tables, *inputs), count))

    def _blocks(self, sides: tuple[int, ...], capacity: int) -> Blocks:
        """With these sides, or else with shorter ones that fit."""
        while max(sides) > 1 and not Rows.of(np.minimum(np.add(sides, 1), self.shape).tolist(), self.neighbours).fits(
            capacity
        ):
            longest = sides.index(max(sides))
            sides = *sides[:longest], ceil_div(sides[longest], 2), *sides[longest + 1 :]
        return Blocks(self.shape, sides, overlap=1)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        if not results[0].form.size:
            zero(builder, results[1].view, 1)
        elif Rows.of(self.shape, self.neighbours).fits(capacity := builder.capacity(U32)):
            label(builder, self.neighbours, inputs, results[0], "count", results[1])
        else:
            sides = self._blocks(cubic_blocks(self.shape, capacity // 2), capacity).sides
            lower_as(lambda *masks: self.split(dict(enumerate(sides)), *masks).finished, builder, inputs, results)


@dataclass(frozen=True)
class _Outlined(Blockwise):
    """Labels one block, and gives its `Outline`."""

    neighbours: Neighbours
    outline: Outline
    scratch_bytes = SCRATCH_BYTES

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of([self.outline.length], I32.dtype),)

    def describe(self) -> str:
        return "label"

    def widened(self, region: Region) -> Region:
        return ((range(self.outline.length),),)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        return self, []

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        labels = builder.array(Form.of(inputs[0].form.shape, I32.dtype))
        objects = builder.array(Form.of([self.outline.objects], I32.dtype))
        label(builder, self.neighbours, inputs, labels, "firsts", objects)
        rearrange(builder, objects, results[0].box([range(objects.form.size)]))
        for face, start in self.outline.faces(labels.form.shape):
            layer = labels.box(face)
            rearrange(builder, layer, results[0]._replace(view=results[0].view.skip(start), form=layer.form))


@dataclass(frozen=True)
class _Renumbered(Node):
    """Labels each block, with the numbers of its row of a table. Its inputs are that table, and then the masks."""

    neighbours: Neighbours
    blocks: Blocks
    scratch_bytes = SCRATCH_BYTES

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(self.blocks.shape, _dtype(inputs[1:])),)

    def describe(self) -> str:
        return "label by blocks"

    def follows(self, *inputs: Form) -> list[Link]:
        return [link._replace(input=1) for link in alongside(self.blocks.shape)]

    def _under(self, region: Region) -> Box:
        sides = zip(region, self.blocks.sides, strict=True)
        return tuple(range(runs[0].start // side, ceil_div(runs[-1].stop, side)) for runs, side in sides)

    def widened(self, region: Region) -> Region:
        return tuple((run,) for run in self.blocks.box(self._under(region)))

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        (tables, *masks), blocks = inputs, self._under(region)
        boxes = (*blocks, range(tables.shape[-1])), *[self.blocks.read(blocks, masks[0].shape)] * len(masks)
        return replace(self, blocks=self.blocks.within(blocks)), [tuple((run,) for run in box) for box in boxes]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (tables, *masks), (result,) = inputs, results
        for block in self.blocks.each():
            box, read = self.blocks.box(block), self.blocks.read(block, masks[0].form.shape)
            table = dense(builder, tables.box([*block, range(tables.form.shape[-1])]))
            labels = builder.array(Form.of(list(map(len, read)), result.form.dtype))
            label(builder, self.neighbours, [each.box(read) for each in masks], labels, "renumbered", table)
            rearrange(builder, labels.box([range(len(run)) for run in box]), result.box(box))


def labelled(mask: Value, *values: Value, offsets: Offsets) -> tuple[Value, Value]:
    """The int32 labels of a bool array, and their number in an array with no axes. Any uint32 values divide objects."""
    shape = mask.shape or (1,)
    labels, count = Label(Neighbours(offsets, bool(values)), shape).apply(*(reshape(x, shape) for x in (mask, *values)))
    return reshape(labels, mask.shape), reshape(count, ())


def connected_to(seeds: Value, mask: Value, offsets: Offsets) -> Value:
    """The elements of a mask that a path within it joins to a seed that lies in it."""
    shape = mask.shape or (1,)
    return reshape(Label(Neighbours(offsets), shape)(reshape(mask, shape), reshape(seeds, shape)), mask.shape)
