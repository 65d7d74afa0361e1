"""Edges, and the tensors of first and second derivatives."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ndimage
from ..._frontend.arguments import choice
from ..._frontend.symbolic import composed
from .._calls import OnlyOnCpu, on_gpu
from .._shared import as_float, interior, joined_to, neighbourhood, nominal_range, require_axes


def _pairs(ndim: int, order: str) -> list[tuple[int, ...]]:
    """The axes of each entry on and above the diagonal."""
    if choice("order", order, ("rc", "xy") if ndim <= 2 else ("rc",)) == "xy":
        return list(itertools.combinations_with_replacement(reversed(range(ndim)), 2))
    return list(itertools.combinations_with_replacement(range(ndim), 2))


@on_gpu
def structure_tensor(
    image: Any, sigma: Any = 1, mode: str = "constant", cval: float = 0, order: str = "rc"
) -> list[Any]:
    """The smoothed products of Sobel derivatives: the entries on and above the diagonal, row by row."""
    if np.ndim(sigma) and len(sigma) != image.ndim:
        raise ValueError(f"sigma must be one number or {image.ndim}, but is {sigma}")
    pairs, x = _pairs(image.ndim, order), as_float(image)
    slopes = [ndimage.sobel(x, i, mode=mode, cval=cval) for i in range(x.ndim)]
    return [ndimage.gaussian_filter(slopes[i] * slopes[k], sigma, mode=mode, cval=cval) for i, k in pairs]


def gaussian_hessian(x: Any, sigma: Any, mode: str, cval: float, order: str = "rc") -> list[Any]:
    """Two first derivatives of a narrower Gaussian, one after the other, are more exact than one second derivative."""
    sigmas, units = np.broadcast_to(sigma, x.ndim) / math.sqrt(2), np.eye(x.ndim, dtype=int).tolist()
    # The weights beyond this are lost in rounding.
    radius = (np.ceil(sigmas * (6 if x.itemsize == 4 else 8.5)).astype(int) + (sigmas < 0.5)).tolist()

    def slope(values: Any, i: int) -> Any:
        return ndimage.gaussian_filter(values, sigmas, units[i], mode=mode, cval=cval, radius=radius)

    slopes = [slope(x, i) for i in range(x.ndim)]
    return [slope(slopes[i], k) for i, k in _pairs(x.ndim, order)]


@on_gpu
def hessian_matrix(
    image: Any,
    sigma: Any = 1,
    mode: str = "constant",
    cval: float = 0,
    order: str = "rc",
    use_gaussian_derivatives: bool | None = None,
) -> list[Any]:
    """The second derivatives on and above the diagonal: by default as differences of the smoothed image."""
    pairs, x = _pairs(image.ndim, order), as_float(image)
    if use_gaussian_derivatives:
        return gaussian_hessian(x, sigma, mode, cval, order)
    smooth = ndimage.gaussian_filter(x, sigma, mode=mode, cval=cval)
    slopes = [np.gradient(smooth, axis=i) for i in range(x.ndim)]
    return [np.gradient(slopes[i], axis=k) for i, k in pairs]


def eigenvalues(entries: Sequence[Any]) -> list[Any]:
    """Of symmetric matrices of two or three rows, from the greatest down."""
    if len(entries) == 3:
        a, b, c = entries
        mean, gap = (a + c) * 0.5, np.sqrt(b * b + (a - c) * (a - c) * 0.25)
        return [mean + gap, mean - gap]
    # Smith's closed form (1961). It loses half its digits where two eigenvalues meet, so it is taken in float64.
    a, b, c, d, e, f = (own.astype(float) for own in entries)
    mean = (a + d + f) / 3
    a, d, f = a - mean, d - mean, f - mean
    size = np.sqrt((a * a + d * d + f * f + 2 * (b * b + c * c + e * e)) / 6)
    determinant = a * (d * f - e * e) - b * (b * f - c * e) + c * (b * e - c * d)
    angle = np.arccos(np.clip(np.where(size == 0, 0, determinant / (2 * size * size * size)), -1, 1)) / 3
    return [(mean + 2 * size * np.cos(angle - turn * 2 * np.pi / 3)).astype(entries[0].dtype) for turn in range(3)]


@on_gpu
def hessian_matrix_eigvals(H_elems: Any) -> Any:
    """The eigenvalues of what `hessian_matrix` gives, from the greatest down along a first axis."""
    if len(H_elems) not in (3, 6):
        raise OnlyOnCpu
    return np.stack(eigenvalues([as_float(own, preserve_range=True) for own in H_elems]))


def _crests(down: Any, right: Any, strength: Any) -> Any:
    """Whether the strength is no less than one step either way along the gradient, between the two neighbours there."""
    (height, width), padded = strength.shape, np.pad(strength, 1)

    def at(row: int, column: int) -> Any:
        return padded[1 + row : 1 + row + height, 1 + column : 1 + column + width]

    # The share of the diagonal neighbour. Its sign says which diagonal.
    is_steep = abs(down) > abs(right)
    share = np.where(is_steep, right, down) / np.where(is_steep, down, right)
    found = strength > 0
    for side in 1, -1:
        straight, diagonal = (
            np.where(is_steep, at(side, 0), at(0, side)),
            np.where(share >= 0, at(side, side), np.where(is_steep, at(side, -side), at(-side, side))),
        )
        found = found & (diagonal * abs(share) + straight * (1 - abs(share)) <= strength)
    return found


@on_gpu
def canny(
    image: Any,
    sigma: float = 1.0,
    low_threshold: float | None = None,
    high_threshold: float | None = None,
    mask: Any = None,
    use_quantiles: bool = False,
    *,
    mode: str = "constant",
    cval: float = 0.0,
) -> Any:
    """Canny's edges (1986), as bools. The thresholds are by default 10% and 20% of the dtype's range."""
    require_axes(image, 2)
    if image.dtype.kind in "iu" and image.itemsize == 8:
        raise ValueError("integers of 64 bits are not taken; cast them to floats")
    top = 1 if use_quantiles else nominal_range(image.dtype)[1]
    low, high = (
        default if own is None else own / top for own, default in ((low_threshold, 0.1), (high_threshold, 0.2))
    )
    if high < low or (use_quantiles and not 0 <= low <= high <= 1):
        raise ValueError(f"the thresholds must be in order, and quantiles from 0 to 1, but are {low} and {high}")
    return _edges(image, mask, low=low, high=high, use_quantiles=use_quantiles, sigma=sigma, mode=mode, cval=cval)


@composed
def _edges(image: Any, mask: Any, *, low: float, high: float, use_quantiles: bool, **options: Any) -> Any:
    x, mode, cval = as_float(image), options["mode"], options["cval"]
    if mask is None:
        smooth, inside, weights = ndimage.gaussian_filter(x, **options), interior(x, 1), None
        if mode == "constant" and not cval:
            rows, columns = (ndimage.gaussian_filter(x._adopt(np.ones(size, x.dtype)), **options) for size in x.shape)
            weights = rows[:, None] * columns
        elif mode == "constant":
            weights = ndimage.gaussian_filter(np.ones_like(x), **options)
    else:
        smooth, weights = (
            ndimage.gaussian_filter(own, **options) for own in (np.where(mask, x, 0), (mask != 0).astype(x.dtype))
        )
        inside = ndimage.binary_erosion(mask, neighbourhood(2))
    # Where the Gaussian reaches beyond the image or the mask, its other weights are scaled up.
    smooth = smooth if weights is None else smooth / (weights + np.finfo(x.dtype).eps)
    down, right = ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1)
    strength = np.sqrt(down * down + right * right)
    low, high = np.quantile(strength, [low, high]) if use_quantiles else (low, high)
    weak = _crests(down, right, strength) & inside & (strength >= low)
    return joined_to(strength >= high, weak, neighbourhood(2))
