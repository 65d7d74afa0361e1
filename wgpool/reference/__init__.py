"""The definitions of wgpool's functions, in plain numpy and with the same signatures.

They share no size or index code with the planner, so the tests can hold one against the other.
They trust their arguments, and are slow. Where wgpool takes a `Reducer`, they take a function of one window's elements.
"""

# ruff: noqa: F403
from . import compat as compat, ndimage as ndimage
from ._blocks import *
from ._elementwise import *
from ._gradients import *
from ._pooling import *
from ._roi import *
from ._sliding import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
