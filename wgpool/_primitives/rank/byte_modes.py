"""rank_mode.wgsl: modes of bytes, from a histogram that slides with the window."""

import math

from ..._plan.kernels import kernel
from ..._program import ceil_div
from ..._shaders.size import compile_effort
from ..window.kernels.launch import WARP, power_of_two_below
from .ranking import MAX_TRIPS, Emit, Ranking

# A shared network sorts smaller windows faster.
LEAST_TAPS = 25
# The elements that an invocation may keep in registers, and the steps that a trip then takes.
MAX_HELD, HELD_STEPS = 64, 2
# The loads of the window's edges are compiled in.
MAX_EDGE = 128
# An invocation stores at least so many rows, and so many for each that it only loads.
LEAST_ROWS, ROWS_A_HALO = 32, 12


@kernel("mode", shader="rank_mode")
def sliding_histogram(ranking: Ranking) -> Emit | None:
    limits, pass_ = ranking.builder.limits, ranking.pass_
    if ranking.node.pick != "mode" or ranking.source.size > 1 or not ranking.slides or not 1 < ranking.taps < 1 << 16:
        return None
    offsets = ranking.offsets
    now, before = set(offsets), {(row - 1, *column) for row, *column in offsets}
    tall, columns = offsets[-1][0] + 1, tuple(sorted({offset[1:] for offset in offsets}))
    per_word = 32 // ranking.taps.bit_length()
    words = ceil_div(256, per_word)
    rows = min(max(LEAST_ROWS, ROWS_A_HALO * (tall - 1)), (MAX_TRIPS - 2 * tall) // (words + 2))
    if len(now - before) > MAX_EDGE or rows < 1:
        return None
    holds = tall * len(columns) <= MAX_HELD
    # The histograms limit how many invocations run at once, and small workgroups pack them best.
    workgroup = min(WARP, limits.workgroup, power_of_two_below(limits.shared_bytes // (4 * words)))
    shader = ranking.shader(
        "rank/rank_mode",
        entering=tuple(sorted(now - before)),
        leaving=tuple(sorted(before - now)),
        per_word=per_word,
        held=offsets if holds else (),
        columns=columns if holds else (),
        steps=HELD_STEPS if holds else 1,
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
