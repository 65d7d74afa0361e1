"""Reads regions of arrays on the host, and writes boxes so that each chunk of a store is written once."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._form import DType, Form, NDArray
from .._host import unmasked
from .._ir import Box, Region, pieces, shape_of
from .._plan.host_merge import HostMerge
from .._store import Store


class Side(Store):
    """The elements or the mask of a store of masked arrays, as a store of its own that cannot be written."""

    def __init__(
        self, store: Store, take: Callable[[NDArray], NDArray], dtype: DType, seen: dict[str, NDArray] | None = None
    ) -> None:
        """`seen` has the slices that one tile has read."""
        self.store, self.take, self.dtype, self.seen = store, take, dtype, seen
        self.source, self.library, self.shape, self.chunks = store.source, store.library, store.shape, store.chunks

    def __getitem__(self, box: Any) -> NDArray:
        seen = {} if self.seen is None else self.seen
        if (key := f"{id(self.store)} {box}") not in seen:
            seen[key] = self.store[box]
        return self.take(seen[key])


class Merging:
    """Takes the input of a merge box by box, and then gives boxes of its result."""

    def __init__(self, node: HostMerge) -> None:
        self._node, self._lock = node, threading.Lock()
        self._digests: list[Any] = []
        self._merged: Any = None

    def __setitem__(self, key: Any, elements: NDArray) -> None:
        self._digests.append(self._node.digest(_box_of(key), elements))

    def __getitem__(self, key: Any) -> NDArray:
        with self._lock:
            if self._digests:
                self._merged, self._digests = self._node.merge(self._digests), []
        return self._node.elements(self._merged, _box_of(key))


def _box_of(key: Any) -> Box:
    return tuple(range(each.start, each.stop) for each in key[:-1])


def chunks_of(store: Any, written: bool) -> tuple[int, ...] | None:
    """A shard is written whole, but can be read a chunk at a time."""
    return ((written and store.shards) or store.chunks) if isinstance(store, Store) else None


def forward(run: range) -> slice:
    return slice(run.start, run.stop) if run.step > 0 else slice(run[-1], run.start + 1)


def index(box: Box) -> Any:
    """With the ellipsis, numpy gives a view even of an array with no axes."""
    return *map(forward, box), ...


def turned(elements: NDArray, box: Box) -> NDArray:
    """Stores cannot step backward, so mirrored runs are read forward and then turned."""
    steps: Any = (*(slice(None, None, run.step) for run in box), ...)
    return np.asarray(elements[steps])


def read_tile(sources: Sequence[Any], regions: Sequence[Region], forms: Sequence[Form]) -> Iterator[NDArray]:
    """A region of each source. Elements and their mask come from one read."""
    seen: dict[str, NDArray] = {}
    for source, region, form in zip(sources, regions, forms, strict=True):
        side = Side(source.store, source.take, source.dtype, seen) if isinstance(source, Side) else source
        yield read(side, region, form.dtype)


def read(source: Any, region: Region, dtype: DType) -> NDArray:
    if 0 in (shape := shape_of(region)):
        return np.empty(shape, dtype)
    parts = list(pieces(region))
    if len(parts) == 1:
        return turned(unmasked(source[index(parts[0][0])]), parts[0][0])
    # Mirrored runs lie within the others, so each stretch of elements is read just once.
    elements, stretches = np.empty(shape, dtype), [sorted(runs, key=len, reverse=True) for runs in region]
    found: dict[Box, NDArray] = {}
    for box, place in parts:
        sides = zip(box, stretches, strict=True)
        around = tuple(next(each for each in runs if run[0] in each and run[-1] in each) for run, runs in sides)
        if around not in found:
            found[around] = unmasked(source[index(around)])
        elements[index(place)] = turned(found[around][index(relative(box, around))], box)
    return elements


def relative(box: Box, around: Box) -> Box:
    starts = (forward(run).start for run in around)
    return tuple(range(run.start - start, run.stop - start, run.step) for run, start in zip(box, starts, strict=True))


def common(a: Box, b: Box) -> Box:
    return tuple(range(max(one.start, other.start), min(one.stop, other.stop)) for one, other in zip(a, b, strict=True))


def chunks_under(box: Box, chunks: Sequence[int], shape: Sequence[int]) -> list[list[range]]:
    """Along each axis of a store, the chunks that a box touches."""
    return [
        [range(at, min(at + chunk, size)) for at in range(run.start - run.start % chunk, run.stop, chunk)]
        for run, chunk, size in zip(box, chunks, shape, strict=True)
    ]


class Writer:
    """Writes boxes that cover a store exactly once, from any threads. A part of a chunk waits for the rest."""

    def __init__(self, store: Any, dtype: DType) -> None:
        self._store, self._dtype, self._chunks = store, dtype, chunks_of(store, written=True)
        self._lock = threading.Lock()
        self._waiting: dict[Box, tuple[NDArray, int]] = {}  # the elements of a chunk, and how many are still to come
        self._is_parallel = isinstance(store, Store) and store.writes_in_parallel

    def write(self, box: Box, elements: NDArray) -> None:
        if not self._chunks:
            self._put(box, elements)
            return
        along = chunks_under(box, self._chunks, self._store.shape)
        if all((runs[0].start, runs[-1].stop) == (run.start, run.stop) for run, runs in zip(box, along, strict=True)):
            self._put(box, elements)
            return
        for chunk in itertools.product(*along):
            shared = common(box, chunk)
            part = elements[index(relative(shared, box))]
            with self._lock:
                whole, missing = self._waiting.pop(chunk) if chunk in self._waiting else self._start(chunk)
                whole[index(relative(shared, chunk))] = part
                if missing > part.size:
                    self._waiting[chunk] = whole, missing - part.size
                    continue
            self._put(chunk, whole)

    def _start(self, chunk: Box) -> tuple[NDArray, int]:
        elements = np.empty(list(map(len, chunk)), self._dtype)
        return elements, elements.size

    def _put(self, box: Box, elements: NDArray) -> None:
        if self._is_parallel:
            self._store[index(box)] = elements
        else:
            with self._lock:
                self._store[index(box)] = elements
