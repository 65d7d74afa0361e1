"""A pass is one windowed reduction of a dense C-order array. Here are the ways to rewrite one."""

import math
from dataclasses import dataclass, replace

from .._program import ceil_div
from .axis import Axis
from .rules import Rule

MAX_CHANNELS = 4


@dataclass(frozen=True, slots=True)
class Pass:
    axes: tuple[Axis, ...]
    rule: Rule
    divisor: int = 1  # multiplied by each axis's tally
    fill: float = 0  # what a constant border holds,
    fill_count: int = 1  # and how many cells that are not NaN it stands for
    min_count: int = 0
    power: float = 1.0
    gain: float = 1.0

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
        if axes and axes[-1].is_regular and inner.is_plain and not inner.tally and inner.size <= MAX_CHANNELS:
            return replace(self, axes=tuple(axes)), inner.size
        return self, 1

    def simplified(self) -> "Pass":
        """The same pass over as few axes as possible, with constant tallies moved into the divisor."""
        axes: list[Axis] = []
        divisor = self.divisor
        for axis in self.axes:
            if (tally := axis.tally) and (tally.count == 1 or (tally.den == 1 and not any(tally.overhang))):
                divisor *= tally.cells_in(0)
                axis = replace(axis, tally=None)
            axes.append(axis if axis.weight else axis.normalized())
            while len(axes) > 1 and (merged := _merged(axes[-2], axes[-1])):
                axes[-2:] = [merged]
        return replace(self, axes=tuple(axes) or (Axis.plain(1),), divisor=divisor)

    def head(self, i: int, axis: Axis) -> "Pass":
        """The pass that reduces `axis`, in place of axis `i`, and leaves partial results."""
        axes = [Axis.plain(other.size) for other in self.axes]
        axes[i] = replace(axis, tally=None)
        return replace(self, axes=tuple(axes), rule=self.rule.split()[0], divisor=1, min_count=0)

    def tail(self, i: int, axis: Axis) -> "Pass":
        """The pass that finishes what `head` left, with `axis` in place of axis `i`."""
        axes = (*self.axes[:i], replace(axis, tally=self.axes[i].tally), *self.axes[i + 1 :])
        rule, taps = self.rule, ceil_div(self.axes[i].extent, self.axes[i].dilation)
        return replace(
            self,
            axes=axes,
            rule=rule.split()[1],
            fill=self.fill * taps if rule.op == "sum" else self.fill,
            fill_count=0 if self.fill != self.fill else self.fill_count * taps,
        )

    def split_axis(self, i: int) -> tuple["Pass", "Pass"]:
        """Axis `i`, then the others."""
        return self.head(i, self.axes[i]), self.tail(i, Axis.plain(self.axes[i].count))

    def split_windows(self, i: int, taps: int) -> tuple["Pass", "Pass"]:
        """The windows of axis `i` in parts of so many taps, then the parts."""
        axis = self.axes[i]
        span = taps * axis.dilation
        parts = ceil_div(axis.extent, span)
        if axis.count == 1 and axis.is_regular and axis.border == "skip" and axis.last >= axis.size:
            cut = replace(axis, count=parts, num=span, last=axis.first + span - axis.dilation + 1)
        else:
            cut = replace(axis, parts=parts, span=span)
        weight = axis.weight * span if self.rule.tag == "offset" else 0
        joined = Axis(axis.count * parts, axis.count, num=parts, last=parts, weight=weight)
        return self.head(i, cut), self.tail(i, joined)


def _merged(outer: Axis, inner: Axis) -> Axis | None:
    """One axis that does the work of two neighbours, if there is one."""
    if outer.is_plain and outer.size == 1 and not outer.tally:
        return inner
    if inner.is_plain and inner.size == 1 and not inner.tally:
        return outer
    if outer.tally or inner.tally or not inner.is_partition:
        return None
    if outer.is_plain:
        return replace(inner, size=outer.size * inner.size, count=outer.size * inner.count, num=inner.last)
    simple = outer.is_regular and outer.dilation == 1 and outer.border == "skip"
    if simple and inner.count == 1 and not (outer.weight or inner.weight):
        n = inner.size
        return Axis(outer.size * n, outer.count, outer.num * n, 1, outer.first * n, outer.last * n).normalized()
    return None
