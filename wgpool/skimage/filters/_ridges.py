"""Filters for vessels, neurites and other ridges, from the eigenvalues of the Hessian at several scales."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._frontend.symbolic import composed
from .._calls import OnlyOnCpu, on_gpu
from .._shared import as_float, require_axes
from ..feature._derivatives import eigenvalues, gaussian_hessian


def _scales(
    image: Any, sigmas: Iterable[float], black_ridges: bool, mode: str, cval: float
) -> Iterator[tuple[float, Any]]:
    require_axes(image, 2, 3)
    x = as_float(image, preserve_range=True)
    if "constant" not in mode:
        # Without its offset a flat image has no curvature at all. Else `frangi` would scale up the rounding errors.
        x = x - np.nan_to_num(np.maximum(x.min(), np.minimum(x.max(), 0)), posinf=0, neginf=0)
    return ((float(sigma), gaussian_hessian(x if black_ridges else -x, sigma, mode, cval)) for sigma in sigmas)


def _greatest(image: Any, responses: list[Any]) -> Any:
    return functools.reduce(np.maximum, responses) if responses else np.zeros_like(as_float(image))


def _squared_norm(hessian: Any) -> Any:
    """The sum of the squared eigenvalues is that of all the squared entries."""
    return sum(
        own * own * weight
        for own, weight in zip(hessian, (1, 2, 1) if len(hessian) == 3 else (1, 2, 2, 1, 2, 1), strict=True)
    )


@composed
def _vesselness(falloff: Any, *hessian: Any, alpha: float, beta: float) -> Any:
    by_size = eigenvalues(hessian)
    for i in (0, 1, 0)[: 2 * len(by_size) - 3]:
        (a, b), swaps = by_size[i : i + 2], abs(by_size[i]) > abs(by_size[i + 1])
        by_size[i : i + 2] = np.where(swaps, b, a), np.where(swaps, a, b)
    along, *across = by_size[0], *(np.maximum(own, 1e-10) for own in by_size[1:])
    ratios = [along / own for own in across]
    found = np.exp(ratios[0] * ratios[-1] * (-0.5 / beta**2)) * (1 - np.exp(_squared_norm(hessian) * falloff))
    return found * (1 - np.exp((across[0] / across[1]) ** 2 * (-0.5 / alpha**2))) if across[1:] else found


@on_gpu
def frangi(
    image: Any,
    sigmas: Iterable[float] = range(1, 10, 2),
    scale_range: Any = None,
    scale_step: Any = None,
    alpha: float = 0.5,
    beta: float = 0.5,
    gamma: float | None = None,
    black_ridges: bool = True,
    mode: str = "reflect",
    cval: float = 0,
) -> Any:
    """The vesselness of Frangi et al. (1998). `gamma` is by default half the greatest norm of the first Hessian."""
    if scale_range is not None and scale_step is not None:
        raise OnlyOnCpu
    falloff, responses = None if gamma is None else -0.5 / float(gamma) ** 2, []
    for _, hessian in _scales(image, sigmas, black_ridges, mode, cval):
        if falloff is None:
            falloff = np.where((greatest := _squared_norm(hessian).max()) == 0, -0.5, -2 / greatest)  # type: ignore[assignment]
        responses.append(_vesselness(falloff, *hessian, alpha=float(alpha), beta=float(beta)))
    return _greatest(image, responses)


@on_gpu
def sato(
    image: Any,
    sigmas: Iterable[float] = range(1, 10, 2),
    black_ridges: bool = True,
    mode: str = "reflect",
    cval: float = 0,
) -> Any:
    """The tubeness of Sato et al. (1998): the geometric mean of the curvatures across a ridge."""
    responses = []
    for sigma, hessian in _scales(image, sigmas, black_ridges, mode, cval):
        product: Any = math.prod(np.maximum(own, 0) for own in eigenvalues(hessian)[:-1])
        responses.append(sigma**2 * (np.sqrt(product) if image.ndim == 3 else product))
    return _greatest(image, responses)
