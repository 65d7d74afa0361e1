"""The watershed, and what is done with labels after it."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._labels import clear_border, expand_labels, find_boundaries, relabel_sequential
from ._watershed import watershed

__all__ = ["clear_border", "expand_labels", "find_boundaries", "relabel_sequential", "watershed"]
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
