"""The definitions of `wgpool.ndimage`."""

# ruff: noqa: F403
from ._binary import *
from ._flat import *
from ._grey import *
from ._objects import *
from ._splines import *
from ._sums import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
