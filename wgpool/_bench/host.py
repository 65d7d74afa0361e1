"""Times what the host pays: numpy in to numpy out, and the cost of a small call."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray
from .ndimage.workloads import ball
from .peers import cuda_torch, installed, torch_function
from .resident import Bench, check
from .timing import seconds_per_call
from .workloads import FILTERS, POOLING, Workload, random

DISK = ball(15)
_RESIDENT = {each.name: each for each in (*POOLING, *FILTERS)}
_IMAGE = (4096, 4096), "float32"
ROUND_TRIPS = {
    "host-stem": _RESIDENT["stem"],
    "host-max-3": Workload("", *_IMAGE, "ndimage.maximum_filter", (3,)),
    "host-max-31": Workload("", *_IMAGE, "ndimage.maximum_filter", (31,)),
    "host-mean-31": Workload("", *_IMAGE, "ndimage.uniform_filter", (31,)),
    "host-disk-15": Workload("", *_IMAGE, "ndimage.maximum_filter", (), {"footprint": DISK}),
    "host-median-5": Workload("", *_IMAGE, "ndimage.median_filter", (5,)),
    "host-half": Workload("", *_IMAGE, "downsample", (2, "mean")),
    "host-volume": _RESIDENT["volume"],
}
# These are timed beside their own two transfers with no kernel between them, and beside CuPy's round trip.
BESIDE_TRANSFERS = {
    f"host-filter-{side}": Workload("", (side, side), "float32", "ndimage.maximum_filter", (31,))
    for side in (2048, 4096, 8192)
}
NAMES = [*ROUND_TRIPS, *BESIDE_TRANSFERS, "small-resident", "small-round-trip"]
Calls = Iterator[tuple[str, Callable[[], Any]]]


def _cpu_peers(workload: Workload, x: NDArray) -> Calls:
    name, cv2 = workload.function, installed("cv2")
    if name.startswith("ndimage"):
        if installed("scipy.ndimage"):
            yield "scipy", functools.partial(workload.bound(installed("scipy")), x)
        if cv2 and "median" in name:
            yield "opencv", lambda: cv2.medianBlur(x, workload.args[0])
        elif cv2 and "uniform" in name:
            yield "opencv", lambda: cv2.blur(x, workload.args * 2, borderType=cv2.BORDER_REFLECT)
        elif cv2:
            window = np.ones(workload.args * 2, np.uint8) if workload.args else DISK.astype(np.uint8)
            yield "opencv", lambda: cv2.dilate(x, window, borderType=cv2.BORDER_REFLECT)
    elif name == "downsample":
        op = workload.args[1]
        if measure := installed("skimage.measure"):
            yield "scikit-image", lambda: measure.block_reduce(x, 2, getattr(np, op))
        if cv2 and op == "mean":
            yield "opencv", lambda: cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if tinybrain := installed("tinybrain"):
            pool = tinybrain.downsample_with_averaging if op == "mean" else tinybrain.downsample_with_max_pooling
            # It wants Fortran order, and three axes.
            volume = x.T.reshape(*x.T.shape, *[1] * (3 - x.ndim))
            yield "tinybrain", lambda: pool(volume, (2, 2, 2 if x.ndim == 3 else 1))
    elif (torch := cuda_torch()) and (function := torch_function(workload)):
        yield "torch", lambda: function(torch.from_numpy(x).cuda()).cpu().numpy()


def _checked_call(bench: Bench, workload: Workload) -> tuple[Workload, NDArray, Callable[[], Any]]:
    """The workload at the size that will be timed, its input, and the call."""
    workload = workload.cut_to(bench.most_bytes // 8) if bench.most_bytes else workload
    x, ours = workload.input(), replace(workload, kwargs=workload.kwargs | {"device": bench.device})
    call = functools.partial(ours.bound(wgpool), x)
    check(workload, call(), lambda part: workload.bound(wgpool.reference)(x[part]))
    return workload, x, call


def _beside_transfers(bench: Bench, workload: Workload) -> tuple[float, dict[str, float]]:
    workload, x, call = _checked_call(bench, workload)
    seconds = bench.seconds(call)
    others = {"to_device + numpy": bench.seconds(lambda: wgpool.to_device(x, bench.device).numpy())}
    if bench.with_peers and cuda_torch() and installed("cupyx.scipy.ndimage"):
        cupy, filtered = installed("cupy"), workload.bound(installed("cupyx.scipy"))
        others["cupy"] = bench.seconds(lambda: filtered(cupy.asarray(x)).get())
    return seconds, others


def _round_trip(bench: Bench, workload: Workload) -> tuple[float, dict[str, float]]:
    workload, x, call = _checked_call(bench, workload)
    others = _cpu_peers(workload, x) if bench.with_peers else ()
    return bench.seconds(call), {
        name: seconds_per_call(other, warm=bench.warm * (name == "torch")) for name, other in others
    }


def _bare_round_trip(gpu: Any, x: NDArray) -> Callable[[], Any]:
    """The least that wgpu allows: a write, one dispatch and a read-back, with every object kept."""
    code = """@group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) { x[id.x] += 1.0; }"""
    pipeline = gpu.create_compute_pipeline(layout="auto", compute={"module": gpu.create_shader_module(code=code)})
    buffer = gpu.create_buffer(size=x.nbytes, usage="STORAGE|COPY_SRC|COPY_DST")
    staging = gpu.create_buffer(size=x.nbytes // 4, usage="MAP_READ|COPY_DST")
    group = gpu.create_bind_group(
        layout=pipeline.get_bind_group_layout(0), entries=[{"binding": 0, "resource": buffer}]
    )

    def trip() -> Any:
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
        result = staging.read_mapped()
        staging.unmap()
        return result

    return trip


def _small(bench: Bench, resident: bool) -> tuple[float, dict[str, float]]:
    x, device = random((1, 4, 32, 32), "float32"), bench.device
    if not np.array_equal(wgpool.max_pool2d(x, 2, device=device), wgpool.reference.max_pool2d(x, 2)):
        raise wgpool.WgpoolError("the result of a small max_pool2d is wrong")
    if not resident:
        bare = bench.seconds(_bare_round_trip(device.wgpu_device, x))
        return bench.seconds(lambda: wgpool.max_pool2d(x, 2, device=device)), {"bare wgpu": bare}
    array, others = wgpool.to_device(x, device), {}
    if bench.with_peers and (torch := cuda_torch()):
        tensor = torch.from_numpy(x).cuda()
        others["torch"] = bench.seconds(lambda: torch.nn.functional.max_pool2d(tensor, 2), torch.cuda.synchronize)
    return bench.seconds(lambda: wgpool.max_pool2d(array, 2)), others


def rows(bench: Bench, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in filter(names.__contains__, NAMES):
        if name in ROUND_TRIPS:
            seconds, others = _round_trip(bench, ROUND_TRIPS[name])
        elif name in BESIDE_TRANSFERS:
            seconds, others = _beside_transfers(bench, BESIDE_TRANSFERS[name])
        else:
            seconds, others = _small(bench, "resident" in name)
        yield {
            "name": name,
            "wgpool_us": seconds * 1e6,
            "peers_us": {peer: each * 1e6 for peer, each in others.items()},
        }
