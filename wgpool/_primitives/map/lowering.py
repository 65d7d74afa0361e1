"""map.wgsl: element-wise work that stands alone."""

import math
from collections.abc import Sequence
from typing import Any

from ..._errors import WgpoolError
from ..._form import dense_strides
from ..._plan.builder import MAX_ELEMENTS, Builder, Placed
from ..._plan.strided import Strided, copy_box, merged
from ..._program import VECTOR_BYTES, Limits, ceil_div
from ..._shaders.templates import wgsl
from .formula import Formula, formula_params

# The formula is compiled once for each element of a run, so a dear one, which memory does not hold back, gets a
# shorter run. If that must still fill a word, it is computed in a loop.
RUN_COST = 1024
# If an input is transposed, a workgroup computes a tile that is this many runs wide.
TILE_RUNS = 8


def max_inputs(limits: Limits) -> int:
    """The result may take two bindings."""
    return limits.buffers - 2


def apply_formula(formula: Formula, builder: Builder, inputs: Sequence[Placed], result: Placed) -> None:
    limits, (sink, form, _) = builder.limits, result
    if len(inputs) > max_inputs(limits):
        raise WgpoolError(f"one formula takes at most {max_inputs(limits)} arrays, not {len(inputs)}")
    if not form.size:
        return
    shape, boxes = _boxes(builder, inputs, result)
    cost = formula.cost(limits)
    run = _run_length(formula, boxes, cost)
    layouts = tuple(_layout(builder, box, shape, run) for box in boxes)
    rank = 0 if set(layouts) <= {"dense", "shifted", "single"} else len(shape)
    row = _transposed_row(boxes, shape, run) if form.size <= builder.max_groups else 0
    variant = {"run": run, "looped": run > 1 and run * cost > RUN_COST, "rank": rank, "tile_runs": row and TILE_RUNS}
    shader = wgsl("map/map", limits, formula=formula.variant(), layouts=layouts, **variant)

    # The result is cut into stretches that start where a binding can, and so are the inputs that lie as it does.
    elements = [sink.element, *(box.view.element for box in boxes if box.is_dense(shape))]
    grain = max(run, limits.alignment // min(element.size for element in elements))
    step = min(map(builder.room if "shifted" in layouts else builder.capacity, elements))
    step = min(step, builder.max_groups * limits.workgroup * run)
    step = max(grain, step - step % grain)
    builder.expect(ceil_div(form.size, step))
    for start in range(0, form.size, step):
        count, bound = min(step, form.size - start), []
        params: dict[str, Any] = {"elements": count, "formulas": formula_params({"compute": formula})}
        for k, box in enumerate(boxes):
            before, span = (-start, count) if box.is_dense(shape) else box.reach(shape)
            view, excess = builder.aligned(box.view.skip(-before))
            bound.append((view, excess + span))
            if layouts[k] != "dense":
                params[f"start{k}"] = excess + max(before, 0)
        if rank:
            params["axes"] = [
                {"size": size, "origin": start // stride % size}
                | {f"stride{k}": box.strides[i] for k, box in enumerate(boxes)}
                for i, (size, stride) in enumerate(zip(shape, dense_strides(shape), strict=True))
            ]
        groups = ceil_div(count, run * limits.workgroup)
        if row:
            params |= {"row": row, "tiles_across": (across := ceil_div(row, run * TILE_RUNS))}
            groups = across * ceil_div(ceil_div(count, row), limits.workgroup // TILE_RUNS)
        work = count * max(cost, len(inputs) + 1)
        builder.dispatch(shader, [*bound, (sink.skip(start), count)], params, groups, work)


def _boxes(builder: Builder, inputs: Sequence[Placed], result: Placed) -> tuple[list[int], list[Strided]]:
    """The fewest axes that describe the result in memory order, and how each input lies along them.

    The kernel binds an input whole unless it lies as the result does. One too large for that is copied so that it does.
    """
    form = result.form
    shape = form.laid_out(form.shape)
    boxes = [Strided(each.view, form.laid_out(each.broadcast_strides(form.ndim))) for each in inputs]
    sizes, boxes = merged(shape, [*boxes, Strided.dense(result.view, shape)])
    for i, (view, _, _) in enumerate(inputs):
        span = boxes[i].reach(sizes)[1]
        too_large = span > builder.room(view.element) or (span > 1 and max(sizes) > MAX_ELEMENTS)
        if too_large and not boxes[i].is_dense(sizes):
            spread = Strided.dense(builder.scratch(view.element, math.prod(sizes)), sizes)
            copy_box(builder, sizes, boxes[i], spread)
            boxes[i] = spread
    sizes, boxes = merged(sizes, boxes)
    return sizes, boxes[:-1]


def _transposed_row(boxes: Sequence[Strided], shape: Sequence[int], run: int) -> int:
    """How far apart in the result the neighbours of a transposed input lie, if tiles are worth a shader; else 0."""
    for box in boxes:
        for size, stride, row in zip(shape, box.strides, dense_strides(shape), strict=True):
            if abs(stride) == 1 and abs(box.strides[-1]) > 1 and size >= 16 and row >= 2 * run * TILE_RUNS:
                return row
    return 0


def _run_length(formula: Formula, boxes: Sequence[Strided], cost: int) -> int:
    """A vector of the widest array, so that neighbouring invocations move neighbouring bytes; and whole words."""
    widest = max([formula.result.size, *(box.view.element.size for box in boxes if any(box.strides))])
    run = VECTOR_BYTES // widest
    while run > 1 and run * cost > RUN_COST:
        run //= 2
    return max(run, 4 // formula.result.size)


def _layout(builder: Builder, box: Strided, shape: Sequence[int], run: int) -> str:
    if box.is_dense(shape):
        return "dense" if builder.is_aligned(box.view) else "shifted"
    if not any(box.strides):
        return "single"
    *outer, inner = box.strides
    if shape[-1] % run == 0 and inner == 0:
        return "across"
    if shape[-1] % run == 0 and inner == 1 and not any(at % run for at in (*outer, box.view.offset)):
        return "along"
    return "scattered"
