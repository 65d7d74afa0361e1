"""The rows for a machine without a GPU. They go from numpy to numpy, beside scipy, and are never cut down."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from .._form import NDArray
from .workload import Workload, filter_call, on_the_cpu

GROUP = "without-a-gpu"
COLUMNS = ["label", "area", "centroid", "intensity_mean"]
# scipy is slower on sides that are powers of two.
IMAGE, VOLUME = (2000, 2003), (150, 160, 170)


def signal_of(own: Any, x: Any) -> Any:
    return own.ndimage.white_tophat(own.ndimage.gaussian_filter(x, 2), 25)


def table_of(own: Any, signal: Any, x: Any) -> Any:
    return own.skimage.measure.regionprops_table(own.ndimage.label(signal > 0.1)[0], x, COLUMNS)


def whole_job(own: Any, x: Any) -> Any:
    """The demo's, with the `ndimage` and the `skimage` of either wgpool or its peers."""
    return table_of(own, signal_of(own, x), x)


def demo_job(own: Any, x: Any) -> Any:
    """A row's result is one array."""
    return whole_job(own, x)["area"]


def _deep_field(shape: tuple[int, ...]) -> list[NDArray]:
    return [import_module("skimage.data").hubble_deep_field().mean(2, np.float32) / np.float32(255)]


def _finds_the_same(row: Workload, arrays: Sequence[NDArray], result: NDArray) -> bool:
    """Rounding decides for an element that lies at the threshold."""
    expected = demo_job(on_the_cpu(), *arrays)
    return bool(abs(len(result) - len(expected)) <= 2 and abs(result.sum() - expected.sum()) <= 2)


ROWS = [
    *(
        replace(row, from_host=True, target_lead=1)
        for row in (
            filter_call("cpu-gauss", IMAGE, "float32", "gaussian_filter", sigma=2),
            filter_call("cpu-gauss-3d", VOLUME, "float32", "gaussian_filter", sigma=2),
            filter_call("cpu-mean-5", IMAGE, "float32", "uniform_filter", size=5),
            filter_call("cpu-mean-15", IMAGE, "float32", "uniform_filter", size=15),
            filter_call("cpu-sobel", IMAGE, "float32", "sobel"),
            filter_call("cpu-tophat", IMAGE, "float32", "white_tophat", size=15),
            filter_call("cpu-dilate", IMAGE, "bool", "binary_dilation"),
        )
    ),
    Workload(
        "cpu-demo",
        (872, 1000),
        "float32",
        demo_job,
        from_host=True,
        make=_deep_field,
        verify=_finds_the_same,
        target_lead=1.5,
    ),
]
