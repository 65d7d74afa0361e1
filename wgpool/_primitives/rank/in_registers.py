"""The kernels in which one invocation finds its ranks alone: rank_shared, rank_network, rank_search and top_k."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._ir import integer
from ..._plan.builder import Bound
from ..._plan.kernels import kernel
from ..._program import Limits, Shader, ceil_div
from ..._shaders.size import compile_effort
from ..window.choice import reduce
from ..window.kernels.launch import vector_elements
from ..window.reducers import Fields, Reducer
from ..window.wrappers import Wrapped
from .networks import rank_network, sorting_network
from .ranking import MAX_TRIPS, Emit, Ranking

# Words of keys that an invocation sorts in registers: enough for 7x7 and 4x4x4.
MAX_NETWORK_WORDS = 64
# The windows that share a network, from the innermost axis that has any, and if only one axis has.
SHARED_TILE, SHARED_LINE = (4, 2), (8,)
# Where windows are sorted whole, the larger tile is a tenth faster, but compiles four times as long.
SORTED_TILE = 2, 2
# With more words of elements than this in such a tile, its sorted windows spill from the registers.
MAX_SORTED_WORDS = 80
# The share of an invocation's registers that their elements may take: on NVIDIA's GPUs, enough for 11x11.
SHARED_SHARE = 21 / 32
# A driver compiles this many steps in about a second.
MAX_SHARED_STEPS = 4000
# Shared networks take many registers, which small workgroups pack better.
SHARED_WORKGROUP = 128


@kernel("shared", "sliding-ranks", "rank_shared")
def shared_network(ranking: Ranking) -> Emit | None:
    limits, pass_, rank = ranking.builder.limits, ranking.pass_, ranking.fixed_rank
    most_elements = SHARED_SHARE * limits.registers / ranking.source.words
    # Where the wanted place differs from window to window, each is sorted whole.
    most_taps = MAX_NETWORK_WORDS // ranking.source.words * (not ranking.counts) if rank is None else most_elements
    if not ranking.slides or ranking.taps > most_taps:
        return None
    looped, offsets = pass_.windowed, ranking.offsets
    sides = SHARED_LINE if len(looped) == 1 else SORTED_TILE if rank is None else SHARED_TILE
    along = dict(zip(reversed(looped), sides, strict=False))
    tile, shape = tuple(along.get(i, 1) for i in range(len(pass_.axes))), tuple(along.get(i, 1) for i in looped)
    network = rank_network(offsets, shape, rank)
    if rank is None:
        most_elements = min(most_elements, MAX_SORTED_WORDS / ranking.source.words)
    if len(network.elements) > most_elements or len(network.steps) * ranking.source.words > MAX_SHARED_STEPS:
        return None
    holders = dict.fromkeys(network.elements, 0)
    for bit, corner in enumerate(np.ndindex(shape)):
        for element in np.add(offsets, corner).tolist():
            holders[tuple(element)] |= 1 << bit
    run = vector_elements(pass_.sinks, tile[-1], pass_.axes[-1].count)
    workgroup = min(limits.workgroup, SHARED_WORKGROUP)
    writes = (run, True) if run * pass_.sink.size >= 4 else (tile[-1], tile[-1] == 1)
    variant: dict[str, Any] = {"network": network, "tile": tile, "holders": tuple(holders.values())}
    variant["n"] = ranking.taps if rank is None else 0
    shader = ranking.shader("rank/rank_shared", writes=writes, workgroup=workgroup, **variant)
    if limits.compile_budget and compile_effort(shader.code) > limits.compile_budget:
        return None
    per_axis = [ceil_div(axis.count, results) for axis, results in zip(pass_.axes, tile, strict=True)]
    items = math.prod(per_axis)
    params, work = ranking.params(items, per_axis), items * len(network.steps) * ranking.source.words // 2
    return lambda bound: ranking.builder.dispatch(shader, bound, params, ceil_div(items, workgroup), work)


@kernel("network", "ranks", "rank_network")
def network(ranking: Ranking) -> Emit | None:
    if ranking.taps * ranking.source.words > MAX_NETWORK_WORDS:
        return None
    shader = ranking.shader("rank/rank_network", offsets=ranking.offsets, exchanges=sorting_network(ranking.taps))
    return lambda bound: _for_each_window(ranking, shader, bound, 4)


@kernel("search", "ranks", "rank_search")
def search(ranking: Ranking) -> Emit | None:
    sweeps = ranking.taps + 1 if ranking.node.pick == "mode" else 8 * ranking.source.size + 2
    if (ranking.taps + 2) * sweeps > MAX_TRIPS:
        return None
    return lambda bound: _for_each_window(
        ranking, ranking.shader("rank/rank_search"), [*bound, *ranking.table()], sweeps
    )


def _for_each_window(ranking: Ranking, shader: Shader, bound: Bound, sweeps: int) -> None:
    builder, outputs = ranking.builder, ranking.pass_.outputs
    work = outputs * ranking.taps * ranking.source.words * sweeps
    ranking.dispatch(shader, bound, ranking.params(outputs), ceil_div(outputs, builder.limits.workgroup), work)


# The most keys that are kept, where a sorted tile is at its best; and for volumes and 64-bit elements, where it is not.
MAX_DEPTH, MAX_DEPTH_FOR_SLOW_TILES = 4, 8


@dataclass(frozen=True)
class TopK(Reducer):
    """The last of the `depth` greatest elements, or least. A NaN propagates."""

    depth: int
    least: bool
    shader = "top_k"

    @property
    def fields(self) -> Fields:
        return {f"key{k}": integer(max(self.source.size, 4)) for k in range(self.depth)}

    def is_bulky(self, limits: Limits) -> bool:
        return self.depth * self.source.words > MAX_DEPTH_FOR_SLOW_TILES


def top_k(ranking: Ranking) -> Emit | None:
    rank, pass_ = ranking.fixed_rank, ranking.pass_
    if rank is None or not ranking.slides:
        return None
    depth, slow = min(rank + 1, ranking.taps - rank), len(pass_.windowed) > 2 or ranking.source.size == 8
    if not 1 < depth <= (MAX_DEPTH_FOR_SLOW_TILES if slow else MAX_DEPTH):
        return None
    reducer = TopK(pass_.source, pass_.sink, depth, least=depth == rank + 1)
    pass_ = replace(pass_, wrapped=Wrapped(reducer), fill=ranking.node.window.fill)
    return lambda bound: reduce(ranking.builder, pass_, [bound[0][0]], [bound[1][0]])
