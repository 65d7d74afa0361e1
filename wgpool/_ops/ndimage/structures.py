"""Structuring elements. They are small, so they are numpy arrays that are made on the host."""

import math
from typing import Any

import numpy as np

from ..._errors import named
from ..._form import NDArray
from ..._frontend.arguments import Ints, integer, real_number
from ..._host import unmasked
from ..._ir import MAX_WINDOWED_AXES
from .convention import each, true_elements

MAX_ELEMENTS = 1 << 24


def generate_binary_structure(rank: int, connectivity: int) -> NDArray:
    """A bool array of 3 elements along each of `rank` axes. Those that are off its centre along few axes are true.

    With a `connectivity` of 1 it is a cross, and with one of `rank` it is full.
    """
    with named("ndimage.generate_binary_structure"):
        most, steps = max(real_number("connectivity", connectivity), 1), np.zeros((), np.int8)
        for _ in range(integer("rank", rank, most=MAX_WINDOWED_AXES)):
            steps = np.add.outer(steps, np.array([1, 0, 1], np.int8))
        return np.asarray(steps <= most)


def iterate_structure(structure: Any, iterations: int, origin: Ints | None = None) -> Any:
    """The structure with which one dilation does the work of `iterations` dilations with this one.

    With an `origin`, it returns the new origin too. As in scipy, fewer than 2 iterations give just a copy.
    """
    with named("ndimage.iterate_structure"):
        structure = unmasked(structure)
        if (times := integer("iterations", iterations)) < 2:
            return structure.copy()
        elements = true_elements("structure", structure, structure.ndim)
        if (size := math.prod(times * (k - 1) + 1 for k in elements.shape)) > MAX_ELEMENTS:
            raise ValueError(f"a structure of {size:,} elements is above the limit of {MAX_ELEMENTS:,}")
        grown = elements
        for _ in range(times - 1 if size > 1 else 0):
            grown = _dilated(grown, elements)
        if origin is None:
            return grown
        return grown, [times * integer("origin", shift) for shift in each("origin", origin, elements.ndim)]


def _dilated(shape: NDArray, elements: NDArray) -> NDArray:
    """A copy of `shape` for each true element, in an array that just holds them all."""
    grown = np.zeros([n + k - 1 for n, k in zip(shape.shape, elements.shape, strict=True)], bool)
    for corner in np.argwhere(elements):
        grown[tuple(slice(at, at + n) for at, n in zip(corner, shape.shape, strict=True))] |= shape
    return grown
