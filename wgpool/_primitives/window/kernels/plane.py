"""plane.wgsl: many small planes. It is the one reducing kernel with sizes compiled in, so only large calls repay it."""

from ...._ir import Axis, have_simple_ratio
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div, round_up
from ..passes import Pass
from .launch import WARP, Launch, moves, power_of_two_above, reduction, vector_elements
from .tile_axis import TileAxis, tile_axis

# The words of a row or a column, which an invocation holds in registers.
MAX_SIDE = 40
# Larger planes and larger adaptive bins are left to the shaders that loop.wgsl shares among shapes.
MAX_ADAPTIVE_SIDE, MAX_BIN_BYTES = 32, 192
# Words of workgroup memory to aim for. With more, too few workgroups share a multiprocessor to keep it reading.
STAGED = 1600


def _whole(axis: Axis) -> TileAxis:
    """All of an axis's windows, with its elements numbered from 0 and those outside it left out."""
    tile = tile_axis(axis, axis.count)
    inside = {element: element + tile.corner for element in tile.elements if 0 <= element + tile.corner < axis.size}
    windows = (
        tuple(tuple((inside[element], tap) for element, tap in part if element in inside) for part in window)
        for window in tile.windows
    )
    return TileAxis(axis.count, 0, 0, tuple(inside.values()), (), tuple((before, after) for before, after in windows))


def is_worth_a_shader(pass_: Pass) -> bool:
    """Whether other kernels are far from the floor: on small bins, and on large or unaligned sliding windows."""
    windows = pass_.axes[1:]
    if any(axis.is_adaptive for axis in windows):
        small = all(max(axis.size, axis.count) <= MAX_ADAPTIVE_SIDE for axis in windows)
        return have_simple_ratio(windows) or (small and pass_.taps * pass_.source.size < MAX_BIN_BYTES)
    slides = all(axis.num == axis.den == 1 and not axis.is_plain for axis in windows)
    return slides and (pass_.axes[-1].size % 4 != 0 or pass_.taps > (9 if pass_.source.size >= 4 else 25))


@kernel("plane", "planes")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    is_plain = not (moves(pass_) or pass_.wrapped.tracks_taps or len(pass_.sinks + pass_.beside) > 1)
    if len(pass_.axes) != 3 or not pass_.elements or not is_plain:
        return None
    stack, y, x = pass_.axes
    if not stack.is_plain or stack.counted or any(axis.border != "skip" or axis.span for axis in (y, x)):
        return None
    if max(y.size, y.count, y.extent, x.size, x.count, x.extent) * pass_.wrapped.words > MAX_SIDE:
        return None
    reads = min(vector_elements(pass_.sources, x.size), max(1, 4 // pass_.source.size))
    lines, pitch = max(x.size // reads, y.count), max(x.size, x.count) | 1
    word = max(1, 4 // pass_.sink.size)
    wanted = max(STAGED // (y.count * pitch * pass_.wrapped.words), ceil_div(WARP, lines))
    # Each workgroup's results start on a vector, so longer vectors may need more planes.
    whole = vector_elements(pass_.sinks, y.count * x.count)
    run = max(word, min(4, vector_elements(pass_.sinks, pass_.outputs), whole * power_of_two_above(wanted)))
    grain = max(1, run // whole)
    # Results take the place of the accumulators in workgroup memory, if they are of one type.
    is_one_number = len(pass_.wrapped.reducer.fields) == 1 and not pass_.wrapped.tag
    in_place = is_one_number and pass_.sink.words == pass_.wrapped.words
    slot = pass_.wrapped.stride + (0 if in_place else 4 * pass_.sink.words)
    most = min(limits.workgroup // lines, (limits.shared_bytes - 16 * (not in_place)) // (y.count * pitch * slot))
    if most < grain:
        return None
    planes = min(max(wanted, grain), most) // grain * grain
    return reduction(
        "window/plane",
        pass_,
        limits,
        {"planes": stack.size},
        ceil_div(stack.size, planes),
        3 * max(pass_.elements, pass_.outputs),
        sizes=(y.size, x.size),
        down=_whole(y),
        across=_whole(x),
        counts=tuple(map(x.counted.elements_in, range(x.count))) if x.counted else (),
        divisor=pass_.constant_divisor,
        planes=planes,
        pitch=pitch,
        in_place=in_place,
        reads=(reads, True),
        writes=(run, pass_.outputs % run == 0),
        workgroup=min(round_up(planes * lines, WARP), limits.workgroup),
    )
