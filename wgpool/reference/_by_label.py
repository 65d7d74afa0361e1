"""Counts, sums and extremes of the elements that have each of `slots` labels, from `origin` on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ._windows import NDArray, kind_of


def _members(labels: NDArray, values: NDArray, slots: int, origin: int = 0) -> tuple[NDArray, NDArray]:
    """The slot and the value of each element that has one."""
    has_slot = (labels >= origin) & (labels < origin + slots)
    return (labels[has_slot].astype(np.uint64) - np.uint64(origin % 2**64)).astype(np.int64), values[has_slot]


def _columns(labels: NDArray, values: NDArray | None, axes: Sequence[int]) -> Iterator[NDArray]:
    """Any values, and then any indices, with a last axis for `axes`."""
    if values is not None:
        yield values
    if axes:
        yield np.stack([np.indices(labels.shape, np.uint32)[i] for i in axes], -1)


def counts(labels: NDArray, **table: int) -> NDArray:
    return np.bincount(_members(labels, labels, **table)[0], minlength=table["slots"]).astype(np.int64)


def sums(labels: NDArray, values: Any, dtype: Any = float, axes: Sequence[int] = (), **table: int) -> list[NDArray]:
    found = [counts(labels, **table)]
    for slots, own in (_members(labels, each, **table) for each in _columns(labels, values, axes)):
        work = np.longdouble if kind_of(dtype) == "f" or kind_of(own.dtype) == "f" else dtype
        np.add.at(totals := np.zeros((table["slots"], *own.shape[1:]), work), slots, own.astype(work))
        found.append(totals.astype(dtype))
    return found


def extremes(labels: NDArray, values: Any, axes: Sequence[int] = (), **table: int) -> list[NDArray]:
    found = [counts(labels, **table) > 0]
    for slots, own in (_members(labels, each, **table) for each in _columns(labels, values, axes)):
        for pick in np.minimum, np.maximum:
            found.append(ends := np.zeros((table["slots"], *own.shape[1:]), own.dtype))
            ends[slots] = own
            pick.at(ends, slots, own)
    return found
