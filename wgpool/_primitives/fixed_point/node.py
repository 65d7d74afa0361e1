"""The node that iterates to a fixed point."""

from dataclasses import dataclass

from ..._form import Form
from ..._ir.graph import Node

# The kernels hold this many cells in a word.
WORD = 32


@dataclass(frozen=True)
class Settle(Node):
    """Repeats `x[i] = any(x[i + offsets])` wherever `mask[i]` is true; or `all`, unless it `grows`.

    `x` and `mask` have one axis. Arrays of more axes come with a border between their rows, so that a tap is at the
    same offset from every cell.
    """

    offsets: bytes  # int64, ascending
    grows: bool
    fill: bool  # what lies beyond the ends of `x`
    row: int  # the cells from one row to the next, which only guides the kernel

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]
