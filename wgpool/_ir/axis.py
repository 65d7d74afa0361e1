"""Where the windows along one axis lie."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .._program import ceil_div

PERIODIC = ("wrap", "symmetric", "reflect")
# Elements along an axis, laid end to end. A run goes backward where a border mirrors it.
Runs = tuple[range, ...]


@dataclass(frozen=True, slots=True)
class Axis:
    """`count` windows over `size` elements.

    Window j runs from `(j * num + first) // den` up to `(j * num + last) // den`. That one form
    holds sliding windows (den = 1), adaptive ones, the transpose of either and any tile of these.
    """

    size: int
    count: int
    num: int = 1
    den: int = 1
    first: int = 0
    last: int = 1
    dilation: int = 1
    # Outside the array: "skip", or one of `numpy.pad`'s modes.
    border: str = "skip"
    # A mean divides by the number of elements that the same window of this other axis holds.
    counted: "Axis | None" = None
    # A window too long for one pass is cut into `parts` outputs of `span` elements each.
    parts: int = 1
    span: int = 0
    # The place of a maximum in its window is one number, with a bit field for each axis. These are the value of
    # one step along this axis, and the bits of its field.
    offset_unit: int = 0
    offset_mask: int = 0
    # A transposed axis may need the `first` and the `dilation` of the axis that it came from, to tell which tap of
    # each window an element is.
    forward_first: int | None = None
    forward_dilation: int = 1
    # One for each tap, in the type that the reducer weighs in, if the window's weights are separable.
    weights: bytes = b""

    @staticmethod
    def plain(size: int, counted: "Axis | None" = None) -> "Axis":
        return Axis(size, size, counted=counted)

    @staticmethod
    def whole(size: int) -> "Axis":
        return Axis(size, 1, last=size)

    @staticmethod
    def sliding(
        size: int, count: int, window: int, stride: int = 1, low: int = 0, dilation: int = 1, border: str = "skip"
    ) -> "Axis":
        """Window j starts at `j * stride - low`."""
        extent = (window - 1) * dilation + 1
        return Axis(size, count, stride, 1, -low, extent - low, dilation if window > 1 else 1, border)

    @staticmethod
    def adaptive(size: int, count: int) -> "Axis":
        common = math.gcd(size, count)
        num, den = (size // common, count // common) if count else (1, 1)
        return Axis(size, count, num, den, 0, num + den - 1)

    def as_adaptive(self) -> "Axis":
        """The same bins, given as a fraction even if they are all alike, so that they are planned as others are."""
        return self if self.den > 1 or self.is_plain else replace(self, num=2 * self.num, den=2, last=2 * self.last)

    def start(self, j: int) -> int:
        return (j * self.num + self.first) // self.den

    def stop(self, j: int) -> int:
        return (j * self.num + self.last) // self.den

    def elements_in(self, j: int) -> int:
        """How many of window j's taps are inside the array."""
        start = self.start(j)
        start = start if start >= 0 else start % self.dilation
        return max(0, ceil_div(min(self.stop(j), self.size) - start, self.dilation))

    @property
    def outputs(self) -> int:
        return self.count * self.parts

    @property
    def extent(self) -> int:
        """The most elements from one output's first tap to its last."""
        extent = ceil_div(self.last - self.first, self.den)
        return min(extent, self.span - self.dilation + 1) if self.span else extent

    @property
    def taps(self) -> int:
        """The most elements that one output reads."""
        return ceil_div(min(self.extent, self.size) if self.border == "skip" else self.extent, self.dilation)

    @property
    def all_taps(self) -> int:
        """The same, counting those that are skipped too."""
        return ceil_div(self.extent, self.dilation)

    @property
    def is_regular(self) -> bool:
        return self.den == 1 and not self.span and self.forward_first is None

    @property
    def is_adaptive(self) -> bool:
        """Whether its windows come from the ratio of two sizes. That stays so when it is transposed."""
        return self.num > 1 and self.den > 1

    @property
    def is_plain(self) -> bool:
        """Whether each output is the element in its own place."""
        same = (self.size, self.first, self.last) == (self.count, 0, 1) and not self.weights
        return same and self.is_regular and (self.num == 1 or self.count == 1)

    @property
    def is_broadcast(self) -> bool:
        """Whether several long windows each hold just the one element that there is."""
        return self.size == 1 and self.count > 1 and self.extent > 1 and self.border == "skip"

    @property
    def is_partition(self) -> bool:
        """Whether the windows cover the axis exactly once."""
        abutting = self.first == 0 and (self.count == 1 or self.last == self.num)
        return abutting and self.is_regular and self.dilation == 1 and self.count * self.last == self.size

    @property
    def overhang(self) -> tuple[int, int]:
        """How far the windows reach beyond each end."""
        return max(0, -self.start(0)), max(0, self.stop(self.count - 1) - self.size)

    @property
    def is_cut_by_edge(self) -> bool:
        """Whether some window reaches beyond the array, and skips what lies there."""
        return self.border == "skip" and any(self.overhang)

    @property
    def has_empty_window(self) -> bool:
        if self.border != "skip" or not self.count:
            return False
        if self.last - self.first < self.den or not (self.elements_in(0) and self.elements_in(self.count - 1)):
            return True
        # Only taps further apart than the axis is long can step over it. They repeat with the dilation.
        straddling = (
            min(self.count, self.dilation // math.gcd(self.dilation, self.num)) if self.dilation > self.size else 0
        )
        return any(not self.elements_in(j) for j in range(straddling))

    @property
    def constant_count(self) -> int | None:
        """The elements that are counted for a window, if that is the same for all of them."""
        counted = self.counted
        if not counted:
            return 1
        is_constant = counted.count == 1 or (counted.den == 1 and not any(counted.overhang))
        return counted.elements_in(0) if is_constant else None

    def normalized(self) -> "Axis":
        """The same windows in their simplest form, so that fewer shader variants are needed."""
        axis = self if any(self.overhang) else replace(self, border="skip")
        if axis.count != 1 or not axis.is_regular:
            return axis
        if axis.border != "skip":
            return replace(axis, num=1)
        first = axis.first if axis.first >= 0 else axis.first % axis.dilation
        last = first + max(0, (axis.elements_in(0) - 1) * axis.dilation + 1)
        return replace(axis, num=1, first=first, last=last, dilation=axis.dilation if last > first + 1 else 1)

    def unmasked(self) -> "Axis":
        """The same windows, but reading the element at the edge again in place of each tap that is skipped.

        That needs no test in the shader, and it changes nothing for a reducer that is idempotent, as a maximum is.
        """
        repeats = self.border == "skip" and self.dilation == 1 and not self.has_empty_window
        return replace(self, border="edge") if repeats else self

    def transposed(self, tracked: bool) -> "Axis":
        """For each element, the windows that hold it. A `tracked` axis knows which tap the element is."""
        first, last = (self.den - edge + self.num - 1 for edge in (self.last, self.first))
        back = Axis(self.count, self.size, self.den, self.num, first, last)
        if tracked and self.offset_mask:
            return replace(
                back,
                forward_first=self.first,
                forward_dilation=self.dilation,
                offset_unit=self.offset_unit,
                offset_mask=self.offset_mask,
            )
        if self.dilation == 1 or self.num == 1:
            return replace(back, dilation=self.dilation)
        return replace(back, forward_first=self.first, forward_dilation=self.dilation)

    def hull(self, outputs: int) -> int:
        """The most elements that a run of `outputs` consecutive outputs needs."""
        if outputs >= self.outputs:
            return self.size
        if outputs < self.parts:
            return min(self.size, outputs * self.span - self.dilation + 1)
        elements = ceil_div((outputs // self.parts - 1) * self.num + self.last - self.first, self.den)
        return min(self.size, max(elements, 1))

    def ranges(self, step: int) -> Iterator[range]:
        """The outputs in tiles of at most `step`, each of whole windows or of parts of one."""
        block, step = (self.parts, step) if step < self.parts else (self.outputs, step - step % self.parts)
        for base in range(0, self.outputs, block):
            for start in range(base, base + block, step):
                yield range(start, min(start + step, base + block))

    def cropped(self, outputs: range) -> tuple["Axis", Runs]:
        """These outputs as an axis of their own, and the runs of our elements that make up its elements."""
        if not outputs:
            return Axis.plain(0), (range(0),)
        if len(outputs) == self.outputs:
            return self, (range(self.size),)
        j, part = divmod(outputs.start, self.parts)
        first, last = self.first + j * self.num, self.last + j * self.num
        if len(outputs) >= self.parts:
            tile = replace(self, count=len(outputs) // self.parts, first=first, last=last)
        else:
            first += part * self.span * self.den
            last = max(first, min(last, first + (len(outputs) * self.span - self.dilation + 1) * self.den))
            tile = replace(self, count=1, parts=len(outputs), first=first, last=last)
        origin, runs = self.elements_under(tile.start(0), tile.stop(tile.count - 1))
        shift = origin * self.den
        forward = None if self.forward_first is None else self.forward_first + shift - j * self.num
        tile = replace(tile, forward_first=forward, counted=self.counted and self.counted.cropped(outputs)[0])
        return replace(tile, size=sum(map(len, runs)), first=first - shift, last=last - shift), tuple(runs)

    def element_at(self, position: int) -> int:
        """The element that a border reads at `position`."""
        return self.elements_under(position, position + 1)[1][0][0]

    def elements_under(self, start: int, stop: int) -> tuple[int, list[range]]:
        """The elements that positions `start` to `stop` read, and the position of the first of them."""
        size = self.size
        if self.border not in PERIODIC:
            low = max(0, min(start, size - 1))
            return low, [range(low, min(size, max(stop, low + 1)))]
        if stop - start >= size:
            return 0, [range(size)]
        period = {"wrap": size, "symmetric": 2 * size, "reflect": 2 * size - 2}[self.border]
        runs, at, stop = [], start, max(stop, start + 1)
        while at < stop:
            phase = at % period
            mirrored = period - phase - (self.border == "symmetric")
            run = range(phase, size) if phase < size else range(mirrored, mirrored - period + phase, -1)
            runs.append(run[: stop - at])
            at += len(runs[-1])
        return start, runs


def have_simple_ratio(axes: Iterable[Axis]) -> bool:
    """Whether all the windows advance at one rate, such as 2 or 3/2. There are so few that each may have a shader."""
    ratios = {(axis.num, axis.den) for axis in axes if not axis.is_plain}
    return len(ratios) == 1 and max(ratios.pop()) <= 4
