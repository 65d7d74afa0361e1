"""Smoothing, edges, ridges and thresholds."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._local_thresholds import apply_hysteresis_threshold, threshold_local, threshold_niblack, threshold_sauvola
from ._ridges import frangi, sato
from ._smoothing import difference_of_gaussians, gaussian, laplace, median, prewitt, scharr, sobel, unsharp_mask
from ._thresholds import (
    threshold_isodata,
    threshold_li,
    threshold_mean,
    threshold_multiotsu,
    threshold_otsu,
    threshold_triangle,
    threshold_yen,
)

__all__ = [
    "apply_hysteresis_threshold", "difference_of_gaussians", "frangi", "gaussian", "laplace", "median", "prewitt",
    "sato", "scharr", "sobel", "threshold_isodata", "threshold_li", "threshold_local", "threshold_mean",
    "threshold_multiotsu", "threshold_niblack", "threshold_otsu", "threshold_sauvola", "threshold_triangle",
    "threshold_yen", "unsharp_mask",
]  # fmt: skip
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
