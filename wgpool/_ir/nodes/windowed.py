"""What the nodes that have a window share."""

from dataclasses import dataclass, replace
from typing import Self

from ..._form import Form
from ..graph import Node
from ..window import Region, Window


@dataclass(frozen=True)
class Windowed(Node):
    window: Window

    def reach(self, *inputs: Form) -> Window:
        return self.window

    def cropped(self, region: Region) -> tuple[Self, Region]:
        window, needed = self.window.cropped(tuple(run for (run,) in region))
        return replace(self, window=window), needed
