"""Puts `Lazy` arrays in the place of a fused function's arguments, and passes on what it does to them."""

from typing import Any

import numpy as np

from .._execute.sharing import overlap
from .._host import is_dask
from .._labelled import is_labelled
from .._store import as_store, library_of
from .array import Array
from .core import ArrayCore
from .lazy import Lazy
from .nesting import Copies, items, mapped, refill
from .pending import Pending
from .recording import Memory, Recording


def is_array(x: Any) -> bool:
    if isinstance(x, ArrayCore):
        return True
    if isinstance(x, np.ndarray):
        return x.dtype.kind not in "OSUMmT"
    if x is None or isinstance(x, (int, float, str, np.generic, type)):
        return False
    if is_labelled(x) or library_of(x) == "xarray":
        raise TypeError(
            f"a {type(x).__name__} aligns its labels in arithmetic, which a fused function cannot; pass its values, "
            "as numpy.asarray(x), or for xarray as x.data"
        )
    return bool(as_store(x)) or (hasattr(x, "shape") and hasattr(x, "dtype"))


def is_lazy(x: Any) -> bool:
    return type(x) is Lazy


class StandIns:
    def __init__(self, recording: Recording, is_nested: bool) -> None:
        """The arguments of a call that `is_nested` in another may change before anything is computed."""
        self.recording, self.is_nested = recording, is_nested
        self.arrays: dict[int, tuple[Any, Lazy, Pending]] = {}  # each with its stand-in, and what that held at first
        self.deferred: list[ArrayCore] = []  # the arguments that need no stand-in
        self.copies: Copies = []
        self.has_dask = self.has_resident = False

    def __call__(self, x: Any) -> Any:
        if isinstance(x, ArrayCore) and x._defers:
            self.deferred.append(x)
            return x
        if known := self.arrays.get(id(x)):
            return known[1]
        leaf = self.recording.take(x, self.is_nested)
        lazy = Lazy(self.recording, Memory(leaf, x))
        if type(x) is Array:
            self.has_resident, lazy._is_scalar = True, x._is_scalar
        elif type(x) is not np.ndarray and is_dask(x):
            self.has_dask = lazy._rebinds = True
        self.arrays[id(x)] = x, lazy, leaf
        return lazy

    def within(self, x: Any) -> Any:
        """An argument, with a stand-in for each array that it is or holds."""
        return self(x) if type(x) is Array else mapped(x, is_array, self, self.copies)

    def original(self, x: Any) -> Any:
        """The caller's array, if `x` is its stand-in."""
        return next((given for given, lazy, _ in self.arrays.values() if lazy is x), x)

    def written(self) -> list[tuple[Any, Lazy]]:
        return [(given, lazy) for given, lazy, leaf in self.arrays.values() if lazy._memory.value is not leaf]

    def write_back(self) -> None:
        """The caller's arrays, lists and dicts become what the function has made of their stand-ins."""
        for given, lazy in (written := self.written()):
            if any(other is not given and overlap(given, other) for other, _, _ in self.arrays.values()):
                raise ValueError("an argument that is written shares elements with another; pass a copy of one")
            self.recording.wait([lazy._memory.value])
        for given, lazy in written:
            given[...] = lazy if isinstance(given, Array) else lazy.numpy()
        originals = {id(copy): container for container, copy in self.copies}
        for container, copy in self.copies:
            restored = [
                originals[id(x)] if id(x) in originals else mapped(x, is_lazy, self.original) for x in items(copy)
            ]
            refill(container, copy, restored)
