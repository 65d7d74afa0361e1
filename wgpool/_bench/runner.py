"""Times a row: checks its result, and sets its time beside the floor, its target and the peers."""

import functools
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray
from . import software_rows
from .check import check
from .peer_process import PeerProcess, Timing
from .peers import Peer
from .timing import WARM_SECONDS, Call, seconds_each, seconds_per_call
from .workload import Workload, random

_COPY = """
@group(0) @binding(0) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> sink: array<vec4<u32>>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { sink[id.y * 65536u + id.x] = source[id.y * 65536u + id.x]; }
"""
_COPY_ROW_BYTES = 16 * 65536
COPY_BYTES = 1 << 30
# On a software adapter, most rows only show that the benchmark runs.
SOFTWARE_BYTES = 2 << 20
# The GPU's clock stays up through an idle time that is shorter than this, so the next row needs little warming.
SHORT_IDLE_SECONDS, SHORT_WARM_SECONDS = 1.5, 0.1
# A row that is further than this from its floor may wait for the host, and so let the clock fall.
MOST_BUSY_X_FLOOR = 10

Row = dict[str, Any]


class Runner:
    def __init__(self, device: wgpool.Device, peers: Sequence[Peer]) -> None:
        self.device, self.peers, self.cuts_down = device, peers, device._runtime.limits.software
        self._processes = {peer.name: PeerProcess(peer.package, peer.prepare) for peer in peers}
        self._busy_at = -math.inf
        self.copy_rate = self._copy_rate()

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].close()

    def _seconds(self, call: Call) -> float:
        warm = SHORT_WARM_SECONDS if time.monotonic() - self._busy_at < SHORT_IDLE_SECONDS else WARM_SECONDS
        return seconds_per_call(call, self.device.synchronize, 0 if self.cuts_down else warm)

    def _copy_rate(self) -> float:
        """Bytes read and written per second."""
        largest = self.device._runtime.limits.binding_bytes
        rows = min(SOFTWARE_BYTES if self.cuts_down else COPY_BYTES, largest) // _COPY_ROW_BYTES
        source = wgpool.to_device(random((rows * _COPY_ROW_BYTES // 4,), "float32"), self.device)
        sink, kernel = wgpool.empty(source.shape, device=self.device), wgpool.Kernel(_COPY, language="wgsl")
        (copy := functools.partial(kernel, source, sink, workgroups=(256, rows)))()
        return 2 * source.nbytes / self._seconds(copy)

    def _call(self, workload: Workload) -> tuple[Call, list[NDArray], int]:
        """The call to time, the arrays that its result depends on, and the bytes that it must read."""
        arrays, function = workload.inputs(), workload.bound(wgpool)
        function = wgpool.fuse(function) if workload.is_fused else function
        if workload.from_host:
            return functools.partial(function, *arrays, device=self.device), arrays, 0
        resident = [wgpool.to_device(x, self.device) for x in arrays]
        if not workload.backward:
            return functools.partial(function, *resident), arrays, sum(x.nbytes for x in arrays)
        y, backward = workload.bound(_Differentiating())(*resident)
        (grad,) = replace(workload, shape=y.shape, make=None).inputs()
        read = y.nbytes + y.size * ("max" in workload.short_name)  # a maximum keeps a byte for each offset
        return functools.partial(backward, wgpool.to_device(grad, self.device)), [*arrays, grad], read

    def row(self, group: str, workload: Workload) -> Row:
        row: Row = {"group": group, "name": workload.name, "peers_us": {}, "peers_share": {}, "peers_failed": {}}
        if workload.dtype == "bfloat16" and not find_spec("ml_dtypes"):
            return row | {"left_out": "it needs the package ml_dtypes"}
        is_cut = self.cuts_down and group != software_rows.GROUP
        workload = workload.cut_down(SOFTWARE_BYTES) if is_cut else workload
        row["call"] = str(workload)
        peers = [peer for peer in self.peers if peer.takes(group, workload)]
        for peer in peers:  # they compile side by side, while wgpool does
            self._processes[peer.name].ask(workload)
        try:
            call, arrays, read = self._call(workload)
            results: list[Any] = []
            first = seconds_each(lambda: results.append(call()), self.device.synchronize)
            found = results.pop()
            check(workload, arrays, result := np.asarray(found[0] if workload.short_name == "label" else found))
        except wgpool.WgpoolError as error:
            row["error"] = str(error)
        except ModuleNotFoundError as error:
            row["left_out"] = f"it needs the package {error.name}"
        ready = [peer for peer in peers if self._hear(peer, row)]
        if not row.keys() & {"error", "left_out"}:
            seconds = self._seconds(call)
            row |= {"wgpool_us": seconds * 1e6, "compile_s": max(first - seconds, 0)}
            if read:
                floor = (read + result.nbytes) / self.copy_rate
                row |= {"floor_us": floor * 1e6, "x_floor": seconds / floor}
            is_busy = row.get("x_floor", math.inf) <= MOST_BUSY_X_FLOOR
            self._busy_at = time.monotonic() if is_busy else -math.inf
        for peer in ready:
            self._processes[peer.name].ask(None)
            self._hear(peer, row)
        return judged(row, workload)

    def _hear(self, peer: Peer, row: Row) -> bool:
        """Enters a peer's next answer in the row, and says whether the peer is still well."""
        answer = self._processes[peer.name].answer()
        if isinstance(answer, Timing):
            row["peers_us"][peer.name], row["peers_share"][peer.name] = answer.seconds * 1e6, answer.share
        elif answer:
            row["peers_failed"][peer.name] = answer
            self._processes[peer.name].close()
            self._processes[peer.name] = PeerProcess(peer.package, peer.prepare)
        return not isinstance(answer, str)


class _Differentiating:
    """Stands for `wgpool`, but each of its functions also gives its backward function."""

    def __getattr__(self, name: str) -> Any:
        return functools.partial(wgpool.vjp, getattr(wgpool, name))


def judged(row: Row, workload: Workload) -> Row:
    """With whether it meets its target, if it has one, and is ahead of every peer that was timed, if any was."""
    if "wgpool_us" not in row:
        return row
    fastest, target = min(row["peers_us"].values(), default=None), workload.target_us
    if workload.target_x_floor:
        target = workload.target_x_floor * row["floor_us"]
    elif workload.target_lead and fastest:
        target = fastest / workload.target_lead
    row |= {"target_us": target, "target_met": row["wgpool_us"] <= target} if target else {}
    return row | ({"ahead": row["wgpool_us"] < fastest} if fastest else {})
