"""Runs graphs on arrays that are on a device."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from .._ir.graph import Graph, Value
from .._primitives.copy.nodes import Reorder
from .._program import Program
from .mode import Planned, mode
from .plans import Prepared, prepare
from .storage import Resident

R = TypeVar("R", bound=Resident)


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


def run_or_print(
    name: str, prepared: Prepared, inputs: Sequence[R], outs: Sequence[R | None] = (), family: str = ""
) -> list[R]:
    """The route of arrays that are all on one device. The `family` of kernels is by default that of `use_kernels`."""
    (forced, planned), device = mode.get(), inputs[0]._device
    program = prepared.program(device, family or forced)
    if planned is None:
        return run(prepared, program, inputs, outs)
    planned.append(Planned(name, device, program, prepared.inputs, prepared.results))
    return [inputs[0]._of(device, form, None) for form in prepared.results]


def transformed(name: str, function: Callable[[Value], Value], x: R, out: R | None = None) -> R:
    """Runs the graph of a function on one array, with whichever kernels suit it."""
    return run_or_print(name, prepare(Graph.trace(function, x._form)), [x], [out], "auto")[0]


def copy_into(source: R, sink: R) -> R:
    return transformed("copy", Reorder(sink._form.order), source, sink)
