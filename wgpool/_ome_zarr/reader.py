"""Reads boxes that cut across the chunks of a store, so that each chunk is still read once."""

import itertools
import math
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .._execute.stores import chunks_under, common, index, relative
from .._form import DType, NDArray
from .._host import unmasked
from .._ir import Box
from .boxes import Shape


@dataclass
class _Piece:
    unread: int  # elements
    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: NDArray | Path | None = None


class Reader:
    """Reads boxes that cover a store exactly once, from any threads.

    The store is read in pieces of whole chunks. The rest of a piece waits for the boxes that need it: in memory while
    there is `room`, and else in a file in `folder`.
    """

    def __init__(self, store: Any, dtype: DType, piece: Shape, room: int, folder: Path) -> None:
        self._store, self._dtype, self._piece, self._room, self._folder = store, dtype, piece, room, folder
        self._lock = threading.Lock()
        self._waiting: dict[Box, _Piece] = {}

    def read(self, box: Box) -> NDArray:
        elements = np.empty(list(map(len, box)), self._dtype)
        pending = list(itertools.product(*chunks_under(box, self._piece, self._store.shape)))
        # Threads tend to want the same pieces. Each first takes those that are free, so that they load side by side.
        for waits in False, True:
            pending = [place for place in pending if not self._take(place, box, elements, waits)]
        return elements

    def _take(self, place: Box, box: Box, elements: NDArray, waits: bool) -> bool:
        """Copies what the piece at `place` shares with the box. It gives up if the piece is busy, unless it `waits`."""
        shared = common(box, place)
        with self._lock:
            piece = self._waiting.setdefault(place, _Piece(math.prod(map(len, place))))
        if not piece.lock.acquire(blocking=waits):
            return False
        try:
            if piece.kept is None:
                found = np.asarray(unmasked(self._store[index(place)]), self._dtype)
            elif isinstance(piece.kept, Path):
                found = np.memmap(str(piece.kept), self._dtype, "r", shape=tuple(map(len, place)))
            else:
                found = piece.kept
            elements[index(relative(shared, box))] = found[index(relative(shared, place))]
            piece.unread -= math.prod(map(len, shared))
            if piece.unread and piece.kept is None:
                piece.kept = self._keep(place, found)
            del found  # Windows cannot delete a file that is mapped
            if not piece.unread:
                self._forget(place)
        finally:
            piece.lock.release()
        return True

    def _keep(self, place: Box, elements: NDArray) -> NDArray | Path:
        with self._lock:
            if elements.nbytes <= self._room:
                self._room -= elements.nbytes
                return elements
        path = self._folder / f"waiting-{'-'.join(str(run.start) for run in place)}"
        path.write_bytes(np.ascontiguousarray(elements).data)
        return path

    def _forget(self, place: Box) -> None:
        with self._lock:
            kept = self._waiting.pop(place).kept
            if isinstance(kept, np.ndarray):
                self._room += kept.nbytes
        if isinstance(kept, Path):
            kept.unlink()
