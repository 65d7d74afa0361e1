"""Thresholds that vary over the image."""

from typing import Any

import numpy as np

from ... import ndimage
from ..._api import focal
from ..._frontend.arguments import choice
from .._calls import OnlyOnCpu, on_gpu
from .._shared import as_float, joined_to, neighbourhood, nominal_range


def _odd_sides(name: str, given: Any, ndim: int) -> list[int]:
    sides = list(given) if np.iterable(given) else [given] * ndim
    if len(sides) != ndim or any(side % 2 != 1 or side < 1 for side in sides):
        raise ValueError(f"{name} must be one odd number or {ndim} of them, but is {given}")
    return list(map(int, sides))


@on_gpu
def threshold_local(
    image: Any,
    block_size: Any = 3,
    method: str = "gaussian",
    offset: float = 0,
    mode: str = "reflect",
    param: Any = None,
    cval: float = 0,
) -> Any:
    """The "gaussian", "mean" or "median" of each element's block, less `offset`. `param` may give the sigma."""
    x, sides = as_float(image, preserve_range=True), _odd_sides("block_size", block_size, image.ndim)
    if choice("method", method, ("generic", "gaussian", "mean", "median")) == "generic":
        raise OnlyOnCpu
    if method == "gaussian":
        sigma = [(side - 1) / 6 for side in sides] if param is None else param
        return ndimage.gaussian_filter(x, sigma, mode=mode, cval=cval) - offset
    return (ndimage.uniform_filter if method == "mean" else ndimage.median_filter)(
        x, sides, mode=mode, cval=cval
    ) - offset


@on_gpu
def threshold_niblack(image: Any, window_size: Any = 15, k: float = 0.2) -> Any:
    """The mean of each window, less `k` times its standard deviation."""
    x, sides = as_float(image, preserve_range=True), _odd_sides("window_size", window_size, image.ndim)
    return focal(x, "mean", sides, mode="mirror") - float(k) * focal(x, "std", sides, mode="mirror")


@on_gpu
def threshold_sauvola(image: Any, window_size: Any = 15, k: float = 0.2, r: float | None = None) -> Any:
    """`mean * (1 + k * (deviation / r - 1))` of each window. `r` is by default half the range of the dtype."""
    x, sides = as_float(image, preserve_range=True), _odd_sides("window_size", window_size, image.ndim)
    # Here the deviation only counts beside `r`, so the rounding of a difference of two means does no harm.
    mean, squares = (ndimage.uniform_filter(own, sides, mode="mirror") for own in (x, x * x))
    deviation, (low, high) = np.sqrt(np.maximum(squares - mean * mean, 0)), nominal_range(image.dtype)
    return mean * (1 + float(k) * (deviation * (2 / (high - low) if r is None else 1 / float(r)) - 1))


@on_gpu
def apply_hysteresis_threshold(image: Any, low: Any, high: Any) -> Any:
    """The elements above `high`, and those above `low` that are connected to them."""
    return joined_to(strong := image > high, (image > low) | strong, neighbourhood(image.ndim, 1))
