"""Fits work to a device's bindings. Kernels see only dense arrays that start where a binding can."""

import math
from collections.abc import Iterator, Sequence

from .._form import dense_strides
from .axis import Axis
from .builder import MAX_CELLS, Builder, View
from .kernels.copy import Strided, copy_box
from .tiles import Tile, hull, tile_count, tile_steps, tiles


def bound_tiles(
    plan: Builder, axes: Sequence[Axis], sources: Sequence[View], sinks: Sequence[View], max_outputs: int
) -> Iterator[tuple[Tile, list[View], list[View]]]:
    """Yields each tile with views of its input and its output, for the caller to dispatch on.

    A tile that is contiguous and aligned is bound where it lies. Any other is copied through scratch.
    """
    max_cells = plan.capacity(*(view.cell for view in sources))
    max_outputs = max(1, min(max_outputs, plan.capacity(*(view.cell for view in sinks))))

    def fits(steps: list[int]) -> bool:
        tallies = (axis.tally.hull(step) for axis, step in zip(axes, steps, strict=True) if axis.tally)
        return (
            math.prod(steps) <= max_outputs and hull(axes, steps) <= max_cells and max(tallies, default=0) <= MAX_CELLS
        )

    in_shape, out_shape = [axis.size for axis in axes], [axis.outputs for axis in axes]
    unit = plan.limits.alignment // min(view.cell.size for view in (*sources, *sinks))
    grains = [
        unit // math.gcd(unit, into * axis.num, out)
        for axis, into, out in zip(axes, dense_strides(in_shape), dense_strides(out_shape), strict=True)
    ]
    # Alignment only saves a copy for a tile that is contiguous, as those cut along one axis are.
    steps = tile_steps(axes, fits, [grains[0]] + [1] * (len(axes) - 1))
    if steps[0] == 1:
        steps = tile_steps(axes, fits, [1, *grains[1:]])
    plan.expect(tile_count(axes, steps))

    for tile in tiles(axes, steps):
        inputs = [_gathered(plan, view, in_shape, tile) for view in sources]
        boxes = [Strided.dense(view, out_shape).box(tile.outputs) for view in sinks]
        shape = [len(outputs) for outputs in tile.outputs]
        outputs = [
            box.view if _is_bindable(plan, box, shape) else plan.scratch(box.view.cell, math.prod(shape))
            for box in boxes
        ]
        yield tile, inputs, outputs
        for view, box in zip(outputs, boxes, strict=True):
            if view != box.view:
                copy_box(plan, shape, Strided.dense(view, shape), box)


def fits_whole(plan: Builder, axes: Sequence[Axis], sources: Sequence[View], sinks: Sequence[View]) -> bool:
    """Whether one dispatch can bind all of the input and the output."""
    return (
        math.prod(axis.size for axis in axes) <= plan.capacity(*(view.cell for view in sources))
        and math.prod(axis.outputs for axis in axes) <= plan.capacity(*(view.cell for view in sinks))
        and all(axis.tally.size <= MAX_CELLS for axis in axes if axis.tally)
        and all(plan.is_aligned(view) for view in (*sources, *sinks))
    )


def _is_bindable(plan: Builder, box: Strided, shape: Sequence[int]) -> bool:
    return box.is_dense(shape) and plan.is_aligned(box.view)


def _gathered(plan: Builder, view: View, shape: Sequence[int], tile: Tile) -> View:
    whole, tile_shape = Strided.dense(view, shape), [axis.size for axis in tile.axes]
    pieces = list(tile.pieces())
    if len(pieces) == 1 and _is_bindable(plan, box := whole.box(pieces[0][0]), tile_shape):
        return box.view
    gathered = Strided.dense(plan.scratch(view.cell, math.prod(tile_shape)), tile_shape)
    for runs, place in pieces:
        copy_box(plan, [len(run) for run in runs], whole.box(runs), gathered.box(place))
    return gathered.view
