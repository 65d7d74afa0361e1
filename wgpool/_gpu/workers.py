"""Spreads the Dask workers of a host over its GPUs."""

import itertools
import socket
import sys
from typing import Any

from .adapters import is_pinned

# This process's turn among the workers of its host, and the lock that keeps it. The scheduler frees a dead worker's.
_turns: list[tuple[int, Any]] = []


def in_turn(candidates: list[Any]) -> list[Any]:
    """The same adapters. In a Dask worker, its own among those of the best kind comes first."""
    kinds = [(each.info["adapter_type"], each.info["backend_type"]) for each in candidates]
    equals = [each for each, kind in zip(candidates, kinds, strict=True) if kind == kinds[0]]
    if len(equals) == 1 or is_pinned() or not _is_worker():
        return candidates
    own = equals[_turn() % len(equals)]
    return [own, *(each for each in candidates if each is not own)]


def _is_worker() -> bool:
    try:
        return "distributed" in sys.modules and bool(sys.modules["distributed"].get_worker())
    except ValueError:
        return False


def _turn() -> int:
    if not _turns:
        locks = (sys.modules["distributed"].Lock(f"wgpool-{socket.gethostname()}-{n}") for n in itertools.count())
        _turns.append(next((n, lock) for n, lock in enumerate(locks) if lock.acquire(blocking=False)))
    return _turns[0][0]
