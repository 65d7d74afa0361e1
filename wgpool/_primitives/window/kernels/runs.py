"""runs.wgsl: footprints that slide by one element. The footprint is compiled in."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...._form import NDArray
from ...._plan.kernels import kernel
from ...._program import Limits
from ..passes import Pass
from .column_strips import as_sliding_pixels, fitted_block, strips, takes_short_blocks
from .launch import Launch, power_of_two_below, reduction

# The rows of results that an invocation takes. More of them share more of their elements, but make a longer shader.
BLOCKS = 15, 7, 3
# The most loads and steps of a shader, which a driver compiles in about a second.
MAX_STEPS, MAX_SOFTWARE_STEPS = 7500, 2500
# Each kind of column needs barriers, which count as STAGE_STEPS steps: software drivers compile them very slowly.
STAGE_STEPS = 80

Run = tuple[int, int]  # its first row and the row after its last


class Kind(NamedTuple):
    """Columns of a footprint that are alike. Values are numbered: first the loaded elements, then the steps."""

    steps: tuple[tuple[int, int, int], ...]  # each new value, and the two that it combines
    rows: tuple[int, ...]  # the value that is such a column, for each row of results
    columns: tuple[int, ...]


class Layer(NamedTuple):
    """Planes of a footprint that are alike. The array's planes under them are combined as they are loaded."""

    planes: tuple[tuple[int, ...], ...]  # the offset of each along the outer axes
    top: int  # the first row that has a tap
    elements: int  # of a column, that a block of results needs
    kinds: tuple[Kind, ...]


def serves(pass_: Pass) -> bool:
    """Whether a footprint of some size would be served."""
    return pass_.weights is None and pass_.footprint is not None and as_sliding_pixels(pass_) is not None


@kernel("runs", "footprints")
def design(pass_: Pass, limits: Limits) -> Launch | None:
    if not serves(pass_) or not (found := as_sliding_pixels(pass_)):
        return None
    pixels, channels = found
    footprint = pixels.pattern()[0]
    tall, wide = footprint.shape[-2:]
    workgroup = limits.workgroup
    if (wide - 1) * channels > workgroup // 2:
        workgroup = min(2 * workgroup, limits.widest)
    blocks = BLOCKS[1:] if pass_.wrapped.words > 1 else BLOCKS
    for most in BLOCKS[-1:] if takes_short_blocks(pixels, limits) else blocks:
        block = fitted_block(pass_, limits, most, workgroup)
        if not (layout := strips(pixels, channels, limits, (tall, wide), block, workgroup, 1)):
            return None
        layers = _layers(footprint, block)
        steps = sum(_steps(layer, block) for layer in layers)
        if steps * pass_.wrapped.words > (MAX_SOFTWARE_STEPS if limits.software else MAX_STEPS):
            continue
        own, loads = {"strips": layout.params}, layout.groups * workgroup * steps // 4
        launch = reduction("window/runs", pixels, limits, own, layout.groups, loads, layers=layers, **layout.variant)
        if launch:
            return launch
    return None


def _steps(layer: Layer, block: int) -> int:
    loads = 4 * layer.elements * len(layer.planes)
    return loads + sum(STAGE_STEPS + len(kind.steps) + block * (1 + len(kind.columns)) for kind in layer.kinds)


def _layers(footprint: NDArray, block: int) -> tuple[Layer, ...]:
    alike = defaultdict(list)
    for offsets in np.argwhere(footprint.any((-2, -1))).tolist():
        alike[footprint[tuple(offsets)].tobytes()].append(tuple(offsets))
    return tuple(_layer(footprint[planes[0]], tuple(planes), block) for planes in alike.values())


def _layer(shape: NDArray, planes: tuple[tuple[int, ...], ...], block: int) -> Layer:
    top, bottom = np.flatnonzero(shape.any(1))[[0, -1]].tolist()
    alike: defaultdict[tuple[Run, ...], list[int]] = defaultdict(list)
    for x in np.flatnonzero(shape.any(0)).tolist():
        ends = np.flatnonzero(np.diff(shape[top : bottom + 1, x], prepend=False, append=False)).tolist()
        alike[tuple(zip(ends[::2], ends[1::2], strict=True))].append(x)
    column, kinds = _Column(bottom - top + block), []
    # Short columns come first, so that longer ones can grow from them.
    for runs in sorted(alike, key=lambda runs: sum(stop - start for start, stop in runs)):
        rows = tuple(column.combined([column.grown(run, j) for run in runs]) for j in range(block))
        kinds.append(Kind(tuple(column.steps), rows, tuple(alike[runs])))
        column.steps, column.last = [], runs
    return Layer(planes, top, bottom - top + block, tuple(kinds))


class _Column:
    """Writes the steps that reduce runs of an invocation's elements. It combines each element of a run just once."""

    def __init__(self, elements: int) -> None:
        self.known = {(i, i + 1): i for i in range(elements)}
        self.count = elements
        self.steps: list[tuple[int, int, int]] = []
        self.last: tuple[Run, ...] = ()  # of the kind before

    def combined(self, values: list[int]) -> int:
        total, *others = values
        for other in others:
            self.steps.append((self.count, total, other))
            total, self.count = self.count, self.count + 1
        return total

    def halved(self, start: int, stop: int) -> int:
        if (start, stop) not in self.known:
            middle = start + power_of_two_below(stop - start - 1)
            self.known[start, stop] = self.combined([self.halved(start, middle), self.halved(middle, stop)])
        return self.known[start, stop]

    def grown(self, run: Run, row: int) -> int:
        """A run of the footprint for one row of results, from any run of the kind before that lies within it."""
        start, stop = run[0] + row, run[1] + row
        if (start, stop) not in self.known:
            low, high = next(((a + row, b + row) for a, b in self.last if run[0] <= a and b <= run[1]), (start, stop))
            parts = (low, high), (start, low), (high, stop)
            self.known[start, stop] = self.combined([self.halved(a, b) for a, b in parts if a < b])
        return self.known[start, stop]
