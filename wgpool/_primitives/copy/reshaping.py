"""The same elements in C order under another shape. As in numpy, that is a view if their strides allow it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._form import Form, dense_strides
from ..._ir import Axis, Link, Node, Region, Value, shape_of
from ..._plan.builder import Arrays, Builder, Placed
from ..._plan.strided import Strided, merged
from .nodes import copy, in_order
from .views import Transpose, Viewing


def reshape(x: Value, shape: tuple[int, ...]) -> Value:
    return x if shape == x.shape else reshaping(x.shape, shape)(x)


def reshaping(old: tuple[int, ...], new: tuple[int, ...]) -> Node:
    long = [i for i, size in enumerate(old) if size != 1]
    if [old[i] for i in long] != [size for size in new if size != 1]:
        return Reshape(new)
    return Transpose(tuple(None if size == 1 else long.pop(0) for size in new))


@dataclass(frozen=True)
class Reshape(Viewing):
    shape: tuple[int, ...]
    reads_strided = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(self.shape, inputs[0].dtype),)

    def view_of(self, x: Placed) -> Placed | None:
        """Each of the input's axes, once those that can be are merged, must be a group of the new ones."""
        strides = list(dense_strides(self.shape))
        if x.form.size:
            sizes, (box,) = merged(x.form.shape, [Strided(x.view, x.strides)])
            for old, new in _groups(sizes, self.shape):
                if len(old) > 1:
                    return None
                for i, step in zip(new, dense_strides([self.shape[i] for i in new]), strict=True):
                    strides[i] = step * box.strides[old[0]]
        return Placed(x.view, self.results(x.form)[0], tuple(strides))

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        form = inputs[0].form
        copy(builder, inputs[0], results[0].read_as(Form.of(form.shape, form.dtype)))

    def updated(self, x: Value, result: Value) -> Value:
        return reshape(result, x.shape)

    def follows(self, *inputs: Form) -> list[Link]:
        shape, links = inputs[0].shape, []
        for (i, *_), (j, *_) in _groups(shape, self.shape):
            size, count = shape[i], self.shape[j]
            links.append(Link(j, 0, i, Axis(size, count, size, count, 0, count)))
        return links

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        """In each group, the box of the input holds all that lies from the region's first element to its last."""
        shape = inputs[0].shape
        box, groups = list(map(range, shape)), list(_groups(shape, self.shape))
        strides, offset = [0] * len(self.shape), 0
        for old, new in reversed(groups):
            steps = dict(zip(new, dense_strides([self.shape[j] for j in new]), strict=True))
            first, last = (sum(region[j][0][end] * step for j, step in steps.items()) for end in (0, -1))
            for i, step in zip(old, dense_strides([shape[i] for i in old]), strict=True):
                box[i] = range(first // step, last // step + 1)
                first, last = first - box[i].start * step, last - box[i].start * step
                if len(box[i]) > 1:
                    break
            unit = math.prod(map(len, box[old[-1] + 1 :]))
            offset += first * unit
            for j, step in steps.items():
                strides[j] = step * unit
        return _PartOfReshape(shape_of(region), tuple(strides), offset), [tuple((run,) for run in box)]


@dataclass(frozen=True)
class _PartOfReshape(Viewing):
    """Its strides and its offset count the elements of its input in C order."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def apply(self, *inputs: Value) -> tuple[Value, ...]:
        return super().apply(in_order(inputs[0]))

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(self.shape, inputs[0].dtype),)

    def view_of(self, x: Placed) -> Placed | None:
        return Placed(x.view.skip(self.offset), self.results(x.form)[0], self.strides) if x.is_dense else None

    def describe(self) -> str:
        return "reshape"


def _groups(old: Sequence[int], new: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Pairs the shortest runs of axes of two shapes that hold the same elements. Axes of one element are left out."""
    left, right = ([i for i, size in enumerate(shape) if size > 1] for shape in (old, new))
    while left and 0 not in old:
        ours, theirs = [left.pop(0)], [right.pop(0)]
        while difference := math.prod(old[i] for i in ours) - math.prod(new[j] for j in theirs):
            if difference < 0:
                ours.append(left.pop(0))
            else:
                theirs.append(right.pop(0))
        yield ours, theirs
