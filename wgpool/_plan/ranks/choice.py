"""Chooses the kernel for a selection by rank."""

from collections.abc import Callable, Sequence

from ..._errors import WgpoolError
from ..._ir.cells import F64, sum_type
from ..._ir.nodes.select import Select
from ..._ir.reducers import Sum, headroom_for
from ..._ir.wrappers import Wrapped
from ..builder import Builder, Placed
from ..passes import Pass
from ..tiles import hull
from . import in_registers, sorting
from .leaders import leaders
from .ranking import Emit, Ranking

_DESIGNS: dict[str, Callable[[Ranking], Emit | None]] = {
    "shared": in_registers.shared_network,
    "leaders": leaders,
    "network": in_registers.network,
    "tile": sorting.sorted_tiles,
    "search": in_registers.search,
    "sort": sorting.sorted_windows,
}


def select(node: Select, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (x, *counts), (result,), limits = inputs, results, builder.limits
    if not result.form.size:
        return
    source, sink, window = x.view.cell, result.view.cell, node.window.laid_out(x.form.order)
    # A quantile lies anywhere between two cells, which takes a float.
    work = sum_type(source, F64 if node.pick == "quantile" and sink.kind != "f" else sink, 2)
    mean_of_two = Sum(source, sink, work, "even", headroom=headroom_for(source, work, 2) * (node.pick == "median"))
    pass_ = Pass(window.axes, Wrapped(mean_of_two), footprint=window.footprint).simplified()
    whole = Ranking(node, builder, pass_, *(each.view for each in counts))
    table_bytes = 0 if pass_.is_box else 4 * len(pass_.windowed) * whole.taps
    needed = max(hull(pass_.axes, [1] * len(pass_.axes)) * source.size, table_bytes, whole.row * whole.key.size)
    if needed > min(limits.binding_bytes, 1 << 30):
        raise WgpoolError(f"a window of {whole.taps:,} cells is too large to rank in one binding of this device")
    most = builder.max_groups * min(limits.workgroup, in_registers.SHARED_WORKGROUP)
    for part, cells, ranked in whole.tiles(x.view, result.view, most):
        _choose(part)([(cells, part.pass_.cells), (ranked, part.pass_.outputs)])


def _choose(ranking: Ranking) -> Emit:
    names = list(_DESIGNS)
    if ranking.is_small:
        names = [name for name in names if name not in ("shared", "leaders")]  # they are a shader for each rank
    elif ranking.source.size > 2 and ranking.node.pick != "mode":
        # A search sweeps its window once for each bit, and beyond 16 a sort is faster. For a mode it sweeps once for
        # each distinct value, of which labels have few.
        names.remove("search")
    if ranking.builder.family in _DESIGNS:
        names.insert(0, ranking.builder.family)
    return next(emit for name in names if (emit := _DESIGNS[name](ranking)))
