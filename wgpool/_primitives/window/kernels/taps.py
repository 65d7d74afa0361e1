"""taps.wgsl: any window with weights or a footprint. The window is a table, so changing it needs no new shader."""

import math

import numpy as np

from ...._form import NDArray
from ...._ir import F64, MAX_WEIGHTS_PER_PASS
from ...._plan.kernels import kernel
from ...._program import VECTOR_BYTES, Limits, ceil_div, round_up
from ..passes import Pass
from .geometry import AxisVariant
from .launch import Launch, is_bounded, power_of_two_above, reduction, vector_elements

# The taps of a piece. A longer window has several.
PIECES = 1, 2, 3, 5, 7, 9, 11, 13, 15, 17
# The sums that an invocation holds, in words, where its lines cross the rows of the array and where they are rows.
SUM_WORDS, ROW_WORDS = 16, 8
# So few pieces need no loop.
MAX_UNROLLED = 5
# Taps that are summed by themselves.
BATCH_TAPS = 256
# A table of up to this many vectors is among the parameters, if there are few enough axes to leave room.
MAX_QUADS, MAX_AXES = 256, 12


def is_heavy(pass_: Pass, limits: Limits) -> bool:
    """Whether a tap is too much code to repeat for each element of a tile, as emulated float64 is."""
    reducer = pass_.wrapped.reducer
    return reducer.is_bulky(limits) or (reducer.weight == F64 and not limits.native_f64)


@kernel("taps", "weights footprints")
def design(pass_: Pass, limits: Limits, general: bool = False) -> Launch | None:
    """A `general` design serves most windows with one small shader. None if the window must be split."""
    axes, last = pass_.axes, len(pass_.axes) - 1
    # Lines that cross the rows let neighbours read neighbouring elements.
    along = max(pass_.windowed or [last], key=lambda i: (i < last and not general, axes[i].extent, i))
    looped, inner = sorted({*pass_.windowed, along}), math.prod(axis.count for axis in axes[along + 1 :])
    extent, heavy = axes[along].extent, is_heavy(pass_, limits)
    if general or heavy or (limits.compile_budget and pass_.wrapped.words > 1):
        taps, block, lines = 1 if heavy else 4, 1, 1
    elif limits.compile_budget:
        taps, block, lines = min(extent, 4), 4, 1
    else:
        taps = next(each for each in PIECES if each * ceil_div(extent, PIECES[-1]) >= extent)
        lines = 1 if along == last else max(1, 4 // pass_.sink.size)
        words = ROW_WORDS if along == last or limits.software else SUM_WORDS
        block = max(2, words // pass_.wrapped.words // min(lines, 2))
    table, all_used = _table(pass_, along, looped, taps)
    if len(table) * taps > 2 * MAX_WEIGHTS_PER_PASS or len(table) > MAX_WEIGHTS_PER_PASS:
        return None
    if table.nbytes > limits.binding_bytes:
        return None
    quads = max(32, power_of_two_above(table.nbytes // VECTOR_BYTES))
    quads = quads if quads <= MAX_QUADS and len(axes) <= MAX_AXES else 0
    if along == last:
        run = vector_elements(pass_.sinks, block, axes[last].count)
        writes = (run, True) if run * min(element.size for element in pass_.sinks) >= 4 else (block, block == 1)
    else:
        writes = lines, inner % lines == 0
    runs, blocks = ceil_div(inner, lines), ceil_div(axes[along].count, block)
    items = math.prod(axis.count for axis in axes[:along]) * blocks * runs
    own = {"items": items, "inner": inner, "runs": runs, "blocks": blocks, "pieces": len(table)}
    launch = reduction(
        "window/taps",
        pass_,
        # The general design is the last resort, however long it takes to compile.
        limits._replace(compile_budget=0) if general else limits,
        own | {"batch": BATCH_TAPS // taps} | ({"table": table.tobytes()} if quads else {}),
        ceil_div(items, limits.workgroup),
        pass_.outputs * (len(table) * taps // min(block, 4) + 1),
        table=b"" if quads else table.tobytes(),
        axes=tuple(AxisVariant.of(axis, general, beyond=block + taps) for axis in axes),
        along=along,
        looped=tuple(looped),
        block=block,
        lines=lines,
        piece=(taps, taps if all_used and not general else 0),
        pieces=len(table) if len(table) <= MAX_UNROLLED and block > 4 and lines == 1 else 0,
        stride=table.shape[1] // 4,
        quads=quads,
        bounded=is_bounded(pass_),
        writes=writes,
    )
    return launch or design(pass_, limits, general=True)


def _table(pass_: Pass, along: int, looped: list[int], taps: int) -> tuple[NDArray, bool]:
    """A row of words for each piece that has a tap, as the shader describes them; and whether all their taps count."""

    def in_pieces(box: NDArray) -> NDArray:
        lines = np.moveaxis(box, along, -1)
        padded = np.pad(lines, [(0, 0)] * (box.ndim - 1) + [(0, -lines.shape[-1] % taps)])
        return np.moveaxis(padded.reshape(*lines.shape[:-1], -1, taps), -2, along)

    footprint, weights = pass_.pattern()
    used = in_pieces(footprint)
    kept = used.any(-1)
    offsets = np.argwhere(kept) * [taps if i == along else 1 for i in range(footprint.ndim)]
    parts = [np.column_stack([used[kept] @ (1 << np.arange(taps)), offsets[:, looped]]).astype(np.uint32)]
    if weights is not None:
        parts.append(in_pieces(weights)[kept].view(np.uint32))
    padded = [np.pad(part, [(0, 0), (0, round_up(part.shape[1], 4) - part.shape[1])]) for part in parts]
    return np.hstack(padded), bool(used[kept].all())
