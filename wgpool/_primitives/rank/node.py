"""Picking an element of each window by its place in sorted order. Unlike a reduction, that cannot be split by axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..._errors import WgpoolError
from ..._form import DType, Form
from ..._ir import EXACT, F64, SUM, Accuracy, Missing, Region, sum_type
from ..._plan.binding_tiles import hull
from ..._plan.builder import Arrays, Builder, Placed
from ..._plan.kernels import forced_design
from ..window.passes import Pass
from ..window.reducers import Sum, headroom_for
from ..window.windowed import Windowed
from ..window.wrappers import Wrapped
from . import byte_modes, in_registers, sorting
from .in_registers import top_k
from .ranking import Emit, Ranking


@dataclass(frozen=True)
class Select(Windowed):
    pick: str  # "rank", "mode", numpy's "median" and "quantile", or scipy's "percentile" and its median, "middle"
    dtype: DType  # of the result
    rank: int = 0
    share: float = 0.0  # of a quantile or a percentile, from 0 to 1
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


def select(node: "Select", builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (x, *counts), (result,), limits = inputs, results, builder.limits
    if not result.form.size:
        return
    source, sink, window = x.view.element, result.view.element, node.window.laid_out(x.form.order)
    # A quantile lies anywhere between two elements, which takes a float.
    work = sum_type(source, F64 if node.pick == "quantile" and sink.kind != "f" else sink, 2)
    mean_of_two = Sum(source, sink, work, "even", headroom=headroom_for(source, work, 2) * (node.pick == "median"))
    pass_ = Pass(window.axes, Wrapped(mean_of_two), footprint=window.footprint).simplified()
    whole = Ranking(node, builder, pass_, *(each.view for each in counts))
    table_bytes = 0 if pass_.is_box else 4 * len(pass_.windowed) * whole.taps
    needed = max(hull(pass_.axes, [1] * len(pass_.axes)) * source.size, table_bytes, whole.row * whole.key.size)
    if needed > min(limits.binding_bytes, 1 << 30):
        raise WgpoolError(f"a window of {whole.taps:,} elements is too large to rank in one binding of this device")
    most = builder.max_groups * min(limits.workgroup, in_registers.SHARED_WORKGROUP)
    for part, elements, ranked in whole.tiles(x.view, result.view, most):
        _choose(part)([(elements, part.pass_.elements), (ranked, part.pass_.outputs)])


def _choose(ranking: Ranking) -> Emit:
    designs = [in_registers.network, sorting.sorted_tiles, in_registers.search, sorting.sorted_windows]
    if not ranking.is_small:
        designs = [in_registers.shared_network, top_k, *designs]  # these two compile a shader for each rank
        if ranking.source.size > 2 and ranking.node.pick != "mode":
            # A search sweeps its window once for each bit, and beyond 16 bits a sort is faster. For a mode it sweeps
            # once for each distinct value, of which labels have few.
            designs.remove(in_registers.search)
        if ranking.taps >= byte_modes.LEAST_TAPS:
            designs.insert(0, byte_modes.sliding_histogram)
    forced = forced_design(ranking.builder.family, __package__)
    return next(emit for design in (forced, *designs) if design and (emit := design(ranking)))
