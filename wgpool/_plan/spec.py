"""The one description of a windowed reduction, which every convention is translated into."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._errors import WgpoolError
from .._form import DType, Form
from .axis import Axis
from .builder import Builder, Value
from .cells import F32, Cell, accumulator
from .kernels.indices import offsets_to_indices
from .passes import Pass
from .reduce import reduce
from .rules import Rule
from .task import Task
from .tiles import Tile

# The uniform block has room for this many axes with windows, and plain ones between them.
MAX_WINDOWED_AXES = 12
MAX_OFFSET_BITS = 31
# The longest adaptive axis, and the longest window that is not its axis's only one.
MAX_REACH = 1 << 29
# A border is read cell by cell, so a window may be only this much longer than its axis.
MAX_EXCESS = 1 << 20
MAX_TAPS = 1 << 62


@dataclass(frozen=True, kw_only=True)
class Windowed(Task):
    """A task whose results can be computed a tile at a time, each from the cells under it."""

    axes: tuple[Axis, ...]  # one for each axis of the input
    dtype: DType  # of the result
    drop: tuple[int, ...] = ()  # axes of one window that the result does not have
    fill: bytes = b""  # one cell of the input's dtype, for constant borders
    omit_nan: bool = False
    min_count: int = 1

    def __post_init__(self) -> None:
        windowed = [axis for axis in self.axes if not axis.is_plain]
        if len(windowed) > MAX_WINDOWED_AXES:
            raise ValueError(f"windows along {len(windowed)} axes are too many; the limit is {MAX_WINDOWED_AXES}")
        for axis in windowed:
            longest = max(axis.extent if axis.count > 1 else 0, axis.num if axis.den > 1 else 0, axis.den)
            if longest > MAX_REACH:
                raise ValueError(f"a window or adaptive axis of {longest:,} cells is above the limit of {MAX_REACH:,}")
            if axis.border != "skip" and axis.extent > axis.size + MAX_EXCESS:
                raise ValueError(
                    f"a window of {axis.extent:,} exceeds its axis by more than the limit of {MAX_EXCESS:,}"
                )
        if (taps := math.prod(axis.taps for axis in windowed)) > MAX_TAPS:
            raise ValueError(f"a window of {taps:,} cells is above the limit of 2^62")

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        kept = [i for i in range(len(self.axes)) if i not in self.drop]
        order = [kept.index(i) for i in inputs[0].order if i in kept]
        return (Form.of([self.axes[i].count for i in kept], self.dtype, order),)

    def tile(self, tile: Tile) -> Self:
        return replace(self, axes=tile.axes)

    def places(self, tile: Tile) -> list[tuple[int, ...]]:
        """Where each of a tile's results starts in the whole one. The last entry stands for any further."""
        return [tuple(outputs.start for i, outputs in enumerate(tile.outputs) if i not in self.drop)]

    def fill_value(self, dtype: DType) -> float:
        return np.frombuffer(self.fill, dtype)[0].item() if self.fill else 0


