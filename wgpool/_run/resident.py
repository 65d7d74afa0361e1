"""Runs tasks on arrays that are on a device."""

from collections.abc import Sequence
from typing import NamedTuple

from .._array import Array
from .._form import Form
from .._gpu.device import Device
from .._plan.task import Rearrange, Task
from .._program import Program
from .mode import mode
from .plans import Prepared, prepare


class Planned(NamedTuple):
    """A call that `explain` caught."""

    name: str
    prepared: Prepared
    program: Program
    device: Device
    on_host: bool = False
    tiles: int = 1  # that stream through the device; `prepared` is then the first of them


def run(
    prepared: Prepared, program: Program, inputs: Sequence[Array], outs: Sequence[Array | None] = ()
) -> list[Array]:
    """Queues a program. The results go into `outs`, where those are given."""
    device = inputs[0]._device
    runtime = device._runtime
    results = []
    with runtime.lock, runtime:
        runtime.reserve(prepared.nbytes + program.scratch_bytes)
        storages = [array._held for array in inputs]
        if prepared.task.in_place:
            runtime.dispatcher.run(program, storages)
            return [inputs[0]]
        for i, form in enumerate(prepared.results):
            out = outs[i] if outs else None
            if out is None or not out._form.lies_like(form):
                out = Array._of(device, form, runtime.pool.allocate(form.nbytes))
            storages.append(out._held)
            results.append(out)
        runtime.dispatcher.run(program, storages)
    for i, out in enumerate(outs):
        if out is not None and out is not results[i]:
            results[i] = copy_into(results[i], out)
    return results


def run_task(
    task: Task, inputs: Sequence[Array], outs: Sequence[Array | None] = (), family: str = "auto"
) -> list[Array]:
    prepared, device = prepare(task, tuple(array._form for array in inputs)), inputs[0]._device
    program = prepared.program(device, family)
    if (planned := mode.get().planned) is not None:
        return pretend(planned, Planned(type(task).__name__.lower(), prepared, program, device), prepared.results)
    return run(prepared, program, inputs, outs)


def copy_into(source: Array, sink: Array) -> Array:
    return run_task(Rearrange.to_order(sink.shape, sink._form.order), [source], [sink])[0]


def pretend(planned: list[Planned], call: Planned, results: Sequence[Form]) -> list[Array]:
    planned.append(call)
    return [Array._of(call.device, form, None) for form in results]
