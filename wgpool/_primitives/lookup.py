"""Looks each element of an array up in a table: by index, as `take` does, or by value, as `searchsorted` does.

A table that is too large is cut into blocks. Each block gives a partial result, and those add up to the whole.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._errors import BadIndexError
from .._form import Form, NDArray
from .._ir import F32, I64, Axis, Link, Region, Split, Value, integer
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._plan.strided import in_c_order, zero
from .._program import ceil_div
from .._shaders.templates import wgsl
from .copy.reshaping import reshape
from .copy.views import Bitcast
from .window.reductions import reduction


@dataclass(frozen=True)
class _Lookup(Bounded):
    """Its inputs are a table, and the elements to look up along one of its axes.

    The result has a first axis for the blocks of the table. Then come the table's axes, with those of the elements in
    the place of that one.
    """

    axis: int
    block: int
    origin: int = 0  # the number of the table's first entry, if that is a part of a longer one

    def _blocks(self, table: Form) -> Axis:
        size = table.shape[self.axis]
        return Axis.sliding(size, max(ceil_div(size, self.block), 1), self.block, self.block)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        table, elements = inputs
        shape = *table.shape[: self.axis], *elements.shape, *table.shape[self.axis + 1 :]
        return (Form.of((self._blocks(table).count, *shape), table.dtype),)

    def follows(self, *inputs: Form) -> list[Link]:
        (table, elements), axis = inputs, self.axis
        places = [*range(1, axis + 1), 0, *range(axis + elements.ndim + 1, table.ndim + elements.ndim)]
        windows = [self._blocks(table) if i == axis else Axis.plain(size) for i, size in enumerate(table.shape)]
        links = [Link(place, 0, i, windows[i]) for i, place in enumerate(places)]
        return links + [Link(1 + axis + i, 1, i, Axis.plain(size)) for i, size in enumerate(elements.shape)]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        (table, elements), (blocks,) = inputs, region[0]
        entries = range(table.shape[self.axis])[blocks.start * self.block : blocks.stop * self.block]
        first, last = 1 + self.axis, 1 + self.axis + elements.ndim
        needed = (*region[1:first], (entries,), *region[last:]), region[first:last]
        return replace(self, origin=self.origin + entries.start), needed

    def global_axes(self, *inputs: Form) -> list[int]:
        """Each block gives a result of the full size, which does not pay if the table is small beside that."""
        is_large = 4 * inputs[0].size > self.partial_size(*inputs)
        return [self.axis] if is_large and self._blocks(inputs[0]).count == 1 else []

    def partial_size(self, *inputs: Form) -> int:
        return self.results(*inputs)[0].size

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        partial = replace(self, block=blocks[self.axis])(*inputs)
        bits = Bitcast(integer(partial.dtype.itemsize).dtype)(partial)
        total = reduction(bits, "sum", {0: Axis.whole(bits.shape[0])}, dtype=bits.dtype)
        return Split((partial,), (Bitcast(partial.dtype)(total),))

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        if (blocks := results[0].form.shape[0]) > 1 and results[0].form.size:
            self.lower_apart(builder, inputs, results, 0, blocks // 2)
        else:
            super().lower(builder, inputs, results)


@dataclass(frozen=True)
class Gather(_Lookup):
    size: int = 0  # of the whole axis. A negative index counts from there, and one outside it is an error.

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (table, indices), limits = (in_c_order(builder, each) for each in inputs), builder.limits
        element, shape, items = integer(table.view.element.size), table.form.shape, results[0].form.size
        variant = {"index": indices.view.element, "flat": items == indices.form.size, "run": 4 // element.words}
        params = {"items": items, "count": indices.form.size, "inner": math.prod(shape[self.axis + 1 :])}
        params |= {"entries": shape[self.axis], "size": self.size, "origin": self.origin}
        fault = builder.fault_flag(f"an index is out of bounds for an axis of size {self.size}", BadIndexError)
        zero(builder, fault, 1)
        bound = [*((each.view, each.form.size) for each in (table, indices, results[0])), (fault, 1)]
        groups = ceil_div(items, limits.workgroup * 4 // element.words)
        builder.dispatch(wgsl("lookup/gather", limits, element=element, **variant), bound, params, groups)


class Guess(NamedTuple):
    """An element lies `(element - low) * scale` edges beyond the first, give or take less than `margin`."""

    low: float = 0.0
    scale: float = 0.0
    margin: float = 1.0

    @staticmethod
    def of(edges: NDArray) -> "Guess":
        """The guess grows with the element. So it is nowhere further off than at an edge, but for its own rounding."""
        with np.errstate(all="ignore"):
            singles = edges.astype(np.float32)
            scale = np.float32(len(edges) - 1) / (singles[-1] - singles[0])
            error = np.abs((singles - singles[0]) * scale - np.arange(len(edges))).max()
            margin = error + 2.0**-20 * (len(edges) + abs(singles[0] * scale))
        return Guess(float(singles[0]), float(scale), float(margin)) if margin < 1 and scale < 1e20 else Guess()


@dataclass(frozen=True)
class Search(_Lookup):
    """For each element, as int64, how many entries of a sorted table of one axis and of its dtype are less."""

    counts_equal: bool = False
    guess: Guess = Guess()  # noqa: RUF009 (a tuple)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (super().results(*inputs)[0]._replace(dtype=I64.dtype),)

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        return _Lookup.split(replace(self, guess=Guess()), blocks, *inputs)

    def variant(self) -> dict[str, Any]:
        """For lookup/common/search.wgsl, as `params` are."""
        return {"guesses": self.guess.margin < 1, "single": F32}

    def params(self, edges: int) -> dict[str, Any]:
        return {"search": {"edges": edges, "counts_equal": self.counts_equal, **self.guess._asdict()}}

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        edges, elements = (in_c_order(builder, each) for each in inputs)
        shader = wgsl("lookup/search", builder.limits, keyed=edges.view.element, **self.variant())
        params, items = self.params(edges.form.size), elements.form.size
        bound = [(each.view, each.form.size) for each in (edges, elements, results[0])]
        groups, work = ceil_div(items, builder.limits.workgroup), 4 * items * edges.form.size.bit_length()
        builder.dispatch(shader, bound, params | {"items": items}, groups, work)


def gather(table: Value, indices: Value, axis: int = 0) -> Value:
    """`numpy.take`. A bad index raises when the result is read."""
    if not (size := table.shape[axis]) and indices.form.size:
        raise IndexError("cannot take elements from an axis of size 0")
    found = Gather(axis, max(size, 1), size=size)(table, indices)
    return reshape(found, found.shape[1:])


def search(edges: Value, x: Value, counts_equal: bool) -> Value:
    """`numpy.searchsorted`, for arrays of one dtype."""
    return reshape(Search(0, max(edges.form.size, 1), counts_equal=counts_equal)(edges, x), x.shape)
