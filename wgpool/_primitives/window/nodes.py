"""Reductions over windows, and padding, which has windows of one cell.

Each gradient is a sum over the transposed windows. So it gathers, needs no atomics, and repeats bit for bit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..._errors import WgpoolError
from ..._form import DType, Form
from ..._ir.accuracy import Accuracy
from ..._ir.axis import Axis
from ..._ir.element_types import CELLS, I64, Cell, integer, sum_type
from ..._ir.graph import Node, Value
from ..._ir.window import Region, Window
from ..copy.nodes import Relabel, in_order
from ..map.node import Zeros
from .reducers import Extreme, Norm, PowerProduct, Sum
from .windowed import Windowed
from .wrappers import Routed, Wrapped

MAX_OFFSET_BITS = 31


@dataclass(frozen=True)
class Reduce(Windowed):
    """Its results are the values, then any indices, then any offsets."""

    wrapped: Wrapped
    # The count that the reducer is given is this, times the cells that each axis counts.
    divisor: int = 1
    # The index of a picked cell is `index_base` plus its coordinates times these strides.
    index_strides: tuple[int, ...] | None = None
    index_base: int = 0
    # Whether to give the offset of each picked cell in its window, which is what a gradient needs.
    keeps_offsets: bool = False
    # A reduction that is too large for one tile is split into two nodes, with raw accumulators between them.
    reads_partial: bool = False
    writes_partial: bool = False
    fill_count: int = 1  # the cells that one place of a constant border stands for

    @property
    def accuracy(self) -> Accuracy:
        return self.wrapped.reducer.accuracy

    @property
    def locates(self) -> bool:
        return self.keeps_offsets or self.index_strides is not None

    def located_axes(self) -> tuple[tuple[Axis, ...], Cell]:
        """The axes, each with its bit field in an offset, and the type that holds every offset."""
        axes, shift, greatest = [], 0, 0
        for axis in reversed(self.window.axes):
            axis = axis.normalized()
            bits = max(axis.extent - 1, 0).bit_length()
            axes.append(replace(axis, offset_unit=1 << shift, offset_mask=(1 << bits) - 1 << shift) if bits else axis)
            greatest += max(axis.extent - 1, 0) << shift
            shift += bits
        if shift > MAX_OFFSET_BITS:
            raise WgpoolError(f"indices and gradients of a maximum need windows of under 2^{MAX_OFFSET_BITS} cells")
        # All ones stands for no cell.
        return tuple(reversed(axes)), integer(1 if greatest < 0xFF else 2 if greatest < 0xFFFF else 4)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        cells = [self.wrapped.reducer.sink]
        if self.writes_partial:
            # numpy has no integer of 16 bytes, and any dtype of that size will carry one.
            cells = [CELLS["complex128"] if cell.size == 16 else cell for cell in self.wrapped.partials()]
        if self.index_strides is not None:
            cells.append(I64)
        if self.keeps_offsets:
            cells.append(self.located_axes()[1])
        return tuple(self.window.result(inputs[0], cell.dtype) for cell in cells)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        node, needed = super().cropped(region, *inputs)
        if self.index_strides is None:
            return node, needed
        skipped = sum(runs[0].start * stride for runs, stride in zip(needed[0], self.index_strides, strict=True))
        return replace(node, index_base=self.index_base + skipped), needed

    def for_gradient(self) -> Node:
        return replace(self, keeps_offsets=isinstance(self.wrapped.reducer, Extreme))

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        (x,), reducer, sink = inputs, self.wrapped.reducer, Cell.of(dtype)
        if self.wrapped.tag or not self.window.is_box or not isinstance(reducer, Extreme | Sum | Norm):
            return super().gradient(grad, inputs, results, dtype)
        if not grad.form.size or not x.form.size:
            return Zeros(x.form._replace(dtype=dtype))()
        grad, work = in_order(grad, results[0].form.order), sum_type(Cell.of(grad.dtype), sink)
        if isinstance(reducer, Norm):
            # d(norm)/dx = gain / count * norm ** (1 - p) * x ** (p - 1), and 0 where the norm is.
            norms = replace(self, wrapped=Wrapped(replace(reducer, sink=work, work=sum_type(reducer.source, work))))(x)
            grad = _times_power(grad, norms, work, work, 1 - reducer.power, reducer.gain, zero_at_zero=True)
            return _times_power(
                self._spread(grad, x, work, work), x, work, sink, reducer.power - 1, signed=reducer.absolute
            )
        if isinstance(reducer, Sum):
            return self._spread(grad, x, work, sink, reducer.negated)
        if not reducer.absolute:
            return self._route(grad, results[-1], x, work, sink)
        routed = self._route(grad, results[-1], x, work, work)
        return _times_power(routed, x, work, sink, 0, signed=True, zero_at_zero=True, zero_at_nan=True)

    def _undropped(self, y: Value, x: Value) -> Value:
        """Something shaped like a result, with all the axes of `x`."""
        return Relabel(Form(tuple(axis.count for axis in self.window.axes), y.dtype, x.form.order))(y)

    def _route(self, grad: Value, offsets: Value, x: Value, work: Cell, sink: Cell) -> Value:
        """Gives the gradient of each window to the cell that it picked."""
        axes, offset = self.located_axes()
        routed = Routed(Sum(Cell.of(grad.dtype), sink, work), offset)
        back = Window(tuple(axis.transposed(tracked=True) for axis in axes))
        return Reduce(back, routed)(self._undropped(grad, x), self._undropped(offsets, x))

    def _spread(self, grad: Value, x: Value, work: Cell, sink: Cell, negated: bool = False) -> Value:
        """Gives the gradient of each window to all of its cells, divided as the window's result was."""
        grad, axes = self._undropped(grad, x), self.window.axes
        back = Window(tuple(axis.transposed(tracked=False) for axis in axes))
        if self.wrapped.reducer.count_type:
            mean = Sum(Cell.of(grad.dtype), sink, work, "even", negated)
            if divisor := self.divisor * math.prod(axis.constant_count or 0 for axis in axes):
                return Reduce(back, Wrapped(mean), divisor)(grad)
            # The windows have different counts, so each is divided before they are added.
            each = Window(tuple(Axis.plain(axis.count, axis.counted) for axis in axes))
            shares = Reduce(each, Wrapped(replace(mean, sink=work)), self.divisor)(grad)
            grad = Relabel(grad.form._replace(dtype=work.dtype))(shares)
        return Reduce(back, Wrapped(Sum(Cell.of(grad.dtype), sink, work)))(grad)


