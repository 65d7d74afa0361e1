"""Runs a graph on numpy arrays that fit on the device, with its uploads, kernels and downloads overlapping.

Each input is uploaded once, into a whole array. A strip of the results is computed as soon as all that it reads
has arrived, and is downloaded while the rest of the inputs are still going up.
"""

import itertools
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from .._form import NDArray
from .._gpu import transfer
from .._gpu.device import Device
from .._gpu.staged_transfer import Conveyor
from .._ir.window import Box
from .._program import Program
from .._tiling.strips import strips
from .plans import Prepared
from .resident import Planned, run
from .storage import Resident
from .stores import index

# The most of the device's memory to take: for the inputs and one strip, or for a graph that is run whole.
STRIPS_ROOM = 1 << 30
WHOLE_ROOM = 2 << 30
# A strip moves at least so many bytes, up and down together. Smaller ones cost the host more than they save.
STRIP_BYTES = 32 << 20
# With fewer strips there is little to overlap, and more only add to the host's work.
LEAST_STRIPS = 4
MOST_STRIPS = 8


class Part(NamedTuple):
    """A strip that is ready to run."""

    prepared: Prepared
    program: Program
    boxes: list[Box]
    arrived: list[int]


def room(device: Device, most: int) -> int:
    return min(most, device._runtime.limits.memory_bytes // 2)


def fits_whole(prepared: Prepared, device: Device, family: str) -> bool:
    left = room(device, WHOLE_ROOM) - prepared.read_bytes - prepared.nbytes
    return left >= 0 and prepared.program(device, family).scratch_bytes <= left


def parts_of(prepared: Prepared, device: Device, family: str) -> list[Part]:
    """The strips to run. There are none if the graph is better run whole, or if they do not fit."""
    runtime, left = device._runtime, room(device, STRIPS_ROOM) - prepared.read_bytes
    count = min((prepared.read_bytes + prepared.nbytes) // STRIP_BYTES, MOST_STRIPS)
    # Where memory is shared, the host copies straight into a buffer, and no kernel may read that meanwhile.
    if count < LEAST_STRIPS or left <= 0 or runtime.shares_memory:
        return []
    key = runtime.limits, family, count
    if (parts := prepared.strips.get(key)) is None:
        parts = _plan(prepared, device, family, count)
        prepared.strips[key] = parts
        prepared.charge(sum(part.prepared.kept_bytes() for part in parts))
    return parts if all(part.prepared.nbytes + part.program.scratch_bytes <= left for part in parts) else []


def _plan(prepared: Prepared, device: Device, family: str, count: int) -> list[Part]:
    found = None if prepared.graph.uncut_nodes() else strips(prepared.graph, count)
    parts = []
    # A strip whose border wraps round reads the end of the input, so it must not hold up the others.
    for graph, boxes, arrived in sorted(found or [], key=lambda strip: sum(strip.arrived)):
        own = Prepared(graph)
        parts.append(Part(own, own.program(device, family), boxes, arrived))
    return parts


def planned(name: str, prepared: Prepared, parts: list[Part], device: Device) -> Planned:
    """Its program is only to be looked at. It has the steps of all strips, with like steps side by side."""
    abreast = itertools.zip_longest(*(part.program.steps for part in parts))
    steps = tuple(step for like in abreast for step in like if step)
    program = Program(steps, scratch_bytes=max(part.program.scratch_bytes for part in parts))
    return Planned(name, prepared, program, device, on_host=True, strips=len(parts))


def run_parts(
    prepared: Prepared, parts: list[Part], inputs: Sequence[NDArray], outs: Sequence[NDArray], device: Device
) -> None:
    runtime, pairs = device._runtime, list(zip(inputs, prepared.inputs, strict=True))
    if runtime.recorder:
        # A profile times each transfer by itself, so nothing may overlap.
        arrays = [Resident._uploaded(x, form, device) for x, form in pairs]
        for part in parts:
            for result, sink in _start(part, arrays, outs):
                result._read_into(sink)
        return

    arrays, waiting = [Resident._allocated(device, form) for form in prepared.inputs], deque(parts)
    conveyor = Conveyor(runtime, prepared.read_bytes, prepared.nbytes, transfer.MAX_THREADS)
    conveyor.upload([(x.transpose(form.order), array._held) for (x, form), array in zip(pairs, arrays, strict=True)])

    def feed() -> bool:
        if not waiting or any(
            conveyor.arrived(array._held) < needed for array, needed in zip(arrays, waiting[0].arrived, strict=True)
        ):
            return False
        for result, sink in _start(waiting.popleft(), arrays, outs):
            runtime.dispatcher.raise_if_bad(result._held)
            runtime.counters.bytes_downloaded += sink.nbytes
            conveyor.download(result._held, sink.transpose(result._form.order))
        return True

    with runtime.lock:
        runtime.counters.bytes_uploaded += prepared.read_bytes
    conveyor.run(feed)


def _start(part: Part, arrays: list[Resident], outs: Sequence[NDArray]) -> list[tuple[Resident, NDArray]]:
    """Queues a strip, and gives each of its results with the view that it belongs in."""
    results = run(part.prepared, part.program, arrays)
    return [(result, out[index(box)]) for result, out, box in zip(results, outs, part.boxes, strict=True)]
