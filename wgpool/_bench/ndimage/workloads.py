"""The fixed workloads of the filters, and the times that they should take on an NVIDIA H100."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._form import NDArray
from ..workloads import Workload

IMAGE, LARGE_IMAGE, VOLUME = (4096, 4096), (8192, 8192), (256, 512, 512)
RANKS = "median_filter", "percentile_filter", "rank_filter"


def ball(radius: int, ndim: int = 2) -> NDArray:
    """The footprint of the elements within `radius` of the centre. In two dimensions it is a disk."""
    return np.asarray(((np.indices((2 * radius + 1,) * ndim) - radius) ** 2).sum(0) <= radius**2)


def dense_weights(shape: tuple[int, ...]) -> NDArray:
    """Positive weights that sum to 1, and have no zero, symmetry or factors that would save work."""
    weights = np.random.default_rng(0).uniform(0.5, 1.5, shape)
    return np.asarray(weights / weights.sum(), np.float32)


def filter_call(
    name: str, shape: tuple[int, ...], dtype: str, function: str, target_us: float | None = None, **kwargs: Any
) -> Workload:
    """Every argument goes by its name, so that the checks and the peers can look it up."""
    return Workload(name, shape, dtype, f"ndimage.{function}", kwargs=kwargs, target_us=target_us)


def function_name(workload: Workload) -> str:
    return workload.function.removeprefix("ndimage.")


def window(workload: Workload) -> tuple[int, ...]:
    """The sides of the box that one pass of the filter reads for each element."""
    kwargs, ndim = workload.kwargs, len(workload.shape)
    arrays = [value for value in kwargs.values() if isinstance(value, np.ndarray)]
    if arrays:
        sides = np.array(arrays[0].shape)
    elif "sigma" in kwargs:
        sides = 2 * (4 * np.array(kwargs["sigma"]) + 0.5).astype(int) + 1
    else:
        sides = np.array(kwargs.get("size", 3))
    if workload.function.endswith("1d"):
        sides = np.where(np.arange(ndim) == kwargs["axis"], sides, 1)
    return tuple(np.broadcast_to(sides, ndim).tolist())


def reach(workload: Workload) -> tuple[int, ...]:
    """How far from an element, along each axis, lie the elements that its result depends on."""
    passes = 2 if workload.function.endswith(("opening", "closing", "tophat")) else 1
    return tuple(side // 2 * passes * workload.kwargs.get("iterations", 1) for side in window(workload))


def cut_down(workload: Workload) -> Workload:
    """The same call on an array that is little larger than its window, for a software adapter."""
    sides = zip(workload.shape, window(workload), strict=True)
    return replace(workload, shape=tuple(min(side, width + 20) for side, width in sides))


WORKLOADS = (
    filter_call("gauss-2", LARGE_IMAGE, "float32", "gaussian_filter", 270, sigma=2),
    filter_call("gauss-10", LARGE_IMAGE, "float32", "gaussian_filter", 800, sigma=10),
    filter_call("gauss-3d", VOLUME, "float32", "gaussian_filter", 550, sigma=2),
    *(
        filter_call(f"dense-{side}", LARGE_IMAGE, "float32", "correlate", target, weights=dense_weights((side, side)))
        for side, target in ((3, 205), (5, 240), (15, 1000))
    ),
    *(
        filter_call(f"disk-{radius}", IMAGE, dtype, "maximum_filter", target, footprint=ball(radius))
        for radius, dtype, target in ((2, "uint16", 80), (7, "uint16", 120), (25, "uint16", 350), (15, "float32", 220))
    ),
    filter_call("ball-5", VOLUME, "uint16", "maximum_filter", 2000, footprint=ball(5, 3)),
    filter_call("tophat-31", LARGE_IMAGE, "uint16", "white_tophat", 550, size=31),
    *(
        filter_call(f"median-{side}{suffix}", IMAGE, dtype, "median_filter", target, size=side)
        for suffix, dtype in (("", "float32"), ("-u8", "uint8"), ("-u16", "uint16"))
        for side, target in ((3, 70), (5, 200), (7, 450), (9, 1500), (15, 2500), (31, 4500))
    ),
    filter_call("median-101", IMAGE, "uint16", "median_filter", 60_000, size=101),
    filter_call("median-3d-3", VOLUME, "uint16", "median_filter", 1200, size=3),
    filter_call("median-3d-5", VOLUME, "uint16", "median_filter", 20_000, size=5),
    filter_call("median-1d-101", (256, 65536), "float32", "median_filter", 2000, size=(1, 101)),
    filter_call("median-1d-1001", (64, 65536), "float32", "median_filter", 2000, size=(1, 1001)),
    filter_call("percentile-disk-8", IMAGE, "float32", "percentile_filter", 10_000, percentile=90, footprint=ball(8)),
)
