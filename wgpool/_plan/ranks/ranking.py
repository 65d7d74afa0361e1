"""What all the kernels that include common/ranking.wgsl are told."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._form import NDArray
from ..._ir.axis import Axis
from ..._ir.cells import Cell, integer
from ..._ir.nodes.select import Select
from ..._program import Shader
from ..._shaders.templates import wgsl
from ..builder import Bound, Builder
from ..kernels.geometry import AxisVariant, axis_params, fill_bits
from ..kernels.launch import power_of_two_above
from ..passes import Pass
from ..reduce import is_small

# Keys that an invocation of common/bitonic.wgsl sorts at once.
HELD = 16
# Old Mesa drivers silently stop looping after 65,535 trips.
MAX_TRIPS = 48_000

# A kernel that is fitted to a ranking. It dispatches, given the input and the result.
Emit = Callable[[Bound], None]


@dataclass(frozen=True)
class Ranking:
    """A selection over an array that fits a binding."""

    node: Select
    builder: Builder
    pass_: Pass

    @property
    def source(self) -> Cell:
        return self.pass_.source

    @property
    def key(self) -> Cell:
        return integer(max(self.source.size, 4))

    @property
    def windowed(self) -> list[Axis]:
        return [self.pass_.axes[i] for i in self.pass_.windowed]

    @property
    def taps(self) -> int:
        footprint = self.pass_.footprint
        return footprint.count(1) if footprint else math.prod(axis.extent for axis in self.windowed)

    @property
    def row(self) -> int:
        """The keys that are sorted for a window by itself."""
        return max(power_of_two_above(self.taps), HELD)

    @property
    def marks_gaps(self) -> bool:
        """Whether missing cells are known by their keys. If not, the axes say how many cells a window has."""
        return self.source.kind == "f" or bool(self.node.gaps.nodata) or self.node.window.has_cut_footprint

    @property
    def is_small(self) -> bool:
        return is_small(self.builder, self.pass_)

    @property
    def footprint(self) -> NDArray:
        """Along the axes that have windows."""
        return self.pass_.pattern()[0].reshape([axis.extent for axis in self.windowed])

    @property
    def offsets(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, np.argwhere(self.footprint).tolist()))

    @property
    def slides(self) -> bool:
        """Whether neighbouring windows can share their sorting."""
        sliding = all(axis.is_regular and axis.num == axis.dilation == 1 for axis in self.windowed)
        return sliding and bool(self.windowed) and self.node.pick != "mode"

    @property
    def fixed_rank(self) -> int | None:
        """The place of the result in its sorted window, if that is one place, and the same in every window."""
        node, taps = self.node, self.taps
        omits = node.gaps.nodata or (node.gaps.nan and self.source.kind == "f")
        if omits or node.gaps.min_count > taps or any(axis.is_cut_by_edge for axis in self.windowed):
            return None
        if node.pick == "rank":
            return min(max(node.rank + taps * (node.rank < 0), 0), taps - 1)
        return taps // 2 if node.pick == "middle" or (node.pick == "median" and taps % 2) else None

    def shader(self, name: str, general: bool = False, **variant: Any) -> Shader:
        return wgsl(
            name,
            self.builder.limits,
            reducer=self.pass_.wrapped.reducer,
            pick=self.node.pick,
            omit_nan=self.node.gaps.nan,
            nodata=bool(self.node.gaps.nodata),
            marks_gaps=self.marks_gaps,
            footprint=not self.pass_.is_box,
            looped=tuple(self.pass_.windowed),
            axes=tuple(AxisVariant.of(axis, general) for axis in self.pass_.axes),
            **variant,
        )

    def params(self, items: int, per_axis: Sequence[int] | None = None, **own: Any) -> dict[str, Any]:
        node = self.node
        return {
            "items": items,
            "taps": self.taps,
            "rank": node.rank,
            "share": min(math.ceil(node.share * 2**64), 2**64 - 1),
            "gaps": node.gaps.params(self.source, self.pass_.sink),
            "fill": fill_bits(node.window.fill, self.source),
            "row": self.row,
            "axes": axis_params(self.pass_.axes, per_axis),
            **own,
        }

    def table(self) -> Bound:
        """The offsets of a footprint's taps."""
        return self.builder.table(b"" if self.pass_.is_box else np.argwhere(self.footprint).astype(np.int32).tobytes())
