"""Erosions and dilations, small objects, reconstruction and skeletons."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._footprints import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_opening,
    black_tophat,
    closing,
    dilation,
    erosion,
    opening,
    white_tophat,
)
from ._maxima import h_maxima, local_maxima, reconstruction
from ._objects import remove_small_holes, remove_small_objects, skeletonize

__all__ = [
    "binary_closing", "binary_dilation", "binary_erosion", "binary_opening", "black_tophat", "closing", "dilation",
    "erosion", "h_maxima", "local_maxima", "opening", "reconstruction", "remove_small_holes",
    "remove_small_objects", "skeletonize", "white_tophat",
]  # fmt: skip
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
