"""Moving values to or from the elements that an array of indices names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..._form import DType, Form, NDArray
from ..._ir import I64, U32, Axis, Node, Value, integer
from ..._plan.builder import Arrays, Builder, Placed
from ..._plan.strided import rearrange, zero
from ..._program import ceil_div
from ..._shaders.templates import wgsl
from ..map.node import as_dtype
from ..window.choice import reduce
from ..window.passes import Pass
from ..window.reducers import Move
from ..window.wrappers import Wrapped


@dataclass(frozen=True)
class ByIndex(Node):
    """The second input holds integer indices, which count the elements of the `indexed` axes in C order."""

    shape: tuple[int, ...]  # of the result
    indexed: tuple[int, ...]

    fetches: ClassVar[bool] = False  # whether values are read at the indices, rather than written there

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        order = inputs[0].order if inputs[0].ndim == len(self.shape) else None
        return (Form.of(self.shape, inputs[0].dtype, order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        move_by_index(self, builder, inputs, results)


@dataclass(frozen=True)
class UnpoolGradient(ByIndex):
    """The element that each index names."""

    fetches = True


@dataclass(frozen=True)
class Unpool(ByIndex):
    """Zeros, with each value at its index. Among duplicates the last wins."""

    def check_host(self, *inputs: NDArray | None) -> None:
        indices, elements = inputs[1], math.prod(self.shape[axis] for axis in self.indexed)
        if indices is not None and indices.size:
            for index in indices.min(), indices.max():
                if not 0 <= int(index) < elements:
                    raise ValueError(
                        f"indices holds {index}, outside the {elements} elements it counts in shape {self.shape}"
                    )

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        x, indices = inputs
        return UnpoolGradient(x.shape, self.indexed)(as_dtype(grad, dtype), indices)


def move_by_index(node: "ByIndex", builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (result,) = results
    if not result.form.size:
        return
    # The kernel wants the indexed axes innermost.
    order = (*(axis for axis in range(len(node.shape)) if axis not in node.indexed), *node.indexed)
    source, indices = (_in_order(builder, each, order) for each in inputs)
    if indices.view.element != I64:
        narrow, indices = indices.view, builder.array(indices.form._replace(dtype=I64.dtype))
        cast = Pass((Axis.plain(indices.form.size),), Wrapped(Move(narrow.element, I64)))
        reduce(builder, cast, [narrow], [indices.view])
    planar = result.form._replace(order=order)
    sink = result if result.form.lies_like(planar) else builder.array(planar)
    zero(builder, sink.view, sink.form.size)
    values, elements = (sink, source) if node.fetches else (source, sink)
    if values.form.size and elements.form.size:
        _move(node, builder, values, indices, elements)
    if sink is not result:
        rearrange(builder, sink, result)


def _in_order(builder: Builder, array: Placed, order: tuple[int, ...]) -> Placed:
    form = array.form._replace(order=order)
    if array.form.lies_like(form):
        return array
    copy = builder.array(form)
    rearrange(builder, array, copy)
    return copy


def _move(node: "ByIndex", builder: Builder, values: Placed, indices: Placed, elements: Placed) -> None:
    per_plane, plane = (math.prod(each.form.shape[axis] for axis in node.indexed) for each in (values, elements))
    workgroup, element = builder.limits.workgroup, integer(values.view.element.size)
    step = min(builder.room(I64), builder.max_groups * workgroup)
    room = min(builder.room(element), builder.capacity(U32))
    claims = builder.scratch(U32, min(room, elements.form.size))
    if not node.fetches:
        message = f"an unpooling index is outside the {plane} elements it counts in shape {node.shape}"
        fault = builder.fault_flag(message)
        zero(builder, fault, 1)
    # Ranges of values go in order, so among duplicates the last wins across ranges too.
    for first in range(0, values.form.size, step):
        count = min(step, values.form.size - first)
        planes = range(first // per_plane, (first + count - 1) // per_plane + 1)
        # A plane longer than a range may as well be just longer, which keeps these in 32 bits.
        length = min(per_plane, 2 * step)
        skipped = max(0, length - (per_plane - first % per_plane))
        for low in range(planes.start * plane, planes.stop * plane, room):
            size, start = min(room, planes.stop * plane - low), planes.start * plane - low
            ranges = (indices, first, count), (values, first, count), (elements, low, size)
            views, excesses = zip(*(builder.aligned(value.view.skip(at)) for value, at, _ in ranges), strict=True)
            named, here, there = ((views[i], excesses[i] + ranges[i][2]) for i in range(3))
            params = {"values": count, "elements": size, "plane_values": length, "plane_elements": plane}
            params |= {"start": start, "skipped": skipped}
            params |= zip(("first_index", "first_value", "first_element"), excesses, strict=True)
            if node.fetches:
                stages = {"fetch": [named, there, here]}
            else:
                zero(builder, claims, size)
                stages = {"claim": [named, (claims, size), (fault, 1)], "place": [named, (claims, size), here, there]}
            for stage, bound in stages.items():
                shader = wgsl("unpool/unpool", builder.limits, stage=stage, element=element)
                builder.dispatch(shader, bound, params, ceil_div(count, workgroup))
