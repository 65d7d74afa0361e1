"""Blobs are the peaks of a stack of filters at several scales (Lindeberg, 1998)."""

import itertools
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ... import ndimage
from ..._form import NDArray
from .._calls import on_gpu
from .._shared import as_float
from ._peaks import peak_local_max


def _overlaps(large: NDArray, small: NDArray, ndim: int) -> NDArray:
    """The share of each smaller disk or ball that lies in the larger one, whose radius is taken as 1."""
    d = np.linalg.norm((large[:, :ndim] - small[:, :ndim]) / (large[:, ndim:] * np.sqrt(ndim)), axis=1)
    r = small[:, -1] / large[:, -1]
    with np.errstate(all="ignore"):
        if ndim == 2:
            angles = np.arccos(np.clip([(d**2 + 1 - r**2) / (2 * d), (d**2 + r**2 - 1) / (2 * d * r)], -1, 1))
            lens = (angles[0] + r**2 * angles[1] - d * np.sin(angles[0])) / (np.pi * r**2)
        else:
            lens = (1 + r - d) ** 2 * (d**2 + 2 * d * (1 + r) - 3 * (1 - r) ** 2) / (16 * d * r**3)
    return np.where(d > 1 + r, 0, np.where(d <= 1 - r, 1, lens)) * (ndim <= 3)


def _pruned(blobs: NDArray, overlap: float, ndim: int) -> NDArray:
    """From the largest down, each blob that stays removes the smaller ones that overlap it too much."""
    order = np.argsort(-blobs[::-1, -1], kind="stable")
    ranked, stays = blobs[::-1][order].astype(float), np.ones(len(blobs), bool)
    reach = 2 * ranked[:, ndim:].max(initial=0) * np.sqrt(ndim)
    pairs = KDTree(ranked[:, :ndim]).query_pairs(reach, output_type="ndarray")
    for large, small in sorted(pairs[_overlaps(ranked[pairs[:, 0]], ranked[pairs[:, 1]], ndim) > overlap].tolist()):
        stays[small] &= not stays[large]
    return blobs[np.sort(len(blobs) - 1 - order[stays])]


def _blobs(responses: list[Any], sigmas: NDArray, overlap: float, exclude_border: Any, **thresholds: Any) -> NDArray:
    ndim = responses[0].ndim
    if exclude_border is True or not isinstance(exclude_border, int | tuple):
        raise ValueError(f"exclude_border must be False, an integer or a tuple, not {exclude_border!r}")
    border = *(exclude_border if isinstance(exclude_border, tuple) else [int(exclude_border)] * ndim), 0
    peaks = peak_local_max(np.stack(responses, -1), exclude_border=border, **thresholds)
    return _pruned(np.hstack([peaks[:, :-1].astype(responses[0].dtype), sigmas[peaks[:, -1]]]), overlap, ndim)


def _ends(x: Any, min_sigma: Any, max_sigma: Any) -> NDArray:
    """A column for each axis, or just one if both are numbers."""
    columns = x.ndim if np.ndim(min_sigma) or np.ndim(max_sigma) else 1
    return np.array([np.broadcast_to(own, columns) for own in (min_sigma, max_sigma)], x.dtype)


@on_gpu
def blob_dog(
    image: Any,
    min_sigma: Any = 1,
    max_sigma: Any = 50,
    sigma_ratio: float = 1.6,
    threshold: float | None = 0.5,
    overlap: float = 0.5,
    *,
    threshold_rel: float | None = None,
    exclude_border: Any = False,
) -> NDArray:
    """Bright blobs, by differences of Gaussians. Each row has a blob's indices, and then its sigma or sigmas."""
    if sigma_ratio <= 1:
        raise ValueError(f"sigma_ratio must be above 1, but is {sigma_ratio}")
    low, high = _ends(x := as_float(image), min_sigma, max_sigma)
    sigmas = np.array(
        [low * sigma_ratio**i for i in range(int(np.log(high / low).mean() / np.log(sigma_ratio) + 1) + 1)]
    )
    smooth = [ndimage.gaussian_filter(x, np.broadcast_to(own, x.ndim).tolist()) for own in sigmas]
    responses = [(fine - coarse) * (1 / (sigma_ratio - 1)) for fine, coarse in itertools.pairwise(smooth)]
    return _blobs(responses, sigmas, overlap, exclude_border, threshold_abs=threshold, threshold_rel=threshold_rel)


@on_gpu
def blob_log(
    image: Any,
    min_sigma: Any = 1,
    max_sigma: Any = 50,
    num_sigma: int = 10,
    threshold: float | None = 0.2,
    overlap: float = 0.5,
    log_scale: bool = False,
    *,
    threshold_rel: float | None = None,
    exclude_border: Any = False,
) -> NDArray:
    """As `blob_dog`, by Laplacians of Gaussians."""
    low, high = _ends(x := as_float(image), min_sigma, max_sigma)
    sigmas = (np.geomspace if log_scale else np.linspace)(low, high, num_sigma)
    responses = [
        ndimage.gaussian_laplace(x, np.broadcast_to(own, x.ndim).tolist()) * -float(own.mean() ** 2) for own in sigmas
    ]
    return _blobs(responses, sigmas, overlap, exclude_border, threshold_abs=threshold, threshold_rel=threshold_rel)
