"""One row of the benchmark: a call, its input, and its target."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._form import NDArray, kind_of, supported

RANKS = "median_filter", "percentile_filter", "rank_filter"
BLOCK_SIDE = 23


@dataclass(frozen=True)
class Workload:
    name: str
    shape: tuple[int, ...]
    dtype: str
    # A path under `wgpool`, or a function which takes a module of filters and then the arrays. If the row has
    # `verify`, it takes instead a package with `ndimage` and `skimage`.
    function: str | Callable[..., Any]
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    channels_last: bool = False  # in memory; the shape stays (N, C, ...)
    backward: bool = False
    eager: bool = (
        False  # whether a function is numpy code that is not fused. Its whole result is checked against numpy.
    )
    from_host: bool = False  # whether the call is from numpy to numpy, or else on arrays that are on the device
    # Makes all the arrays of the call for a shape, if they are not just one of noise.
    make: Callable[[tuple[int, ...]], list[NDArray]] | None = None
    # Says whether a result is right, given the row and its arrays, if check.py cannot.
    verify: Callable[["Workload", Sequence[NDArray], NDArray], bool] | None = None
    target_us: float | None = None  # these three are for an NVIDIA H100
    target_x_floor: float | None = None
    target_lead: float | None = None  # over the fastest peer

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * supported(self.dtype).itemsize

    @property
    def short_name(self) -> str:
        """The name of its function, without the module."""
        return self.function.rpartition(".")[2] if isinstance(self.function, str) else self.function.__name__

    @property
    def is_filter(self) -> bool:
        """Whether it is a function of `ndimage`. All the arguments of such a row go by name."""
        return isinstance(self.function, str) and self.function.startswith("ndimage.")

    @property
    def is_fused(self) -> bool:
        return callable(self.function) and not self.eager

    @property
    def slides(self) -> bool:
        """Whether it has a window around each element."""
        return not self.verify and (self.is_filter or self.is_fused or self.function in ("rolling", "focal"))

    def bound(self, module: Any) -> Callable[..., Any]:
        """The call in `wgpool`, or in any module with the same names, as a function of the arrays."""
        if callable(self.function):
            return functools.partial(self.function, module if self.verify else module.ndimage)
        function, args, kwargs = operator.attrgetter(self.function)(module), self.args, self.kwargs
        if self.function.startswith("fractional"):
            return lambda x, samples, **options: function(x, *args, _random_samples=samples, **options)
        return lambda *arrays, **options: function(*arrays, *args, **kwargs, **options)

    def inputs(self) -> list[NDArray]:
        """Every process that asks for them gets the same elements."""
        return self.make(self.shape) if self.make else [_input(self.shape, self.dtype, self.channels_last)]

    def window(self) -> tuple[int, ...]:
        """If it `slides`, the sides of the box that one pass reads for each element."""
        kwargs, ndim = self.kwargs, len(self.shape)
        sides = next((value.shape for value in kwargs.values() if isinstance(value, np.ndarray)), None)
        if sides is None and "sigma" in kwargs:
            sides = 2 * (4 * np.array(kwargs["sigma"]) + 0.5).astype(int) + 1
        sides = kwargs.get("size", kwargs.get("window", 3)) if sides is None else sides
        if self.short_name.endswith(("1d", "rolling")):
            sides = np.where(np.arange(ndim) == kwargs["axis"], sides, 1)
        return tuple(np.broadcast_to(sides, ndim).tolist())

    def reach(self) -> tuple[int, ...]:
        """If it `slides`, how far from an element, along each axis, lie the elements that its result depends on."""
        passes = 2 if self.short_name.endswith(("opening", "closing", "tophat", "rolling")) else 1
        return tuple(side // 2 * passes * self.kwargs.get("iterations", 1) for side in self.window())

    def cut_down(self, nbytes: int) -> "Workload":
        """The same call for a software adapter: little larger than its window, or with its outer axes halved."""
        shape = list(self.shape)
        if self.slides:
            shape = [min(side, width + 20) for side, width in zip(shape, self.window(), strict=True)]
        for axis in range(0 if self.slides else max(len(shape) - 2, 2)):
            while math.prod(shape) * supported(self.dtype).itemsize > nbytes and shape[axis] > (1 if shape[3:] else 16):
                shape[axis] //= 2
        return replace(self, shape=tuple(shape), target_us=None, target_x_floor=None, target_lead=None)

    def __str__(self) -> str:
        parts = [f"{'x'.join(map(str, self.shape))} {self.dtype}{' channels last' * self.channels_last}"]
        parts += [*map(repr, self.args), *(f"{name}={_brief(value)}" for name, value in self.kwargs.items())]
        prefix = "gradient of " * self.backward + "fused " * self.is_fused
        return f"{prefix}{self.short_name}({', '.join(parts)})"


def on_the_cpu() -> Any:
    """It stands for `wgpool`, with scipy's `ndimage` and scikit-image."""
    return SimpleNamespace(ndimage=import_module("scipy.ndimage"), skimage=import_module("skimage"))


def filter_call(name: str, shape: tuple[int, ...], dtype: str, function: str, **kwargs: Any) -> Workload:
    fields = {key: kwargs.pop(key) for key in ("from_host", "target_us", "target_x_floor") if key in kwargs}
    return Workload(name, shape, dtype, f"ndimage.{function}", kwargs=kwargs, **fields)


def _brief(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    shape = "x".join(map(str, value.shape))
    return f"{value.sum()} elements of {shape}" if value.dtype == bool else f"{shape} {value.dtype}"


@functools.cache
def _noise(dtype: str) -> NDArray:
    rng, elements = np.random.default_rng(0), 4_000_037
    if kind_of(supported(dtype)) == "f":
        return rng.standard_normal(elements, np.float32).astype(dtype)
    return rng.integers(0, np.iinfo(dtype).max, elements, dtype)  # type: ignore[no-any-return, call-overload, unused-ignore]


def random(shape: tuple[int, ...], dtype: str) -> NDArray:
    """Noise that repeats after a prime number of elements, which is much quicker to make than fresh noise."""
    return np.resize(_noise(dtype), shape)


@functools.lru_cache(maxsize=2)
def _input(shape: tuple[int, ...], dtype: str, channels_last: bool) -> NDArray:
    """Noise, or for bool a mask of blocks with a few specks, because one erosion would leave nothing of noise."""
    if channels_last:
        return np.moveaxis(random((shape[0], *shape[2:], shape[1]), dtype), -1, 1)
    if dtype != "bool":
        return random(shape, dtype)
    mask = random(tuple(side // BLOCK_SIDE + 1 for side in shape), "float32") > -0.5
    for axis, side in enumerate(shape):
        mask = mask.take(np.arange(side) // BLOCK_SIDE, axis)
    return np.asarray(mask ^ (random(shape, "uint16") < 64))


def ball(radius: int, ndim: int = 2) -> NDArray:
    """The footprint of the elements within `radius` of the centre. In two dimensions it is a disk."""
    return np.asarray(((np.indices((2 * radius + 1,) * ndim) - radius) ** 2).sum(0) <= radius**2)


def dense_weights(shape: tuple[int, ...]) -> NDArray:
    """Positive weights that sum to 1, and have no zero, symmetry or factors that would save work."""
    weights = np.random.default_rng(0).uniform(0.5, 1.5, shape)
    return np.asarray(weights / weights.sum(), np.float32)