def _times_power(
    x: Value, base: Value, work: Cell, sink: Cell, power: float, gain: float = 1.0, **flags: bool
) -> Value:
    product = PowerProduct(Cell.of(x.dtype), sink, work, power, gain, base=Cell.of(base.dtype), **flags)
    return Reduce(Window.plain(x.shape), Wrapped(product))(x, base)


@dataclass(frozen=True)
class Pad(Windowed):
    """Pads and crops."""

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.window.result(inputs[0], inputs[0].dtype),)

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        (x,), axes, sink = inputs, list(self.window.axes), Cell.of(dtype)
        if not grad.form.size or not x.form.size:
            return Zeros(x.form._replace(dtype=dtype))()
        grad, work = in_order(grad, results[0].form.order), sum_type(Cell.of(grad.dtype), sink)
        for i, axis in enumerate(axes):
            if axis.border not in ("skip", "constant") and any(axis.overhang):
                grad, axes[i] = FoldBorder(i, axis, work)(grad), Axis.plain(axis.size)
        back = Window(tuple(axis.transposed(tracked=False) for axis in axes))
        return Reduce(back, Wrapped(Sum(Cell.of(grad.dtype), sink, work)))(grad)


@dataclass(frozen=True)
class FoldBorder(Node):
    """Adds the cells of a padded axis onto those that they were read from."""

    number: int
    axis: Axis  # as it was padded
    work: Cell

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        shape = [self.axis.size if i == self.number else size for i, size in enumerate(inputs[0].shape)]
        return (Form.of(shape, self.work.dtype, inputs[0].order),)
