"""The input of a filter. Every process that asks for one gets the same elements."""

import functools

import numpy as np

from ..._form import NDArray
from ..workloads import random

BLOCK_SIDE = 23


@functools.lru_cache(maxsize=2)
def filter_input(shape: tuple[int, ...], dtype: str) -> NDArray:
    """Noise, or for bool a mask of blocks with a few specks, because one erosion would leave nothing of noise."""
    if dtype != "bool":
        return random(shape, dtype)
    mask = random(tuple(side // BLOCK_SIDE + 1 for side in shape), "float32") > -0.5
    for axis, side in enumerate(shape):
        mask = mask.take(np.arange(side) // BLOCK_SIDE, axis)
    return np.asarray(mask ^ (random(shape, "uint16") < 64))
