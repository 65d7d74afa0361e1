"""The fixed workloads. Each shape stands for a regime."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._form import NDArray, kind_of, supported


@dataclass(frozen=True)
class Workload:
    name: str
    shape: tuple[int, ...]
    dtype: str
    function: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    channels_last: bool = False  # in memory; the shape stays (N, C, ...)
    backward: bool = False
    target_us: float | None = None
    target_x_floor: float | None = None

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * supported(self.dtype).itemsize

    def bound(self, module: Any) -> Callable[[Any], Any]:
        function, args, kwargs = operator.attrgetter(self.function)(module), self.args, self.kwargs
        return lambda x: function(x, *args, **kwargs)

    def cut_to(self, nbytes: int) -> "Workload":
        """With its outer axes halved until it fits."""
        shape = list(self.shape)
        for axis in range(max(len(shape) - 2, 2)):
            while math.prod(shape) * supported(self.dtype).itemsize > nbytes and shape[axis] > (
                1 if len(shape) > 3 else 16
            ):
                shape[axis] //= 2
        return replace(self, shape=tuple(shape))

    def input(self) -> NDArray:
        if not self.channels_last:
            return random(self.shape, self.dtype)
        return np.moveaxis(random((self.shape[0], *self.shape[2:], self.shape[1]), self.dtype), -1, 1)

    def __str__(self) -> str:
        parts = [f"{'x'.join(map(str, self.shape))} {self.dtype}{' channels last' * self.channels_last}"]
        parts += [*map(repr, self.args), *(f"{name}={_brief(value)}" for name, value in self.kwargs.items())]
        return f"{'gradient of ' * self.backward}{self.function}({', '.join(parts)})"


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


_STEM = Workload("stem", (128, 64, 112, 112), "float32", "max_pool2d", (3, 2, 1))
_INCEPTION = Workload("inception", (256, 288, 35, 35), "float32", "avg_pool2d", (3, 1, 1))
POOLING = (
    _STEM,
    Workload("stem-half", (256, 64, 112, 112), "float16", "max_pool2d", (3, 2, 1), channels_last=True),
    Workload("vgg", (32, 64, 224, 224), "float32", "max_pool2d", (2,)),
    _INCEPTION,
    Workload("spp", (256, 512, 20, 20), "float32", "max_pool2d", (13, 1, 6)),
    Workload("global", (1024, 2048, 7, 7), "float32", "global_avg_pool"),
    Workload("global-half", (128, 96, 112, 112), "float16", "global_avg_pool", channels_last=True),
    Workload("psp", (16, 2048, 65, 65), "float32", "adaptive_avg_pool2d", (6,)),
    Workload("unet3d", (2, 32, 128, 128, 128), "float32", "max_pool3d", (2,)),
    Workload("audio", (64, 1024, 1500), "float32", "avg_pool1d", (2,)),
    Workload("pad", (128, 64, 112, 112), "float32", "pad", (((0, 0), (0, 0), (0, 0), (3, 0)),)),
    Workload("shift", (128, 64, 112, 115), "float32", "tensor_shift", (3,)),
    replace(_STEM, name="stem-backward", backward=True),
    replace(_INCEPTION, name="inception-backward", backward=True),
)
# Its rows of results have an odd length, so every other one starts within a word.
_ODD = Workload("odd-half", (128, 64, 110, 110), "float16", "max_pool2d", (3, 2, 1))
# The rows of float16 again, which should take the same time. They need ml_dtypes.
BFLOAT16 = tuple(
    replace(each, name=each.name.replace("half", "bfloat16"), dtype="bfloat16")
    for each in (*POOLING, _ODD)
    if each.dtype == "float16"
)
FILTERS = (
    *(
        Workload(f"{name}-{size}", (8192, 8192), "float32", f"ndimage.{function}_filter", (size,))
        for name, function in (("max", "maximum"), ("mean", "uniform"))
        for size in (31, 101)
    ),
    Workload("volume", (512, 512, 1024), "uint16", "downsample", (2, "max")),
    Workload("volume-std", (512, 512, 1024), "uint16", "downsample", (2, "std")),
)
# Windows that slide by one element, on elements of one or two bytes. Most rows are of odd width, which is the harder
# case.
NARROW = (
    *(
        Workload(f"{name}-{suffix}", shape, dtype, f"ndimage.{function}_filter", (size,), target_x_floor=target)
        for suffix, shape, dtype, size, target in (
            ("3-u8", (8191, 16383), "uint8", 3, 2.5),
            ("15-u8", (8191, 16383), "uint8", 15, 2.5),
            ("15-u8-even", (8192, 16384), "uint8", 15, 2.5),
            ("15-u8-stack", (512, 511, 511), "uint8", (1, 15, 15), 2.5),
            ("15-i8", (8191, 16383), "int8", 15, 2.5),
            ("15-u16", (8191, 8191), "uint16", 15, 2),
            ("15-i16", (8191, 8191), "int16", 15, 2),
            ("15-f16", (8191, 8191), "float16", 15, 2),
            ("15-rgb", (6000, 8000, 3), "uint8", (15, 15, 1), 2.5),
            ("15-u8-last", (64, 112, 112, 128), "uint8", (1, 15, 15, 1), 2.5),
            ("101-rgb", (6000, 8000, 3), "uint8", (101, 101, 1), 8),
        )
        for name, function in (("max", "maximum"), ("mean", "uniform"))
    ),
    *(
        Workload(
            f"{name}-{size}-{suffix}", shape, "float16", function, (size, 1, size // 2), {}, last, target_x_floor=2
        )
        for suffix, shape, size, last in (
            ("planes", (64, 64, 127, 127), 7, False),
            ("planes", (64, 64, 127, 127), 15, False),
            ("last", (256, 512, 20, 20), 13, True),
            ("last", (32, 128, 112, 112), 15, True),
        )
        for name, function in (("max", "max_pool2d"), ("mean", "avg_pool2d"))
    ),
    _ODD,
)
GRADIENTS = tuple(
    Workload(f"grad-{name}{half}{last}", shape, dtype, function, args, {}, bool(last), True, target_x_floor=2.5)
    for name, shape, function, args in (
        ("max-3", (128, 64, 112, 112), "max_pool2d", (3, 1, 1)),
        ("max-5", (128, 64, 112, 112), "max_pool2d", (5, 1, 2)),
        ("max-3-odd", (256, 288, 35, 35), "max_pool2d", (3, 1, 1)),
        ("max-5-wide", (8, 48, 501, 501), "max_pool2d", (5, 1, 2)),
        ("sppf", (256, 512, 20, 20), "max_pool2d", (5, 1, 2)),
        ("spp", (256, 512, 20, 20), "max_pool2d", (13, 1, 6)),
        ("max-7", (128, 64, 112, 112), "max_pool2d", (7,)),
        ("gmax-7", (1024, 2048, 7, 7), "global_max_pool", ()),
        ("gmax-56", (128, 256, 56, 56), "global_max_pool", ()),
        ("gavg-7", (1024, 2048, 7, 7), "global_avg_pool", ()),
        ("gavg-56", (128, 256, 56, 56), "global_avg_pool", ()),
        ("psp", (16, 2048, 65, 65), "adaptive_avg_pool2d", (6,)),
        ("psp-max", (16, 2048, 65, 65), "adaptive_max_pool2d", (6,)),
    )
    for last in ("", "-last")
    for half, dtype in (("", "float32"), ("-half", "float16"))
)
# The regimes that are known to be far from the floor.
SLOW = (
    Workload("max-5-volume", (512, 511, 511), "uint8", "ndimage.maximum_filter", (5,)),
    Workload("mean-5-volume", (512, 511, 511), "uint8", "ndimage.uniform_filter", (5,)),
    Workload("small-bins", (64, 512, 45, 45), "float32", "adaptive_avg_pool2d", (16,)),
    Workload("std-15-u16", (64, 64, 128, 128), "uint16", "focal", ("std", (1, 1, 15, 15))),
    Workload("grad-spp-odd-half", (256, 512, 19, 19), "float16", "max_pool2d", (13, 1, 6), backward=True),
    Workload("grad-max-7-by-2", (128, 64, 112, 112), "float32", "max_pool2d", (7, 2, 3), backward=True),
    Workload("grad-max-7-by-2-half", (128, 64, 112, 112), "float16", "max_pool2d", (7, 2, 3), backward=True),
)
