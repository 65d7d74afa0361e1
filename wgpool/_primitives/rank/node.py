"""Picking an element of each window by its place in sorted order. Unlike a reduction, that cannot be split by axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..._form import DType, Form
from ..._ir.accuracy import EXACT, SUM, Accuracy
from ..._ir.missing import Missing
from ..._ir.window import Region
from ..._plan.builder import Arrays, Builder
from ..window.windowed import Windowed
from .choice import select


@dataclass(frozen=True)
class Select(Windowed):
    pick: str  # "rank", "mode", numpy's "median" and "quantile", or scipy's "percentile" and its median, "middle"
    dtype: DType  # of the result
    rank: int = 0
    share: float = 0.0  # of a quantile or a percentile, from 0 to 1
    # See `selections.py` for what the kernels cannot tell apart.
    missing: Missing = Missing()  # noqa: RUF009 (a tuple)

    @property
    def accuracy(self) -> Accuracy:
        return SUM if self.pick in ("median", "quantile") else EXACT

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.window.result(inputs[0], self.dtype),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        select(self, builder, inputs, results)

    def describe(self) -> str:
        return f"{'median' if self.pick == 'middle' else self.pick} {super().describe()}"

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        """Any counts lie as the results do."""
        node, (needed, *_) = super().cropped(region, *inputs)
        return node, [needed, region][: len(inputs)]
