"""Moving rows to the right, in place."""

import math
from collections.abc import Sequence

from .._ir.element_types import U32
from .._plan.builder import Builder, Placed, View
from .._plan.strided import Strided, copy_box
from .._program import VECTOR_BYTES, ceil_div
from .._shaders.templates import wgsl
from .copy.nodes import Shift
from .window.kernels import glsl

# Vectors that an invocation holds across the barrier.
UNROLL = 4
# One workgroup moves a whole row, so rows longer than this many rounds go through scratch instead.
MAX_ROUNDS = 128


def shift(node: Shift, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    view, form = inputs[0]
    if not node.pad or not form.size:
        return
    # Whatever lies inside the last axis in memory moves along with it, as do the halves of a wide cell.
    scale = form.strides[-1] * view.cell.words
    view = View(view.slot, U32 if view.cell.size >= 4 else view.cell)
    row, pad, width = form.shape[-1] * scale, node.pad * scale, node.width * scale
    rows, size = form.nbytes // view.cell.size // row, view.cell.size

    def rows_to_align(unit: int) -> int:
        return unit // math.gcd(unit, row * size)

    room = min(builder.capacity(view.cell) // row, builder.max_groups)
    step = rows if rows <= room else room - room % rows_to_align(builder.limits.alignment)
    batch = rows_to_align(VECTOR_BYTES)
    round_bytes = builder.limits.workgroup * UNROLL * VECTOR_BYTES
    if not step or (min(rows, batch) * row * size > MAX_ROUNDS * round_bytes and builder.family != "glsl"):
        _through_scratch(builder, Strided(view, (row, 1)), rows, pad, width)
        return
    batch *= max(1, round_bytes // (batch * row * size))
    for first in range(0, rows, step):
        cells = min(step, rows - first) * row
        if builder.family == "glsl":
            glsl.shift(builder, view.skip(first * row), cells, row, pad, width)
            continue
        back, skew = divmod(pad * size, VECTOR_BYTES)
        vectors, per_group = ceil_div(cells * size, VECTOR_BYTES), batch * row * size // VECTOR_BYTES
        shader = wgsl("shift/tensor_shift", builder.limits, size=size, skew=skew, unroll=UNROLL)
        params = {"cells": cells, "row": row, "pad": pad, "width": width}
        params |= {"batch": per_group, "vectors": vectors, "back": back}
        builder.dispatch(shader, [(view.skip(first * row), cells)], params, ceil_div(vectors, per_group))


def _through_scratch(builder: Builder, array: Strided, rows: int, pad: int, width: int) -> None:
    saved = Strided(builder.scratch(array.view.cell, rows * width), (width, 1))
    copy_box(builder, (rows, width), array, saved)
    copy_box(builder, (rows, width), saved, Strided(array.view.skip(pad), array.strides))
    copy_box(builder, (rows, pad), None, array)
