"""map.wgsl: element-wise work that stands alone."""

import math
from collections.abc import Sequence
from typing import Any

from ..._errors import WgpoolError
from ..._form import Form, dense_strides
from ..._plan.builder import MAX_ELEMENTS, Builder, Placed
from ..._plan.strided import Strided, copy_box, merged
from ..._program import VECTOR_BYTES, ceil_div
from ..._shaders.templates import wgsl
from .formula import Formula, formula_params

# The formula is compiled once for each element of a run, so a dear one, which memory does not hold back, gets a
# shorter run. If that must still fill a word, it is computed in a loop.
RUN_COST = 1024
# Core WebGPU binds eight buffers.
MAX_INPUTS = 6


def apply_formula(formula: Formula, builder: Builder, inputs: Sequence[Placed], result: Placed) -> None:
    limits, (sink, form) = builder.limits, result
    formula.require()
    if len(inputs) > MAX_INPUTS:
        raise WgpoolError(f"one formula takes at most {MAX_INPUTS} arrays, not {len(inputs)}")
    if not form.size:
        return
    shape, boxes = _boxes(builder, inputs, result)
    cost = formula.cost(limits)
    run = _run_length(formula, boxes, cost)
    layouts = tuple(_layout(box, shape, run) for box in boxes)
    rank = 0 if set(layouts) <= {"dense", "single"} else len(shape)
    looped = run > 1 and run * cost > RUN_COST
    shader = wgsl("map/map", limits, formula=formula.variant(), run=run, looped=looped, rank=rank, layouts=layouts)

    # The result is cut into stretches that start where a binding can, and so are the inputs that lie as it does.
    dense = [box for box, layout in zip(boxes, layouts, strict=True) if layout == "dense"]
    elements = [sink.element, *(box.view.element for box in dense)]
    grain = max(run, limits.alignment // min(element.size for element in elements))
    step = min(builder.capacity(*elements), builder.max_groups * limits.workgroup * run)
    step = max(grain, step - step % grain)
    builder.expect(ceil_div(form.size, step))
    for start in range(0, form.size, step):
        count = min(step, form.size - start)
        bound = [
            (box.view.skip(start), count) if layout == "dense" else (box.view, box.reach(shape)[1])
            for box, layout in zip(boxes, layouts, strict=True)
        ]
        params: dict[str, Any] = {"elements": count, "formulas": formula_params({"compute": formula})}
        if rank:
            params["axes"] = [
                {"size": size, "origin": start // stride % size}
                | {f"stride{k}": box.strides[i] for k, box in enumerate(boxes)}
                for i, (size, stride) in enumerate(zip(shape, dense_strides(shape), strict=True))
            ]
        groups, work = ceil_div(count, run * limits.workgroup), count * max(cost, len(inputs) + 1)
        builder.dispatch(shader, [*bound, (sink.skip(start), count)], params, groups, work)


def _boxes(builder: Builder, inputs: Sequence[Placed], result: Placed) -> tuple[list[int], list[Strided]]:
    """The fewest axes that describe the result in memory order, and how each input lies along them.

    The kernel binds an input whole unless it lies as the result does. One too large for that is copied so that it does.
    """
    form = result.form
    shape = form.laid_out(form.shape)
    boxes = [Strided(view, form.laid_out(_broadcast_strides(own, form.ndim))) for view, own in inputs]
    sizes, boxes = merged(shape, [*boxes, Strided.dense(result.view, shape)])
    for i, (view, own) in enumerate(inputs):
        too_large = own.size > builder.capacity(view.element) or (own.size > 1 and max(sizes) > MAX_ELEMENTS)
        if too_large and not boxes[i].is_dense(sizes):
            spread = Strided.dense(builder.scratch(view.element, math.prod(sizes)), sizes)
            copy_box(builder, sizes, boxes[i], spread)
            boxes[i] = spread
    sizes, boxes = merged(sizes, boxes)
    return sizes, boxes[:-1]


def _broadcast_strides(form: Form, rank: int) -> list[int]:
    own = [stride if size > 1 else 0 for size, stride in zip(form.shape, form.strides, strict=True)]
    return [0] * (rank - form.ndim) + own


def _run_length(formula: Formula, boxes: Sequence[Strided], cost: int) -> int:
    """A vector of the widest array, so that neighbouring invocations move neighbouring bytes; and whole words."""
    widest = max([formula.result.size, *(box.view.element.size for box in boxes if any(box.strides))])
    run = VECTOR_BYTES // widest
    while run > 1 and run * cost > RUN_COST:
        run //= 2
    return max(run, 4 // formula.result.size)


def _layout(box: Strided, shape: Sequence[int], run: int) -> str:
    if box.is_dense(shape):
        return "dense"
    if not any(box.strides):
        return "single"
    *outer, inner = box.strides
    if shape[-1] % run == 0 and inner == 0:
        return "across"
    if shape[-1] % run == 0 and inner == 1 and not any(stride % run for stride in outer):
        return "along"
    return "scattered"
