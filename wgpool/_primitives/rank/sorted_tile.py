"""rank_tile.wgsl: the shape of the tile of windows whose elements are sorted together."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._form import NDArray
from ..._program import ceil_div
from ..window.kernels.launch import power_of_two_above, power_of_two_below
from .ranking import HELD, MAX_TRIPS, Ranking

# Tiles of these sizes may lie in workgroup memory.
SMALL_TILES = 256, 512, 1024, 2048, 4096
# A small array's tile, if its windows fit. Sizes are parameters, so one shader then serves them all.
GENERAL_TILE = 1024
MAX_ELEMENTS = 1 << 20
# The workgroup memory of a large tile's sets, and the results that an invocation takes from it.
SET_WORDS, TURNS = 4400, 4
# In instructions: to load and number an element; a step of the sort for one key, in a small tile and in a large one;
# and the test of one element for one window.
ELEMENT_COST = 200
SORT_COSTS = {True: 5.0, False: 16.0}
TEST_COSTS = {"sets": 0.7, "range": 8.0, "table": 14.0}


class SortedTile(NamedTuple):
    elements: int  # that are sorted
    small: bool  # whether it lies in workgroup memory
    test: str
    extents: tuple[int, ...]  # these three are along each axis that has windows
    outputs: tuple[int, ...]  # of a part
    parts: tuple[int, ...]
    chunk: int
    words: int
    workgroup: int

    @property
    def spans(self) -> list[int]:
        """Its results along each axis."""
        return [n * parts for n, parts in zip(self.outputs, self.parts, strict=True)]

    @property
    def sides(self) -> list[int]:
        return [span + extent - 1 for span, extent in zip(self.spans, self.extents, strict=True)]

    @property
    def turns(self) -> int:
        return power_of_two_above(ceil_div(math.prod(self.outputs), self.workgroup))

    @property
    def cost(self) -> float:
        """The cost of the whole tile, in instructions."""
        levels, parts = self.elements.bit_length() - 1, math.prod(self.parts)
        exchanges = levels * (levels + 1) / 2 * SORT_COSTS[self.small]
        sorting = self.elements * (exchanges + ELEMENT_COST + 50 * parts * (self.test == "sets"))
        invocations = parts * ceil_div(math.prod(self.outputs), 32) * 32
        return sorting + invocations * self.elements * 0.6 * TEST_COSTS[self.test]

    @property
    def trips(self) -> int:
        """The most that an invocation loops."""
        chunks = self.elements // (32 * self.chunk)
        building = (self.words + 32 * self.chunk) // self.workgroup + max(self.outputs) * len(self.outputs)
        return chunks * (building * (self.test == "sets") + self.turns * (2 * self.chunk + 12))

    def params(self) -> dict[str, Any]:
        """The members of `KernelParams`, but for `first_tile` and `spots`."""
        first_sets = np.cumsum([0, *self.outputs]).tolist()
        names = "side", "extent", "outputs", "parts", "first_set"
        along = zip(self.sides, self.extents, self.outputs, self.parts, first_sets, strict=False)
        return {
            "elements": self.elements,
            "parts": math.prod(self.parts),
            "outputs": math.prod(self.outputs),
            "sets": first_sets[-1],
            "chunk": self.chunk,
            "sides": [dict(zip(names, each, strict=True)) for each in along],
        }


def choose(ranking: Ranking, general: bool) -> SortedTile | None:
    """The cheapest tile, or None if the windows are too large."""

    def cost(tile: SortedTile) -> tuple[bool, float]:
        tiles = math.prod(ceil_div(axis.count, span) for axis, span in zip(ranking.windowed, tile.spans, strict=True))
        return general and tile.elements != GENERAL_TILE, tiles * tile.cost

    return min((tile for tile in _tiles(ranking) if tile.trips <= MAX_TRIPS), key=cost, default=None)


def _tiles(ranking: Ranking) -> Iterator[SortedTile]:
    axes, source, limits = ranking.windowed, ranking.source, ranking.builder.limits
    extents, counts = tuple(axis.extent for axis in axes), [axis.count for axis in axes]
    test = "table" if not ranking.pass_.is_box else "sets" if len(axes) > 1 else "range"
    elements = max(SMALL_TILES[0], power_of_two_above(math.prod(extents)))
    most = min(MAX_ELEMENTS, 32 * elements, limits.binding_bytes // (4 * source.words))
    while elements <= most:
        spans = _spans(extents, counts, elements)
        keys = (elements + elements // HELD) * source.words
        room = min(limits.shared_bytes // 4 - elements, keys)
        # A slow compiler would take minutes to search a sort in workgroup memory for races.
        fits = keys <= room and elements // HELD <= limits.workgroup
        if elements in SMALL_TILES and fits and not limits.compile_budget:
            own, chunk = _chunk(test, spans, elements, room)
            uncut = (1,) * len(axes)
            yield SortedTile(elements, True, own, extents, spans, uncut, chunk, room + elements, elements // HELD)
        else:
            room = min(SET_WORDS, limits.shared_bytes // 4)
            parts = _parts(spans, limits.workgroup * (TURNS if test == "sets" else 1))
            outputs = tuple(span // count for span, count in zip(spans, parts, strict=True))
            own, chunk = _chunk(test, outputs, elements, room)
            words = room if own == "sets" else 1
            yield SortedTile(elements, False, own, extents, outputs, parts, chunk, words, limits.workgroup)
        elements *= 2


def _chunk(test: str, outputs: Sequence[int], elements: int, room: int) -> tuple[str, int]:
    """The test, which is by a table if there is no room for sets; and the words of ranks that it takes at a time."""
    words = min(elements // 32, power_of_two_below(room // sum(outputs) - 1))
    if test == "sets" and words >= 8:
        return test, words
    return "table" if test == "sets" else test, elements // 32


def _spans(extents: Sequence[int], counts: Sequence[int], elements: int) -> tuple[int, ...]:
    """The results along each axis of a tile that has nearly the most for its `elements`."""

    def sides(spans: Sequence[int]) -> list[int]:
        return [span + extent - 1 for span, extent in zip(spans, extents, strict=True)]

    def scaled(scale: float) -> list[int]:
        spans = (int(scale * max(extent - 1, 1)) for extent in extents)
        return [max(1, min(count, span)) for span, count in zip(spans, counts, strict=True)]

    # The best tile has the proportions of its halo.
    low, high = 0.0, float(elements)
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if math.prod(sides(scaled(middle))) <= elements else (low, middle)
    spans = scaled(low)
    for i in reversed(range(len(spans))):
        others = math.prod(sides(spans)) // sides(spans)[i]
        spans[i] = min(counts[i], elements // others - extents[i] + 1)
    return tuple(spans)


def _parts(spans: Sequence[int], most: int) -> tuple[int, ...]:
    """Into how many to cut each axis, so that a part has no more than `most` results."""
    parts = [1] * len(spans)
    while math.prod(sizes := [span // count for span, count in zip(spans, parts, strict=True)]) > most:
        parts[sizes.index(max(sizes))] += 1
    return tuple(parts)


def table(tile: SortedTile, footprint: NDArray) -> NDArray:
    """For the test by a table: all ones at each distance from a window's first spot at which it holds an element."""
    spots = np.ravel_multi_index(np.nonzero(footprint), tile.sides)
    marks = np.zeros(spots.max() + 2, np.uint32)
    marks[spots] = 0xFFFFFFFF
    return marks
