"""What the nodes that have a window share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..._form import Form
from ..._ir import Link, Node, Region, Window


@dataclass(frozen=True)
class Windowed(Node):
    window: Window

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(place, 0, i, self.window.axes[i]) for place, i in enumerate(self.window.kept)]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        window, needed = self.window.cropped(tuple(run for (run,) in region))
        return replace(self, window=window), [needed] * len(inputs)

    def describe(self) -> str:
        return "x".join(str(axis.taps) for axis in self.window.axes) or "1"
