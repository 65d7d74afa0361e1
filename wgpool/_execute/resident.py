"""Runs graphs on arrays that are on a device."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from .._form import Form
from .._gpu.device import Device
from .._ir.graph import Graph, Value
from .._primitives.copy.nodes import Reorder
from .._program import Program
from .mode import mode
from .plans import Prepared, prepare
from .storage import Resident

R = TypeVar("R", bound=Resident)


class Planned(NamedTuple):
    """A call that `explain` caught."""

    name: str
    prepared: Prepared
    program: Program
    device: Device
    on_host: bool = False
    tiles: int = 1  # that stream through the device; `prepared` is then the first of them
    rereads: float = 1.0  # how often all those tiles together read the input
    strips: int = 1  # that overlap with the transfers; `prepared` is the whole call, and `program` has all their steps


def run(prepared: Prepared, program: Program, inputs: Sequence[R], outs: Sequence[R | None] = ()) -> list[R]:
    """Queues a program. The results go into `outs`, where those are given, and are else of the first input's class."""
    first = inputs[0]
    runtime = first._device._runtime
    results: list[R] = []
    with runtime.lock, runtime:
        runtime.reserve(prepared.nbytes + program.scratch_bytes)
        storages = [array._storage or array._held for array in inputs]
        if prepared.in_place:
            runtime.dispatcher.run(program, storages)
            return [first]
        for form in prepared.results:
            out = outs[len(results)] if len(results) < len(outs) else None
            if out is None or not out._form.lies_like(form):
                out = first._of(first._device, form, runtime.pool.allocate(form.nbytes))
            storages.append(out._storage or out._held)
            results.append(out)
        runtime.dispatcher.run(program, storages)
    for i, out in enumerate(outs):
        if out is not None and out is not results[i]:
            results[i] = copy_into(results[i], out)
    return results


def transformed(name: str, function: Callable[[Value], Value], x: R, out: R | None = None) -> R:
    """Runs the graph of a function on one array, with whichever kernels suit it."""
    prepared = prepare(Graph.trace(function, x._form))
    program = prepared.program(x._device, "auto")
    if (planned := mode.get().planned) is not None:
        planned.append(Planned(name, prepared, program, x._device))
        return x._of(x._device, prepared.results[0], None)
    return run(prepared, program, [x], [out])[0]


def copy_into(source: R, sink: R) -> R:
    return transformed("copy", Reorder(sink._form.order), source, sink)


def without_contents(device: Device, forms: Sequence[Form]) -> list[Resident]:
    """The results of a call that `explain` caught."""
    return [Resident._of(device, form, None) for form in forms]
