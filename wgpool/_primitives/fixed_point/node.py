"""The node that iterates to a fixed point."""

from dataclasses import dataclass

from ..._form import Form
from ..._ir.graph import Node
from ..._plan.builder import Arrays, Builder
from .lowering import iterate


@dataclass(frozen=True)
class FixedPoint(Node):
    """Repeats `x[i] = any(x[i + offsets])` wherever `mask[i]` is true; or `all`, unless it `grows`.

    `x` and `mask` have one axis. Arrays of more axes come with a border between their rows, so that a tap is at the
    same offset from every element.
    """

    offsets: bytes  # int64, ascending
    grows: bool
    fill: bool  # what lies beyond the ends of `x`
    row: int  # the elements from one row to the next, which only guides the kernel

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        iterate(self, builder, inputs, results)

    def describe(self) -> str:
        return f"{'dilation' if self.grows else 'erosion'} until nothing changes"
