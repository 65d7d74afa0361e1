"""The reducers of windows whose elements have weights or heights."""

from dataclasses import dataclass
from typing import Any

from ..._ir import DIFFERENCE, F32, F64, I64, SUM, ElementType
from ..._program import Limits
from .reducers import Fields, Reducer, float_cost

# Rounding can leave a sum just below a whole number. Adding this first keeps truncation from losing a whole unit.
NUDGES = {F32: 2.0**-12, F64: 2.0**-20}


@dataclass(frozen=True)
class _Weighing(Reducer):
    work: ElementType

    @property
    def weight(self) -> ElementType:
        return self.work

    @property
    def fields(self) -> Fields:
        return {"total": self.work}

    def cost(self, limits: Limits) -> int:
        return float_cost(self.work, limits) if self.work.kind == "f" else self.work.words**4


@dataclass(frozen=True)
class WeightedSum(_Weighing):
    nearest: bool = False  # how a float becomes an integer: rounded, or else truncated
    whole: ElementType = I64  # the type that it then becomes first; one that holds it is quicker
    # Whether each axis's weights are positive and sum to 1. Kernels then keep a sum between the elements that they
    # read.
    bounded: bool = False
    shader = "weighted_sum"
    accuracy = SUM

    @property
    def nudge(self) -> float:
        return 0.5 if self.nearest else NUDGES[self.work]


@dataclass(frozen=True)
class WeightedMean(WeightedSum):
    """It divides by the weight of the elements that it was given, and is never outside their range."""

    gain: float = 1.0  # the mean is then multiplied by this
    # Whether all of an invocation's windows have one range, which halves the accumulator. See `Uncounted`.
    shares_range: bool = False
    shader = "weighted_mean"

    def params(self) -> dict[str, Any]:
        return {"gain": self.work.bits(self.gain)}

    @property
    def fields(self) -> Fields:
        return dict.fromkeys(("total", "weight", "least", "most")[: 2 if self.shares_range else 4], self.work)

    def cost(self, limits: Limits) -> int:
        return 4 * super().cost(limits)


@dataclass(frozen=True)
class ExtremeWithHeights(_Weighing):
    """The maximum or the minimum of element + weight. A 64-bit sum stops at the end of its type."""

    least: bool = False
    shader = "heights"
    accuracy = DIFFERENCE

    @property
    def name(self) -> str:
        return f"{'min' if self.least else 'max'} with heights"
