"""The routes that a call can take through a device: whole, in strips, or streamed in tiles.

A call chooses its route once. `follow` then runs it, or under `explain` prints it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._errors import OutOfMemoryError
from .._form import NDArray
from .._gpu.device import Device
from .._host import unmasked
from . import pages
from .mode import Planned, mode
from .plans import Prepared
from .resident import run, through_views
from .storage import Resident, host_array
from .stream import LEAST_BYTES, Stream, Streaming
from .strips import Strips, room

# The most of the device's memory that a call from numpy to numpy takes when it runs whole.
WHOLE_ROOM = 2 << 30


class Route(Protocol):
    @property
    def prepared(self) -> Prepared: ...

    @property
    def device(self) -> Device: ...

    def run(self, inputs: Sequence[Any], outs: Sequence[Any]) -> Sequence[Resident]:
        """Fills `outs`, and gives any further results, which stay on the device."""

    def planned(self, name: str, inputs: Sequence[Any]) -> Iterator[Planned]: ...


class Whole(NamedTuple):
    prepared: Prepared
    device: Device

    def run(self, inputs: Sequence[Any], outs: Sequence[Any]) -> Sequence[Resident]:
        prepared, device = self
        if not prepared.nbytes and not prepared.in_place and len(outs) == len(prepared.results):
            return []  # the results are empty, so the input need not be read
        prepared = through_views(prepared, inputs)
        program = prepared.program(device, mode.get().family)
        with pages.claimed(outs) if prepared.nbytes >= pages.LEAST_BYTES else pages.UNCLAIMED:
            arrays = [
                x if isinstance(x, Resident) else Resident._uploaded(unmasked(x), form, device)
                for x, form in zip(inputs, prepared.inputs, strict=True)
            ]
            results = run(prepared, program, arrays, [out if isinstance(out, Resident) else None for out in outs])
            for result, out in zip(results, outs, strict=False):
                if isinstance(out, np.ndarray):
                    result._read_into(np.asarray(out))
                elif out is not result:
                    out[...] = result._downloaded()
        return results[len(outs) :]

    def planned(self, name: str, inputs: Sequence[Any]) -> Iterator[Planned]:
        prepared, device = through_views(self.prepared, inputs), self.device
        program = prepared.program(device, mode.get().family)
        yield Planned(
            name, device, program, prepared.inputs, prepared.results, "resident" if _on_device(inputs) else "whole"
        )


def _on_device(arrays: Sequence[Any]) -> bool:
    return any(isinstance(x, Resident) for x in arrays)


def choose_route(
    prepared: Prepared, inputs: Sequence[Any], outs: Sequence[Any], device: Device, streaming: Streaming | None
) -> Route:
    """`outs` may be empty, for results that are still to be allocated."""
    arrays, moved = [*inputs, *outs], prepared.read_bytes + prepared.nbytes
    if _on_device(arrays) or not prepared.nbytes or not prepared.read_bytes:
        return Whole(prepared, device)
    if streaming is None:
        if moved <= LEAST_BYTES or prepared.graph.uncut_nodes():
            return Whole(prepared, device)
        if all(isinstance(x, np.ndarray) for x in arrays):
            try:
                if strips := Strips.of(prepared, device):
                    return strips
                left = room(device, WHOLE_ROOM) - moved
                if left >= 0 and prepared.program(device, mode.get().family).scratch_bytes <= left:
                    return Whole(prepared, device)
            except OutOfMemoryError:
                pass
    return Stream(prepared, arrays, device, streaming or Streaming())


def follow(name: str, route: Route, inputs: Sequence[Any], outs: Sequence[Any], kept: int = 0) -> list[Any]:
    """The results are `outs` if given, else on the device if any input is, else numpy arrays.

    The last `kept` of them stay on the device in any case.
    """
    prepared = route.prepared
    if (planned := mode.get().planned) is not None:
        planned.extend(route.planned(name, inputs))
        return [Resident._of(route.device, form, None) for form in prepared.results]
    if not outs and not _on_device(inputs):
        outs = [host_array(form) for form in prepared.results[: len(prepared.results) - kept]]
    try:
        return [*outs, *route.run(inputs, outs)]
    except OutOfMemoryError:
        arrays = [*inputs, *outs]
        if kept or prepared.in_place or isinstance(route, Stream) or not all(isinstance(x, np.ndarray) for x in arrays):
            raise
    # Tiles take less room. What was allocated has been freed with the error.
    Stream(prepared, arrays, route.device, Streaming()).run(inputs, outs)
    return list(outs)


def follow_small(name: str, prepared: Prepared, device: Device, x: NDArray) -> list[Any]:
    """As `follow`, for a numpy array that is so small that the host's own steps count."""
    family, planned = mode.get()
    if planned is not None:
        return follow(name, Whole(prepared, device), [x], [])
    program, inputs = prepared.program(device, family), [Resident._uploaded(x, prepared.inputs[0], device)]
    return [each._downloaded() for each in run(prepared, program, inputs)]
