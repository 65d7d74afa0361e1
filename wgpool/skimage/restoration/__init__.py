"""Denoising and deconvolution."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._restoring import denoise_bilateral, richardson_lucy

__all__ = ["denoise_bilateral", "richardson_lucy"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
