"""Runs a graph on a device, wherever its inputs and results are: whole, in strips, or streamed in tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import OutOfMemoryError
from .._gpu.device import Device
from .._host import unmasked
from . import pages, pipeline
from .mode import mode
from .plans import Prepared
from .resident import Planned, run, without_contents
from .storage import Resident, host_array
from .stream import LEAST_BYTES, Stream, Streaming


def run_on_host(
    prepared: Prepared,
    inputs: Sequence[Any],
    outs: Sequence[Any],
    device: Device,
    streaming: Streaming | None = None,
    name: str = "",
    kept: int = 0,
) -> list[Any]:
    """The results are `outs` if given, else on the device if any input is, else numpy arrays.

    The last `kept` of them stay on the device in any case.
    """
    family, planned = mode.get()
    resident = any(isinstance(x, Resident) for x in inputs)
    if not outs and not resident and planned is None:
        outs = [host_array(form) for form in prepared.results[: len(prepared.results) - kept]]
    if not prepared.nbytes and not prepared.in_place and not kept and outs and planned is None:
        return list(outs)  # they are empty, so the input need not be read
    if resident or kept:
        return _run_whole(prepared, inputs, outs, device, name)

    streams = _streams(prepared, outs, streaming)
    if streaming is None and all(isinstance(x, np.ndarray) for x in (*inputs, *outs)):
        try:
            if parts := pipeline.parts_of(prepared, device, family):
                if planned is not None:
                    planned.append(pipeline.planned(name, prepared, parts, device))
                    return without_contents(device, prepared.results)
                with pages.claimed(outs):
                    pipeline.run_parts(
                        prepared, parts, list(map(unmasked, inputs)), list(map(np.asarray, outs)), device
                    )
                return list(outs)
            if streams and pipeline.fits_whole(prepared, device, family):
                with pages.claimed(outs if planned is None else []):
                    return _run_whole(prepared, inputs, outs, device, name)
        except OutOfMemoryError:
            # Tiles take less room. What was allocated is freed with the error, before they start.
            streams = True
    if not streams:
        return _run_whole(prepared, inputs, outs, device, name)

    budget, progress = streaming or Streaming()
    stream = Stream(prepared, [*inputs, *outs], device, family, budget)
    if planned is not None:
        planned.extend(stream.planned(name))
        return without_contents(device, prepared.results)
    stream.run(progress)
    return list(outs)


def _run_whole(prepared: Prepared, inputs: Sequence[Any], outs: Sequence[Any], device: Device, name: str) -> list[Any]:
    family, planned = mode.get()
    program = prepared.program(device, family)
    if planned is not None:
        planned.append(Planned(name, prepared, program, device, not any(isinstance(x, Resident) for x in inputs)))
        return without_contents(device, prepared.results)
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
    return [*outs, *results[len(outs) :]]


def _streams(prepared: Prepared, outs: Sequence[Any], streaming: Streaming | None) -> bool:
    read, graph = prepared.read_bytes, prepared.graph
    if not prepared.nbytes or not read or any(isinstance(out, Resident) for out in outs):
        return False
    if streaming is not None:
        return True
    return read + prepared.nbytes > LEAST_BYTES and not graph.uncut_nodes()
