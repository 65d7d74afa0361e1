"""Resizing and warping."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._resizing import downscale_local_mean, rescale, resize
from ._warping import rotate, warp

__all__ = ["downscale_local_mean", "rescale", "resize", "rotate", "warp"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
