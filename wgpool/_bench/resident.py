"""Times calls on arrays that are already on the device, beside the floor and the peers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray, kind_of
from .._ir.element_types import ElementType
from . import peers
from .timing import WARM_SECONDS, seconds_per_call
from .workloads import FILTERS, POOLING, Workload, random

_COPY = """
@group(0) @binding(0) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> sink: array<vec4<u32>>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { sink[id.y * 65536u + id.x] = source[id.y * 65536u + id.x]; }
"""
_COPY_ROW_BYTES = 16 * 65536
COPY_BYTES = 1 << 30


class Bench:
    def __init__(
        self, device: wgpool.Device, with_peers: bool, most_bytes: int | None, with_torch: bool = True
    ) -> None:
        self.device, self.with_peers, self.most_bytes = device, with_peers, most_bytes
        self.warm = WARM_SECONDS if most_bytes is None else 0.01
        self.copy_rate = self._copy_rate(with_peers and with_torch)

    def seconds(self, call: Callable[[], object], wait: Callable[[], object] | None = None) -> float:
        return seconds_per_call(call, wait or self.device.synchronize, self.warm)

    def beside_floor(self, seconds: float, nbytes: int) -> dict[str, Any]:
        """The times of a row, for a call that must move so many bytes."""
        floor = nbytes / self.copy_rate
        return {"wgpool_us": seconds * 1e6, "floor_us": floor * 1e6, "x_floor": seconds / floor}

    def _copy_rate(self, with_torch: bool) -> float:
        """Bytes read and written per second by the faster of a WGSL copy and PyTorch's."""
        rows = (
            min(self.most_bytes or COPY_BYTES, self.device.limits["max-storage-buffer-binding-size"]) // _COPY_ROW_BYTES
        )
        x = random((rows * _COPY_ROW_BYTES // 4,), "float32")
        source, sink = wgpool.to_device(x, self.device), wgpool.empty(x.shape, device=self.device)
        kernel = wgpool.Kernel(_COPY, language="wgsl")
        seconds = self.seconds(lambda: kernel(source, sink, workgroups=(256, rows)))
        if with_torch and self.most_bytes is None and (torch := peers.cuda_torch()):
            tensor = torch.from_numpy(x).cuda()
            other = torch.empty_like(tensor)
            seconds = min(seconds, self.seconds(lambda: other.copy_(tensor), torch.cuda.synchronize))
        return 2 * x.nbytes / seconds

    def row(self, workload: Workload) -> dict[str, Any]:
        workload = workload.cut_to(self.most_bytes) if self.most_bytes else workload
        x = workload.input()
        call, moved = self.checked_call(workload, x)
        times = self.beside_floor(self.seconds(call), moved)
        # The rows that torch.compile runs make the chart and the mean, where a workload should count once.
        compiled = workload in (*POOLING, *FILTERS)
        others = peers.on_gpu(workload, x, compiled) if self.with_peers and not self.most_bytes else ()
        row = {
            "name": workload.name,
            "call": str(workload),
            **times,
            "peers_us": {name: self.seconds(other, wait) * 1e6 for name, other, wait in others},
        }
        if workload.target_x_floor and not self.most_bytes:
            target = workload.target_x_floor * times["floor_us"]
            row |= {"target_us": target, "target_met": times["wgpool_us"] <= target}
        return row

    def checked_call(self, workload: Workload, x: NDArray) -> tuple[Callable[[], Any], int]:
        """The call to time, once its result has been checked, and the bytes that it must move."""
        array, function = wgpool.to_device(x, self.device), workload.bound(wgpool)
        if not workload.backward:
            result = function(array)
            check(workload, result.numpy(), lambda part: workload.bound(wgpool.reference)(x[part].copy()))
            return lambda: function(array), x.nbytes + result.nbytes
        fn = getattr(wgpool, workload.function)
        y, backward = wgpool.vjp(fn, array, *workload.args)
        grad = replace(workload, shape=y.shape).input()
        there = wgpool.to_device(grad, self.device)
        check(
            workload,
            backward(there).numpy(),
            lambda part: wgpool.reference.vjp(fn, x[part], *workload.args)[1](grad[part]),
        )
        return lambda: backward(there), x.nbytes + y.nbytes + y.size * ("max" in workload.function)


def verdicts(row: dict[str, Any]) -> dict[str, bool]:
    """Whether the row meets its target, if it has one, and is ahead of every peer that was timed, if any was."""
    found = {}
    if "wgpool_us" in row and "target_us" in row:
        found["target_met"] = row["wgpool_us"] <= row["target_us"]
    if "wgpool_us" in row and row["peers_us"]:
        found["ahead"] = row["wgpool_us"] < min(row["peers_us"].values())
    return found


def check(workload: Workload, result: NDArray, expected: Callable[[Any], NDArray]) -> None:
    """Compares both ends of the result with the reference, which would take minutes over all of it."""
    name = workload.function
    if name == "downsample":
        factor = int(np.ravel(workload.args[0])[0])
        parts = [(np.s_[:factor], np.s_[:1], ...), (np.s_[(len(result) - 1) * factor :], np.s_[-1:], ...)]
    elif name.startswith("ndimage"):
        rows = int(np.ravel(workload.args[0])[0]) if workload.args else len(workload.kwargs["footprint"])
        parts = [(np.s_[:rows], np.s_[:1], np.s_[:1]), (np.s_[-rows:], np.s_[-1:], np.s_[-1:])]  # type: ignore[list-item]
    else:
        parts = [(part, part, ...) for part in (np.s_[:1, :2], np.s_[-1:, -2:])]  # type: ignore[misc]
    tolerance = 0 if kind_of(result.dtype) != "f" else max(2 * ElementType.of(result.dtype).epsilon, 2e-5)
    for source, ours, theirs in parts:
        if not np.allclose(result[ours].astype(float), expected(source)[theirs].astype(float), tolerance, tolerance):
            raise wgpool.WgpoolError(f"the result of {workload} is wrong")
