"""Windows over all the axes of an array, and the regions of it that they read."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._form import DType, Form
from .axis import Axis, Runs

# A box has one range for each axis. A region has runs, so it can also hold what a border mirrors or wraps round to.
Box = tuple[range, ...]
Region = tuple[Runs, ...]

# The uniform block has room for this many axes with windows, and plain ones between them.
MAX_WINDOWED_AXES = 12
# The longest adaptive axis, and the longest window that is not its axis's only one.
MAX_REACH = 1 << 29
# A border is read element by element, so a window may be only this much longer than its axis.
MAX_EXCESS = 1 << 20
MAX_TAPS = 1 << 62
# A window with more weights than this may be summed in parts.
MAX_WEIGHTS_PER_PASS = 1 << 15


@dataclass(frozen=True)
class Window:
    axes: tuple[Axis, ...]  # one for each axis of the input
    drop: tuple[int, ...] = ()  # axes of a single window, which the result does not have
    fill: bytes = b""  # one element of the input's dtype, for constant borders
    footprint: bytes | None = None  # one bool for each element of the box, in C order, unless all of them count
    # One for each element too, in the type that the reducer weighs in, unless the axes have them.
    weights: bytes | None = None

    @staticmethod
    def plain(shape: Sequence[int]) -> "Window":
        return Window(tuple(map(Axis.plain, shape)))

    @property
    def kept(self) -> list[int]:
        return [i for i in range(len(self.axes)) if i not in self.drop]

    @property
    def is_box(self) -> bool:
        """Whether it can be reduced an axis at a time."""
        return self.footprint is None and self.weights is None

    @property
    def has_cut_footprint(self) -> bool:
        """Whether the edge takes elements from a footprint, so that the axes cannot say how many are left."""
        return self.footprint is not None and any(axis.is_cut_by_edge for axis in self.axes)

    def laid_out(self, order: Sequence[int]) -> "Window":
        """With its axes in this order, which is to be that of the input's in memory."""

        def rearranged(elements: bytes | None) -> bytes | None:
            box = [axis.extent for axis in self.axes]
            if not elements:
                return elements
            items = np.frombuffer(elements, f"V{len(elements) // math.prod(box)}")
            return items.reshape(box).transpose(order).tobytes()

        axes = tuple(self.axes[i] for i in order)
        return Window(axes, (), self.fill, rearranged(self.footprint), rearranged(self.weights))

    @property
    def taps(self) -> int:
        """The most elements of a box."""
        return math.prod(axis.taps for axis in self.axes)

    def result(self, x: Form, dtype: DType) -> Form:
        """It has an element for each window, and the memory order of `x`."""
        kept = self.kept
        return Form.of([self.axes[i].count for i in kept], dtype, [kept.index(i) for i in x.order if i in kept])

    def cropped(self, box: Box) -> tuple["Window", Region]:
        """The windows of a box of the result, over just the region of the input that they read; and that region."""
        outputs = dict(zip(self.kept, box, strict=True))
        cuts = [axis.cropped(outputs.get(i, range(1))) for i, axis in enumerate(self.axes)]
        return replace(self, axes=tuple(axis for axis, _ in cuts)), tuple(runs for _, runs in cuts)

    def check_limits(self) -> None:
        windowed = [axis for axis in self.axes if not axis.is_plain]
        if len(windowed) > MAX_WINDOWED_AXES:
            raise ValueError(f"windows along {len(windowed)} axes are too many; the limit is {MAX_WINDOWED_AXES}")
        for axis in windowed:
            longest = max(axis.extent if axis.count > 1 else 0, axis.num if axis.den > 1 else 0, axis.den)
            if longest > MAX_REACH:
                raise ValueError(
                    f"a window or adaptive axis of {longest:,} elements is above the limit of {MAX_REACH:,}"
                )
            if axis.border != "skip" and axis.extent > axis.size + MAX_EXCESS:
                raise ValueError(
                    f"a window of {axis.extent:,} exceeds its axis by more than the limit of {MAX_EXCESS:,}"
                )
        if self.taps > MAX_TAPS:
            raise ValueError(f"a window of {self.taps:,} elements is above the limit of 2^62")


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(sum(map(len, runs)) for runs in region)


def pieces(region: Region) -> Iterator[tuple[Box, Box]]:
    """The boxes of an array that make up a region, each with its place in the region."""
    placed = []
    for runs in region:
        ends = itertools.accumulate(map(len, runs))
        placed.append([(run, range(end - len(run), end)) for run, end in zip(runs, ends, strict=True)])
    for piece in itertools.product(*placed):
        yield tuple(run for run, _ in piece), tuple(place for _, place in piece)
