"""Ranks, medians and modes: the choice of a kernel, and its dispatches."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._errors import WgpoolError
from .._form import NDArray
from .._ir.axis import Axis
from .._ir.cells import U32, Cell, integer, sum_type
from .._ir.nodes.select import Select
from .._ir.reducers import Sum, Wrapped
from .._program import Shader, ceil_div
from .._shaders.size import compile_effort
from .._shaders.templates import wgsl
from .binding import bound_tiles
from .builder import Bound, Builder, Placed
from .kernels import rank_tile
from .kernels.geometry import AxisVariant, axis_params, fill_bits
from .kernels.launch import power_of_two_above, vector_cells
from .kernels.networks import rank_network, sorting_network
from .passes import Pass
from .reduce import is_small
from .sorting import sort_rows
from .tiles import hull

# Words of keys that an invocation sorts in registers: enough for 7x7 and 4x4x4.
MAX_NETWORK_WORDS = 64
# The share of an invocation's registers that the keys of a tile may take, if its windows share a network.
SHARED_SHARE = 21 / 32
# Taps that one invocation may read in loops. Old Mesa drivers silently stop looping after 65,535.
MAX_SEARCH_TRIPS = 48_000
TUNE: dict[str, Any] = {}


@dataclass(frozen=True)
class _Ranking:
    """A selection over an array that fits a binding."""

    node: Select
    builder: Builder
    pass_: Pass

    @property
    def source(self) -> Cell:
        return self.pass_.source

    @property
    def key(self) -> Cell:
        return integer(max(self.source.size, 4))

    @property
    def windowed(self) -> list[Axis]:
        return [self.pass_.axes[i] for i in self.pass_.windowed]

    @property
    def taps(self) -> int:
        footprint = self.pass_.footprint
        return footprint.count(1) if footprint else math.prod(axis.extent for axis in self.windowed)

    @property
    def footprint(self) -> NDArray:
        """Along the axes that have windows."""
        return self.pass_.pattern()[0].reshape([axis.extent for axis in self.windowed])

    @property
    def offsets(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(tuple, np.argwhere(self.footprint).tolist()))

    @property
    def slides(self) -> bool:
        """Whether neighbouring windows can share their sorting."""
        sliding = all(axis.is_regular and axis.num == axis.dilation == 1 for axis in self.windowed)
        return sliding and bool(self.windowed) and self.node.pick != "mode"

    def shader(self, name: str, general: bool = False, **variant: Any) -> Shader:
        return wgsl(
            name,
            self.builder.limits,
            reducer=self.pass_.wrapped.reducer,
            pick=self.node.pick,
            omit_nan=self.node.omit_nan,
            footprint=not self.pass_.is_box,
            looped=tuple(self.pass_.windowed),
            axes=tuple(AxisVariant.of(axis, general) for axis in self.pass_.axes),
            **variant,
        )

    def params(self, items: int, per_axis: Sequence[int] | None = None, **own: Any) -> dict[str, Any]:
        node = self.node
        return {
            "items": items,
            "taps": self.taps,
            "rank": min(math.ceil(node.share * 2**32), 0xFFFFFFFF) if node.pick == "percentile" else node.rank,
            "min_count": min(node.min_count, 0xFFFFFFFF),
            "fill": fill_bits(node.window.fill, self.source),
            "row": max(power_of_two_above(self.taps), rank_tile.HELD),
            "axes": axis_params(self.pass_.axes, per_axis),
            **own,
        }

    def table(self) -> Bound:
        """The offsets of a footprint's taps."""
        return self.builder.table(b"" if self.pass_.is_box else np.argwhere(self.footprint).astype(np.int32).tobytes())

    def is_quick_to_compile(self, shader: Shader) -> bool:
        budget = self.builder.limits.compile_budget
        return not budget or compile_effort(shader.code) <= budget


# Dispatches on the input and the result.
Emit = Callable[[Bound], None]


