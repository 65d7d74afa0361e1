"""Scattering values to the cells that their indices name, and gathering them back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._form import Form, NDArray
from .._program import ceil_div
from .._shaders.templates import wgsl
from .builder import Builder, Value
from .cells import I64, U32, Cell
from .kernels.copy import rearrange, zero
from .kernels.params import words
from .spec import Spec
from .task import Task, laid_like


@dataclass(frozen=True)
class Unpool(Task):
    """Inputs: values and their indices, which count the cells of the `indexed` axes in C order.

    Run `backward`, the inputs are the cells and the indices, and the result has the indices' shape.
    """

    shape: tuple[int, ...]  # of the result
    indexed: tuple[int, ...]
    backward: bool = False

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        order = inputs[0].order if inputs[0].ndim == len(self.shape) else None
        return (Form.of(self.shape, inputs[0].dtype, order),)

    def check_host(self, *inputs: NDArray | None) -> None:
        indices, cells = inputs[1], math.prod(self.shape[axis] for axis in self.indexed)
        if indices is not None and indices.size and not self.backward:
            for index in indices.min(), indices.max():
                if not 0 <= int(index) < cells:
                    raise ValueError(
                        f"indices holds {index}, outside the {cells} cells it counts in shape {self.shape}"
                    )

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        (result,) = results
        if not result.form.size:
            return
        order = (*(axis for axis in range(len(self.shape)) if axis not in self.indexed), *self.indexed)
        source, indices = (laid_like(plan, each, each.form._replace(order=order)) for each in inputs)
        if indices.view.cell != I64:
            (indices,) = Spec.cast(indices.form, np.dtype(np.int64)).into_scratch(plan, indices)
        planar = result.form._replace(order=order)
        sink = result if result.form.lies_like(planar) else plan.value(planar)
        zero(plan, sink.view, sink.form.size)
        values, cells = (sink, source) if self.backward else (source, sink)
        if values.form.size and cells.form.size:
            self._move(plan, values, indices, cells)
        if sink is not result:
            rearrange(plan, sink, result)

    def _move(self, plan: Builder, values: Value, indices: Value, cells: Value) -> None:
        per_plane, plane = (math.prod(each.form.shape[axis] for axis in self.indexed) for each in (values, cells))
        workgroup, cell = plan.limits.workgroup, Cell("u", values.view.cell.size)
        step, room = min(plan.room(I64), plan.max_groups * workgroup), min(plan.room(cell), plan.capacity(U32))
        claims = plan.scratch(U32, min(room, cells.form.size))
        # Ranges of values go in order, so among duplicates the last wins across ranges too.
        for first in range(0, values.form.size, step):
            count = min(step, values.form.size - first)
            planes = range(first // per_plane, (first + count - 1) // per_plane + 1)
            # A plane longer than a range may as well be just longer, which keeps these in 32 bits.
            length = min(per_plane, 2 * step)
            skipped = max(0, length - (per_plane - first % per_plane))
            for low in range(planes.start * plane, planes.stop * plane, room):
                size, start = min(room, planes.stop * plane - low), planes.start * plane - low
                ranges = (indices, first, count), (values, first, count), (cells, low, size)
                views, excesses = zip(*(plan.aligned(value.view.skip(at)) for value, at, _ in ranges), strict=True)
                named, here, there = ((views[i], excesses[i] + ranges[i][2]) for i in range(3))
                params = words(count, size, length, plane, plane >> 32, start, start >> 32, skipped, *excesses)
                if self.backward:
                    stages = {"fetch": [named, there, here]}
                else:
                    zero(plan, claims, size)
                    stages = {"claim": [named, (claims, size)], "place": [named, (claims, size), here, there]}
                for stage, bound in stages.items():
                    shader = wgsl("unpool", plan.limits, stage=stage, cell=cell)
                    plan.dispatch(shader, bound, params, ceil_div(count, workgroup))
