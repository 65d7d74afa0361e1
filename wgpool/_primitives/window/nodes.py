"""The node of a reduction over windows.

Each gradient is a sum over the transposed windows. So it gathers, needs no atomics, and repeats bit for bit.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..._errors import WgpoolError
from ..._form import DType, Form
from ..._ir import Accuracy, Axis, Node, Region, Split, Value, Window
from ..._ir.element_types import ELEMENT_TYPES, I64, ElementType, integer, sum_type
from ..._plan.builder import Arrays, Builder
from ..._program import Limits, ceil_div
from ..copy.nodes import Zeros, in_order
from ..copy.views import Relabel
from ..map.formula import Formula
from .choice import reduce
from .folding import FOLDING_RULES
from .indices import offsets_to_indices
from .passes import Pass
from .reducers import Extreme, Norm, PowerProduct, Sum
from .user_reducer import UserReducer, check_expressions
from .windowed import Windowed
from .wrappers import Indexed, Routed, Wrapped

MAX_OFFSET_BITS = 31


@dataclass(frozen=True)
class Reduce(Windowed):
    """Its results are the values, then any indices, then any offsets."""

    wrapped: Wrapped
    # The count that the reducer is given is this, times the elements that each axis counts.
    divisor: int = 1
    # The index of a picked element is `index_base` plus its coordinates times these strides.
    index_strides: tuple[int, ...] | None = None
    index_base: int = 0
    # Whether to give the offset of each picked element in its window, which is what a gradient needs.
    keeps_offsets: bool = False
    # A reduction that is too large for one tile is split into two nodes, with raw accumulators between them.
    reads_partial: bool = False
    writes_partial: bool = False
    fill_count: int = 1  # the elements that one place of a constant border stands for

    fusion_rules = FOLDING_RULES

    @property
    def accuracy(self) -> Accuracy:
        return self.wrapped.reducer.accuracy

    @property
    def locates(self) -> bool:
        return self.keeps_offsets or self.index_strides is not None

    def located_axes(self) -> tuple[tuple[Axis, ...], ElementType]:
        """The axes, each with its bit field in an offset, and the type that holds every offset."""
        axes, shift, greatest = [], 0, 0
        for axis in reversed(self.window.axes):
            axis = axis.normalized()
            bits = max(axis.extent - 1, 0).bit_length()
            axes.append(replace(axis, offset_unit=1 << shift, offset_mask=(1 << bits) - 1 << shift) if bits else axis)
            greatest += max(axis.extent - 1, 0) << shift
            shift += bits
        if shift > MAX_OFFSET_BITS:
            raise WgpoolError(f"indices and gradients of a maximum need windows of under 2^{MAX_OFFSET_BITS} elements")
        # All ones stands for no element.
        return tuple(reversed(axes)), integer(1 if greatest < 0xFF else 2 if greatest < 0xFFFF else 4)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        elements = [self.wrapped.reducer.sink]
        if self.writes_partial:
            # numpy has no integer of 16 bytes, and any dtype of that size will carry one.
            elements = [ELEMENT_TYPES["complex128"] if each.size == 16 else each for each in self.wrapped.partials()]
        if self.index_strides is not None:
            elements.append(I64)
        if self.keeps_offsets:
            elements.append(self.located_axes()[1])
        return tuple(self.window.result(inputs[0], element.dtype) for element in elements)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        self.lower_folded(builder, inputs, results, None, None)

    def lower_folded(
        self, builder: Builder, inputs: Arrays, results: Arrays, before: Formula | None, after: Formula | None
    ) -> None:
        """As `lower`, with a formula for each element as it is loaded, and one for each result as it is stored."""
        axes, wrapped, sinks = self.window.axes, self.wrapped, [each.view for each in results]
        if self.locates:
            axes, offset = self.located_axes()
            wrapped = Indexed(wrapped.reducer, offset)
            sinks[1:] = [results[-1].view if self.keeps_offsets else builder.scratch(offset, results[0].form.size)]
        window = replace(self.window, axes=axes).laid_out(inputs[0].form.order)
        reads, writes = (wrapped.partials() if partial else () for partial in (self.reads_partial, self.writes_partial))
        pass_ = Pass(window.axes, wrapped, self.divisor, window.fill, self.fill_count, reads, writes, before, after)
        pass_ = replace(pass_, footprint=window.footprint, weights=window.weights)
        views, count = [each.view for each in inputs], len(pass_.sources)
        reduce(builder, pass_, views[:count], sinks + views[count:])
        if self.index_strides is not None:
            strides = inputs[0].form.laid_out(self.index_strides)
            offsets_to_indices(builder, pass_.axes, strides, self.index_base, sinks[1], results[1].view)

    def describe(self) -> str:
        return f"{'partial ' * self.writes_partial}{self.wrapped.reducer.name} {super().describe()}"

    def check_code(self, limits: Limits, compile_error: Callable[[str], str]) -> None:
        if isinstance(self.wrapped.reducer, UserReducer):
            check_expressions(self.wrapped.reducer.code, limits, compile_error)

    @property
    def scratch_bytes(self) -> int:
        return max(super().scratch_bytes, self.wrapped.stride)

    def global_axes(self, *inputs: Form) -> list[int]:
        windowed = {i: axis for i, axis in enumerate(self.window.axes) if not axis.is_plain}
        axes = windowed.values()
        whole = all(axis.count == 1 and axis.is_partition and axis.size and not axis.weights for axis in axes)
        return list(windowed) if whole and self.window.is_box and not self.locates else []

    def split(self, blocks: Mapping[int, int], *inputs: Value) -> Split:
        head, tail = [], []
        for i, axis in enumerate(self.window.axes):
            block = blocks.get(i, 1)
            head.append(Axis.sliding(axis.size, count := ceil_div(axis.size, block), block, block))
            tail.append(replace(Axis.whole(count), counted=axis.counted) if i in blocks else axis)
        return self._in_two(head, tail, self.fill_count, inputs)

    def separate(self, *inputs: Value) -> Split | None:
        """First along the axis with the longest overlapping windows, and then along the others."""
        axes = self.window.axes
        overlapping = [i for i, axis in enumerate(axes) if not axis.is_plain and axis.extent * axis.den > axis.num]
        if len(overlapping) < 2 or self.locates or not self.window.is_box:
            return None
        i = max(overlapping, key=lambda i: axes[i].extent)
        head = [replace(axis, counted=None) if j == i else Axis.plain(axis.size) for j, axis in enumerate(axes)]
        tail = [Axis.plain(axis.count, axis.counted) if j == i else axis for j, axis in enumerate(axes)]
        return self._in_two(head, tail, self.fill_count * axes[i].all_taps, inputs)

    def _in_two(self, head: list[Axis], tail: list[Axis], fill_count: int, inputs: Sequence[Value]) -> Split:
        """Raw accumulators for the windows of `head`, and then their reduction over the windows of `tail`."""
        first = replace(self, window=Window(tuple(head), fill=self.window.fill), divisor=1, writes_partial=True)
        last = replace(self, window=replace(self.window, axes=tuple(tail)), reads_partial=True, fill_count=fill_count)
        return Split(partial := first.apply(*inputs), last.apply(*partial))

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        node, needed = super().cropped(region, *inputs)
        if self.index_strides is None:
            return node, needed
        skipped = sum(runs[0].start * stride for runs, stride in zip(needed[0], self.index_strides, strict=True))
        return replace(node, index_base=self.index_base + skipped), needed

    def for_gradient(self) -> Node:
        return replace(self, keeps_offsets=isinstance(self.wrapped.reducer, Extreme))

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        (x,), reducer, sink = inputs, self.wrapped.reducer, ElementType.of(dtype)
        if self.wrapped.tag or not self.window.is_box or not isinstance(reducer, Extreme | Sum | Norm):
            return super().gradient(grad, inputs, results, dtype)
        if not grad.form.size or not x.form.size:
            return Zeros(x.form._replace(dtype=dtype))()
        grad, work = in_order(grad, results[0].form.order), sum_type(ElementType.of(grad.dtype), sink)
        if isinstance(reducer, Norm):
            # d(norm)/dx = gain / count * norm ** (1 - p) * x ** (p - 1), and 0 where the norm is.
            norms = replace(self, wrapped=Wrapped(replace(reducer, sink=work, work=sum_type(reducer.source, work))))(x)
            grad = _times_power(grad, norms, work, work, 1 - reducer.power, reducer.gain, zero_at_zero=True)
            spread = self._spread(grad, x, work, work)
            return _times_power(spread, x, work, sink, reducer.power - 1, signed=reducer.absolute)
        if isinstance(reducer, Sum):
            return self._spread(grad, x, work, sink, reducer.negated)
        if not reducer.absolute:
            return self._route(grad, results[-1], x, work, sink)
        routed = self._route(grad, results[-1], x, work, work)
        return _times_power(routed, x, work, sink, 0, signed=True, zero_at_zero=True, zero_at_nan=True)

    def _undropped(self, y: Value, x: Value) -> Value:
        """Something shaped like a result, with all the axes of `x`."""
        return Relabel(Form(tuple(axis.count for axis in self.window.axes), y.dtype, x.form.order))(y)

    def _route(self, grad: Value, offsets: Value, x: Value, work: ElementType, sink: ElementType) -> Value:
        """Gives the gradient of each window to the element that it picked."""
        axes, offset = self.located_axes()
        routed = Routed(Sum(ElementType.of(grad.dtype), sink, work), offset)
        back = Window(tuple(axis.transposed(tracked=True) for axis in axes))
        return Reduce(back, routed)(self._undropped(grad, x), self._undropped(offsets, x))

    def _spread(self, grad: Value, x: Value, work: ElementType, sink: ElementType, negated: bool = False) -> Value:
        """Gives the gradient of each window to all of its elements, divided as the window's result was."""
        grad, axes = self._undropped(grad, x), self.window.axes
        back = Window(tuple(axis.transposed(tracked=False) for axis in axes))
        if self.wrapped.reducer.count_type:
            mean = Sum(ElementType.of(grad.dtype), sink, work, "even", negated)
            if divisor := self.divisor * math.prod(axis.constant_count or 0 for axis in axes):
                return Reduce(back, Wrapped(mean), divisor)(grad)
            # The windows have different counts, so each is divided before they are added.
            each = Window(tuple(Axis.plain(axis.count, axis.counted) for axis in axes))
            shares = Reduce(each, Wrapped(replace(mean, sink=work)), self.divisor)(grad)
            grad = Relabel(grad.form._replace(dtype=work.dtype))(shares)
        return Reduce(back, Wrapped(Sum(ElementType.of(grad.dtype), sink, work)))(grad)


def _times_power(
    x: Value, base: Value, work: ElementType, sink: ElementType, power: float, gain: float = 1.0, **flags: bool
) -> Value:
    product = PowerProduct(ElementType.of(x.dtype), sink, work, power, gain, base=ElementType.of(base.dtype), **flags)
    return Reduce(Window.plain(x.shape), Wrapped(product))(x, base)