def select(node: Select, builder: Builder, inputs: Sequence[Placed], results: Sequence[Placed]) -> None:
    (x,), (result,), limits = inputs, results, builder.limits
    if not result.form.size:
        return
    source, sink, window = x.view.cell, result.view.cell, node.window.laid_out(x.form.order)
    mean_of_two = Sum(source, sink, sum_type(source, sink, 2), "even")
    pass_ = Pass(window.axes, Wrapped(mean_of_two), footprint=window.footprint).simplified()
    whole, most = _Ranking(node, builder, pass_), builder.max_groups * limits.workgroup
    table_bytes = 0 if pass_.is_box else 4 * len(pass_.windowed) * whole.taps
    needed = max(hull(pass_.axes, [1] * len(pass_.axes)) * source.size, table_bytes)
    if max(needed, power_of_two_above(whole.taps) * whole.key.size) > min(limits.binding_bytes, 1 << 30):
        raise WgpoolError(f"a window of {whole.taps:,} cells is too large to rank in one binding of this device")
    if _choose(whole)[0] is _sort:
        most = min(_most_keys(whole), most) // whole.params(0)["row"]
    for tile, (tile_source,), (tile_sink,) in bound_tiles(builder, pass_.axes, [x.view], [result.view], most):
        part = replace(whole, pass_=replace(pass_, axes=tile.axes))
        _choose(part)[1]([(tile_source, part.pass_.cells), (tile_sink, part.pass_.outputs)])


def _choose(ranking: _Ranking) -> tuple[Any, Emit]:
    small = is_small(ranking.builder, ranking.pass_)
    designs = {"shared": _shared, "network": _network, "tile": _tile, "search": _search, "sort": _sort}
    names = [ranking.builder.family] * (ranking.builder.family in designs)
    # A shared network is a shader for each rank, which a small array does not repay.
    names += [name for name in designs if name != "shared" or not small]
    return next((designs[name], emit) for name in names if (emit := designs[name](ranking)))


def _shared(ranking: _Ranking) -> Emit | None:
    node, builder, pass_, taps = ranking.node, ranking.builder, ranking.pass_, ranking.taps
    words = SHARED_SHARE * builder.limits.registers / ranking.source.words
    # Each window must have the same cells to choose from.
    varies = node.omit_nan and ranking.source.kind == "f"
    varies |= any(axis.border == "skip" and any(axis.overhang) for axis in ranking.windowed)
    if not ranking.slides or varies or node.pick == "percentile" or node.min_count > taps or taps > words:
        return None
    if node.pick == "median" and taps % 2 == 0:
        return None
    looped, offsets, last = pass_.windowed, ranking.offsets, len(pass_.axes) - 1
    tile = [1] * len(pass_.axes)
    for i, results in zip(reversed(looped), TUNE.get("tile", (4, 2) if len(looped) > 1 else (8,)), strict=False):
        tile[i] = results
    rank = min(max(node.rank + taps * (node.rank < 0), 0), taps - 1) if node.pick == "rank" else taps // 2
    network = rank_network(offsets, tuple(tile[i] for i in looped), rank)
    if len(network.cells) > words:
        return None
    corners, held = list(np.ndindex(*(tile[i] for i in looped))), set(offsets)
    holders = tuple(
        sum(1 << bit for bit, at in enumerate(corners) if tuple(a - b for a, b in zip(cell, at, strict=True)) in held)
        for cell in network.cells
    )
    run = vector_cells(pass_.sinks, tile[last], pass_.axes[last].count)
    writes = (run, True) if run * pass_.sink.size >= 4 else (tile[last], tile[last] == 1)
    workgroup = min(builder.limits.workgroup, TUNE.get("workgroup", 128))
    shader = ranking.shader(
        "rank_shared", network=network, tile=tuple(tile), holders=holders, writes=writes, workgroup=workgroup
    )
    per_axis = [ceil_div(axis.count, results) for axis, results in zip(pass_.axes, tile, strict=True)]
    items = math.prod(per_axis)
    if ceil_div(items, workgroup) > builder.max_groups or not ranking.is_quick_to_compile(shader):
        return None
    work = items * len(network.steps) * ranking.source.words // 2
    return lambda bound: builder.dispatch(
        shader, bound, ranking.params(items, per_axis), ceil_div(items, workgroup), work
    )


def _network(ranking: _Ranking) -> Emit | None:
    if ranking.taps * ranking.source.words > MAX_NETWORK_WORDS:
        return None
    shader = ranking.shader("rank_network", offsets=ranking.offsets, exchanges=sorting_network(ranking.taps))
    return lambda bound: _for_each_window(ranking, shader, bound, 4)


