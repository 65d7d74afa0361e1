"""The rows of the benchmark, by group. Each shape stands for a regime."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._form import NDArray
from . import numpy_rows, object_rows, skimage_rows, software_rows
from .numpy_rows import ODD
from .workload import Workload, ball, dense_weights, filter_call, random

IMAGE, LARGE, VOLUME = (4096, 4096), (8192, 8192), (256, 512, 512)
_BOXES = ("max", "maximum_filter"), ("mean", "uniform_filter")


def arithmetic(filters: Any, a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def maximum_less_input(filters: Any, x: Any) -> Any:
    return filters.maximum_filter(x, 3) - x


def tophat(filters: Any, x: Any) -> Any:
    return x - filters.maximum_filter(filters.minimum_filter(x, 31), 31)


def _three_arrays(shape: tuple[int, ...]) -> list[NDArray]:
    return [np.roll(random(shape, "float32"), i, 1) for i in range(3)]


def _with_boxes(least: int, most: int, shape: tuple[int, ...]) -> list[NDArray]:
    """1,000 boxes for 256 channels, anywhere inside their images, with sides of log-uniform length."""
    rng, count = np.random.default_rng(0), 1000 * shape[1] // 256
    sides = np.exp(rng.uniform(np.log(least), np.log(most), (count, 2)))
    starts = rng.random((count, 2)) * (np.array(shape[:1:-1]) - sides)
    boxes = np.column_stack([np.sort(rng.integers(0, shape[0], count)), starts, starts + sides])
    return [random(shape, "float32"), boxes.astype(np.float32)]


def _with_samples(shape: tuple[int, ...]) -> list[NDArray]:
    return [random(shape, "float32"), np.random.default_rng(0).random((*shape[:2], 2), np.float32)]


def _with_gaps(shape: tuple[int, ...]) -> list[NDArray]:
    """One element in a hundred is NaN."""
    return [np.where(random(shape, "uint16") < 655, np.nan, random(shape, "float32"))]


def _thresholded_photograph(shape: tuple[int, ...]) -> list[NDArray]:
    from PIL import Image
    from skimage.data import camera

    enlarged = np.asarray(Image.fromarray(camera().astype(np.float32)).resize(shape, Image.Resampling.BICUBIC))
    return [enlarged > enlarged.mean()]


def _rolling(op: str, window: int, time_first: bool, target: float | None = None, **kwargs: Any) -> Workload:
    name, shape = f"roll-{op}-{window}{'-t0' * time_first}{'-gaps' * bool(kwargs)}", (1024, 65536)
    kwargs |= {"window": window, "axis": 1 - time_first}
    return Workload(name, shape[:: -1 if time_first else 1], "float32", "rolling", (op,), kwargs, target_x_floor=target)


def _roi(name: str, function: str, least: int, most: int, **kwargs: Any) -> Workload:
    """On the finest feature map of a detector, for two images of 800x1216."""
    return Workload(name, (2, 256, 200, 304), "float32", function, (7,), kwargs, make=partial(_with_boxes, least, most))


_STEM = Workload("stem", (128, 64, 112, 112), "float32", "max_pool2d", (3, 2, 1))
_INCEPTION = Workload("inception", (256, 288, 35, 35), "float32", "avg_pool2d", (3, 1, 1))
_POOLING = (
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
_VOLUME = Workload("volume", (512, 512, 1024), "uint16", "downsample", (2, "max"))
_PLACED = (
    _roi("roi-align", "roi_align", 4, 64),
    _roi("roi-pool", "roi_pool", 4, 64),
    Workload("fractional", (64, 64, 112, 112), "float32", "fractional_max_pool2d", (2, 78), make=_with_samples),
)
_SMALL = Workload("small-resident", (1, 4, 32, 32), "float32", "max_pool2d", (2,))
_from_host = partial(filter_call, dtype="float32", from_host=True)

GROUPS: dict[str, list[Workload]] = {}
# The ladder goes first, so that no other row has compiled a median for it.
GROUPS["median-ladder"] = [
    filter_call(f"ladder-{n}", IMAGE, "float32", "median_filter", size=n) for n in range(3, 102, 2)
]
GROUPS["pooling"] = list(_POOLING)
GROUPS["bfloat16"] = [
    replace(each, name=each.name.replace("half", "bfloat16"), dtype="bfloat16")
    for each in (*_POOLING, _ODD)
    if each.dtype == "float16"
]
GROUPS["boxes"] = [
    *(filter_call(f"{name}-{n}", LARGE, "float32", function, size=n) for name, function in _BOXES for n in (31, 101)),
    _VOLUME,
    replace(_VOLUME, name="volume-std", args=(2, "std")),
]
GROUPS["fused"] = [
    Workload("fused-arithmetic", LARGE, "float32", arithmetic, make=_three_arrays),
    Workload("fused-max-3", LARGE, "float32", maximum_less_input),
]
GROUPS["numpy"] = numpy_rows.ROWS
# Windows that slide by one element, on elements of one or two bytes. Most rows are of odd width, the harder case.
GROUPS["narrow"] = [
    *(
        filter_call(f"{name}-{suffix}", shape, dtype, function, size=size, target_x_floor=target)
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
        for name, function in _BOXES
    ),
    *(
        Workload(f"{name}-{n}-{suffix}", shape, "float16", function, (n, 1, n // 2), {}, last, target_x_floor=2)
        for suffix, shape, n, last in (
            ("planes", (64, 64, 127, 127), 7, False),
            ("planes", (64, 64, 127, 127), 15, False),
            ("last", (256, 512, 20, 20), 13, True),
            ("last", (32, 128, 112, 112), 15, True),
        )
        for name, function in (("max", "max_pool2d"), ("mean", "avg_pool2d"))
    ),
    _ODD,
]
GROUPS["gradients"] = [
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
]
# The regimes that are known to be far from the floor.
GROUPS["slow"] = [
    *(filter_call(f"{name}-5-volume", (512, 511, 511), "uint8", function, size=5) for name, function in _BOXES),
    Workload("small-bins", (64, 512, 45, 45), "float32", "adaptive_avg_pool2d", (16,)),
    Workload("std-15-u16", (64, 64, 128, 128), "uint16", "focal", ("std",), {"size": (1, 1, 15, 15)}),
    Workload("grad-spp-odd-half", (256, 512, 19, 19), "float16", "max_pool2d", (13, 1, 6), backward=True),
    replace(_STEM, name="grad-max-7-by-2", args=(7, 2, 3), backward=True),
    replace(_STEM, name="grad-max-7-by-2-half", args=(7, 2, 3), backward=True, dtype="float16"),
]
GROUPS["ndimage"] = [
    filter_call("gauss-2", LARGE, "float32", "gaussian_filter", sigma=2, target_us=270),
    filter_call("gauss-10", LARGE, "float32", "gaussian_filter", sigma=10, target_us=800),
    filter_call("gauss-3d", VOLUME, "float32", "gaussian_filter", sigma=2, target_us=550),
    *(
        filter_call(f"dense-{n}", LARGE, "float32", "correlate", weights=dense_weights((n, n)), target_us=target)
        for n, target in ((3, 205), (5, 240), (15, 1000))
    ),
    *(
        filter_call(f"disk-{radius}", IMAGE, dtype, "maximum_filter", footprint=ball(radius), target_us=target)
        for radius, dtype, target in ((2, "uint16", 80), (7, "uint16", 120), (25, "uint16", 350), (15, "float32", 220))
    ),
    filter_call("ball-5", VOLUME, "uint16", "maximum_filter", footprint=ball(5, 3), target_us=2000),
    filter_call("tophat-31", LARGE, "uint16", "white_tophat", size=31, target_us=550),
    *(
        filter_call(f"median-{n}{suffix}", IMAGE, dtype, "median_filter", size=n, target_us=target)
        for suffix, dtype in (("", "float32"), ("-u8", "uint8"), ("-u16", "uint16"))
        for n, target in ((3, 70), (5, 200), (7, 450), (9, 1500), (15, 2500), (31, 4500))
    ),
    filter_call("median-101", IMAGE, "uint16", "median_filter", size=101, target_us=60_000),
    filter_call("median-3d-3", VOLUME, "uint16", "median_filter", size=3, target_us=1200),
    filter_call("median-3d-5", VOLUME, "uint16", "median_filter", size=5, target_us=20_000),
    filter_call("median-1d-101", (256, 65536), "float32", "median_filter", size=(1, 101), target_us=2000),
    filter_call("median-1d-1001", (64, 65536), "float32", "median_filter", size=(1, 1001), target_us=2000),
    filter_call(
        "percentile-disk-8", IMAGE, "float32", "percentile_filter", percentile=90, footprint=ball(8), target_us=1e4
    ),
    Workload(
        "host-fill-holes", IMAGE, "bool", "ndimage.binary_fill_holes", from_host=True, make=_thresholded_photograph
    ),
]
GROUPS["objects"], GROUPS["hard"] = object_rows.ROWS, object_rows.HARD_ROWS
GROUPS["skimage"] = skimage_rows.ROWS
GROUPS["statistics"] = [
    *(
        _rolling(op, window, time_first, target)
        for op, window, target in (("mean", 101, 1.3), ("std", 101, 2), ("mean", 10_001, 5), ("std", 10_001, 5))
        for time_first in (False, True)
    ),
    *(_rolling(op, 101, False, min_count=1) for op in ("mean", "std")),
    Workload("focal-std-disk-7", LARGE, "float32", "focal", ("std",), {"footprint": ball(7)}, target_x_floor=8),
    replace(
        _rolling("median", 101, False), name="host-roll-median", shape=(256, 65536), from_host=True, target_lead=30
    ),
]
GROUPS["everyday"] = [
    filter_call("erode-5", ODD, "bool", "binary_erosion", iterations=5, target_us=90),
    filter_call("open-disk-7", ODD, "bool", "binary_opening", structure=ball(7), target_us=120),
    Workload("mode-7", ODD, "uint8", "focal", ("mode",), {"size": 7}, target_us=500),
    replace(
        filter_call("gauss-omit", ODD, "float32", "gaussian_filter", sigma=3, nan_policy="omit", target_us=300),
        make=_with_gaps,
    ),
    Workload(
        "roll-std-f64", (3650, 90, 180), "float64", "rolling", ("std",), {"window": 30, "axis": 0}, target_us=1000
    ),
    *(
        Workload(
            f"{name}-{n}-side-{side}",
            ((1 << 20) // side**2, 64, side, side),
            "float16",
            function,
            (n, 1, n // 2),
            target_x_floor=1.5 if n == 3 else 2,
        )
        for side in (41, 71, 99)
        for n in (3, 7)
        for name, function in (("max", "max_pool2d"), ("mean", "avg_pool2d"))
    ),
]
GROUPS["regions"] = [
    *_PLACED,
    _roi("roi-align-2", "roi_align", 4, 64, sampling_ratio=2),
    _roi("roi-align-large", "roi_align", 16, 200),
    *(replace(each, name=f"grad-{each.name}", backward=True) for each in _PLACED),
]
GROUPS["host"] = [
    *(replace(each, name=f"host-{each.name}", from_host=True) for each in (_STEM, _VOLUME)),
    _from_host("host-max-3", IMAGE, function="maximum_filter", size=3),
    _from_host("host-max-31", IMAGE, function="maximum_filter", size=31),
    _from_host("host-mean-31", IMAGE, function="uniform_filter", size=31),
    _from_host("host-disk-15", IMAGE, function="maximum_filter", footprint=ball(15)),
    _from_host("host-median-5", IMAGE, function="median_filter", size=5),
    Workload("host-half", IMAGE, "float32", "downsample", (2, "mean"), from_host=True),
    *(_from_host(f"host-filter-{n}", (n, n), function="maximum_filter", size=31) for n in (2048, 4096, 8192)),
    *(
        Workload(f"host-tophat-{n}", (n, n), "float32", tophat, kwargs={"size": 31}, from_host=True)
        for n in (2048, 4096, 8192)
    ),
    _SMALL,
    replace(_SMALL, name="small-round-trip", from_host=True),
]
GROUPS[software_rows.GROUP] = software_rows.ROWS
ROWS = {row.name: row for group in GROUPS.values() for row in group}
