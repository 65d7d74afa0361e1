"""`argmax` and `argmin`: where the greatest or the least element lies. As in numpy, the first wins, and NaN is best.

Elements are recoded as keys, which are unsigned integers in which the better element is the greater. So the result of
one node, the best key with its index, is the input of the next: along another axis, or over the blocks of a stream.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .._form import Form, dense_strides, supported
from .._ir import I64, Axis, ElementType, Link, Node, Region, Split, Value, integer
from .._plan.binding import bound_tiles
from .._plan.builder import Arrays, Builder, View
from .._program import ceil_div
from .._shaders.templates import wgsl
from .copy.nodes import in_order
from .copy.reshaping import reshape

# An invocation compares at most this many elements. Up to `MAX_LANES` invocations take turns over a span of elements,
# so that neighbours read neighbouring elements.
TAPS, MAX_LANES = 32, 256


def _key_type(source: ElementType) -> ElementType:
    return integer(max(source.size, 4))


@dataclass(frozen=True)
class ArgExtreme(Node):
    """The best key of each block along an axis, and its index. A second input holds each element's own index."""

    axis: int
    block: int
    least: bool = False
    stride: int = 0  # what a step along the axis adds to an index
    origin: int = 0  # what the first element along the axis adds

    def apply(self, *inputs: Value) -> tuple[Value, ...]:
        """The two inputs must lie alike in memory, which those of a tile may not."""
        return super().apply(inputs[0], *(in_order(indices, inputs[0].form.order) for indices in inputs[1:]))

    def _windows(self, x: Form) -> list[Axis]:
        blocks = Axis.sliding(x.shape[self.axis], ceil_div(x.shape[self.axis], self.block), self.block, self.block)
        return [blocks if i == self.axis else Axis.plain(size) for i, size in enumerate(x.shape)]

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        x, shape = inputs[0], [axis.count for axis in self._windows(inputs[0])]
        return tuple(Form.of(shape, each.dtype, x.order) for each in (_key_type(ElementType.of(x.dtype)), I64))

    def describe(self) -> str:
        return "argmin" if self.least else "argmax"

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(i, 0, i, axis) for i, axis in enumerate(self._windows(inputs[0]))]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        needed = tuple(axis.cropped(run)[1] for axis, (run,) in zip(self._windows(inputs[0]), region, strict=True))
        return replace(self, origin=self.origin + needed[self.axis][0].start * self.stride), [needed] * len(inputs)

    def global_axes(self, *inputs: Form) -> list[int]:
        return [self.axis] if self.block >= inputs[0].shape[self.axis] else []

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        partial = replace(self, block=blocks[self.axis]).apply(*inputs)
        return Split(partial, ArgExtreme(self.axis, partial[0].shape[self.axis]).apply(*partial))

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        form = inputs[0].form
        if form.size:
            shape, place = form.laid_out(form.shape), form.order.index(self.axis)
            sizes = math.prod(shape[:place]), shape[place], math.prod(shape[place + 1 :])
            self._shorten(builder, sizes, [each.view for each in inputs], [each.view for each in results])

    def _shorten(self, builder: Builder, sizes: tuple[int, int, int], sources: list[View], results: list[View]) -> None:
        """Keeps the best of every `TAPS` elements along the middle of three axes, until each block has one left."""
        (outer, size, inner), block, workgroup = sizes, min(self.block, sizes[1]), builder.limits.workgroup
        span = min(block, TAPS * (MAX_LANES if inner == 1 else 1), builder.capacity(I64) // 2)
        lanes, spans = ceil_div(span, TAPS), ceil_div(block, span)
        along = Axis(size, ceil_div(size, block), block, last=block, parts=spans, span=span)
        # All the lanes of a span read the same elements, so they are an axis of windows that do not advance.
        axes = Axis.plain(outer), along, Axis(1, lanes, num=0), Axis.plain(inner)
        left = outer, along.outputs * lanes, inner
        sinks = results if spans * lanes == 1 else [builder.scratch(view.element, math.prod(left)) for view in results]
        variant = {"keyed": sources[0].element, "least": self.least, "indexed": len(sources) > 1}
        shader = wgsl("arg_extreme/arg_extreme", builder.limits, **variant)
        for tile, inputs, outputs in bound_tiles(builder, axes, sources, sinks, builder.max_groups * workgroup):
            own, items = tile.axes[1], math.prod(map(len, tile.outputs))
            params = {"items": items, "size": own.size, "inner": tile.axes[3].size, "blocks": own.count}
            params |= {"block": own.num, "first": own.first, "last": own.last, "spans": own.parts, "span": span}
            params |= {"all_lanes": lanes, "first_lane": tile.outputs[2].start, "lanes": len(tile.outputs[2])}
            params |= {"stride": self.stride, "origin": self.origin + tile.region[1][0].start * self.stride}
            read = math.prod(axis.size for axis in tile.axes)
            bound = [*((view, read) for view in inputs), *((view, items) for view in outputs)]
            builder.dispatch(shader, bound, params, ceil_div(items, workgroup))
        if sinks is not results:
            ArgExtreme(1, spans * lanes)._shorten(builder, left, sinks, results)


def arg_extreme(x: Value, least: bool, axis: int | None, keepdims: bool) -> Value:
    """As int64. Without an axis, the index counts all the elements in C order."""
    supported(x.dtype)
    axes = range(x.ndim) if axis is None else [axis]
    if not all(x.shape[i] for i in axes):
        raise ValueError(f"shape {x.shape} has no elements along axes {tuple(axes)}, so there is no index to give")
    shape = tuple(1 if i in axes else size for i, size in enumerate(x.shape) if keepdims or i not in axes)
    if not x.ndim:
        x, axes = reshape(x, (1,)), [0]
    best: tuple[Value, ...] = (x,)
    # The longest axis goes first, which leaves the least for the others.
    for i in sorted(axes, key=lambda i: (-x.shape[i], -i)):
        stride = dense_strides(x.shape)[i] if axis is None else 1
        best = ArgExtreme(i, x.shape[i], least and len(best) == 1, stride).apply(*best)
    return reshape(best[1], shape)
