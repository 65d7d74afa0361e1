"""Conversions between dtypes and their ranges."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._dtypes import img_as_float, img_as_float32, img_as_ubyte, img_as_uint, invert

__all__ = ["img_as_float", "img_as_float32", "img_as_ubyte", "img_as_uint", "invert"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
