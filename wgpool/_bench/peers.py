"""The rows in other libraries. Each is left to its own default border rule.

A peer's function takes a workload and its arrays. It gives the call to time and the wait for its end, or None if the
library has no such call. It runs in the peer's own process, and only that imports the library.
"""

import functools
import math
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .._form import NDArray
from . import npp, software_rows
from .timing import Call
from .workload import Workload, ball, on_the_cpu

Timed = tuple[Call, Call] | None
# pyclesperanto sorts a window in an array of this length, and does not check that it fits.
MOST_CLESPERANTO_TAPS = 1000
_IN_TORCH: dict[str, Callable[..., Any]] = {
    "sum_labels": lambda torch, x, labels, index: torch.bincount(labels.ravel(), x.ravel()),
    "zoom": lambda torch, x, zoom, order: torch.nn.functional.interpolate(
        x[None, None], scale_factor=zoom, mode="bilinear" if order == 1 else "bicubic", align_corners=True
    ),
    "histogram": lambda torch, x: torch.histc(x, 256, 0, 1),
    "nonzero": lambda torch, x: torch.nonzero(x),
    "cumsum_last": lambda torch, x: torch.cumsum(x, 1),
    "cumsum_first": lambda torch, x: torch.cumsum(x, 0),
}


class Peer(NamedTuple):
    name: str
    package: str
    prepare: Callable[[Workload, Sequence[NDArray]], Timed]
    takes: Callable[[str, Workload], object]  # whether it is tried on a row of a group

    @property
    def is_installed(self) -> bool:
        return find_spec(self.package) is not None and (self.name != "npp" or npp.find_library("nppif") is not None)


def _at_once(call: Call | None) -> Timed:
    """For a call that returns when its work is done."""
    return (call, lambda: None) if call else None


def _torch(
    workload: Workload, arrays: Sequence[NDArray], module: str = "torch.nn.functional", compiled: bool = False
) -> Timed:
    torch, functions, name = import_module("torch"), import_module(module), workload.short_name
    function: Callable[..., Any]
    if name.startswith("global"):
        adaptive = getattr(functions, f"adaptive_{name[7:10]}_pool{arrays[0].ndim - 2}d")
        function = functools.partial(adaptive, output_size=1)
    elif name == "pad":
        widths = [width for pair in workload.args[0][:1:-1] for width in pair]
        mode = (*workload.args, "constant")[1].replace("edge", "replicate")
        function = functools.partial(functions.pad, pad=widths, mode=mode)
    elif name in _IN_TORCH:
        function = functools.partial(_IN_TORCH[name], torch, **workload.kwargs)
    elif hasattr(functions, name):
        function = workload.bound(functions)
    else:
        return None
    if not torch.cuda.is_available():
        return None
    if workload.from_host:
        return _at_once(lambda: function(torch.from_numpy(arrays[0]).cuda()).cpu().numpy())
    # PyTorch takes a bfloat16 from numpy only as bits.
    x, *others = (torch.from_numpy(x.view(f"i{x.itemsize}")).view(getattr(torch, x.dtype.name)).cuda() for x in arrays)
    if workload.backward:
        y = function(x.requires_grad_(), *others)
        backward = functools.partial(torch.autograd.grad, y, x, torch.randn_like(y), retain_graph=True)
        return backward, torch.cuda.synchronize
    if compiled:
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False)
    return functools.partial(function, x, *others), torch.cuda.synchronize


def _in_cupy(workload: Workload) -> tuple[Any, dict[str, Any]]:
    """CuPy, and the keywords with its arrays."""
    cupy = import_module("cupy")
    cupy.get_default_memory_pool().free_all_blocks()
    kwargs = {name: x for name, x in workload.kwargs.items() if name != "nodata"}
    return cupy, {name: cupy.asarray(x) if isinstance(x, np.ndarray) else x for name, x in kwargs.items()}


