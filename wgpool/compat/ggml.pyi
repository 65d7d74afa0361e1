# Written by scripts/stubs.py.
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, overload
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
import wgpool
# An Array gives an Array, a numpy array a numpy array, and nothing is said of other kinds.
_A = TypeVar("_A", Any, wgpool.Array, NDArray[Any])
def pool_1d(x: _A, op: Literal['max', 'avg'], k0: int, s0: int, p0: int, *, device: wgpool.Device | None=None, out: _A | None=None, memory_budget: float | None=None, progress: bool=False) -> _A: ...
def pool_2d(x: _A, op: Literal['max', 'avg'], k0: int, k1: int, s0: int, s1: int, p0: float, p1: float, *, device: wgpool.Device | None=None, out: _A | None=None, memory_budget: float | None=None, progress: bool=False) -> _A: ...
def pool_2d_back(grad: _A, x: _A, op: Literal['max', 'avg'], k0: int, k1: int, s0: int, s1: int, p0: float, p1: float, *, device: wgpool.Device | None=None, out: _A | None=None, memory_budget: float | None=None, progress: bool=False) -> _A: ...
