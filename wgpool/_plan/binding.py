"""Fits work to a device's bindings. Kernels see only dense arrays that start where a binding can."""

import math
from collections.abc import Iterator, Sequence

from .._form import dense_strides
from .._ir import Axis, pieces
from .binding_tiles import Tile, hull, tile_count, tile_steps, tiles
from .builder import MAX_ELEMENTS, Builder, View
from .strided import Strided, copy_box


def bound_tiles(
    builder: Builder,
    axes: Sequence[Axis],
    sources: Sequence[View],
    sinks: Sequence[View],
    max_outputs: int,
    beside: int = 0,
) -> Iterator[tuple[Tile, list[View], list[View]]]:
    """Yields each tile with views of its input and its output, for the caller to dispatch on.

    A tile that is contiguous and aligned is bound where it lies. Any other is copied through scratch.
    The last `beside` of the sinks are only read.
    """
    max_elements = builder.capacity(*(view.element for view in sources))
    max_outputs = max(1, min(max_outputs, builder.capacity(*(view.element for view in sinks))))

    def fits(steps: list[int]) -> bool:
        counts = (axis.counted.hull(step) for axis, step in zip(axes, steps, strict=True) if axis.counted)
        is_few = math.prod(steps) <= max_outputs and max(counts, default=0) <= MAX_ELEMENTS
        return is_few and hull(axes, steps) <= max_elements

    in_shape, out_shape = [axis.size for axis in axes], [axis.outputs for axis in axes]
    unit = builder.limits.alignment // min(view.element.size for view in (*sources, *sinks))
    strides = zip(axes, dense_strides(in_shape), dense_strides(out_shape), strict=True)
    grains = [unit // math.gcd(unit, into * axis.num, out) for axis, into, out in strides]
    # Alignment only saves a copy for a tile that is contiguous, as those cut along one axis are.
    steps = tile_steps(axes, fits, [grains[0]] + [1] * (len(axes) - 1))
    if steps[0] == 1:
        steps = tile_steps(axes, fits, [1, *grains[1:]])
    builder.expect(tile_count(axes, steps))

    for tile in tiles(axes, steps):
        inputs = [_gathered(builder, view, in_shape, tile) for view in sources]
        boxes = [Strided.dense(view, out_shape).box(tile.outputs) for view in sinks]
        shape = [len(outputs) for outputs in tile.outputs]
        outputs = [
            box.view if _is_bindable(builder, box, shape) else builder.scratch(box.view.element, math.prod(shape))
            for box in boxes
        ]
        copied = [(i, Strided.dense(view, shape), boxes[i]) for i, view in enumerate(outputs) if view != boxes[i].view]
        for i, copy, box in copied:
            if i >= len(sinks) - beside:
                copy_box(builder, shape, box, copy)
        yield tile, inputs, outputs
        for i, copy, box in copied:
            if i < len(sinks) - beside:
                copy_box(builder, shape, copy, box)


def fits_whole(builder: Builder, axes: Sequence[Axis], sources: Sequence[View], sinks: Sequence[View]) -> bool:
    """Whether one dispatch can bind all of the input and the output."""
    return (
        math.prod(axis.size for axis in axes) <= builder.capacity(*(view.element for view in sources))
        and math.prod(axis.outputs for axis in axes) <= builder.capacity(*(view.element for view in sinks))
        and all(axis.counted.size <= MAX_ELEMENTS for axis in axes if axis.counted)
        and all(builder.is_aligned(view) for view in (*sources, *sinks))
    )


def _is_bindable(builder: Builder, box: Strided, shape: Sequence[int]) -> bool:
    return box.is_dense(shape) and builder.is_aligned(box.view)


def _gathered(builder: Builder, view: View, shape: Sequence[int], tile: Tile) -> View:
    whole, tile_shape = Strided.dense(view, shape), [axis.size for axis in tile.axes]
    parts = list(pieces(tile.region))
    if len(parts) == 1 and _is_bindable(builder, box := whole.box(parts[0][0]), tile_shape):
        return box.view
    gathered = Strided.dense(builder.scratch(view.element, math.prod(tile_shape)), tile_shape)
    for runs, place in parts:
        copy_box(builder, [len(run) for run in runs], whole.box(runs), gathered.box(place))
    return gathered.view
