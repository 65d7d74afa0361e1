"""Counts, sums and extremes of the elements that have each of `slots` labels, from `origin` on."""

from typing import Any

import numpy as np

from ._windows import NDArray, kind_of


def _members(
    labels: NDArray, values: Any, slots: int, origin: int = 0, axis: int | None = None
) -> tuple[NDArray, NDArray]:
    """The slot and the value of each element that has one. With an `axis`, the values are the indices along that."""
    has_slot = (labels >= origin) & (labels < origin + slots)
    own = values[has_slot] if axis is None else np.nonzero(has_slot)[axis].astype(np.uint32)
    return (labels[has_slot].astype(np.uint64) - np.uint64(origin % 2**64)).astype(np.int64), own


def counts(labels: NDArray, **table: int) -> NDArray:
    return np.bincount(_members(labels, labels, **table)[0], minlength=table["slots"]).astype(np.int64)


def sums(labels: NDArray, values: Any, dtype: Any = float, **table: int) -> tuple[NDArray, NDArray]:
    slots, own = _members(labels, values, **table)
    totals = np.zeros(table["slots"], np.longdouble if kind_of(dtype) == "f" or kind_of(own.dtype) == "f" else dtype)
    np.add.at(totals, slots, own.astype(totals.dtype))
    return np.bincount(slots, minlength=len(totals)).astype(np.int64), totals.astype(dtype)


def extremes(labels: NDArray, values: Any, **table: int) -> tuple[NDArray, NDArray, NDArray]:
    slots, own = _members(labels, values, **table)
    least, greatest = np.zeros((2, table["slots"]), own.dtype)
    for pick, found in (np.minimum, least), (np.maximum, greatest):
        found[slots] = own
        pick.at(found, slots, own)
    return np.bincount(slots, minlength=len(least)) > 0, least, greatest
