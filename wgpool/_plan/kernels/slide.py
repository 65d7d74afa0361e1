"""slide.wgsl: windows that slide by one cell along the last two axes, or the last two but a pixel's channels."""

from typing import Any

from ..._ir.axis import Axis
from ..._program import Limits, round_up
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, is_bounded, reduction
from .strips import as_sliding_pixels, fitted_block, strips

MAX_TRIPS = 16
# Weights are compiled for up to so many taps, so that a few shaders serve every sigma.
WEIGHTS = 1, 3, 5, 7, 9, 13, 17, 21, 25, 33, 41, 49, 65, 81, 97, 129
TUNE: dict[str, Any] = {}


def _taps(axis: Axis) -> tuple[int, int]:
    """The most taps that the shader is made for, and for weights the least."""
    if not axis.weights:
        return axis.extent, 0
    most = next((each for each in WEIGHTS if each >= axis.extent), axis.extent)
    return most, max((each for each in WEIGHTS if each < most), default=0) + 1


def _layout(pass_: Pass, limits: Limits, y: Axis, tall: int, halo: int) -> tuple[int, int]:
    """The rows of a trip and the invocations of a workgroup.

    Short blocks leave room for more workgroups, and long ones share more of their windows' cells.
    All are odd, so that neighbours start in different banks of workgroup memory.
    """
    reach, workgroup = max(tall - 1, halo), limits.workgroup
    if limits.compile_budget:
        block = 7
    elif pass_.wrapped.words > 1:
        block, workgroup = (7, workgroup) if reach <= 16 else (15, workgroup // 2)
    elif reach <= 12:
        block = min((11, 7), key=lambda rows: round_up(y.count, rows) * (1 + 1 / rows))
    else:
        block = 23 if tall > (36 if pass_.source.size == 4 else 30) else 15
    if halo > workgroup // 2 and tall <= 16:
        workgroup = min(2 * workgroup, limits.widest)
    block, workgroup = TUNE.get("block", block), TUNE.get("workgroup", workgroup)
    return fitted_block(pass_, limits, block, workgroup), workgroup


def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not pass_.is_box or not (found := as_sliding_pixels(pass_)):
        return None
    pixels, channels = found
    y, x = pixels.axes[-2:]
    (tall, sure_down), (wide, sure_across) = _taps(y), _taps(x)
    if sure_across and wide > WEIGHTS[-1]:
        return None
    halo = (wide - 1) * channels
    block, workgroup = _layout(pass_, limits, y, tall, halo)
    if not (layout := strips(pixels, channels, limits, (tall, wide), block, workgroup, MAX_TRIPS)):
        return None
    own: dict[str, Any] = {"strips": layout.params}
    for name, axis, sure in ("down", y, sure_down), ("across", x, sure_across):
        if sure:
            own |= {name: axis.weights, f"{name}_used": (1 << axis.extent - sure) - 1}
    # Cells above a strip are only loaded, and all are dearer the longer the windows are.
    cells = layout.loaded_columns * (round_up(y.count, block) + layout.stages * (tall - 1) / 4)
    cost = cells / pass_.outputs * (1 + (max(tall, halo) / 110) ** 2)
    bounded = is_bounded(pass_)
    axes = [axis.unmasked() if pass_.wrapped.idempotent else axis for axis in pixels.axes]
    return reduction(
        "slide",
        pixels,
        limits,
        own,
        layout.groups,
        int(cost * pass_.outputs * (3 + (sure_down + sure_across) / 8)),
        cost,
        axes=tuple(AxisVariant.of(axis, beyond=bounded * (block + WEIGHTS[-1] // 4)) for axis in axes),
        taps=(tall, wide),
        sure=(sure_down, sure_across),
        bounded=bounded,
        **layout.variant,
    )
