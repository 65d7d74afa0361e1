"""Picking a cell of each window by its place in sorted order. Unlike a reduction, that cannot be split by axis."""

from dataclasses import dataclass

from ..._form import DType, Form
from ..accuracy import EXACT, SUM, Accuracy
from .windowed import Windowed


@dataclass(frozen=True)
class Select(Windowed):
    pick: str  # "rank", "median" (numpy's), "middle" (scipy's median), "percentile" (scipy's) or "mode"
    dtype: DType  # of the result
    rank: int = 0
    omit_nan: bool = False
    min_count: int = 1
    share: float = 0.0  # of a percentile, from 0 to 1

    @property
    def accuracy(self) -> Accuracy:
        return SUM if self.pick == "median" else EXACT

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.window.result(inputs[0], self.dtype),)
