"""scikit-image's submodules, with its signatures and results. It needs the `skimage` extra.

The functions in each submodule's `__all__` run on the GPU, for every kind of array, and also take the keywords in
`help(wgpool)`. Any other name is scikit-image's own, on the CPU.
"""

import importlib as _importlib
from typing import Any

from . import _others


def __getattr__(name: str) -> Any:
    if name in ("img_as_float", "img_as_float32", "img_as_ubyte", "img_as_uint"):
        return getattr(_importlib.import_module(f"{__name__}.util"), name)
    return _others.peers_names(__name__)(name)
