"""Runs a graph on numpy arrays that fit on the device, with its uploads, kernels and downloads overlapping.

Each input is uploaded once, into a whole array. A strip of the results is computed as soon as all that it reads
has arrived, and is downloaded while the rest of the inputs are still going up.
"""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._form import NDArray
from .._gpu import transfer
from .._gpu.device import Device
from .._gpu.staged_transfer import StagedTransfer
from .._host import unmasked
from .._ir import Box
from .._program import Program
from .._tiling.strips import strips
from . import pages
from .mode import Planned, mode
from .plans import Prepared
from .resident import run
from .storage import Resident
from .stores import index

# The most of the device's memory to take for the inputs and one strip.
STRIPS_ROOM = 1 << 30
# A strip moves at least this many bytes, up and down together. Smaller ones cost the host more than they save.
STRIP_BYTES = 32 << 20
# With fewer strips there is little to overlap, and more only add to the host's work.
LEAST_STRIPS = 4
MOST_STRIPS = 8


class _Strip(NamedTuple):
    """A strip that is ready to run."""

    prepared: Prepared
    program: Program
    boxes: list[Box]
    arrived: list[int]

    def start(self, arrays: list[Resident], outs: Sequence[NDArray]) -> list[tuple[Resident, NDArray]]:
        """Queues the strip, and gives each of its results with the view that it belongs in."""
        results = run(self.prepared, self.program, arrays)
        places = (np.asarray(out)[index(box)] for out, box in zip(outs, self.boxes, strict=True))
        return list(zip(results, places, strict=True))


def room(device: Device, most: int) -> int:
    return min(most, device._runtime.limits.memory_bytes // 2)


class Strips(NamedTuple):
    prepared: Prepared
    device: Device
    strips: list[_Strip]

    @staticmethod
    def of(prepared: Prepared, device: Device) -> "Strips | None":
        """None if the graph is better run whole, or if its strips do not fit."""
        runtime, family, left = device._runtime, mode.get().family, room(device, STRIPS_ROOM) - prepared.read_bytes
        count = min((prepared.read_bytes + prepared.nbytes) // STRIP_BYTES, MOST_STRIPS)
        # Where memory is shared, the host copies straight into a buffer, and no kernel may read that meanwhile.
        if count < LEAST_STRIPS or left <= 0 or runtime.shares_memory:
            return None
        if (ready := prepared.strips.get(key := (runtime.limits, family, count))) is None:
            # A strip whose border wraps round reads the end of the input, so it must not hold up the others.
            found = sorted(strips(prepared.graph, count) or [], key=lambda strip: sum(strip.arrived))
            ready = [
                _Strip(own := Prepared(graph), own.program(device, family), boxes, arrived)
                for graph, boxes, arrived in found
            ]
            prepared.strips[key] = ready
            prepared.charge(sum(strip.prepared.kept_bytes() for strip in ready))
        fit = all(strip.prepared.nbytes + strip.program.scratch_bytes <= left for strip in ready)
        return Strips(prepared, device, ready) if ready and fit else None

    def planned(self, name: str, inputs: Sequence[NDArray]) -> Iterator[Planned]:
        """Its program is only to be looked at. It has the steps of all strips, with like steps side by side."""
        prepared, device, ready = self
        steps = (step for like in itertools.zip_longest(*(strip.program.steps for strip in ready)) for step in like)
        program = Program(tuple(filter(None, steps)), scratch_bytes=max(strip.program.scratch_bytes for strip in ready))
        yield Planned(name, device, program, prepared.inputs, prepared.results, "strips", len(ready))

    def run(self, inputs: Sequence[NDArray], outs: Sequence[NDArray]) -> Sequence[Resident]:
        prepared, device, ready = self
        runtime, pairs = device._runtime, list(zip(map(unmasked, inputs), prepared.inputs, strict=True))
        if runtime.recorder:
            # A profile times each transfer by itself, so nothing may overlap.
            arrays = [Resident._uploaded(x, form, device) for x, form in pairs]
            for strip in ready:
                for result, sink in strip.start(arrays, outs):
                    result._read_into(sink)
            return []
        arrays, waiting = [Resident._allocated(device, form) for form in prepared.inputs], deque(ready)
        staged = StagedTransfer(runtime, prepared.read_bytes, prepared.nbytes, transfer.MAX_THREADS)
        staged.upload([(x.transpose(form.order), array._held) for (x, form), array in zip(pairs, arrays, strict=True)])

        def feed() -> bool:
            if not waiting or any(
                staged.arrived(array._held) < needed for array, needed in zip(arrays, waiting[0].arrived, strict=True)
            ):
                return False
            for result, sink in waiting.popleft().start(arrays, outs):
                runtime.dispatcher.raise_if_bad(result._held)
                runtime.counters.bytes_downloaded += sink.nbytes
                staged.download(result._held, sink.transpose(result._form.order))
            return True

        with runtime.lock:
            runtime.counters.bytes_uploaded += prepared.read_bytes
        with pages.claimed(outs):
            staged.run(feed)
        return []
