"""Straight-line programs of minima and maxima that sort elements, or that pick one rank from each of several windows.

Overlapping windows share work as in Adams, "Fast Median Filters Using Separable Sorting Networks" (2021). The elements
that all of them hold are sorted once, and those that can no longer have the rank are dropped. Then the windows are
halved, and each half merges in what its own windows share.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

Place = tuple[int, ...]
Step = tuple[int, bool, int, int]  # a new value, whether it is the greater, and the two values that it is chosen from


class Network(NamedTuple):
    """Its values are numbered: first the elements, then the steps."""

    elements: tuple[Place, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]


@functools.cache
def sorting_network(n: int) -> tuple[tuple[int, int], ...]:
    """The pairs to exchange, by Batcher's merge exchange, as in Knuth's algorithm 5.2.2 M."""
    pairs = []
    top = (1 << max(n - 1, 0).bit_length()) // 2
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


@functools.lru_cache(maxsize=64)
def rank_network(taps: tuple[Place, ...], tile: Place, rank: int | None) -> Network:
    """Its results are the element of that rank in each window of a tile, in C order; or else all of each, in order."""
    outputs = list(itertools.product(*map(range, tile)))
    windows = {at: frozenset(tuple(map(sum, zip(at, tap, strict=True))) for tap in taps) for at in outputs}
    writer = _Writer(sorted(frozenset().union(*windows.values())))
    results = {}

    def narrow(outputs: list[Place], seen: frozenset[Place], candidates: list[int], wanted: int | None) -> None:
        """The `wanted` rank is counted among the candidates and the elements of a window that are not yet seen."""
        shared = frozenset.intersection(*(windows[at] for at in outputs))
        unseen = len(taps) - len(shared)
        fresh, wanted = _trimmed(writer.in_order(shared - seen), wanted, unseen + len(candidates))
        candidates, wanted = _trimmed(writer.merged(candidates, fresh), wanted, unseen)
        if len(outputs) == 1:
            results[outputs[0]] = candidates
            return
        for half in _halves(outputs):
            narrow(half, shared, candidates, wanted)

    narrow(outputs, frozenset(), [], rank)
    return writer.network([value for at in outputs for value in results[at]])


def _trimmed(values: list[int], wanted: int | None, others: int) -> tuple[list[int], int | None]:
    """The sorted values that may have the wanted place among `others` more, and that place among what is left."""
    if wanted is None:
        return values, None
    below = max(wanted - others, 0)
    return values[below : wanted + 1], wanted - below


def _halves(places: list[Place]) -> tuple[list[Place], list[Place]]:
    """The cut is across the longest axis."""
    spans = [sorted(set(along)) for along in zip(*places, strict=True)]
    i = max(range(len(spans)), key=lambda i: (len(spans[i]), i))
    middle = spans[i][len(spans[i]) // 2]
    return [at for at in places if at[i] < middle], [at for at in places if at[i] >= middle]


class _Writer:
    """Never writes the same step twice."""

    def __init__(self, elements: Sequence[Place]) -> None:
        self.elements = tuple(elements)
        self.steps: dict[tuple[bool, int, int], int] = {}
        self.known: dict[frozenset[Place], list[int]] = {frozenset([at]): [i] for i, at in enumerate(elements)}
        self.known[frozenset()] = []

    def exchanged(self, a: int, b: int) -> list[int]:
        count = len(self.elements)
        return [self.steps.setdefault((high, min(a, b), max(a, b)), count + len(self.steps)) for high in (False, True)]

    def merged(self, a: list[int], b: list[int]) -> list[int]:
        """Batcher's odd-even merge."""
        if not a or not b:
            return a or b
        if len(a) == len(b) == 1:
            return self.exchanged(a[0], b[0])
        (first, *evens), odds = self.merged(a[::2], b[::2]), self.merged(a[1::2], b[1::2])
        pairs = [value for pair in zip(odds, evens, strict=False) for value in self.exchanged(*pair)]
        return [first, *pairs, *evens[len(odds) :], *odds[len(evens) :]]

    def in_order(self, elements: frozenset[Place]) -> list[int]:
        """From the largest part that is sorted already, or else from whole lines, which neighbours may share."""
        if elements not in self.known:
            part = max((each for each in self.known if each < elements), key=len)
            if 2 * len(part) < len(elements):
                i = max(i for i, along in enumerate(zip(*elements, strict=True)) if len(set(along)) > 1)
                lines = sorted({at[i] for at in elements})
                part = frozenset(at for at in elements if at[i] < lines[len(lines) // 2])
            self.known[elements] = self.merged(self.in_order(part), self.in_order(elements - part))
        return self.known[elements]

    def network(self, results: list[int]) -> Network:
        """Without the steps that no result needs."""
        needed, steps = set(results), []
        for (high, a, b), value in reversed(self.steps.items()):
            if value in needed:
                needed |= {a, b}
                steps.append((value, high, a, b))
        return Network(self.elements, tuple(reversed(steps)), tuple(results))
