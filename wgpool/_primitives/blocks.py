"""The partial results of a split: one node, applied to each block of its inputs by itself."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from .._form import Form
from .._ir import Axis, Box, Link, Node, Region
from .._plan.builder import Arrays, Builder
from .._plan.strided import dense, rearrange
from .._program import ceil_div


class Blocks(NamedTuple):
    shape: tuple[int, ...]  # of all that the blocks cover
    sides: tuple[int, ...]
    overlap: int = 0  # each block also reads this many layers of the next, where the input has them

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(map(ceil_div, self.shape, self.sides))

    def each(self) -> Iterator[Box]:
        """Each block, as a box of the grid."""
        return itertools.product(*([range(i, i + 1) for i in range(count)] for count in self.grid))

    def box(self, blocks: Box) -> Box:
        sides = zip(blocks, self.sides, self.shape, strict=True)
        return tuple(range(run.start * side, min(run.stop * side, size)) for run, side, size in sides)

    def read(self, blocks: Box, shape: Sequence[int]) -> Box:
        """The box that these blocks read of an input of this shape."""
        sides = zip(self.box(blocks), shape, strict=True)
        return tuple(range(run.start, min(run.stop + self.overlap, size)) for run, size in sides)

    def within(self, blocks: Box) -> "Blocks":
        return self._replace(shape=tuple(map(len, self.box(blocks))))


class Blockwise(Node):
    """A node that `PerBlock` can apply."""

    def for_box(self, box: Box) -> Self:
        """The same node, for inputs that are this box of its own."""
        return self


@dataclass(frozen=True)
class PerBlock(Node):
    """Its result has an axis of blocks for each axis of the first input, and then the axes of the node's own."""

    node: Blockwise
    blocks: Blocks
    count: int = 1  # how many of the inputs are cut into blocks

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        (own,) = self.node.results(*inputs)
        return (Form.of((*self.blocks.grid, *own.shape), own.dtype),)

    def describe(self) -> str:
        return f"{self.node.describe()} by blocks"

    @property
    def scratch_bytes(self) -> int:
        return self.node.scratch_bytes

    def follows(self, *inputs: Form) -> list[Link]:
        sides = enumerate(zip(inputs[0].shape, self.blocks.grid, self.blocks.sides, strict=True))
        links = [Link(i, 0, i, Axis.sliding(size, count, side, side)) for i, (size, count, side) in sides]
        return links + [
            own._replace(result_axis=len(links) + own.result_axis) for own in self.node.follows(*inputs) or []
        ]

    def widened(self, region: Region) -> Region:
        rank = len(self.blocks.shape)
        return *region[:rank], *self.node.widened(region[rank:])

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        blocks = tuple(run for (run,) in region[: inputs[0].ndim])
        node, needed = self.node.cropped(region[len(blocks) :], *inputs)
        assert isinstance(node, Blockwise)
        box = self.blocks.read(blocks, inputs[0].shape)
        own = replace(self, node=node.for_box(box), blocks=self.blocks.within(blocks))
        return own, [*[tuple((run,) for run in box)] * self.count, *needed[self.count :]]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (form,), rank = self.node.results(*(each.form for each in inputs)), inputs[0].form.ndim
        for block in self.blocks.each():
            box, place = (
                self.blocks.read(block, inputs[0].form.shape),
                results[0].box([*block, *map(range, form.shape)]),
            )
            place = place._replace(form=form, own_strides=place.strides[rank:])
            sink = place.read_as(form) if builder.is_bindable(place) else builder.array(form)
            parts = [dense(builder, each.box(box)) for each in inputs[: self.count]]
            self.node.for_box(box).lower(builder, [*parts, *inputs[self.count :]], [sink])
            if sink.view != place.view:
                rearrange(builder, sink, place)
