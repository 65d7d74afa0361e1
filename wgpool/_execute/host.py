"""Runs a graph on a device, wherever its inputs and results are: whole, or streamed in tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._gpu.device import Device
from .._host import unmasked
from .._plan.regions import Tiling
from .mode import mode
from .plans import Prepared
from .resident import Planned, run, without_contents
from .storage import Resident, host_array
from .stream import LEAST_BYTES, Stream, Streaming, stages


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
    if not resident and not kept and _streams(prepared, outs, streaming) and (tiling := Tiling.of(prepared.graph)):
        _stream(tiling, inputs[0], outs, device, streaming or Streaming(), name)
        return list(outs) if planned is None else without_contents(device, prepared.results)

    program = prepared.program(device, family)
    if planned is not None:
        planned.append(Planned(name, prepared, program, device, not resident))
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
    if not prepared.nbytes or not prepared.inputs[0].size or any(isinstance(out, Resident) for out in outs):
        return False
    return streaming is not None or prepared.inputs[0].nbytes + prepared.nbytes > LEAST_BYTES


def _stream(tiling: Tiling, source: Any, outs: Sequence[Any], device: Device, streaming: Streaming, name: str) -> None:
    family, planned = mode.get()
    for stage in stages(tiling, streaming.budget):
        own, outs = outs[: len(stage.outputs)], outs[len(stage.outputs) :]
        stream = Stream(stage, source, own, streaming.budget)
        if planned is None:
            stream.run(own, device, family, streaming.progress)
        else:
            _, first = next(iter(stream))
            planned.append(Planned(name, first, first.program(device, family), device, True, stream.count))
        source = own[-1] if own else None
