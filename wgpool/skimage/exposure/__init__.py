"""Histograms and contrast."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._adaptive import equalize_adapthist
from ._intensity import adjust_gamma, equalize_hist, histogram, rescale_intensity

__all__ = ["adjust_gamma", "equalize_adapthist", "equalize_hist", "histogram", "rescale_intensity"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