def _search(ranking: _Ranking) -> Emit | None:
    sweeps = ranking.taps + 1 if ranking.node.pick == "mode" else 8 * ranking.source.size + 2
    if (ranking.taps + 2) * sweeps > MAX_SEARCH_TRIPS:
        return None
    return lambda bound: _for_each_window(ranking, ranking.shader("rank_search"), [*bound, *ranking.table()], sweeps)


def _for_each_window(ranking: _Ranking, shader: Shader, bound: Bound, sweeps: int) -> None:
    builder, outputs = ranking.builder, ranking.pass_.outputs
    work = outputs * ranking.taps * ranking.source.words * sweeps
    builder.dispatch(shader, bound, ranking.params(outputs), ceil_div(outputs, builder.limits.workgroup), work)


def _most_keys(ranking: _Ranking) -> int:
    """That are sorted at once."""
    builder = ranking.builder
    return min(builder.capacity(ranking.key), builder.limits.sort_bytes // ranking.key.size)


def _tile(ranking: _Ranking) -> Emit | None:
    builder, pass_, limits = ranking.builder, ranking.pass_, ranking.builder.limits
    small = is_small(builder, pass_)
    if not ranking.slides or not (
        tile := rank_tile.choose(ranking.windowed, pass_.is_box, ranking.source, limits, small)
    ):
        return None
    spans = dict(zip(pass_.windowed, tile.spans, strict=True))
    per_axis = [ceil_div(axis.count, spans.get(i, 1)) for i, axis in enumerate(pass_.axes)]
    tiles, parts = math.prod(per_axis), math.prod(tile.parts)
    step = builder.max_groups
    if not tile.small:
        step = min(_most_keys(ranking) // tile.cells, step // max(parts, ceil_div(tile.cells, 4 * limits.workgroup)))
    if not step:
        return None

    def emit(bound: Bound) -> None:
        (source, sink), marks = bound, b""
        if tile.test == "table":
            marks = rank_tile.table(tile, ranking.footprint).tobytes()
        table, own = builder.table(marks), rank_tile.params(tile) | {"spots": len(marks) // 4}
        variant: dict[str, Any] = {
            "words": tile.words,
            "test": tile.test,
            "turns": tile.turns * (32 * tile.chunk < tile.cells),
            "workgroup": tile.workgroup,
        }

        def run(stage: str, views: Bound, first: int, items: int, groups: int, work: float, **more: Any) -> None:
            shader = ranking.shader("rank_tile", small, stage=stage, **variant, **more)
            params = ranking.params(items, per_axis, kernel=own | {"first_tile": first})
            builder.dispatch(shader, views, params, groups, int(work / 8))

        builder.expect(ceil_div(tiles, step) * (1 if tile.small else 20))
        for first in range(0, tiles, step):
            count = min(step, tiles - first)
            if tile.small:
                more = {"cells": tile.cells, "exchanges": sorting_network(rank_tile.HELD)}
                run("whole", [source, sink, *table], first, count, count, count * tile.cost, **more)
                continue
            cells = count * tile.cells
            keys, equals, spots = ((builder.scratch(cell, cells), cells) for cell in (ranking.key, U32, U32))
            quarters = first, cells // 4, ceil_div(cells // 4, tile.workgroup), 200 * cells
            run("collect", [source, keys, equals, spots], *quarters)
            sort_rows(builder, keys[0], cells, tile.cells)
            run("number", [source, keys, equals, spots], *quarters)
            run("pick", [source, sink, *table, keys, spots], first, count * parts, count * parts, count * tile.cost)

    return emit


def _sort(ranking: _Ranking) -> Emit:
    def emit(bound: Bound) -> None:
        builder, outputs, (source, sink) = ranking.builder, ranking.pass_.outputs, bound
        row = ranking.params(0)["row"]
        keys = (builder.scratch(ranking.key, outputs * row), outputs * row)
        votes = [(builder.scratch(U32, 2 * outputs), 2 * outputs)] if ranking.node.pick == "mode" else []

        def run(stage: str, items: int, views: Bound) -> None:
            shader = ranking.shader("rank_sort", stage=stage)
            builder.dispatch(shader, views, ranking.params(items), ceil_div(items, builder.limits.workgroup))

        run("collect", outputs * row, [source, *ranking.table(), keys, *votes])
        sort_rows(builder, *keys, row)
        for stage in ("measure", "elect") if votes else ():
            run(stage, outputs * row, [keys, *votes])
        run("choose", outputs, [sink, keys, *votes])

    return emit
