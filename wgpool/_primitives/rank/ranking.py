"""What all the kernels that include rank/common/ranking.wgsl are told."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._form import NDArray
from ..._ir import Axis, ElementType, integer
from ..._plan.binding import bound_tiles
from ..._plan.builder import Bound, Builder, View
from ..._program import Shader
from ..._shaders.templates import wgsl
from ..window.choice import is_small
from ..window.kernels.geometry import AxisVariant, axis_params, fill_bits
from ..window.kernels.launch import power_of_two_above
from ..window.passes import Pass

if TYPE_CHECKING:
    from .node import Select

# Keys that an invocation of rank/common/bitonic.wgsl sorts at once.
HELD = 16
# Old Mesa drivers silently stop looping after 65,535 trips.
MAX_TRIPS = 48_000

# A kernel that is fitted to a ranking. It dispatches, given the input and the result.
Emit = Callable[[Bound], None]


@dataclass(frozen=True)
class Ranking:
    """A selection over an array that fits a binding."""

    node: "Select"
    builder: Builder
    pass_: Pass
    counts: View | None = None  # for each result, the elements of its window that are not missing

    def tiles(self, source: View, sink: View, most: int) -> Iterator[tuple["Ranking", View, View]]:
        """Parts that fit the bindings and have no more than `most` results, each with its input and its result."""
        counts = [self.counts] if self.counts else []
        tiles = bound_tiles(self.builder, self.pass_.axes, [source], [sink, *counts], most, len(counts))
        for tile, (elements,), (ranked, *own) in tiles:
            part = replace(self, pass_=replace(self.pass_, axes=tile.axes), counts=next(iter(own), None))
            yield part, elements, ranked

    def dispatch(self, shader: Shader, bound: Bound, params: dict[str, Any], groups: int, work: int = 0) -> None:
        counts = [(self.counts, self.pass_.outputs)] if self.counts else []
        self.builder.dispatch(shader, [*bound, *counts], params, groups, work)

    @property
    def source(self) -> ElementType:
        return self.pass_.source

    @property
    def key(self) -> ElementType:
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
    def marks_missing(self) -> bool:
        """Whether missing elements are known by their keys. If not, `counts` or the axes count a window's others."""
        node = self.node
        may_lack = self.source.kind == "f" or bool(node.missing.nodata) or node.window.has_cut_footprint
        return may_lack and not self.counts

    @property
    def tells_nan(self) -> bool:
        """Whether the keys must tell a NaN, which spoils its windows, from an element that is left out."""
        missing = self.node.missing
        leaves_out = bool(missing.nodata) or self.node.window.has_cut_footprint
        return self.source.kind == "f" and not missing.nan and leaves_out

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
        return sliding and bool(self.windowed)

    @property
    def fixed_rank(self) -> int | None:
        """The place of the result in its sorted window, if that is one place, and the same in every window."""
        node, taps = self.node, self.taps
        omits = node.missing.leaves_out(self.source) or node.missing.beside
        if omits or node.missing.min_count > taps or any(axis.is_cut_by_edge for axis in self.windowed):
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
            omit_nan=self.node.missing.nan,
            nodata=bool(self.node.missing.nodata),
            marks_missing=self.marks_missing,
            tells_nan=self.tells_nan,
            counted=bool(self.counts),
            steps_aside=bool(self.node.missing.beside),
            footprint=not self.pass_.is_box,
            looped=tuple(self.pass_.windowed),
            axes=tuple(AxisVariant.of(axis, general) for axis in self.pass_.axes),
            **variant,
        )

    def params(self, items: int, per_axis: Sequence[int] | None = None, **own: Any) -> dict[str, Any]:
        node, of_mean = self.node, self.pass_.wrapped.reducer.params()
        return {
            "items": items,
            "taps": self.taps,
            "rank": node.rank,
            "share": min(math.ceil(node.share * 2**64), 2**64 - 1),
            "missing": node.missing.params(self.source, self.pass_.sink),
            "fill": fill_bits(node.window.fill, self.source),
            "row": self.row,
            "zero": 0,
            "axes": axis_params(self.pass_.axes, per_axis),
            **({"reducer": of_mean} if of_mean else {}),
            **own,
        }

    def table(self) -> Bound:
        """The offsets of a footprint's taps."""
        return self.builder.table(b"" if self.pass_.is_box else np.argwhere(self.footprint).astype(np.int32).tobytes())
