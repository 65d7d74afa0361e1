"""The functions that stay on the CPU, and need scipy. Five of them call back into Python for each window or label."""

from functools import partial

from ..._frontend.peers import handed_to

_scipys = partial(handed_to, "scipy.ndimage")

generic_filter = _scipys("generic_filter")
generic_filter1d = _scipys("generic_filter1d")
vectorized_filter = _scipys("vectorized_filter")
geometric_transform = _scipys("geometric_transform")
labeled_comprehension = _scipys("labeled_comprehension")
fourier_ellipsoid = _scipys("fourier_ellipsoid")
fourier_gaussian = _scipys("fourier_gaussian")
fourier_shift = _scipys("fourier_shift")
fourier_uniform = _scipys("fourier_uniform")
watershed_ift = _scipys("watershed_ift")

__all__ = [name for name in dir() if name[0] != "_" and name not in ("partial", "handed_to")]
