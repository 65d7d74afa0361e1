"""Joins the objects of neighbouring blocks, on the host."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._form import Form, NDArray
from ..._ir import I32, Box
from ..._plan.host_merge import HostMerge
from ..blocks import Blocks
from .kernels import Neighbours, Rows

Block = tuple[int, ...]  # its place in the grid


class Outline(NamedTuple):
    """How a row of int32 describes a labelled block.

    It has the number of objects, and room for the flat index of each one's first element. Then come the labels of the
    first and the last layer along each axis that is cut.
    """

    objects: int  # the length of the first part
    axes: tuple[int, ...]
    length: int

    @staticmethod
    def of(blocks: Blocks, neighbours: Neighbours) -> "Outline":
        shape = list(map(len, blocks.read((range(1),) * len(blocks.shape), blocks.shape)))
        rows, axes = Rows.of(shape, neighbours), tuple(i for i, count in enumerate(blocks.grid) if count > 1)
        # The seeds may be an object more. A smaller block has no more objects, whichever axis its rows lie along.
        objects = 2 + math.prod(rows.shape[:-1]) * math.ceil(rows.shape[-1] / (1 + rows.merges))
        return Outline(objects, axes, objects + sum(2 * math.prod(shape) // shape[i] for i in axes))

    def faces(self, shape: Sequence[int]) -> Iterator[tuple[Box, int]]:
        """Each such layer of a block of this shape, and where it starts in the row."""
        whole, start = tuple(map(range, shape)), self.objects
        for i in self.axes:
            for layer in whole[i][:1], whole[i][-1:]:
                yield (*whole[:i], layer, *whole[i + 1 :]), start
                start += math.prod(shape) // shape[i]


class _Digest(NamedTuple):
    firsts: NDArray  # for each object, the flat index in the whole array of its first element
    faces: list[NDArray]  # for each face, the labels of its `_leading` elements


@dataclass(frozen=True)
class JoinBlocks(HostMerge):
    """Takes each block's `Outline`. Gives for each the number of all objects, and then the final number of each own."""

    blocks: Blocks
    neighbours: Neighbours
    outline: Outline
    seeded: bool  # whether the first object of each block is that of the seeds

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of((*self.blocks.grid, self.outline.objects), I32.dtype),)

    def grain(self, form: Form) -> tuple[int, ...]:
        return *[1] * (form.ndim - 1), form.shape[-1]

    def digest(self, box: Box, elements: NDArray) -> dict[Block, _Digest]:
        places = zip(itertools.product(*box[:-1]), np.ndindex(*elements.shape[:-1]), strict=True)
        return {block: self._digest_of(block, elements[place]) for block, place in places}

    def _digest_of(self, block: Block, row: NDArray) -> _Digest:
        box = self.blocks.read(tuple(range(i, i + 1) for i in block), self.blocks.shape)
        shape = tuple(map(len, box))
        local = np.unravel_index(row[1 + self.seeded : 1 + row[0]], shape)
        firsts = np.ravel_multi_index([at + run.start for at, run in zip(local, box, strict=True)], self.blocks.shape)
        faces = [
            row[start:][: math.prod(map(len, face))].reshape(list(map(len, face)))
            for face, start in self.outline.faces(shape)
        ]
        return _Digest(np.append(np.full(int(self.seeded), -1, np.int64), firsts), list(map(self._leading, faces)))

    def _leading(self, face: NDArray) -> NDArray:
        """The labels of the elements with no earlier neighbour in a face. Each other element is connected to one."""
        padded, is_leading = np.pad(face, 1), face > 0
        for own in self.neighbours.offsets:
            is_leading &= face != padded[tuple(slice(1 + i, 1 + i + n) for i, n in zip(own, face.shape, strict=True))]
        return face[is_leading]  # type: ignore[no-any-return, unused-ignore]

    def merge(self, digests: list[dict[Block, _Digest]]) -> tuple[int, dict[Block, NDArray]]:
        blocks = {block: digest for each in digests for block, digest in each.items()}
        ends = np.cumsum([len(digest.firsts) for digest in blocks.values()], dtype=np.int64)
        starts, pairs = dict(zip(blocks, [0, *ends], strict=False)), [np.empty((2, 0), np.int64)]
        for block, (place, i) in itertools.product(blocks, enumerate(self.outline.axes)):
            if (after := (*block[:i], block[i] + 1, *block[i + 1 :])) in blocks:
                # Both blocks see the same elements there.
                ours, theirs = blocks[block].faces[2 * place + 1], blocks[after].faces[2 * place]
                pairs.append(np.stack([ours, theirs]) + np.array([[starts[block]], [starts[after]]], np.int64) - 1)
        # Objects are renamed for the rank of their first elements, and each takes the least name of its parts.
        firsts, names = np.unique(np.concatenate([digest.firsts for digest in blocks.values()]), return_inverse=True)
        roots = _roots(len(firsts), names[np.concatenate(pairs, 1)])
        numbers = np.cumsum(roots == np.arange(len(roots)), dtype=np.int64)
        if (count := int(numbers.max(initial=0))) >> 31:
            raise ValueError(f"{count:,} objects are above the limit of 2^31 - 1")
        return count, dict(zip(blocks, np.split(numbers[roots[names]].astype(np.int32), ends[:-1]), strict=True))

    def elements(self, merged: tuple[int, dict[Block, NDArray]], box: Box) -> NDArray:
        (count, numbers), tables = merged, np.zeros((*map(len, box[:-1]), box[-1].stop), np.int32)
        tables[..., 0] = count
        for block, place in zip(itertools.product(*box[:-1]), np.ndindex(*tables.shape[:-1]), strict=True):
            own = numbers[block][: box[-1].stop - 1]
            tables[place][1 : 1 + len(own)] = own
        return tables[..., box[-1].start :]


def _roots(count: int, pairs: NDArray) -> NDArray:
    """For each of so many nodes, the least one that the pairs connect it to."""
    roots = np.arange(count, dtype=np.int64)
    while (pairs := pairs[:, pairs[0] != pairs[1]]).size:
        np.minimum.at(roots, pairs.max(0), pairs.min(0))
        while ((higher := roots[roots]) != roots).any():
            roots = higher
        pairs = roots[pairs]
    return roots
