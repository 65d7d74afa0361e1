"""plane.wgsl: many small planes. It is the one reducing kernel with sizes compiled in, so only large calls repay it."""

from ..._program import Limits, ceil_div, round_up
from ..axis import Axis
from ..passes import Pass
from .launch import Launch, power_of_two_above, reduction, vector_cells
from .params import AxisVariant, pack
from .taps import TileAxis, tile_axis

# The words of a row or a column, which an invocation holds in registers.
MAX_SIDE = 40
# Words of workgroup memory to aim for. With more, too few workgroups share a multiprocessor to keep it reading.
STAGED = 1600
# Invocations that run in step on most GPUs.
WARP = 32


def _whole(axis: Axis) -> TileAxis:
    """All of an axis's windows, with its cells numbered from 0 and those outside it left out."""
    tile = tile_axis(axis, axis.count)
    inside = {cell: cell + tile.corner for cell in tile.cells if 0 <= cell + tile.corner < axis.size}
    windows = (
        tuple(tuple((inside[cell], tap) for cell, tap in part if cell in inside) for part in window)
        for window in tile.windows
    )
    return TileAxis(axis.count, 0, 0, tuple(inside.values()), (), tuple((before, after) for before, after in windows))


def is_worth_a_shader(step: Pass) -> bool:
    """Whether other kernels are far from the floor: on adaptive bins, and on large or unaligned sliding windows."""
    windows = step.axes[1:]
    if any(axis.den > 1 and axis.num > 1 for axis in windows):
        return True
    slides = all(axis.num == axis.den == 1 and not axis.is_plain for axis in windows)
    return slides and (step.axes[-1].size % 4 != 0 or step.taps > (9 if step.rule.source.size >= 4 else 25))


def design(step: Pass, limits: Limits) -> Launch | None:
    rule = step.rule
    if len(step.axes) != 3 or not step.cells or rule.op == "move" or rule.tag or rule.sink.words != rule.words:
        return None
    stack, y, x = step.axes
    if not stack.is_plain or stack.tally or any(axis.border != "skip" or axis.span for axis in (y, x)):
        return None
    if max(y.size, y.count, y.extent, x.size, x.count, x.extent) * rule.words > MAX_SIDE:
        return None
    reads = min(vector_cells(rule.sources, x.size), max(1, 4 // rule.source.size))
    lines, pitch = max(x.size // reads, y.count), max(x.size, x.count) | 1
    word = max(1, 4 // rule.sink.size)
    wanted = max(STAGED // (y.count * pitch * rule.words), ceil_div(WARP, lines))
    # Each workgroup's results start on a vector, so longer vectors may need more planes.
    whole = vector_cells(rule.sinks, y.count * x.count)
    run = max(word, min(4, vector_cells(rule.sinks, step.outputs), whole * power_of_two_above(wanted)))
    grain = max(1, run // whole)
    most = min(limits.workgroup // lines, limits.shared_bytes // (y.count * pitch * 4 * power_of_two_above(rule.words)))
    if most < grain:
        return None
    planes = min(max(wanted, grain), most) // grain * grain
    return reduction(
        "plane",
        step,
        limits,
        pack(step, stack.size),
        ceil_div(stack.size, planes),
        3 * max(step.cells, step.outputs),
        axes=tuple(map(AxisVariant.of, step.axes)),
        sizes=(y.size, x.size),
        down=_whole(y),
        across=_whole(x),
        tallies=tuple(map(x.tally.cells_in, range(x.count))) if x.tally else (),
        divisor=step.constant_divisor,
        planes=planes,
        pitch=pitch,
        reads=(reads, True),
        writes=(run, step.outputs % run == 0),
        workgroup=min(round_up(planes * lines, WARP), limits.workgroup),
    )