def _cupy(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    (cupy, kwargs), filters, name = _in_cupy(workload), import_module("cupyx.scipy.ndimage"), workload.short_name
    function: Callable[..., Any]
    if name == "downsample":
        blocks = [each for size in arrays[0].shape for each in (size // 2, 2)]
        function = lambda x: getattr(x.reshape(blocks), workload.args[1])((1, 3, 5))  # noqa: E731
    elif name == "tophat":
        function = functools.partial(filters.white_tophat, **kwargs)
    elif callable(workload.function):
        function = functools.partial(workload.function, filters)
    else:  # CuPy iterates only by brute force
        kwargs |= {"brute_force": True} if "iterations" in kwargs else {}
        function = functools.partial(getattr(filters, name), **kwargs)
    if workload.from_host:
        return _at_once(lambda: function(cupy.asarray(arrays[0])).get())
    return functools.partial(function, *map(cupy.asarray, arrays)), cupy.cuda.runtime.deviceSynchronize


def _cucim_job(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    """It has no watershed."""
    cupy, modules = _in_cupy(workload)[0], {"ndimage": "cupyx.scipy.ndimage", "skimage": "cucim.skimage"}
    function = workload.bound(SimpleNamespace(**{name: import_module(own) for name, own in modules.items()}))
    if workload.short_name in ("watershed", "nuclei"):
        return None
    if workload.from_host:
        return _at_once(lambda: function(*map(cupy.asarray, arrays)).get())
    return functools.partial(function, *map(cupy.asarray, arrays)), cupy.cuda.runtime.deviceSynchronize


def _cucim(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    if callable(workload.function):
        return _cucim_job(workload, arrays)
    filters, morphology = (import_module(f"cucim.skimage.{name}") for name in ("filters", "morphology"))
    cupy, kwargs = _in_cupy(workload)
    x, footprint = cupy.asarray(arrays[0]), kwargs.get("footprint", workload.slides and workload.window())
    measure, distances = map(import_module, ("cucim.skimage.measure", "cucim.core.operations.morphology"))
    call = {
        "label": lambda: measure.label(x, connectivity=1),
        "distance_transform_edt": lambda: distances.distance_transform_edt(x, float64_distances=False),
        "gaussian_filter": lambda: filters.gaussian(x, sigma=kwargs["sigma"]),
        "maximum_filter": lambda: morphology.dilation(x, footprint),
        "white_tophat": lambda: morphology.white_tophat(x, footprint),
        "median_filter": lambda: filters.median(x, footprint),
        "percentile_filter": lambda: filters.rank.percentile(
            x, footprint, p0=kwargs["percentile"] / 100, cast_to_uint8=False
        ),
    }.get(workload.short_name)
    return (call, cupy.cuda.runtime.deviceSynchronize) if call else None


def _clesperanto() -> Any:
    cle = import_module("pyclesperanto")
    if "cuda" in cle.list_available_backends():
        cle.select_backend("cuda")
    cle.wait_for_kernel_to_finish(True)
    return cle


def _pyclesperanto_objects(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    """The rows that it has a like of. It has no splines and no exact distances."""
    if workload.name not in ("label-blobs", "label-3d", "rotate-1", "affine-3d-1"):
        return None
    cle, angles = _clesperanto(), {"angle_z": 30} if arrays[0].ndim == 2 else {"angle_x": 5, "angle_z": 12}
    x = cle.push(arrays[0].view(np.uint8) if workload.dtype == "bool" else arrays[0])
    if workload.short_name == "label":
        return _at_once(lambda: cle.connected_component_labeling(x, connectivity="sphere"))
    return _at_once(lambda: cle.rotate(x, interpolate=True, **angles))


def _pyclesperanto(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    if not workload.slides:
        return _pyclesperanto_objects(workload, arrays)
    name, kwargs, sides, ndim = workload.short_name, workload.kwargs, workload.window(), len(workload.shape)
    function = {
        "gaussian_filter": "gaussian_blur",
        "correlate": "convolve",
        "maximum_filter": "maximum_filter",
        "white_tophat": "top_hat",
        "median_filter": "median" if math.prod(sides) <= MOST_CLESPERANTO_TAPS else None,
    }.get(name)
    is_round = "footprint" in kwargs
    if not function or (is_round and not np.array_equal(kwargs["footprint"], ball(sides[0] // 2, ndim))):
        return None
    cle = _clesperanto()
    out = cle.create_like(x := cle.push(arrays[0]))
    # It takes the axes in the order x, y, z.
    if name == "correlate":
        arguments = [cle.push(kwargs["weights"]), out]
    elif name == "gaussian_filter":
        arguments = [out, *[kwargs["sigma"]] * ndim, *[0] * (3 - ndim)]
    else:
        arguments = [out, *(side // 2 for side in sides[::-1]), *[0] * (3 - ndim), "sphere" if is_round else "box"]
    return _at_once(lambda: getattr(cle, function)(x, *arguments))


def _scipy(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    package = on_the_cpu() if callable(workload.function) else import_module("scipy")
    return _at_once(functools.partial(workload.bound(package), *arrays))


def _opencv(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    cv2, (x,), sides = import_module("cv2"), arrays, workload.window()
    footprint = workload.kwargs.get("footprint", np.ones(sides)).astype(np.uint8)
    calls = {
        "median_filter": lambda: cv2.medianBlur(x, sides[0]),
        "uniform_filter": lambda: cv2.blur(x, sides, borderType=cv2.BORDER_REFLECT),
        "maximum_filter": lambda: cv2.dilate(x, footprint, borderType=cv2.BORDER_REFLECT),
        "downsample": lambda: cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    }
    return _at_once(calls.get(workload.short_name) if x.ndim == 2 else None)


def _skimage(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    return _at_once(lambda: import_module("skimage.measure").block_reduce(*arrays, 2, getattr(np, workload.args[1])))


def _tinybrain(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    tinybrain, (x,) = import_module("tinybrain"), arrays
    pool = tinybrain.downsample_with_averaging if workload.args[1] == "mean" else tinybrain.downsample_with_max_pooling
    # It wants Fortran order, and three axes.
    return _at_once(functools.partial(pool, x.T.reshape(*x.T.shape, *[1] * (3 - x.ndim)), (2, 2, x.ndim - 1)))


def _bottleneck(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    return _at_once(functools.partial(import_module("bottleneck").move_median, *arrays, workload.kwargs["window"]))


def _transfers(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    """wgpool's own upload and download, with no kernel between them."""
    return _at_once(lambda: import_module("wgpool").to_device(*arrays).numpy())


def _bare_wgpu(workload: Workload, arrays: Sequence[NDArray]) -> Timed:
    """The least that wgpu allows: a write, one dispatch and a read-back, with every object kept."""
    gpu, (x,) = import_module("wgpool").default_device().wgpu_device, arrays
    code = """@group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) { x[id.x] += 1.0; }"""
    pipeline = gpu.create_compute_pipeline(layout="auto", compute={"module": gpu.create_shader_module(code=code)})
    buffer = gpu.create_buffer(size=x.nbytes, usage="STORAGE|COPY_SRC|COPY_DST")
    staging = gpu.create_buffer(size=x.nbytes // 4, usage="MAP_READ|COPY_DST")
    entries = [{"binding": 0, "resource": buffer}]
    group = gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def trip() -> None:
        gpu.queue.write_buffer(buffer, 0, x)
        encoder = gpu.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(x.size // 64)
        compute.end()
        encoder.copy_buffer_to_buffer(buffer, 0, staging, 0, staging.size)
        gpu.queue.submit([encoder.finish()])
        staging.map_sync("READ")
        staging.read_mapped()
        staging.unmap()

    return _at_once(trip)


def _is_pool(group: str, row: Workload) -> bool:
    is_pool = "pool" in row.short_name and row.function != "roi_pool"
    return (is_pool or row.function == "pad") and "round-trip" not in row.name


def _is_beside_transfers(row: Workload) -> bool:
    return row.name.startswith(("host-filter", "host-tophat"))


def _is_gpu_filter(group: str, row: Workload) -> bool:
    return group in ("ndimage", "objects") and not row.from_host


def _is_cpu_filter(group: str, row: Workload) -> bool:
    return group == "host" and row.is_filter and not _is_beside_transfers(row)


def _is_for_scipy(group: str, row: Workload) -> bool:
    return row.from_host and (row.is_filter or group == software_rows.GROUP) and not _is_beside_transfers(row)


def _is_for_cucim(group: str, row: Workload) -> bool:
    return _is_gpu_filter(group, row) or group in ("skimage", "sweep of objects")


def _is_cpu_downsample(group: str, row: Workload) -> bool:
    return row.from_host and row.function == "downsample"


def _is_for_cupy(group: str, row: Workload) -> bool:
    return (
        group in ("boxes", "fused", "numpy", "sweep of ndimage")
        or _is_gpu_filter(group, row)
        or (group == "sweep of objects" and row.is_filter)
        or _is_beside_transfers(row)
    )


def _is_for_torch(group: str, row: Workload) -> bool:
    return _is_pool(group, row) or (row.short_name in _IN_TORCH and group != "hard")


def _is_compiled(group: str, row: Workload) -> bool:
    return group == "pooling" and _is_pool(group, row) and not row.backward


_torchvision = functools.partial(_torch, module="torchvision.ops")
PEERS = (
    Peer("torch", "torch", _torch, _is_for_torch),
    Peer("torch.compile", "torch", functools.partial(_torch, compiled=True), _is_compiled),
    Peer("torchvision", "torchvision", _torchvision, lambda _, row: "roi" in row.name),
    Peer("cupy", "cupy", _cupy, _is_for_cupy),
    Peer("cucim", "cucim", _cucim, _is_for_cucim),
    Peer("pyclesperanto", "pyclesperanto", _pyclesperanto, _is_gpu_filter),
    Peer("npp", "cupy", npp.prepare, lambda group, row: _is_gpu_filter(group, row) and row.slides),
    Peer("scipy", "scipy", _scipy, _is_for_scipy),
    Peer("opencv", "cv2", _opencv, lambda *row: _is_cpu_filter(*row) or _is_cpu_downsample(*row)),
    Peer("scikit-image", "skimage", _skimage, _is_cpu_downsample),
    Peer("tinybrain", "tinybrain", _tinybrain, _is_cpu_downsample),
    Peer("bottleneck", "bottleneck", _bottleneck, lambda _, row: row.from_host and row.function == "rolling"),
    Peer("to_device + numpy", "wgpu", _transfers, lambda _, row: row.name.startswith("host-filter")),
    Peer("bare wgpu", "wgpu", _bare_wgpu, lambda _, row: row.name == "small-round-trip"),
)
SCIPY_WITHOUT_A_GPU = Peer("scipy", "scipy", _scipy, lambda group, _: group == software_rows.GROUP)
