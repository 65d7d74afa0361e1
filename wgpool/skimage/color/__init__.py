"""Colour to grey."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._grey import rgb2gray

__all__ = ["rgb2gray"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
