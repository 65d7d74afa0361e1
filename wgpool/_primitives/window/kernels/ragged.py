"""ragged.wgsl: small boxes that slide by one element, on rows that do not end on vectors."""

from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from .column_strips import as_sliding_pixels, with_one_outside
from .geometry import AxisVariant
from .launch import Launch, reduction, vector_elements

# Each row of a window is loaded anew for each result, so other kernels are faster for larger windows.
MAX_EXTENT = 5
WORKGROUP = 256
RUN = 16


def is_worth_a_shader(pass_: Pass) -> bool:
    return pass_.source.size < 4 and pass_.taps <= 9 and pass_.as_pixels()[0].axes[-1].size % 2 == 1


@kernel("ragged")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if pass_.has_pattern or pass_.wrapped.words > 1 or not (found := as_sliding_pixels(pass_)):
        return None
    pixels, channels = found
    *outer, y, x = pixels.axes
    if any(axis.counted for axis in outer) or not (bordered := with_one_outside(pixels)):
        return None
    y, x = bordered
    if not all(
        axis.border in ("skip", "constant") and axis.count == axis.size and axis.first <= 0 < axis.last
        for axis in (y, x)
    ):
        return None
    run, row = min(RUN, vector_elements(pass_.sources + pass_.sinks)), x.size * channels
    # A vector and its taps must meet no more than one seam of each kind.
    reach = run + 2 * (x.extent - 1) * channels
    if max(y.extent, x.extent) > MAX_EXTENT or row < reach or y.size <= y.extent:
        return None
    if run * min(element.size for element in pass_.sources + pass_.sinks) < 4 or len(pass_.sinks) > 1:
        return None
    workgroup = min(WORKGROUP, limits.workgroup)
    return reduction(
        "window/ragged",
        pixels,
        limits,
        {"elements": pass_.outputs, "plane": y.size * row, "row": row},
        ceil_div(pass_.outputs, run * workgroup),
        pass_.outputs * y.extent,
        axes=tuple(map(AxisVariant.of, (*outer, y, x))),
        rows=tuple((down, (down * row + x.first * channels) % run) for down in range(y.first, y.last)),
        columns=tuple(range(x.first, x.last)),
        channels=channels,
        divisor=pass_.constant_divisor,
        reads=(run, True),
        writes=(run, True, True),
        workgroup=workgroup,
    )
