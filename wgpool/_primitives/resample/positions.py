"""Where the samples lie along one axis of the input, in fixed point, and which elements they read."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ..._ir import Axis, Runs

# A position is an integer that counts in steps of 2^-64. If 32 bits after the point are enough, the others are 0.
ONE = 1 << 64
# The farthest that a position may lie from 0.
MAX_POSITION = 1 << 30
# Along axes of up to this many results in all, steps of 2^-32 stay within 1e-5.
MAX_ROUGH_RESULTS = 1 << 15
# The borders of the taps, as numpy.pad names them. Beyond the array, "constant" and "wrap" have rules for the position.
BORDERS = {
    "constant": "reflect",
    "wrap": "reflect",
    "mirror": "reflect",
    "reflect": "symmetric",
    "grid-wrap": "wrap",
    "nearest": "edge",
    "grid-constant": "constant",
}


class Track(NamedTuple):
    """One axis of the input. A sample's position there is `offset` plus its index along each axis times that `step`."""

    size: int
    order: int  # of the spline
    offset: int = 0
    steps: tuple[int, ...] = ()
    slack: int = 0  # a position that lies this far beyond the last element does so only by rounding
    origin: int = 0  # the first element that the node is given. Its others follow, round the end.

    @staticmethod
    def of(
        size: int, order: int, offset: Fraction, steps: Sequence[Fraction], shape: Sequence[int], precise: bool
    ) -> "Track":
        """Rounding only ever moves a position forward. So one that should be 0, or halfway, is never just before it."""
        reach = abs(offset) + sum(abs(step) * count for step, count in zip(steps, shape, strict=True))
        if reach >= MAX_POSITION or size >= MAX_POSITION:
            raise ValueError("an axis or a position of the input reaches the limit of 2^30")
        unit = 1 if precise else 1 << 32

        def rounded(number: Fraction) -> int:
            return math.ceil(number * ONE / unit) * unit

        if all((1 << 32) % number.denominator == 0 for number in (offset, *steps)):
            return Track(size, order, rounded(offset), tuple(map(rounded, steps)))
        # The numbers may come from float64 arithmetic, which has rounded them either way.
        doubt = reach / 2**50
        slack = 2 * rounded(doubt) + unit * (1 + sum(shape))
        return Track(size, order, rounded(offset + doubt), tuple(map(rounded, steps)), slack)

    def cropped(self, box: Sequence[range], mode: str, held: int) -> tuple["Track", Runs]:
        """For a box of the results: their own track, and the runs that they read of the `held` elements."""
        offset = self.offset + sum(step * run.start for step, run in zip(self.steps, box, strict=True))
        moves = [step * (len(run) - 1) for step, run in zip(self.steps, box, strict=True)]
        low, high = ((offset + sum(pick(move, 0) for move in moves)) // ONE for pick in (min, max))
        margin = self.order // 2 + 1
        if mode == "constant":
            low, high = (min(max(end, 0), self.size - 1) for end in (low, high))
        start, count = self._elements(
            low, high, margin if self.order or any(n % ONE for n in (offset, *self.steps)) else 0, mode
        )
        own = (start - self.origin) % self.size
        # This only bounds what is read, so it may reach beyond the elements that are held.
        runs = [run for run in (range(own, min(own + count, held)), range(own + count - self.size)) if run]
        if count >= held or not runs or (runs[1:] and held < self.size):
            return self._replace(offset=offset), (range(held),)
        return self._replace(offset=offset, origin=(self.origin + runs[0].start) % self.size), tuple(runs)

    def _elements(self, low: int, high: int, margin: int, mode: str) -> tuple[int, int]:
        """The first and the number of the elements that positions from `low` to just before `high + 1` read."""
        size = self.size
        if mode == "wrap" and not 0 <= low <= high < size - 1:
            start = low % max(size - 1, 1)
            return (start - margin - 1) % size, high - low + 2 * margin + 4
        _, runs = Axis(size, 1, border=BORDERS[mode]).elements_under(low - margin, high + 1 + margin)
        if mode == "grid-wrap":
            return runs[0].start, sum(map(len, runs))
        ends = [end for run in runs for end in (run[0], run[-1])]
        return min(ends), max(ends) - min(ends) + 1
