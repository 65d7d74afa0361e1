"""The filters in CuPy, cuCIM and pyclesperanto.

Each function here takes a workload and its input. It uploads the input, and gives the call to time and the wait for
its end, or None if the library has no such filter. Each library is left to its own default border rule.
"""

import importlib
import importlib.util
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._form import NDArray
from ..workloads import Workload
from . import npp
from .workloads import ball, function_name, window

Call = tuple[Callable[[], Any], Callable[[], Any]]
# pyclesperanto sorts a window in an array of this length, and does not check that it fits.
MOST_CLESPERANTO_ELEMENTS = 1000


class Peer(NamedTuple):
    name: str
    prepare: Callable[[Workload, NDArray], Call | None]
    compiles_for_each_shape: bool = False


def _in_cupy(workload: Workload, x: NDArray) -> tuple[Any, dict[str, Any], Callable[[], Any]]:
    """The input and the keywords as CuPy's arrays, and the wait."""
    cupy = importlib.import_module("cupy")
    cupy.get_default_memory_pool().free_all_blocks()
    kwargs = {
        name: cupy.asarray(each) if isinstance(each, np.ndarray) else each for name, each in workload.kwargs.items()
    }
    return cupy.asarray(x), kwargs, cupy.cuda.runtime.deviceSynchronize


def _cupy(workload: Workload, x: NDArray) -> Call:
    function = getattr(importlib.import_module("cupyx.scipy.ndimage"), function_name(workload))
    array, kwargs, wait = _in_cupy(workload, x)
    if "iterations" in kwargs:
        kwargs["brute_force"] = True  # CuPy has no other way to iterate.
    return lambda: function(array, **kwargs), wait


def _cucim(workload: Workload, x: NDArray) -> Call | None:
    filters, morphology = (importlib.import_module(f"cucim.skimage.{name}") for name in ("filters", "morphology"))
    array, kwargs, wait = _in_cupy(workload, x)
    footprint = kwargs.get("footprint", window(workload))
    call = {
        "gaussian_filter": lambda: filters.gaussian(array, sigma=kwargs["sigma"]),
        "maximum_filter": lambda: morphology.dilation(array, footprint),
        "white_tophat": lambda: morphology.white_tophat(array, footprint),
        "median_filter": lambda: filters.median(array, footprint),
        "percentile_filter": lambda: filters.rank.percentile(
            array, footprint, p0=kwargs["percentile"] / 100, cast_to_uint8=False
        ),
    }.get(function_name(workload))
    return (call, wait) if call else None


def _pyclesperanto(workload: Workload, x: NDArray) -> Call | None:
    name, kwargs, sides = function_name(workload), workload.kwargs, window(workload)
    function = {
        "gaussian_filter": "gaussian_blur",
        "correlate": "convolve",
        "maximum_filter": "maximum_filter",
        "white_tophat": "top_hat",
        "median_filter": "median" if math.prod(sides) <= MOST_CLESPERANTO_ELEMENTS else None,
    }.get(name)
    is_round = "footprint" in kwargs
    if not function or (is_round and not np.array_equal(kwargs["footprint"], ball(sides[0] // 2, x.ndim))):
        return None
    cle = importlib.import_module("pyclesperanto")
    if "cuda" in cle.list_available_backends():
        cle.select_backend("cuda")
    cle.wait_for_kernel_to_finish(True)
    array = cle.push(x)
    out = cle.create_like(array)
    # It takes the axes in the order x, y, z.
    if name == "correlate":
        arguments = [cle.push(kwargs["weights"]), out]
    elif name == "gaussian_filter":
        arguments = [out, *[kwargs["sigma"]] * x.ndim, *[0] * (3 - x.ndim)]
    else:
        arguments = [out, *(side // 2 for side in sides[::-1]), *[0] * (3 - x.ndim), "sphere" if is_round else "box"]
    return lambda: getattr(cle, function)(array, *arguments), lambda: None


CUPY = Peer("cupy", _cupy)
PEERS = CUPY, Peer("cucim", _cucim), Peer("pyclesperanto", _pyclesperanto, True), Peer("npp", npp.prepare)


def is_installed(peer: Peer) -> bool:
    """This imports nothing, because a peer is only ever imported by its own process."""
    if peer.name == "npp":
        return is_installed(CUPY) and npp.find_library("nppif") is not None
    return importlib.util.find_spec(peer.name) is not None
