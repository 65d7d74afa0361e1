"""Times the filters on arrays that are already on the device, beside the floor, the target and the peers."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import wgpool

from ..resident import Bench, verdicts
from ..timing import quick_seconds_per_call
from ..workloads import Workload
from .crops import check
from .inputs import filter_input
from .peer_process import PeerProcess
from .peer_timing import Timing
from .peers import Peer
from .workloads import cut_down


def _ours(bench: Bench, workload: Workload, peers: Sequence[PeerProcess]) -> dict[str, Any]:
    x, function = filter_input(workload.shape, workload.dtype), workload.bound(wgpool)
    array, wait = wgpool.to_device(x, bench.device), bench.device.synchronize
    result = function(array).numpy()
    check(workload, x, result)
    seconds = quick_seconds_per_call(
        lambda: function(array), wait, bench.warm, lambda: any(peer.is_compiling() for peer in peers)
    )
    return bench.beside_floor(seconds, x.nbytes + result.nbytes)


def _row(bench: Bench, workload: Workload, peers: Sequence[PeerProcess]) -> dict[str, Any]:
    row: dict[str, Any] = {"name": workload.name, "call": str(workload)}
    if workload.target_us and not bench.most_bytes:
        row["target_us"] = workload.target_us
    for peer in peers:
        peer.compile(workload)
    try:
        row |= _ours(bench, workload, peers)
    except wgpool.WgpoolError as error:
        row["error"] = str(error)
    row |= {"peers_us": {}, "peers_share": {}, "peers_failed": {}}
    for peer in peers:
        name, answer = peer.peer.name, peer.time()
        if isinstance(answer, Timing):
            row["peers_us"][name] = answer.seconds * 1e6
            if answer.share < 1:
                row["peers_share"][name] = answer.share
        elif answer:
            row["peers_failed"][name] = answer
    return row | verdicts(row)


def rows(bench: Bench, workloads: Iterable[Workload], peers: Sequence[Peer]) -> Iterator[dict[str, Any]]:
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(contextlib.closing(PeerProcess(peer))) for peer in peers]
        for workload in workloads:
            yield _row(bench, cut_down(workload) if bench.most_bytes else workload, processes)
