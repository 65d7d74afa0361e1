"""The filters in NPP, the image library of NVIDIA's CUDA toolkit. CuPy holds the arrays.

NPP has no border rule here: it reads beyond the image, so the image is padded before the timing starts.
"""

import ctypes
import ctypes.util
import functools
import importlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._form import NDArray
from .workload import Workload

FUNCTIONS = "gaussian_filter", "correlate", "maximum_filter", "white_tophat", "median_filter"
TYPE_NAMES = {"uint8": "8u", "uint16": "16u", "float32": "32f"}
# The padding is a multiple of this many elements, which keeps the rows of the image aligned.
ALIGNMENT = 64


def _ints(*names: str) -> list[tuple[str, Any]]:
    return [(name, ctypes.c_int) for name in names]


class _Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = _ints("x", "y")


class _Context(ctypes.Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        *_ints("device", "processors", "processor_threads", "block_threads"),
        ("block_shared_bytes", ctypes.c_size_t),
        *_ints("major", "minor", "stream_flags", "reserved"),
    )


def find_library(name: str) -> str | None:
    """Looks in the CUDA toolkit, and then wherever the system keeps its libraries."""
    nvcc = shutil.which("nvcc")
    roots = os.getenv("CUDA_PATH"), os.getenv("CUDA_HOME"), nvcc and Path(nvcc).resolve().parents[1], "/usr/local/cuda"
    for root in filter(None, roots):
        if found := sorted(Path(root, "lib64").glob(f"lib{name}.so*")):
            return str(found[0])
    return ctypes.util.find_library(name)


@functools.cache
def _libraries() -> list[ctypes.CDLL]:
    """The core, which the others need, the filters and the morphology."""
    return [ctypes.CDLL(find_library(name) or name, ctypes.RTLD_GLOBAL) for name in ("nppc", "nppif", "nppim")]


def _context(cupy: Any) -> _Context:
    device = cupy.cuda.Device()
    names = "MultiProcessorCount", "MaxThreadsPerMultiProcessor", "MaxThreadsPerBlock", "MaxSharedMemoryPerBlock"
    capability = divmod(int(device.compute_capability), 10)
    return _Context(None, device.id, *(device.attributes[name] for name in names), *capability, 0, 0)


def _step(cupy: Any, name: str, dtype: str, *arguments: Any) -> Callable[[], None]:
    """One call into NPP. CuPy's arrays among the arguments are passed as pointers."""
    symbol = f"nppi{name}_{TYPE_NAMES[dtype]}_C1R_Ctx"
    function = getattr(_libraries()[2 if name in ("Erode", "Dilate") else 1], symbol)
    passed = [ctypes.c_void_p(each.data.ptr) if isinstance(each, cupy.ndarray) else each for each in arguments]
    passed.append(_context(cupy))

    def call(_kept_alive: Any = arguments) -> None:
        if status := function(*passed):
            raise RuntimeError(f"{symbol} gave the status {status}")

    return call


def _steps(cupy: Any, workload: Workload, x: NDArray) -> list[Callable[[], Any]]:
    name, (height, width) = workload.short_name, workload.window()
    top, left = ((halo // ALIGNMENT + 1) * ALIGNMENT for halo in workload.reach())
    padded = cupy.asarray(np.pad(x, ((top, top), (left, left)), "symmetric"))
    between, out = cupy.zeros_like(padded), cupy.empty(x.shape, x.dtype)
    size, anchor = _Pair(width, height), _Pair(width // 2, height // 2)

    def image(array: Any, rows: int = 0, columns: int = 0) -> Any:
        """The image within a padded array, with this much of the padding."""
        return array[top - rows : rows - top, left - columns : columns - left]

    def step(function: str, source: Any, sink: Any, *arguments: Any) -> Callable[[], None]:
        images = source, source.strides[0], sink, sink.strides[0], _Pair(*sink.shape[::-1])
        return _step(cupy, function, workload.dtype, *images, *arguments)

    if name == "correlate":
        # NPP convolves, so it takes the weights in reverse.
        weights = cupy.asarray(workload.kwargs["weights"][::-1, ::-1].copy())
        return [step("Filter", image(padded), out, weights, size, anchor)]
    if name == "gaussian_filter":
        bell = np.exp(-0.5 * ((np.arange(width) - anchor.x) / workload.kwargs["sigma"]) ** 2)
        line = cupy.asarray((bell / bell.sum()).astype(np.float32)), width, anchor.x
        return [
            step("FilterRow", image(padded, anchor.y), image(between, anchor.y), *line),
            step("FilterColumn", image(between), out, *line),
        ]
    if name == "median_filter":
        nbytes = ctypes.c_uint()
        _step(cupy, "FilterMedianGetBufferSize", workload.dtype, _Pair(*x.shape[::-1]), size, ctypes.byref(nbytes))()
        return [step("FilterMedian", image(padded), out, size, anchor, cupy.empty(max(nbytes.value, 1), np.uint8))]
    mask = cupy.asarray(workload.kwargs.get("footprint", np.ones((height, width))).astype(np.uint8)), size, anchor
    if name == "maximum_filter":
        return [step("Dilate", image(padded), out, *mask)]
    return [
        step("Erode", image(padded, anchor.y, anchor.x), image(between, anchor.y, anchor.x), *mask),
        step("Dilate", image(between), out, *mask),
        lambda: cupy.subtract(image(padded), out, out=out),
    ]


def prepare(workload: Workload, arrays: Sequence[NDArray]) -> tuple[Callable[[], Any], Callable[[], Any]] | None:
    if arrays[0].ndim != 2 or workload.short_name not in FUNCTIONS:
        return None
    cupy = importlib.import_module("cupy")
    cupy.get_default_memory_pool().free_all_blocks()
    steps = _steps(cupy, workload, arrays[0])
    return lambda: [step() for step in steps], cupy.cuda.runtime.deviceSynchronize
