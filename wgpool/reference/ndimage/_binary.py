"""Binary morphology, one whole step at a time."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _windows as w
from .._windows import NDArray
from ._borders import axes_of, delivered, each, reaches, taps

__all__ = [
    "binary_closing", "binary_dilation", "binary_erosion", "binary_fill_holes", "binary_hit_or_miss", "binary_opening",
    "binary_propagation", "generate_binary_structure", "iterate_structure",
]  # fmt: skip


def generate_binary_structure(rank: int, connectivity: int) -> NDArray:
    shape = (3,) * rank
    return np.reshape([len(place) - place.count(1) <= max(connectivity, 1) for place in np.ndindex(shape)], shape)


def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    structure = w.array(structure)
    if iterations < 2:
        return structure.copy()
    steps = places = np.argwhere(structure)
    for _ in range(iterations - 1):
        places = np.unique((places[:, None] + steps).reshape(-1, structure.ndim), axis=0)
    grown = np.zeros([iterations * (k - 1) + 1 for k in structure.shape], bool)
    grown[tuple(places.T)] = True
    return grown if origin is None else (grown, [iterations * shift for shift in each(origin, structure.ndim)])


def _truth(x: Any) -> NDArray:
    return w.array(x).astype(bool)


def _elements(x: NDArray, structure: Any, axes: Any) -> NDArray:
    return generate_binary_structure(len(axes_of(x, axes)), 1) if structure is None else _truth(structure)


def _finds(wanted: bool, x: NDArray, elements: NDArray, border: Any, origin: Any, axes: Any, flipped: bool) -> NDArray:
    """Whether a true element of the structure meets the wanted value."""
    reach = reaches(x, axes, elements.shape, origin, "constant", is_array=True, flipped=flipped)
    found = np.zeros(x.shape, bool)
    for _, met in taps(x, reach, bool(border), np.flip(elements) if flipped else elements):
        found |= met == wanted
    return found


def _repeated(
    grows: bool, input: Any, structure: Any, iterations: int, mask: Any, border: Any, origin: Any, axes: Any
) -> NDArray:
    x = _truth(input)
    elements, free = _elements(x, structure, axes), True if mask is None else _truth(mask)
    earlier = x
    for step in range(iterations) if iterations > 0 else itertools.count(1):
        before, x = x, np.where(free, _finds(grows, x, elements, border, origin, axes, flipped=grows) == grows, x)
        if np.array_equal(before, x):
            break
        if iterations < 1 and np.array_equal(earlier, x):
            raise ValueError("the steps go round in a cycle, and never reach a fixed point")
        # The gaps between the states that are kept grow, so that a cycle of any length is found.
        earlier = x if step.bit_count() == 1 else earlier
    return x


def _simple(grows: bool) -> Callable[..., Any]:
    def filter(
        input: Any,
        structure: Any = None,
        iterations: int = 1,
        mask: Any = None,
        output: Any = None,
        border_value: int = 0,
        origin: Any = 0,
        brute_force: bool = False,
        *,
        axes: Any = None,
    ) -> Any:
        return delivered(_repeated(grows, input, structure, iterations, mask, border_value, origin, axes), output)

    return w.definition(filter)


def _there_and_back(grows: bool) -> Callable[..., Any]:
    def filter(
        input: Any,
        structure: Any = None,
        iterations: int = 1,
        output: Any = None,
        origin: Any = 0,
        mask: Any = None,
        border_value: int = 0,
        brute_force: bool = False,
        *,
        axes: Any = None,
    ) -> Any:
        shared = structure, iterations, mask, border_value, origin, axes
        return delivered(_repeated(not grows, _repeated(grows, input, *shared), *shared), output)

    return w.definition(filter)


@w.definition
def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    x = _truth(input)
    hits = _elements(x, structure1, axes)
    misses = np.asarray(~hits) if structure2 is None else _truth(structure2)
    spoiled = _finds(False, x, hits, False, origin1, axes, flipped=False)
    spoiled |= _finds(True, x, misses, False, origin1 if origin2 is None else origin2, axes, flipped=False)
    return delivered(~spoiled, output)


@w.definition
def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return delivered(_repeated(True, input, structure, 0, mask, border_value, origin, axes), output)


@w.definition
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    x = _truth(input)
    return delivered(~_repeated(True, np.zeros_like(x), structure, 0, ~x, True, origin, axes), output)


binary_erosion, binary_dilation = map(_simple, (False, True))
binary_opening, binary_closing = map(_there_and_back, (False, True))
