"""Draws shapes and arrays, weighted toward where kernels go wrong."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from ..._form import DType, NDArray, kind_of, supported
from ..._ir import ElementType

# These are names, because numpy knows bfloat16 only once ml_dtypes has been imported.
FLOATS = "f4", "f2", "f8", "bfloat16"
ALL_DTYPES = *FLOATS, "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "?"
NUMPY_DTYPES = tuple(name for name in ALL_DTYPES if name != "bfloat16")
# Around the sizes of vectors, subgroups, workgroups and scanned segments.
EDGE_SIZES = (15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 479, 481, 513, 1025)


def installed_dtypes() -> tuple[DType, ...]:
    """All of them, but bfloat16 only if ml_dtypes is there."""
    return tuple(map(supported, ALL_DTYPES if find_spec("ml_dtypes") else NUMPY_DTYPES))


class Options(NamedTuple):
    dtypes: tuple[DType, ...]
    max_elements: int
    layouts: bool
    finite: bool


class Maker(ABC):
    """The draws that every function's strategy shares. The simplest choice of each comes first."""

    options: Options

    @abstractmethod
    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, or `low` if that is the greater."""

    @abstractmethod
    def pick(self, *choices: Any) -> Any: ...

    @abstractmethod
    def permutation(self, n: int) -> list[int]: ...

    def sometimes(self, one_in: int = 2) -> bool:
        return self.pick(*[False] * (one_in - 1), True)  # type: ignore[no-any-return]

    def dtype(self, allowed: Sequence[Any] = ALL_DTYPES) -> DType:
        dtypes = [dtype for dtype in self.options.dtypes if dtype in allowed]
        if not dtypes:
            raise ValueError(f"this function takes none of the dtypes {[str(each) for each in self.options.dtypes]}")
        return self.pick(*dtypes, *[dtype for dtype in dtypes if dtype in ALL_DTYPES[:2]] * 2)  # type: ignore[no-any-return]

    def shape(self, spatial: int, leading: int = 0) -> list[int]:
        sizes = [self.pick(1, 2, 3, 4, 5, 8) for _ in range(leading)]
        sizes += [self.pick(*EDGE_SIZES) if self.sometimes(4) else self.integer(1, 14) for _ in range(spatial)]
        longest = sizes.index(max(sizes)) if sizes else 0
        while math.prod(sizes) > self.options.max_elements:
            others = [i for i, size in enumerate(sizes) if i != longest and size > 1] or [longest]
            sizes[max(others, key=sizes.__getitem__)] //= 2
        return sizes

    def window(self, size: int) -> int:
        """Mostly small, but up to the whole axis."""
        return self.integer(1, size if self.sometimes(3) else min(size, 5))

    def stride(self, window: int) -> int:
        return self.pick(1, 1, 2, window, window, 3, window + 1)  # type: ignore[no-any-return]

    def values(self, shape: Sequence[int], dtype: DType, tame: bool = False) -> NDArray:
        """A background with a few extreme elements. `tame` floats have exact small powers."""
        extremes, size = self._extremes(dtype, tame), math.prod(shape)
        background = self.pick("ramp", "noise", "noise", "ties", "constant", "extremes", *["large"] * (not tame))
        rng = np.random.default_rng(self.integer(0, 1 << 16) if background not in ("ramp", "constant") else 0)
        if background == "ramp":
            elements = (np.arange(size) % (8 if tame else 100) + 1).astype(dtype)
        elif background == "constant":
            # A window that holds nothing but an infinity shows what a maximum or a minimum starts from.
            elements = np.full(
                size, self.pick(*extremes, *[each for each in extremes if abs(each) == np.inf] * 4), dtype
            )
        elif background == "extremes":
            elements = rng.choice(np.array(extremes, dtype), size)
        elif background == "ties" or dtype.kind == "b":
            elements = rng.integers(0, 3 - (dtype.kind == "b"), size).astype(dtype)
        elif kind_of(dtype) != "f":
            elements = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, endpoint=True)
        elif tame:
            elements = (rng.integers(-8, 32, size) / 4).astype(dtype)
        else:
            floats = rng.standard_normal(size) if background == "noise" else rng.uniform(2e4, 6e4, size)
            elements = floats.astype(dtype)
        for _ in range(self.integer(0, 3) if size else 0):
            elements[self.integer(0, size - 1)] = self.pick(*extremes)
        if dtype.kind == "b" and self.sometimes():
            # A bool is true whatever its byte. Pillow's masks hold 255.
            elements = (elements.view(np.uint8) * rng.choice(np.array([2, 128, 255], np.uint8), size)).view(bool)
        return elements.reshape(shape)

    def _extremes(self, dtype: DType, tame: bool) -> list[Any]:
        if dtype.kind == "b":
            return [False, True]
        if kind_of(dtype) != "f":
            info = np.iinfo(dtype)
            return [0, 1, info.max, info.min, info.max - 1, info.min + 1]
        element = ElementType.of(dtype)
        subnormal = element.least_normal * element.epsilon, -element.least_normal / 2
        wild = [element.greatest, -element.greatest, *subnormal, 0.1]
        not_finite = [-np.inf, np.nan, np.inf, -np.nan] * (not self.options.finite)
        return [0.0, 1.0, -1.0, -0.0, *not_finite, *wild * (not tame)]

    def array(self, shape: Sequence[int], dtype: DType | None = None, tame: bool = False) -> NDArray:
        x = self.values(shape, dtype or self.dtype(), tame)
        layout = self.pick("C", "C", "C", "permuted", "permuted", "strided", "swapped") if self.options.layouts else "C"
        if layout == "permuted":
            order = self.permutation(x.ndim)
            return x.transpose(order).copy().transpose(np.argsort(order).tolist())
        if layout == "strided" and x.ndim:
            return np.repeat(x[::-1], 2, -1).copy()[::-1][..., ::2]
        return x.astype(x.dtype.newbyteorder()) if layout == "swapped" else x


Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Strategy = Callable[[Maker], Arguments]


def given(**settings: tuple[Any, Any]) -> dict[str, Any]:
    """Of (value, default) pairs, the values that differ. One value stands for a list of equal ones."""
    values = {name: (short(value), default) for name, (value, default) in settings.items()}
    return {name: value for name, (value, default) in values.items() if value != default}


def short(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return value[0] if len(set(value)) == 1 and isinstance(value[0], int) else tuple(value)
