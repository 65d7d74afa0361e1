"""Moving rows to the right, in place."""

import math
from dataclasses import dataclass

from .._form import Form
from .._ir import U32, Node
from .._plan.builder import Arrays, Builder, View
from .._plan.strided import Strided, copy_box
from .._program import VECTOR_BYTES, ceil_div
from .._shaders.templates import wgsl
from .window.kernels import glsl

# Vectors that an invocation holds across the barrier.
UNROLL = 4
# One workgroup moves a whole row, so rows longer than this many rounds go through scratch instead.
MAX_ROUNDS = 128


@dataclass(frozen=True)
class Shift(Node):
    """Moves the first `width` elements of each row `pad` elements to the right, and zeroes those that they leave."""

    pad: int
    width: int
    in_place = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        _shift(self, builder, inputs[0].view, inputs[0].form)


def _shift(node: Shift, builder: Builder, view: View, form: Form) -> None:
    if not node.pad or not form.size:
        return
    # Whatever lies inside the last axis in memory moves along with it, as do the halves of a wide element.
    scale = form.strides[-1] * view.element.words
    view = View(view.slot, U32 if view.element.size >= 4 else view.element)
    row, pad, width = form.shape[-1] * scale, node.pad * scale, node.width * scale
    rows, size = form.nbytes // view.element.size // row, view.element.size

    def rows_to_align(unit: int) -> int:
        return unit // math.gcd(unit, row * size)

    room = min(builder.capacity(view.element) // row, builder.max_groups)
    step = rows if rows <= room else room - room % rows_to_align(builder.limits.alignment)
    batch = rows_to_align(VECTOR_BYTES)
    round_bytes = builder.limits.workgroup * UNROLL * VECTOR_BYTES
    if not step or (min(rows, batch) * row * size > MAX_ROUNDS * round_bytes and builder.family != "glsl"):
        _through_scratch(builder, Strided(view, (row, 1)), rows, pad, width)
        return
    batch *= max(1, round_bytes // (batch * row * size))
    for first in range(0, rows, step):
        elements = min(step, rows - first) * row
        if builder.family == "glsl":
            glsl.shift(builder, view.skip(first * row), elements, row, pad, width)
            continue
        back, skew = divmod(pad * size, VECTOR_BYTES)
        vectors, per_group = ceil_div(elements * size, VECTOR_BYTES), batch * row * size // VECTOR_BYTES
        shader = wgsl("shift/tensor_shift", builder.limits, size=size, skew=skew, unroll=UNROLL)
        params = {"elements": elements, "row": row, "pad": pad, "width": width}
        params |= {"batch": per_group, "vectors": vectors, "back": back}
        builder.dispatch(shader, [(view.skip(first * row), elements)], params, ceil_div(vectors, per_group))


def _through_scratch(builder: Builder, array: Strided, rows: int, pad: int, width: int) -> None:
    saved = Strided(builder.scratch(array.view.element, rows * width), (width, 1))
    copy_box(builder, (rows, width), array, saved)
    copy_box(builder, (rows, width), saved, Strided(array.view.skip(pad), array.strides))
    copy_box(builder, (rows, pad), None, array)
