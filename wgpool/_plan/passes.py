"""A pass is one windowed reduction of a dense C-order array. Here are the ways to rewrite one."""

import math
from dataclasses import dataclass, replace

from .._ir.axis import Axis
from .._ir.cells import Cell
from .._ir.formula import Formula
from .._ir.reducers import Indexed, Wrapped
from .._program import ceil_div

MAX_CHANNELS = 4


@dataclass(frozen=True, slots=True)
class Pass:
    axes: tuple[Axis, ...]
    wrapped: Wrapped
    divisor: int = 1  # multiplied by the cells that each axis counts
    fill: bytes = b""  # the cell that a constant border holds
    # Once other axes have been reduced, one place of the border stands for this many such cells.
    fill_count: int = 1
    # Passes hand raw accumulators on, so each cell is lifted once and each window finished once. If this pass reads
    # or writes such partial results, these are the types of their arrays.
    reads_partial: tuple[Cell, ...] = ()
    writes_partial: tuple[Cell, ...] = ()
    # Formulas for each cell as it is loaded, and for each result as it is stored.
    before: Formula | None = None
    after: Formula | None = None

    @property
    def formulas(self) -> dict[str, Formula]:
        """Those that this pass applies itself."""
        own = {
            "before": None if self.reads_partial else self.before,
            "after": None if self.writes_partial else self.after,
        }
        return {name: formula for name, formula in own.items() if formula}

    @property
    def sources(self) -> tuple[Cell, ...]:
        return self.reads_partial or (self.before.inputs if self.before else self.wrapped.sources)

    @property
    def sinks(self) -> tuple[Cell, ...]:
        return self.writes_partial or ((self.after.result,) if self.after else self.wrapped.sinks)

    @property
    def beside(self) -> tuple[Cell, ...]:
        """The other inputs of `after`. They lie as the results do, and their views follow those of the sinks."""
        return self.after.inputs[1:] if self.after and not self.writes_partial else ()

    @property
    def source(self) -> Cell:
        return self.sources[0]

    @property
    def sink(self) -> Cell:
        return self.sinks[0]

    @property
    def cells(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def outputs(self) -> int:
        return math.prod(axis.outputs for axis in self.axes)

    @property
    def taps(self) -> int:
        return math.prod(axis.taps for axis in self.axes)

    @property
    def windowed(self) -> list[int]:
        return [i for i, axis in enumerate(self.axes) if not axis.is_plain]

    @property
    def constant_divisor(self) -> int:
        """The divisor if the window alone decides it, so that it can be compiled in, else 0."""
        return self.divisor if self.divisor == self.taps else 0

    def as_pixels(self) -> tuple["Pass", int]:
        """The pass without an innermost axis of a few channels, and their number; or else the pass and 1."""
        *axes, inner = self.axes
        if axes and axes[-1].is_regular and inner.is_plain and not inner.counted and inner.size <= MAX_CHANNELS:
            return replace(self, axes=tuple(axes)), inner.size
        return self, 1

    def simplified(self) -> "Pass":
        """The same pass over as few axes as possible, with counts that all windows share moved into the divisor."""
        axes: list[Axis] = []
        divisor = self.divisor
        for axis in self.axes:
            if axis.counted and (count := axis.constant_count) is not None:
                divisor *= count
                axis = replace(axis, counted=None)
            axes.append(axis if axis.offset_unit else axis.normalized())
            while len(axes) > 1 and (merged := _merged(axes[-2], axes[-1])):
                axes[-2:] = [merged]
        return replace(self, axes=tuple(axes) or (Axis.plain(1),), divisor=divisor)

    def head(self, i: int, axis: Axis) -> "Pass":
        """The pass that reduces `axis`, in place of axis `i`, and leaves partial results."""
        axes = [Axis.plain(other.size) for other in self.axes]
        axes[i] = replace(axis, counted=None)
        return replace(self, axes=tuple(axes), divisor=1, writes_partial=self.wrapped.partials())

    def tail(self, i: int, axis: Axis) -> "Pass":
        """The pass that finishes what `head` left, with `axis` in place of axis `i`."""
        axes = (*self.axes[:i], replace(axis, counted=self.axes[i].counted), *self.axes[i + 1 :])
        taps = ceil_div(self.axes[i].extent, self.axes[i].dilation)
        return replace(self, axes=axes, fill_count=self.fill_count * taps, reads_partial=self.wrapped.partials())

    def split_axis(self, i: int, whole_words: bool = False) -> tuple["Pass", "Pass"]:
        """Axis `i`, then the others. With `whole_words`, narrow accumulators are handed on in a word each."""
        head, tail = self.head(i, self.axes[i]), self.tail(i, Axis.plain(self.axes[i].count))
        partials = self.wrapped.partials(whole_words)
        return replace(head, writes_partial=partials), replace(tail, reads_partial=partials)

    def split_windows(self, i: int, taps: int) -> tuple["Pass", "Pass"]:
        """The windows of axis `i` in parts of so many taps, then the parts."""
        axis = self.axes[i]
        span = taps * axis.dilation
        parts = ceil_div(axis.extent, span)
        if axis.count == 1 and axis.is_regular and axis.border == "skip" and axis.last >= axis.size:
            cut = replace(axis, count=parts, num=span, last=axis.first + span - axis.dilation + 1)
        else:
            cut = replace(axis, parts=parts, span=span)
        # A route's parts have already tested their taps, so only an index has more to add.
        unit = axis.offset_unit * span if isinstance(self.wrapped, Indexed) else 0
        joined = Axis(axis.count * parts, axis.count, num=parts, last=parts, offset_unit=unit)
        return self.head(i, cut), self.tail(i, joined)


def _merged(outer: Axis, inner: Axis) -> Axis | None:
    """One axis that does the work of two neighbours, if there is one."""
    if outer.is_plain and outer.size == 1 and not outer.counted:
        return inner
    if inner.is_plain and inner.size == 1 and not inner.counted:
        return outer
    if outer.counted or inner.counted or not inner.is_partition:
        return None
    if outer.is_plain:
        return replace(inner, size=outer.size * inner.size, count=outer.size * inner.count, num=inner.last)
    simple = outer.is_regular and outer.dilation == 1 and outer.border == "skip"
    if simple and inner.count == 1 and not (outer.offset_unit or inner.offset_unit):
        n = inner.size
        return Axis(outer.size * n, outer.count, outer.num * n, 1, outer.first * n, outer.last * n).normalized()
    return None
