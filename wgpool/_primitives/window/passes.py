"""A pass is one windowed reduction of a dense C-order array. Here are the ways to rewrite one."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..._form import NDArray
from ..._ir import Axis, ElementType
from ..._program import ceil_div
from ..map.formula import Formula
from .wrappers import Indexed, Wrapped

MAX_CHANNELS = 4


@dataclass(frozen=True, slots=True)
class Pass:
    axes: tuple[Axis, ...]
    wrapped: Wrapped
    divisor: int = 1  # multiplied by the elements that each axis counts
    fill: bytes = b""  # the element that a constant border holds
    # Once other axes have been reduced, one place of the border stands for this many such elements.
    fill_count: int = 1
    # Passes hand raw accumulators on, so each element is lifted once and each window finished once. If this pass reads
    # or writes such partial results, these are the types of their arrays.
    reads_partial: tuple[ElementType, ...] = ()
    writes_partial: tuple[ElementType, ...] = ()
    # Formulas for each element as it is loaded, and for each result as it is stored.
    before: Formula | None = None
    after: Formula | None = None
    # As a `Window` has them.
    footprint: bytes | None = None
    weights: bytes | None = None

    @property
    def is_box(self) -> bool:
        """Whether it can be reduced an axis at a time."""
        return self.footprint is None and self.weights is None

    @property
    def has_pattern(self) -> bool:
        """Whether the taps of a window differ: by their weights, or because only some of them count."""
        return not self.is_box or any(axis.weights for axis in self.axes)

    def pattern(self) -> tuple[NDArray, NDArray | None]:
        """The footprint and the bits of any weights, in the shape of the window. At most one axis may have its own."""
        box, element = [axis.extent for axis in self.axes], self.wrapped.reducer.weight
        weights = self.weights or b"".join(axis.weights for axis in self.axes)
        footprint = np.frombuffer(self.footprint or b"\1" * math.prod(box), bool).reshape(box)
        return footprint, np.frombuffer(weights, f"u{element.size}").reshape(box) if element else None

    @property
    def formulas(self) -> dict[str, Formula]:
        """The formulas that this pass applies itself."""
        before, after = None if self.reads_partial else self.before, None if self.writes_partial else self.after
        own = {"before": before, "after": after}
        return {name: formula for name, formula in own.items() if formula}

    @property
    def sources(self) -> tuple[ElementType, ...]:
        return self.reads_partial or (self.before.inputs if self.before else self.wrapped.sources)

    @property
    def sinks(self) -> tuple[ElementType, ...]:
        return self.writes_partial or ((self.after.result,) if self.after else self.wrapped.sinks)

    @property
    def beside(self) -> tuple[ElementType, ...]:
        """The other inputs of `after`. They lie as the results do, and their views follow those of the sinks."""
        return self.after.inputs[1:] if self.after and not self.writes_partial else ()

    @property
    def source(self) -> ElementType:
        return self.sources[0]

    @property
    def sink(self) -> ElementType:
        return self.sinks[0]

    @property
    def elements(self) -> int:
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
            if axis.counted and not axis.is_adaptive and (count := axis.constant_count) is not None:
                divisor *= count
                axis = replace(axis, counted=None)
            # A pattern fits only the windows that it was made for.
            axes.append(axis if axis.offset_unit or (self.has_pattern and not axis.is_plain) else axis.normalized())
            while len(axes) > 1 and (merged := _merged(axes[-2], axes[-1], self.has_pattern)):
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
        taps = self.axes[i].all_taps
        return replace(self, axes=axes, fill_count=self.fill_count * taps, reads_partial=self.wrapped.partials())

    def split_axis(self, i: int, whole_words: bool = False) -> tuple["Pass", "Pass"]:
        """Axis `i`, then the others. With `whole_words`, narrow accumulators are handed on in a word each."""
        head, tail = self.head(i, self.axes[i]), self.tail(i, Axis.plain(self.axes[i].count))
        partials = self.wrapped.partials(whole_words)
        return replace(head, writes_partial=partials), replace(tail, reads_partial=partials)

    def halves(self) -> list["Pass"]:
        """Passes over the two halves of a pattern, each cut down to its taps. They leave partial results."""
        footprint, weights = self.pattern()
        places = np.argwhere(footprint) if footprint.any() else np.zeros((1, footprint.ndim), int)
        i = int(np.argmax(np.ptp(places, axis=0)))
        lower = places[:, i] <= (places[:, i].min() + places[:, i].max()) // 2
        halves = []
        for half in filter(len, (places[lower], places[~lower])):
            box = tuple(map(slice, half.min(0).tolist(), (half.max(0) + 1).tolist()))
            axes = tuple(
                replace(axis, first=axis.first + cut.start, last=axis.first + cut.stop, weights=b"")
                for axis, cut in zip(self.axes, box, strict=True)
            )
            holes = None if footprint[box].all() else footprint[box].tobytes()
            elements = {"footprint": holes, "weights": None if weights is None else weights[box].tobytes()}
            halves.append(replace(self, axes=axes, divisor=1, writes_partial=self.wrapped.partials(), **elements))  # type: ignore[arg-type]
        return halves

    def joining(self, parts: Axis) -> "Pass":
        """The pass that finishes partial results for parts of each window, which lie along a new first axis."""
        axes = (parts, *(Axis.plain(axis.count, axis.counted) for axis in self.axes))
        return replace(self, axes=axes, reads_partial=self.wrapped.partials(), footprint=None, weights=None)

    def split_windows(self, i: int, taps: int) -> tuple["Pass", "Pass"]:
        """The windows of axis `i` in parts of `taps` taps, then the parts."""
        axis = self.axes[i]
        span = taps * axis.dilation
        parts = ceil_div(axis.extent, span)
        if axis.count == 1 and axis.is_regular and axis.border == "skip" and axis.last >= axis.size:
            cut = replace(axis, count=parts, num=span, last=axis.first + span - axis.dilation + 1)
        else:
            cut = replace(axis, parts=parts, span=span)
        # `Indexed` must add each part's start to the offset that it carries. `Routed` has already used its offsets.
        unit = axis.offset_unit * span if isinstance(self.wrapped, Indexed) else 0
        joined = Axis(axis.count * parts, axis.count, num=parts, last=parts, offset_unit=unit)
        return self.head(i, cut), self.tail(i, joined)


def _merged(outer: Axis, inner: Axis, only_plain: bool) -> Axis | None:
    """One axis that does the work of two neighbours, if there is one."""
    if outer.is_plain and outer.size == 1 and not outer.counted:
        return inner
    if inner.is_plain and inner.size == 1 and not inner.counted:
        return outer
    both_plain = outer.is_plain and inner.is_plain
    if outer.counted or inner.counted or not inner.is_partition or (only_plain and not both_plain):
        return None
    if outer.is_plain:
        return replace(inner, size=outer.size * inner.size, count=outer.size * inner.count, num=inner.last)
    simple = outer.is_regular and outer.dilation == 1 and outer.border == "skip"
    if simple and inner.count == 1 and not (outer.offset_unit or inner.offset_unit):
        n = inner.size
        return Axis(outer.size * n, outer.count, outer.num * n, 1, outer.first * n, outer.last * n).normalized()
    return None
