"""slide.wgsl: windows that slide by one element along the last two axes, or the last two but a pixel's channels."""

from typing import Any, NamedTuple

from ...._ir import Axis
from ...._plan.kernels import kernel
from ...._program import VECTOR_BYTES, Limits, ceil_div, round_up
from ..passes import Pass
from ..wrappers import Uncounted
from .column_strips import Strips, as_sliding_pixels, fitted_block, strips, takes_short_blocks
from .geometry import AxisVariant
from .launch import Launch, is_bounded, reduction

MAX_TRIPS = 16
# Weights are compiled for up to this many taps, so that a few shaders serve every sigma. Longer ones take a loop.
WEIGHTS = 1, 3, 5, 7, 9, 13, 17, 21, 25, 33
# A sum of several words is so much code that it takes the loop sooner.
MAX_WIDE_WEIGHTS = 9
# The vectors that the parameters have for long weights along one axis.
LONG_QUADS = 128


class Taps(NamedTuple):
    """How the window along one axis is compiled in."""

    most: int  # 0 for long weights
    sure: int = 0  # of weights, the fewest that the shader serves
    quads: int = 0  # the vectors that hold any weights

    @staticmethod
    def of(axis: Axis, is_narrow: bool) -> "Taps":
        if not axis.weights:
            return Taps(axis.extent)
        if axis.extent > (WEIGHTS[-1] if is_narrow else MAX_WIDE_WEIGHTS):
            return Taps(0, 0, LONG_QUADS)
        most = next(each for each in WEIGHTS if each >= axis.extent)
        sure = max((each for each in WEIGHTS if each < most), default=0) + 1
        return Taps(most, sure, ceil_div(most * len(axis.weights) // axis.extent, VECTOR_BYTES))

    def params(self, name: str, axis: Axis, block: int) -> dict[str, Any]:
        """Long weights are in pieces of a block's taps, each of which starts on a vector."""
        if not self.quads:
            return {}
        pieces, unsure = (0, axis.extent - self.sure) if self.most else divmod(axis.extent, block)
        size = len(axis.weights) // axis.extent * (self.most or block)
        parts = [axis.weights[at : at + size] for at in range(0, len(axis.weights), size)]
        weights = b"".join(part.ljust(round_up(size, VECTOR_BYTES), b"\0") for part in parts)
        return {name: weights, f"{name}_pieces": pieces, f"{name}_used": (1 << unsure) - 1}


def _layout(pass_: Pass, limits: Limits, y: Axis, tall: int, halo: int, loops: bool) -> tuple[int, int]:
    """The rows of a trip and the invocations of a workgroup.

    Short blocks leave room for more workgroups, and long ones share more of their windows' elements.
    All are odd, so that neighbours start in different banks of workgroup memory.
    """
    reach, workgroup = max(tall - 1, halo), limits.workgroup
    is_short = isinstance(pass_.wrapped, Uncounted) or (pass_.has_pattern and takes_short_blocks(pass_, limits))
    if isinstance(pass_.wrapped, Uncounted) and pass_.wrapped.words > 2:
        # A pair of float64 takes so much workgroup memory that only small layouts keep the GPU busy.
        block, workgroup = 5 if loops else 3, workgroup // 2 if halo <= workgroup // 8 else workgroup
    elif limits.compile_budget or is_short:
        block = 7
    elif loops and pass_.wrapped.words == 1:
        block = 11 if tall > WEIGHTS[-1] else 15
        workgroup = min(2 * workgroup, limits.widest) if halo > 48 and tall > 1 else workgroup
    elif pass_.wrapped.words > 1:
        block, workgroup = (7, workgroup) if reach <= 16 or pass_.has_pattern else (15, workgroup // 2)
    elif reach <= 12:
        block = min((11, 7), key=lambda rows: round_up(y.count, rows) * (1 + 1 / rows))
    else:
        block = 23 if tall > (36 if pass_.source.size == 4 else 30) else 15
    if halo > workgroup // 2 and tall <= 16:
        workgroup = min(2 * workgroup, limits.widest)
    return fitted_block(pass_, limits, block, workgroup), workgroup


def _cost(pass_: Pass, layout: Strips, y: Axis, block: int, tall: int, halo: int) -> float:
    """About how many elements are loaded for each output."""
    cost = layout.loaded_columns * y.count / pass_.outputs
    if pass_.has_pattern:
        return cost
    # Elements above a strip are only loaded, and all are dearer the longer the windows are.
    rows = round_up(y.count, block) + layout.stages * (tall - 1) / 4
    return cost * (rows / y.count * (1 + (max(tall, halo) / 110) ** 2))


@kernel("slide", "boxes weights")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not pass_.is_box or not (found := as_sliding_pixels(pass_)):
        return None
    pixels, channels = found
    y, x = pixels.axes[-2:]
    is_narrow = pass_.wrapped.words == (2 if isinstance(pass_.wrapped, Uncounted) else 1)
    down, across = Taps.of(y, is_narrow), Taps.of(x, is_narrow)
    if limits.compile_budget and not (down.most and across.most):
        return None
    tall, wide = down.most or y.extent, across.most or x.extent
    halo = (wide - 1) * channels
    block, workgroup = _layout(pixels, limits, y, tall, halo, not (down.most and across.most))
    trips = MAX_TRIPS if down.most else 1
    if not (layout := strips(pixels, channels, limits, (down.most, wide), block, workgroup, trips)):
        return None
    own = {"strips": layout.params} | down.params("down", y, block) | across.params("across", x, block)
    if max(len(own.get(name, b"")) for name in ("down", "across")) > LONG_QUADS * VECTOR_BYTES:
        return None
    cost = _cost(pass_, layout, y, block, tall, halo)
    bounded, products = is_bounded(pass_), sum(axis.extent for axis in (y, x) if axis.weights)
    axes = [axis.unmasked() if pass_.wrapped.idempotent else axis for axis in pixels.axes]
    variant: dict[str, Any] = layout.variant | {"passes": (("down", down), ("across", across)), "bounded": bounded}
    variant["axes"] = tuple(
        AxisVariant.of(axis, beyond=(bounded or isinstance(pass_.wrapped, Uncounted)) * max(block, 8)) for axis in axes
    )
    loads = int(3 * cost * pass_.outputs) + pass_.outputs * products // 8
    return reduction("window/slide", pixels, limits, own, layout.groups, loads, cost, **variant)
