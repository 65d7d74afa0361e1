"""rank_histogram.wgsl: modes and ranks of bytes, from a histogram that slides with the window."""

import math

from ..._plan.kernels import kernel
from ..._program import ceil_div
from ..._shaders.size import compile_effort
from ..window.kernels.launch import power_of_two_below
from .ranking import MAX_TRIPS, Emit, Ranking

# The elements that an invocation keeps in registers. A mode is then among their bins, and the others are not searched.
MAX_HELD = 64
# The loads of the window's edges are compiled in.
MAX_EDGE = 128
# An invocation stores at least so many rows, and so many for each that it only loads.
LEAST_ROWS, ROWS_A_HALO = 32, 8
WORKGROUP = 128
# For smaller windows, a network of minima and maxima finds a rank faster.
LEAST_TAPS_FOR_RANKS = 100


def is_fastest(ranking: Ranking) -> bool:
    return ranking.node.pick == "mode" or ranking.taps >= LEAST_TAPS_FOR_RANKS


@kernel("histogram", shader="rank_histogram")
def sliding_histogram(ranking: Ranking) -> Emit | None:
    limits, pass_ = ranking.builder.limits, ranking.pass_
    if ranking.source.size > 1 or not ranking.slides or not 0 < ranking.taps < 1 << 16:
        return None
    offsets = ranking.offsets
    now, before = set(offsets), {(row - 1, *column) for row, *column in offsets}
    tall, columns = offsets[-1][0] + 1, tuple(sorted({offset[1:] for offset in offsets}))
    bits = 8 if ranking.taps < 256 else 16
    words = 256 * bits // 32
    # At worst, each result takes the search through all the words and back.
    rows = min(max(LEAST_ROWS, ROWS_A_HALO * (tall - 1)), (MAX_TRIPS - tall) // (2 * words + 8))
    if len(now - before) > MAX_EDGE or rows < 1:
        return None
    holds = ranking.node.pick == "mode" and tall * len(columns) <= MAX_HELD and tall <= 16
    workgroup = min(WORKGROUP, limits.workgroup, power_of_two_below(limits.shared_bytes // (4 * words)))
    shader = ranking.shader(
        "rank/rank_histogram",
        entering=tuple(sorted(now - before)),
        leaving=tuple(sorted(before - now)),
        bits=bits,
        held=offsets * holds,
        columns=columns * holds,
        workgroup=workgroup,
    )._replace(loops_end=True)
    if limits.compile_budget and compile_effort(shader.code) > limits.compile_budget:
        return None
    per_axis, down = [axis.count for axis in pass_.axes], pass_.windowed[0]
    per_axis[down] = ceil_div(per_axis[down], rows)
    items = math.prod(per_axis)
    params = ranking.params(items, per_axis, kernel={"rows": ceil_div(pass_.axes[down].count, per_axis[down])})
    work = pass_.outputs * (2 * len(now ^ before) + words)
    return lambda bound: ranking.builder.dispatch(shader, bound, params, ceil_div(items, workgroup), work)
