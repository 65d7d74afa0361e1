"""Ranks, medians, modes, and extremes under a footprint."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._errors import WgpoolError
from .._ir.cells import U32, Cell, integer, sum_type
from .._ir.nodes.select import Select
from .._ir.reducers import Sum, Wrapped
from .._program import ceil_div
from .._shaders.templates import wgsl
from .binding import bound_tiles
from .builder import Bound, Builder, Placed
from .kernels.geometry import AxisVariant, axis_params, fill_bits
from .kernels.launch import power_of_two_above
from .passes import Pass
from .tiles import hull

# Words of keys that an invocation sorts in registers: enough for 7x7 and 4x4x4.
MAX_NETWORK_WORDS = 64
# Taps that one invocation may read in loops. Old Mesa drivers silently stop looping after 65,535.
MAX_SEARCH_TRIPS = 48_000


def select(node: Select, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (x,), (result,), window, limits = inputs, results, node.window, builder.limits
    if not result.form.size:
        return
    source, sink = x.view.cell, result.view.cell
    mean_of_two = Sum(source, sink, sum_type(source, sink, 2), "even")
    pass_, offsets = Pass(x.form.laid_out(window.axes), Wrapped(mean_of_two)).simplified(), None
    looped = pass_.windowed
    if window.footprint is not None:
        cells = np.frombuffer(window.footprint, bool).reshape([axis.extent for axis in window.axes])
        cells = cells.transpose(x.form.order).reshape([pass_.axes[i].extent for i in looped])
        offsets = np.argwhere(cells).astype(np.int32)
    taps = math.prod(pass_.axes[i].extent for i in looped) if offsets is None else len(offsets)
    row, key = power_of_two_above(taps), integer(max(source.size, 4))
    kernel = _choose(node.pick, builder.family, taps, source)
    needed = max(hull(pass_.axes, [1] * len(pass_.axes)) * source.size, row * key.size * (kernel == "sort"))
    if max(needed, 0 if offsets is None else offsets.nbytes) > min(limits.binding_bytes, 1 << 30):
        raise WgpoolError(f"a window of {taps:,} cells is too large to rank in one binding of this device")

    variant: dict[str, Any] = {
        "reducer": mean_of_two,
        "pick": node.pick if kernel == "search" or node.pick not in ("min", "max") else "rank",
        "omit_nan": node.omit_nan,
        "footprint": offsets is not None,
        "looped": tuple(looped),
    }
    table = []
    if kernel == "network":
        box = itertools.product(*(range(pass_.axes[i].extent) for i in looped))
        variant["offsets"] = tuple(box if offsets is None else map(tuple, offsets.tolist()))
        variant["exchanges"] = _sorting_network(taps)
    elif offsets is not None:
        table = [(builder.scratch(U32, offsets.size, offsets.tobytes()), offsets.size)]
    most = builder.max_groups * limits.workgroup
    if kernel == "sort":
        most = min(builder.capacity(key), limits.sort_bytes // key.size, most) // max(row, 2)
    params: dict[str, Any] = {
        "taps": taps,
        "rank": {"min": 0, "max": -1}.get(node.pick, node.rank),
        "min_count": min(node.min_count, 0xFFFFFFFF),
        "fill": fill_bits(window.fill, source),
        "row": row,
        "partners": 0,
    }
    for tile, (tile_source,), (tile_sink,) in bound_tiles(builder, pass_.axes, [x.view], [result.view], most):
        part = replace(pass_, axes=tile.axes)
        variant["axes"] = tuple(map(AxisVariant.of, tile.axes))
        params |= {"items": part.outputs, "axes": axis_params(tile.axes)}
        bound = [(tile_source, part.cells), (tile_sink, part.outputs), *table]
        if kernel == "sort":
            _sort(builder, variant, params, bound, key)
        else:
            work = part.outputs * taps * source.words * (_sweeps(node.pick, taps, source) if kernel == "search" else 4)
            groups = ceil_div(part.outputs, limits.workgroup)
            builder.dispatch(wgsl(f"rank_{kernel}", limits, **variant), bound, params, groups, work)


def _sweeps(pick: str, taps: int, source: Cell) -> int:
    return 1 if pick in ("min", "max") else taps + 1 if pick == "mode" else 8 * source.size + 2


def _choose(pick: str, family: str, taps: int, source: Cell) -> str:
    able = ["network"] * (taps * source.words <= MAX_NETWORK_WORDS)
    able += ["search"] * ((taps + 2) * _sweeps(pick, taps, source) <= MAX_SEARCH_TRIPS) + ["sort"]
    if family in able:
        return family
    return "search" if pick in ("min", "max") and "search" in able else able[0]


def _sort(builder: Builder, variant: dict[str, Any], params: dict[str, Any], bound: Bound, key: Cell) -> None:
    row, outputs, (source, sink, *table) = params["row"], params["items"], bound
    cells = outputs * row
    keys = (builder.scratch(key, cells), cells)
    votes = [(builder.scratch(U32, 2 * outputs), 2 * outputs)] if variant["pick"] == "mode" else []

    def run(stage: str, items: int, views: Bound, partners: int = 0) -> None:
        shader = wgsl("rank_sort", builder.limits, stage=stage, **variant)
        groups = ceil_div(items, builder.limits.workgroup)
        builder.dispatch(shader, views, params | {"items": items, "partners": partners}, groups)

    run("collect", cells, [source, *table, keys, *votes])
    for level in range(1, row.bit_length()):
        # Each merge first mirrors its two halves, so that every exchange is upward.
        for partners in (1 << level) - 1, *(1 << bit for bit in reversed(range(level - 1))):
            run("exchange", cells // 2, [keys], partners)
    for stage in ("measure", "elect") if votes else ():
        run(stage, cells, [keys, *votes])
    run("choose", outputs, [sink, keys, *votes])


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
