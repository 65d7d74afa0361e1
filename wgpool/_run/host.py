"""Runs a task whose inputs or results are on the host."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import Array, host_array, uploaded
from .._gpu.device import Device, resolve
from .._host import unmasked
from .._plan.spec import Windowed
from .mode import mode
from .plans import Prepared
from .resident import Planned, pretend, run
from .stream import LEAST_BYTES, Stream, Streaming


def run_on_host(
    prepared: Prepared,
    inputs: Sequence[Any],
    outs: Sequence[Any] = (),
    device: Device | None = None,
    family: str = "auto",
    streaming: Streaming | None = None,
    name: str = "",
) -> list[Any]:
    """The results are `outs` if given, else `Array`s if any input is one, else numpy arrays."""
    device, planned = resolve(device), mode.get().planned
    resident = any(type(x) is Array for x in inputs)
    if not outs and not resident and planned is None:
        outs = [host_array(form) for form in prepared.results]
    if isinstance(prepared.task, Windowed) and not prepared.nbytes and outs and planned is None:
        return list(outs)  # they are empty, so the input need not be read
    if not resident and _streams(prepared, outs, streaming):
        budget, progress = streaming or Streaming()
        stream = Stream(prepared, inputs[0], outs, budget)
        if planned is not None:
            _, first = next(iter(stream))
            call = Planned(name, first, first.program(device, family), device, True, stream.count)
            return pretend(planned, call, prepared.results)
        stream.run(outs, device, family, progress)
        return list(outs)

    program = prepared.program(device, family)
    if planned is not None:
        return pretend(planned, Planned(name, prepared, program, device, not resident), prepared.results)
    arrays = [
        x if type(x) is Array else uploaded(unmasked(x), form, device)
        for x, form in zip(inputs, prepared.inputs, strict=True)
    ]
    results = run(prepared, program, arrays, [out if type(out) is Array else None for out in outs])
    for result, out in zip(results, outs, strict=False):
        if isinstance(out, np.ndarray):
            result._read_into(np.asarray(out))
        elif out is not result:
            out[...] = result.numpy()
    return list(outs or results)


def _streams(prepared: Prepared, outs: Sequence[Any], streaming: Streaming | None) -> bool:
    if not isinstance(prepared.task, Windowed) or not prepared.nbytes or any(type(out) is Array for out in outs):
        return False
    return bool(prepared.inputs[0].size) and (
        streaming is not None or prepared.inputs[0].nbytes + prepared.nbytes > LEAST_BYTES
    )
