"""Floods of arrays of up to three axes: how far each element is from the seeds, and which seed reaches it first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import WgpoolError
from .._form import Form
from .._ir import F32, U32, Node, Value
from .._plan.builder import Arrays, Builder, Placed
from .._plan.strided import in_c_order, rearrange, zero
from .._program import ceil_div
from .._shaders.templates import wgsl
from .copy.nodes import in_order
from .copy.reshaping import reshape
from .fixed_point import fixed_point
from .lookup import gather
from .map.elementwise import apply
from .map.node import as_dtype

# Where the neighbours lie that can pass something on to an element. Each is -1, 0 or 1 along each axis.
Offsets = tuple[tuple[int, ...], ...]

NEVER = np.uint32(0xFFFFFFFF)
# The elements of an invocation, and the most steps that a tile takes before it lets its neighbours see them.
SHARE, ROUNDS = 4, 32
# How often each element chooses its parent. Each time, it can break ties by one more generation of choices.
CHOICES = 8


def _geometry(builder: Builder, sources: Offsets, arrays: list[Placed]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What both shaders need to know: their variant and their parameters."""
    form, missing = arrays[0].form, 3 - arrays[0].form.ndim
    if form.size > min(
        builder.capacity(*(each.view.element for each in arrays)), builder.max_groups * builder.limits.workgroup
    ):
        raise WgpoolError(f"a flood needs its whole array, but shape {form.shape} is too large for one binding")
    sizes = dict(zip(("depth", "height", "width"), (*[1] * missing, *form.shape), strict=True))
    return {"sources": tuple((*[0] * missing, *own) for own in sources)}, sizes


@dataclass(frozen=True)
class Relax(Node):
    """Lowers each uint32 value to the least of its sources' plus `cost`, but not below its floor, until none changes.

    There is one such fixed point, so the order of the steps does not matter. The inputs are the values and the floors.
    With a third, of 32 or 64 bits, only elements that are equal in that are neighbours.
    """

    sources: Offsets
    cost: int = 0

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(inputs[0].shape, U32.dtype),)

    def describe(self) -> str:
        return "flood"

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        arrays, form = [results[0], *(in_c_order(builder, each) for each in inputs[1:])], results[0].form
        if not form.size:
            return
        variant, params = _geometry(builder, self.sources, arrays)
        bits = (SHARE * builder.limits.workgroup).bit_length() - 1
        tile = (*[1] * (3 - form.ndim), *(1 << (bits + i) // form.ndim for i in range(form.ndim)))
        tiles = int(np.prod(list(map(ceil_div, params.values(), tile))))
        classes = arrays[2].view.element if arrays[2:] else None
        shader = wgsl("flood/relax", builder.limits, tile=tile, share=SHARE, rounds=ROUNDS, classes=classes, **variant)
        # Each turn reads which tiles are due from one list, marks them in the next, and clears the third.
        lists, again = [(builder.scratch(U32, tiles), tiles) for _ in range(3)], (builder.scratch(U32, 1), 1)

        def turn(first: int, is_first: bool = False) -> None:
            bound = [*lists[first:], *lists[:first], again, *((each.view, form.size) for each in arrays)]
            own = params | {"tiles": tiles, "cost": self.cost, "all_are_due": int(is_first)}
            builder.dispatch(shader._replace(loops_end=True), bound, own, tiles, 2 * form.size * len(self.sources))

        rearrange(builder, inputs[0], results[0])
        zero(builder, *lists[0])
        turn(2, is_first=True)
        with builder.loop(again[0]):
            turn(0)
            turn(1)
            zero(builder, *again)
            turn(2)


@dataclass(frozen=True)
class _Order(Node):
    """A step that follows the order of a flood. See order.wgsl for its inputs and its result."""

    sources: Offsets
    gives: str

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(inputs[0].shape, U32.dtype),)

    def describe(self) -> str:
        return f"{self.gives} of a flood"

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        arrays, size = [results[0], *(in_c_order(builder, each) for each in inputs)], results[0].form.size
        variant, params = _geometry(builder, self.sources, arrays)
        types = {"level": inputs[0].view.element, "label": inputs[3].view.element if inputs[3:] else None}
        shader = wgsl("flood/order", builder.limits, gives=self.gives, **types)
        params["sources"] = sum(1 << 13 + 9 * z + 3 * y + x for z, y, x in variant["sources"])
        bound, groups = [(each.view, size) for each in arrays], ceil_div(size, builder.limits.workgroup)
        builder.dispatch(shader._replace(loops_end=True), bound, params, groups, 16 * size * len(self.sources))


def _at(table: Value, places: Value) -> Value:
    return gather(reshape(table, (table.form.size,)), places, 0)


def basins(levels: Value, steps: Value, markers: Value, sources: Offsets, has_lines: bool) -> Value:
    """For each element, the marker at the end of its line of parents. An element that no step reaches has its own."""
    markers = in_order(markers)
    parents = _Order(sources, "first parents")(levels, steps, as_dtype(apply("not_equal", markers, 0), U32.dtype))
    for _ in range(CHOICES - 1):
        parents = _Order(sources, "parents")(levels, steps, parents)
    labels = _at(markers, fixed_point(lambda places: _at(places, places), parents))
    if not has_lines:
        return labels
    others = levels, steps, parents, labels if labels.dtype.itemsize >= 4 else as_dtype(labels, F32.dtype)
    kept = fixed_point(lambda kept, *given: _Order(sources, "lines")(*given, kept), steps, *others)
    return apply("multiply", labels, apply("not_equal", kept, 0))