@dataclass(frozen=True, kw_only=True)
class Spec(Windowed):
    op: str  # max, min, sum or move
    # A sum is divided by this and by each axis's tally, unless it is None.
    divisor: int | None = None
    rounding: str = "even"  # of a mean that becomes an integer: "even" or "zero"
    floored: bool = False  # no cells give the lowest finite float as their maximum, and 0 as their mean
    absolute: bool = False
    # A norm: (gain * sum(x ** power) / divisor) ** (1 / power).
    power: float | None = None
    gain: float = 1.0
    # With strides, there is a second result: the index of each maximum.
    index_strides: tuple[int, ...] | None = None
    index_base: int = 0
    # Then, for the gradient, another: each maximum's offset in its window.
    keep_offsets: bool = False
    through: DType | None = None  # the input is cast to this first

    def __post_init__(self) -> None:
        super().__post_init__()
        if abs(self.divisor or 1) * math.prod(axis.tally.taps for axis in self.axes if axis.tally) > MAX_TAPS:
            raise ValueError("the divisor of a mean is above the limit of 2^62")

    @staticmethod
    def cast(form: Form, dtype: DType) -> "Spec":
        return Spec(axes=tuple(map(Axis.plain, form.shape)), op="move", dtype=dtype)

    @property
    def locates(self) -> bool:
        return self.keep_offsets or self.index_strides is not None

    def located_axes(self) -> tuple[tuple[Axis, ...], Cell]:
        """The axes, each with its bit field in an offset, and the type that holds every offset."""
        axes, shift, greatest = [], 0, 0
        for axis in reversed(self.axes):
            axis = axis.normalized()
            bits = max(axis.extent - 1, 0).bit_length()
            axes.append(replace(axis, weight=1 << shift, field=(1 << bits) - 1 << shift) if bits else axis)
            greatest += max(axis.extent - 1, 0) << shift
            shift += bits
        if shift > MAX_OFFSET_BITS:
            raise WgpoolError(f"indices and gradients of a maximum need windows of under 2^{MAX_OFFSET_BITS} cells")
        # All ones stands for no cell.
        return tuple(reversed(axes)), Cell("u", 1 if greatest < 0xFF else 2 if greatest < 0xFFFF else 4)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        (values,) = super().results(*inputs)
        dtypes = [self.dtype]
        if self.index_strides is not None:
            dtypes.append(np.dtype(np.int64))
        if self.keep_offsets:
            dtypes.append(np.dtype(self.located_axes()[1].code))
        return tuple(values._replace(dtype=dtype) for dtype in dtypes)

    def tile(self, tile: Tile) -> Self:
        strides = self.index_strides or ()
        base = self.index_base + sum(runs[0].start * stride for runs, stride in zip(tile.runs, strides, strict=False))
        return replace(self, axes=tile.axes, index_base=base)

    def _rule(self, source: Cell) -> Rule:
        sink = Cell.of(self.dtype)
        rule = Rule(self.op, source, source, sink, absolute=self.absolute, floored=self.floored)
        if self.op == "sum":
            taps = math.prod(axis.taps for axis in self.axes)
            work = accumulator(source, sink, max(taps, abs(self.divisor or 1)), self.divisor is not None)
            norm = self.power is not None
            rule = replace(rule, work=work, powered=norm, rooted=norm, squares=self.power == 2 and work == F32)
        if self.divisor is not None:
            rounding = "even" if sink.kind == "f" else self.rounding
            rule = replace(rule, rounding=rounding, negated=self.divisor < 0)
        if self.locates:
            return replace(rule, tag="offset", tag_sink=self.located_axes()[1])
        return replace(rule, tag="count") if self.omit_nan and source.kind == "f" else rule

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        (x,) = inputs if self.through is None else Spec.cast(inputs[0].form, self.through).into_scratch(plan, *inputs)
        rule = self._rule(x.view.cell)
        if rule.powered:
            require_powers(plan, rule.work)
        axes = x.form.laid_out(self.located_axes()[0] if self.locates else self.axes)
        if rule.tag == "count" and math.prod(axis.taps for axis in axes) >> 32:
            raise WgpoolError("omitting NaN needs windows of under 2^32 cells")
        sinks = [results[0].view]
        if rule.tag_sink:
            sinks.append(results[-1].view if self.keep_offsets else plan.scratch(rule.tag_sink, results[0].form.size))
        step = Pass(
            axes,
            rule,
            divisor=abs(1 if self.divisor is None else self.divisor),
            fill=self.fill_value(x.form.dtype),
            min_count=self.min_count,
            power=self.power or 1.0,
            gain=self.gain,
        )
        reduce(plan, step, [x.view], sinks)
        if self.index_strides is not None:
            strides = x.form.laid_out(self.index_strides)
            offsets_to_indices(plan, step, strides, self.index_base, sinks[1], results[1].view)


def require_powers(plan: Builder, work: Cell) -> None:
    if work.size == 8 and not plan.limits.native_f64:
        raise WgpoolError(
            "a float64 norm needs the features shader-f64 and shader-int64, which this device lacks; "
            "cast the input with x.astype(numpy.float32)"
        )
