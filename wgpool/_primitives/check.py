"""A condition on the data that only the GPU can test."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._form import Form
from .._ir.axis import Axis
from .._ir.graph import Link, Node
from .._ir.window import Region
from .copy.nodes import Alias


@dataclass(frozen=True)
class Check(Alias):
    """Gives its first input. The second is bools of that shape: if any is true, reading a result raises ValueError."""

    message: str
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(i, 0, i, Axis.plain(size)) for i, size in enumerate(inputs[0].shape)]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [region, region]
