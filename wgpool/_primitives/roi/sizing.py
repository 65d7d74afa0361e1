"""Cuts a pooling of bins into passes. Each pairs a tile of the bins with a tile of the elements.

The planner cannot see where the bins lie, so each tile of one meets each tile of the other. Most calls are one pass.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..._ir import F64, U32, ElementType, integer, sum_type
from ..._plan.builder import Builder
from ..._program import Limits, ceil_div
from ..window.reducers import float_cost

if TYPE_CHECKING:
    from .nodes import PlacedPool

# A scaled corner may lie this far from the origin. Beyond it, float32 cannot tell one element from the next.
FARTHEST = 1 << 24
# The loop trips of one invocation. Old Mesa drivers, which are software, stop at 65,535.
MOST_TRIPS, MOST_SOFTWARE_TRIPS = 1 << 20, 50_000
# The most elements of a row that are added one by one. That keeps a float32 sum accurate, and the loops of
# roi_place.wgsl short where float64 is emulated.
LONGEST_SUM, LONGEST_SOFTWARE_SUM = 512, 256
# The most bytes of one table. Little of it is touched, since it has room for the largest boxes.
TABLE_BYTES = 64 << 20
# Where float32 is coarse, this many more samples of a huge box may fall in a tile than its size suggests.
CROWDED_SAMPLES = 32
# A workgroup lasts as long as its largest box takes, so a small one leaves fewer invocations waiting.
SMALL_WORKGROUP = 128
# A fractional window of up to this many elements is compiled in.
MOST_BLOCK_ELEMENTS = 27


class Sizes(NamedTuple):
    """The sizes of a whole call, or of one pass."""

    images: int
    boxes: int  # 1 in a fractional pool, whose bins have the images' axis
    channels: int
    elements: tuple[int, ...]
    bins: tuple[int, ...]


@dataclass(frozen=True)
class Problem:
    node: "PlacedPool"
    whole: Sizes
    backward: bool
    interleaved: bool  # whether the channels of an element lie side by side
    element: ElementType  # the types of the elements or of their gradient,
    bin: ElementType  # of the same for the bins,
    given: ElementType  # and of what places the bins
    limits: Limits

    @property
    def is_fractional(self) -> bool:
        return self.node.rule == "fractions"

    @property
    def merges(self) -> bool:
        return self.node.op == "mean"

    @property
    def work(self) -> ElementType:
        return sum_type(self.element, self.bin) if self.element.kind == "f" else ElementType.of(U32.dtype)

    @property
    def state(self) -> ElementType:
        """What one pass hands to the next for each result."""
        if self.backward or self.node.rule == "samples":
            return self.work
        return integer(8 * self.element.words)

    @property
    def is_emulated(self) -> bool:
        """Whether the arithmetic is too long to repeat for several results of one invocation."""
        return self.work == F64 and not self.limits.native_f64

    @property
    def together(self) -> int:
        """The channels of one invocation, which share the work of finding its elements."""
        if self.is_fractional or self.is_emulated:
            return 1
        if self.limits.software:
            return 2
        if self.whole.channels < 3:
            return 1
        return 4 if self.whole.channels < 8 or (self.node.rule == "elements" and not self.backward) else 8

    @property
    def stacked(self) -> int:
        """The elements of one invocation of a gradient, along the first spatial axis."""
        if not self.backward or self.is_emulated or self.limits.compile_budget:
            return 1
        return 8 if self.is_fractional and not self.limits.software else 2

    @property
    def block(self) -> tuple[int, ...]:
        """The elements of a bin that a maximum loads at once, along each axis."""
        if self.is_fractional and math.prod(self.node.window) <= MOST_BLOCK_ELEMENTS:
            return self.node.window
        return (1,) * len(self.node.counts)

    @property
    def workgroup(self) -> int:
        """Sampled bins keep the full size. With the small one, large boxes take an H100 an eighth longer."""
        if self.node.rule == "samples" and not self.backward:
            return self.limits.workgroup
        return min(SMALL_WORKGROUP, self.limits.workgroup)

    @property
    def lanes(self) -> int:
        """The invocations that share a bin, so that together they read neighbouring elements.

        On an H100, four make `roi_align` of large boxes four times as fast as one. Eight slow small boxes down.
        """
        if self.together == 1 or self.backward or self.interleaved:
            return 1
        return 2 if self.limits.software or self.node.rule == "elements" else 4

    def rows(self, sizes: Sizes) -> int:
        """The length of the bins' first axis."""
        return sizes.images if self.is_fractional else sizes.boxes

    def placed(self, sizes: Sizes) -> int:
        """The boxes or planes whose bins the tables hold."""
        return sizes.images * sizes.channels if self.is_fractional else sizes.boxes

    def grid(self, sizes: Sizes) -> list[int]:
        """The invocations along each axis."""
        groups = ceil_div(sizes.channels, self.together)
        if self.backward:
            return [sizes.images, groups, ceil_div(sizes.elements[0], self.stacked), *sizes.elements[1:]]
        return [self.rows(sizes), groups, *sizes.bins]

    def states(self, sizes: Sizes) -> int:
        """The results of all invocations, some of which lie beyond the last channel or row."""
        return math.prod(self.grid(sizes)) * self.together * self.stacked

    def taps(self, sizes: Sizes) -> list[int]:
        """The most elements that a bin reads along each axis."""
        if self.is_fractional:
            return list(map(min, self.node.window, sizes.elements))
        if self.node.rule == "samples" and not self.merges:
            return [2 * (self.node.ratio or 2 * (size + 2) + CROWDED_SAMPLES) for size in sizes.elements]
        return [min(2 * self.node.ratio or size, size) for size in sizes.elements]

    def holders(self, sizes: Sizes) -> list[int]:
        """The most bins of one box that hold the elements of an invocation, along each axis."""
        if not self.is_fractional:
            return list(sizes.bins)
        # Windows start at different elements, but for the rounding of their positions.
        extra = [4 * size >> self.given.mantissa for size in self.whole.elements]
        extra[0] += self.stacked - 1
        return [min(k + 1 + more, bins) for k, more, bins in zip(self.node.window, extra, sizes.bins, strict=True)]

    def masks(self, sizes: Sizes) -> int:
        return 0 if self.is_fractional else sizes.images * sizes.elements[0] + sizes.elements[1]

    def table_words(self, sizes: Sizes) -> tuple[int, int]:
        """The words of two tables: the spans or marks, and the taps or weights. See roi/common/tables.wgsl."""
        placed, sampled = self.placed(sizes), self.node.rule == "samples"
        if self.backward:
            covers = placed * sum(sizes.elements)
            marks = 2 * covers + ceil_div(placed, 32) * self.masks(sizes)
            return marks, sampled * covers * max(sizes.bins) * self.work.words
        spans = placed * sum(sizes.bins)
        return 4 * spans, sampled * spans * max(self.taps(sizes)) * 2 * self.work.words

    def trips(self, sizes: Sizes) -> int:
        """The most loop trips that one invocation makes. Entering a loop counts as a trip."""
        trips = 0
        for length in reversed([sizes.boxes, *self.holders(sizes)] if self.backward else self.taps(sizes)):
            trips = length * (trips + 1) + 1
        return trips

    def effort(self, sizes: Sizes) -> int:
        """An upper bound on the `Dispatch.work` of a pass, which assumes that every box fills its image."""
        cost = float_cost(self.work, self.limits) if self.work == F64 else 1
        if self.is_fractional:
            return cost * math.prod(self.grid(sizes)) * math.prod((self.holders if self.backward else self.taps)(sizes))
        # Neighbouring bins share an element, or two if they are sampled.
        shared = 1 if self.node.rule == "elements" else 2
        sides = zip(sizes.bins, self.taps(sizes), sizes.elements, strict=True)
        touched = [min(bins * taps, size + shared * bins) for bins, taps, size in sides]
        searched = self.backward * math.prod(self.grid(sizes)) * ceil_div(sizes.boxes, 32)
        return cost * sizes.boxes * sizes.channels * math.prod(touched) + searched


