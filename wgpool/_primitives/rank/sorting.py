"""The kernels that sort: rank_tile.wgsl sorts a tile of windows together, and rank_sort.wgsl each by itself."""

import math
from typing import Any

from ..._ir import U32
from ..._plan.builder import Bound, Builder, View
from ..._plan.kernels import kernel
from ..._program import ceil_div
from ..._shaders.templates import wgsl
from . import sorted_tile
from .networks import sorting_network
from .ranking import HELD, Emit, Ranking

# A unit of `Dispatch.work` takes as long as this many instructions.
INSTRUCTIONS = 8


@kernel("tile", "sliding-ranks", "rank_tile")
def sorted_tiles(ranking: Ranking) -> Emit | None:
    builder, pass_, general = ranking.builder, ranking.pass_, ranking.is_small
    tile = sorted_tile.choose(ranking, general) if ranking.slides and ranking.node.pick != "mode" else None
    if not tile:
        return None
    spans = dict(zip(pass_.windowed, tile.spans, strict=True))
    per_axis = [ceil_div(axis.count, spans.get(i, 1)) for i, axis in enumerate(pass_.axes)]
    tiles, parts = math.prod(per_axis), math.prod(tile.parts)
    step = builder.max_groups // parts
    if not (step := step if tile.small else min(step, _most_keys(ranking) // tile.elements)):
        return None

    def emit(bound: Bound) -> None:
        marks = sorted_tile.table(tile, ranking.footprint).tobytes() if tile.test == "table" else b""
        (source, sink), table, own = bound, builder.table(marks), tile.params() | {"spots": len(marks) // 4}

        def run(
            stage: str, views: Bound, first: int, items: int, groups: int, cost: float, more: dict[str, Any]
        ) -> None:
            shader = ranking.shader("rank/rank_tile", general, stage=stage, workgroup=tile.workgroup, **more)
            params = ranking.params(items, per_axis, kernel=own | {"first_tile": first})
            # Its loops are short and many, so the counters that naga would add take a tenth of its time.
            ranking.dispatch(shader._replace(loops_end=True), views, params, groups, int(cost / INSTRUCTIONS))

        turns = tile.turns * (32 * tile.chunk < tile.elements)
        picking: dict[str, Any] = {"words": tile.words, "test": tile.test, "turns": turns}
        builder.expect(ceil_div(tiles, step) * (1 if tile.small else len(_visits(tile.elements))))
        for first in range(0, tiles, step):
            count = min(step, tiles - first)
            groups, elements = (first, count * parts, count * parts, count * tile.cost), count * tile.elements
            if tile.small:
                sort = {"elements": tile.elements, "exchanges": sorting_network(HELD)}
                run("whole", [source, sink, *table], *groups, picking | sort)
                continue
            keys, equals, spots = ((builder.scratch(each, elements), elements) for each in (ranking.key, U32, U32))
            items = elements // 4
            quarters = first, items, ceil_div(items, tile.workgroup), sorted_tile.ELEMENT_COST * elements
            run("collect", [source, keys, equals, spots], *quarters, {})
            _sort_rows(builder, *keys, tile.elements)
            run("number", [source, keys, equals, spots], *quarters, {})
            run("pick", [source, sink, *table, keys, spots], *groups, picking)

    return emit


@kernel("sort", "ranks", "rank_sort")
def sorted_windows(ranking: Ranking) -> Emit:
    def emit(bound: Bound) -> None:
        (source, _), (sink, _) = bound
        for part in ranking.tiles(source, sink, _most_keys(ranking) // ranking.row):
            _sort_windows(*part)

    return emit


def _sort_windows(ranking: Ranking, source: View, sink: View) -> None:
    builder, outputs = ranking.builder, ranking.pass_.outputs
    elements = outputs * ranking.row
    keys = (builder.scratch(ranking.key, elements), elements)
    votes = [(builder.scratch(U32, 2 * outputs), 2 * outputs)] if ranking.node.pick == "mode" else []

    def run(stage: str, items: int, views: Bound) -> None:
        shader = ranking.shader("rank/rank_sort", stage=stage)
        ranking.dispatch(shader, views, ranking.params(items), ceil_div(items, builder.limits.workgroup))

    run("collect", elements, [(source, ranking.pass_.elements), *ranking.table(), keys, *votes])
    _sort_rows(builder, *keys, ranking.row)
    for stage in ("measure", "elect") if votes else ():
        run(stage, elements, [keys, *votes])
    run("choose", outputs, [(sink, outputs), keys, *votes])


def _most_keys(ranking: Ranking) -> int:
    """The most keys that are sorted at once."""
    builder, limits = ranking.builder, ranking.builder.limits
    stored = min(builder.capacity(ranking.key), limits.sort_bytes // ranking.key.size)
    return min(stored, builder.max_groups * limits.workgroup)


def _visits(row: int) -> list[tuple[int, int]]:
    """The level and the lowest bit of each visit to memory, in rank/common/bitonic.wgsl's sort of such a row."""
    return [(4, 0), *((level, bit) for level in range(5, row.bit_length()) for bit in reversed(range(0, level, 4)))]


def _sort_rows(builder: Builder, keys: View, elements: int, row: int) -> None:
    for level, bit in _visits(row):
        network = sorting_network(HELD)
        shader = wgsl("rank/sort", builder.limits, keyed=keys.element, merges=level > 4, exchanges=network)
        params = {"items": elements // HELD, "row": row, "level": level, "bit": bit}
        groups = ceil_div(elements // HELD, builder.limits.workgroup)
        builder.dispatch(shader, [(keys, elements)], params, groups, 4 * elements)
