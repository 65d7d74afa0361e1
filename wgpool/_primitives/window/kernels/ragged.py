"""ragged.wgsl: small boxes that slide by one element, on rows that do not end on vectors."""

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import Limits, ceil_div
from ..passes import Pass
from .column_strips import as_sliding_pixels, with_one_outside
from .geometry import AxisVariant
from .launch import Launch, reduction, vector_elements

# Each row of a window is loaded anew for each result, so other kernels are faster for larger windows.
MAX_TAPS = 9


def is_worth_a_shader(pass_: Pass) -> bool:
    """Whether other kernels would have to load and store an element at a time, or parts of words."""
    is_odd = pass_.as_pixels()[0].axes[-1].size % 2 == 1
    # packed.wgsl is a little faster for boxes of bytes.
    return is_odd and (pass_.source.size in (2, 4) or (pass_.source.size == 1 and len(pass_.windowed) == 1))


def _keeps_its_size(axis: Axis) -> bool:
    """Whether each element has a window that holds it, beside a border that reads no other."""
    return axis.count == axis.size and axis.first <= 0 < axis.last and axis.border in ("skip", "constant")


@kernel("ragged")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    is_simple = not pass_.has_pattern and pass_.wrapped.words == 1 and len(pass_.sinks) == 1
    if not is_simple or pass_.taps > MAX_TAPS or not (found := as_sliding_pixels(pass_)):
        return None
    pixels, channels = found
    outer, windowed = pixels.axes[:-2], with_one_outside(pixels)
    if any(axis.counted for axis in outer) or not windowed or not all(map(_keeps_its_size, windowed)):
        return None
    (y, x), elements = windowed, pass_.sources + pass_.sinks
    run, row = vector_elements(elements), x.size * channels
    # A vector must fill a word of each array, and its taps must meet no more than one seam of each kind.
    fills_words = run * min(element.size for element in elements) >= 4
    if not fills_words or row < run + 2 * (x.extent - 1) * channels or y.size <= y.extent:
        return None
    return reduction(
        "window/ragged",
        pixels,
        limits,
        {"elements": pass_.outputs, "plane": y.size * row, "row": row},
        ceil_div(pass_.outputs, run * limits.workgroup),
        pass_.outputs * y.extent,
        axes=tuple(map(AxisVariant.of, (*outer, y, x))),
        rows=tuple((down, (down * row + x.first * channels) % run) for down in range(y.first, y.last)),
        columns=tuple(range(x.first, x.last)),
        channels=channels,
        divisor=pass_.constant_divisor,
        reads=(run, True),
        writes=(run, True, True),
    )