def pass_sizes(problem: Problem, builder: Builder) -> Sizes:
    """Large sizes at which a pass fits the device's bindings and grids, and its loops are short enough."""
    limits, whole, index = builder.limits, problem.whole, problem.node.index or problem.bin
    most_trips = MOST_SOFTWARE_TRIPS if limits.software else MOST_TRIPS
    longest_sum = LONGEST_SOFTWARE_SUM if limits.software else LONGEST_SUM
    most_items = builder.max_groups * problem.workgroup
    table_words = min(TABLE_BYTES // 4, builder.capacity(U32))

    def launches(sizes: Sizes) -> bool:
        items = math.prod(problem.grid(sizes))
        return items * problem.lanes <= most_items and problem.states(sizes) <= builder.capacity(problem.state)

    def elements_fit(sizes: Sizes) -> bool:
        elements = sizes.images * sizes.channels * math.prod(sizes.elements)
        # A bin's row is marked element by element, or summed.
        longest = longest_sum if problem.node.rule == "samples" else most_trips
        if max(problem.taps(sizes) if problem.merges or problem.node.rule != "samples" else [0]) > longest:
            return False
        has_room = elements <= builder.room(problem.element)
        return has_room and (launches(sizes) if problem.backward else problem.trips(sizes) <= most_trips)

    def bins_fit(sizes: Sizes) -> bool:
        bins = problem.rows(sizes) * sizes.channels * math.prod(sizes.bins)
        has_room = bins <= min(builder.room(problem.bin), builder.room(index))
        return has_room and (problem.trips(sizes) <= most_trips if problem.backward else launches(sizes))

    def tables_fit(sizes: Sizes) -> bool:
        placed = problem.placed(sizes)
        is_few = placed * sum(sizes.bins) <= most_items and placed * 5 <= builder.room(F64)
        return is_few and max(problem.table_words(sizes)) <= table_words

    def all_fit(sizes: Sizes) -> bool:
        return elements_fit(sizes) and bins_fit(sizes) and tables_fit(sizes)

    # First one plane and one box must fit. Then as many channels, images and boxes are added as can be.
    sizes = whole._replace(images=1, boxes=1, channels=1)
    sizes = _halved(_halved(sizes, ["elements"], elements_fit), ["bins"], bins_fit)
    sizes = _halved(sizes, ["elements", "bins"], tables_fit)
    for name in "channels", "images", "boxes":
        sizes = _widest(sizes, name, getattr(whole, name), all_fit)
    return sizes


def _halved(sizes: Sizes, names: Sequence[str], fits: Callable[[Sizes], bool]) -> Sizes:
    """Halves the longest spatial axis of these kinds again and again."""
    while not fits(sizes):
        length, name, i = max((n, name, -i) for name in names for i, n in enumerate(getattr(sizes, name)))
        if length == 1:
            break
        lengths = list(getattr(sizes, name))
        lengths[-i] = ceil_div(length, 2)
        sizes = _with(sizes, name, tuple(lengths))
    return sizes


def _widest(sizes: Sizes, name: str, whole: int, fits: Callable[[Sizes], bool]) -> Sizes:
    least, most = 1, whole
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if fits(_with(sizes, name, middle)) else (least, middle - 1)
    return _with(sizes, name, ceil_div(whole, ceil_div(whole, least)))


def _with(sizes: Sizes, name: str, value: object) -> Sizes:
    return sizes._replace(**{name: value})  # type: ignore[arg-type]
