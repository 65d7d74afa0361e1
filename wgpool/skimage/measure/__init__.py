"""Labels, and the properties of their regions."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._labels import block_reduce, label
from ._regions import regionprops, regionprops_table

__all__ = ["block_reduce", "label", "regionprops", "regionprops_table"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
