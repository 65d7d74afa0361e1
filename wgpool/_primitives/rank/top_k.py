"""A rank near one end of its window is a reduction, and so runs on the kernels of a maximum."""

from dataclasses import dataclass, replace

from ..._ir import integer
from ..._program import Limits
from ..window.choice import reduce
from ..window.reducers import Fields, Reducer
from ..window.wrappers import Wrapped
from .ranking import Emit, Ranking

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
