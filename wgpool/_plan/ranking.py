"""Reductions that cannot be split by axis: ranks, medians, modes, and extremes under a footprint."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._errors import WgpoolError
from .._program import ceil_div
from .._shaders.templates import wgsl
from .binding import bound_tiles
from .builder import Builder, Value, View
from .cells import U32, Cell, accumulator
from .kernels.launch import power_of_two_above
from .kernels.params import AxisVariant, pack
from .passes import Pass
from .rules import Rule
from .spec import Windowed
from .tiles import hull

# Words of keys that an invocation sorts in registers: enough for 7x7 and 4x4x4.
MAX_NETWORK_WORDS = 64
# Taps that one invocation may read in loops. Old Mesa drivers silently stop looping after 65,535.
MAX_SEARCH_TRIPS = 48_000
# Keys that are sorted at once.
MAX_SORTED = 1 << 26


@dataclass(frozen=True, kw_only=True)
class Ranking(Windowed):
    # "rank", "median" (numpy's), "middle" (scipy's median), "mode", "min" or "max".
    pick: str
    rank: int = 0
    # One bool for each cell of a window, in C order, unless all of them count.
    footprint: bytes | None = None

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        (x,), (result,) = inputs, results
        if not result.form.size:
            return
        source, sink = x.view.cell, result.view.cell
        rule = Rule("sum", source, accumulator(source, sink, 2, True), sink, rounding="even")
        step = Pass(x.form.laid_out(self.axes), rule, fill=self.fill_value(x.form.dtype), min_count=self.min_count)
        step, offsets = step.simplified(), None
        looped = step.windowed
        if self.footprint is not None:
            cells = np.frombuffer(self.footprint, bool).reshape([axis.extent for axis in self.axes])
            cells = cells.transpose(x.form.order).reshape([step.axes[i].extent for i in looped])
            offsets = np.argwhere(cells).astype(np.int32)
        taps = math.prod(step.axes[i].extent for i in looped) if offsets is None else len(offsets)
        row, key = power_of_two_above(taps), Cell("u", max(source.size, 4))
        kernel = self._choose(plan.family, taps, source)
        needed = max(hull(step.axes, [1] * len(step.axes)) * source.size, row * key.size * (kernel == "sort"))
        if max(needed, 0 if offsets is None else offsets.nbytes) > min(plan.limits.binding_bytes, 1 << 30):
            raise WgpoolError(f"a window of {taps:,} cells is too large to rank in one binding of this device")

        variant: dict[str, Any] = {
            "rule": rule,
            "pick": self.pick if kernel == "search" or self.pick not in ("min", "max") else "rank",
            "omit_nan": self.omit_nan,
            "footprint": offsets is not None,
            "looped": tuple(looped),
        }
        table = []
        if kernel == "network":
            box = itertools.product(*(range(step.axes[i].extent) for i in looped))
            variant["offsets"] = tuple(box if offsets is None else map(tuple, offsets.tolist()))
            variant["exchanges"] = _sorting_network(taps)
        elif offsets is not None:
            table = [(plan.scratch(U32, offsets.size, offsets.tobytes()), offsets.size)]
        most = plan.max_groups * plan.limits.workgroup
        if kernel == "sort":
            most = min(plan.capacity(key), MAX_SORTED, most) // max(row, 2)
        rank = {"min": 0, "max": -1}.get(self.pick, self.rank)
        for tile, (tile_source,), (tile_sink,) in bound_tiles(plan, step.axes, [x.view], [result.view], most):
            part = replace(step, axes=tile.axes)
            variant["axes"] = tuple(map(AxisVariant.of, tile.axes))
            bound = [(tile_source, part.cells), (tile_sink, part.outputs), *table]
            if kernel == "sort":
                _sort(plan, part, variant, bound, key, (taps, rank, row))
            else:
                shader = wgsl(f"rank_{kernel}", plan.limits, **variant)
                groups = ceil_div(part.outputs, plan.limits.workgroup)
                work = part.outputs * taps * source.words * (self._sweeps(taps, source) if kernel == "search" else 4)
                plan.dispatch(shader, bound, pack(part, part.outputs, extra=(taps, rank)), groups, work)

    def _sweeps(self, taps: int, source: Cell) -> int:
        return 1 if self.pick in ("min", "max") else taps + 1 if self.pick == "mode" else 8 * source.size + 2

    def _choose(self, family: str, taps: int, source: Cell) -> str:
        able = ["network"] * (taps * source.words <= MAX_NETWORK_WORDS)
        able += ["search"] * ((taps + 2) * self._sweeps(taps, source) <= MAX_SEARCH_TRIPS) + ["sort"]
        if family in able:
            return family
        return "search" if self.pick in ("min", "max") and "search" in able else able[0]


def _sort(
    plan: Builder,
    step: Pass,
    variant: dict[str, Any],
    bound: list[tuple[View, int]],
    key: Cell,
    extra: tuple[int, int, int],
) -> None:
    row, (source, sink, *table) = extra[2], bound
    cells = step.outputs * row
    keys = (plan.scratch(key, cells), cells)
    votes = [(plan.scratch(U32, 2 * step.outputs), 2 * step.outputs)] if variant["pick"] == "mode" else []

    def run(stage: str, items: int, views: list[tuple[View, int]], partners: int = 0) -> None:
        params = pack(step, items, extra=(*extra, partners))
        shader = wgsl("rank_sort", plan.limits, stage=stage, **variant)
        plan.dispatch(shader, views, params, ceil_div(items, plan.limits.workgroup))

    run("collect", cells, [source, *table, keys, *votes])
    for level in range(1, row.bit_length()):
        # Each merge first mirrors its two halves, so that every exchange is upward.
        for partners in (1 << level) - 1, *(1 << bit for bit in reversed(range(level - 1))):
            run("exchange", cells // 2, [keys], partners)
    for stage in ("measure", "elect") if votes else ():
        run(stage, cells, [keys, *votes])
    run("choose", step.outputs, [sink, keys, *votes])


@functools.cache
def _sorting_network(n: int) -> tuple[tuple[int, int], ...]:
    """Batcher's merge exchange, as in Knuth's algorithm 5.2.2 M."""
    pairs = []
    top = power_of_two_above(n) // 2
    p = top
    while p:
        q, r, d = top, 0, p
        while True:
            pairs += [(i, i + d) for i in range(n - d) if i & p == r]
            if q == p:
                break
            q, r, d = q // 2, p, q - p
        p //= 2
    return tuple(pairs)
