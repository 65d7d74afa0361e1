"""Peaks, blobs, edges and tensors of derivatives."""

from ..._docstrings import complete as _complete
from .._others import peers_names as _peers_names
from ._blobs import blob_dog, blob_log
from ._derivatives import canny, hessian_matrix, hessian_matrix_eigvals, structure_tensor
from ._peaks import peak_local_max

__all__ = [
    "blob_dog", "blob_log", "canny", "hessian_matrix", "hessian_matrix_eigvals", "peak_local_max",
    "structure_tensor",
]  # fmt: skip
__getattr__ = _peers_names(__name__)
_complete(globals(), "skimage")
