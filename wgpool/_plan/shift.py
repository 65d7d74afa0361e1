"""Moving rows to the right, in place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .._form import Form
from .._program import VECTOR_BYTES, ceil_div
from .._shaders.templates import wgsl
from .builder import Builder, Value, View
from .cells import U32
from .kernels import glsl
from .kernels.copy import Strided, copy_box
from .kernels.params import words
from .task import Task

# Vectors that an invocation holds across the barrier.
UNROLL = 4
# One workgroup moves a whole row, so rows longer than this many rounds go through scratch instead.
MAX_ROUNDS = 128


@dataclass(frozen=True)
class Shift(Task):
    pad: int
    width: int
    in_place = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        view, form = inputs[0]
        if not self.pad or not form.size:
            return
        # Whatever lies inside the last axis in memory moves along with it, as do the halves of a wide cell.
        scale = form.strides[-1] * view.cell.words
        view = View(view.slot, U32 if view.cell.size >= 4 else view.cell)
        row, pad, width = form.shape[-1] * scale, self.pad * scale, self.width * scale
        rows, size = form.nbytes // view.cell.size // row, view.cell.size

        def rows_to_align(unit: int) -> int:
            return unit // math.gcd(unit, row * size)

        room = min(plan.capacity(view.cell) // row, plan.max_groups)
        step = rows if rows <= room else room - room % rows_to_align(plan.limits.alignment)
        batch = rows_to_align(VECTOR_BYTES)
        round_bytes = plan.limits.workgroup * UNROLL * VECTOR_BYTES
        if not step or (min(rows, batch) * row * size > MAX_ROUNDS * round_bytes and plan.family != "glsl"):
            _through_scratch(plan, Strided(view, (row, 1)), rows, pad, width)
            return
        batch *= max(1, round_bytes // (batch * row * size))
        for first in range(0, rows, step):
            cells = min(step, rows - first) * row
            if plan.family == "glsl":
                glsl.shift(plan, view.skip(first * row), cells, row, pad, width)
                continue
            back, skew = divmod(pad * size, VECTOR_BYTES)
            vectors, per_group = ceil_div(cells * size, VECTOR_BYTES), batch * row * size // VECTOR_BYTES
            shader = wgsl("tensor_shift", plan.limits, size=size, skew=skew, unroll=UNROLL)
            params = words(cells, row, pad, width, per_group, vectors, back)
            plan.dispatch(shader, [(view.skip(first * row), cells)], params, ceil_div(vectors, per_group))


def _through_scratch(plan: Builder, array: Strided, rows: int, pad: int, width: int) -> None:
    saved = Strided(plan.scratch(array.view.cell, rows * width), (width, 1))
    copy_box(plan, (rows, width), array, saved)
    copy_box(plan, (rows, width), saved, Strided(array.view.skip(pad), array.strides))
    copy_box(plan, (rows, pad), None, array)
