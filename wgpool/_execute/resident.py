"""Runs graphs on arrays that are on a device."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._ir import Graph, Value
from .._primitives.copy.nodes import Reorder, Write
from .._program import Program
from .mode import Planned, mode
from .plans import PLANS, Prepared, prepare
from .storage import Resident

R = TypeVar("R", bound=Resident)


def run(prepared: Prepared, program: Program, inputs: Sequence[R], outs: Sequence[R | None] = ()) -> list[R]:
    """Queues a program. The results go into `outs`, where those are given, and are else of the first input's class.

    If an input is a view, the program must be that of `through_views`.
    """
    first = inputs[0]
    runtime = first._device._runtime
    results: list[R] = []
    with runtime.lock, runtime:
        runtime.reserve(prepared.nbytes + program.scratch_bytes)
        storages = [array._storage or array._held for array in inputs]
        if prepared.in_place:
            runtime.dispatcher.run(program, storages)
            return [first]
        for form, nbytes in prepared.sized_results:
            out = outs[len(results)] if outs and len(results) < len(outs) else None
            if out is None or out._view or not out._form.lies_like(form):
                out = first._of(first._device, form, runtime.pool.allocate(nbytes))
            storages.append(out._storage or out._held)
            results.append(out)
        runtime.dispatcher.run(program, storages)
    for i, out in enumerate(outs) if outs else ():
        if out is not None and out is not results[i]:
            results[i] = copy_into(results[i], out)
    return results


def run_or_print(
    name: str, prepared: Prepared, inputs: Sequence[R], outs: Sequence[R | None] = (), family: str = ""
) -> list[R]:
    """The route of arrays that are all on one device. The `family` of kernels is by default that of `use_kernels`."""
    (forced, planned), device = mode.get(), inputs[0]._device
    for x in inputs:
        if x._view:
            prepared = through_views(prepared, inputs)
            break
    program = prepared.program(device, family or forced)
    if planned is None:
        return run(prepared, program, inputs, outs)
    planned.append(Planned(name, device, program, prepared.inputs, prepared.results))
    return [inputs[0]._of(device, form, None) for form in prepared.results]


def transformed(name: str, function: Callable[[Value], Value], x: R, out: R | None = None) -> R:
    """Runs the graph of a function on one array, with whichever kernels suit it."""
    return run_or_print(name, prepare(Graph.trace(function, x._form)), [x], [out], "auto")[0]


def through_views(prepared: Prepared, inputs: Sequence[Any]) -> Prepared:
    """The same plan for the bases of those inputs that are views on a device."""
    views = [x._view if isinstance(x, Resident) else None for x in inputs]
    if not any(views):
        return prepared

    def from_bases(*bases: Value) -> list[Value]:
        return prepared.graph.apply(*(view.read(x) if view else x for view, x in zip(views, bases, strict=True)))

    if found := PLANS.get(key := (prepared.serial, *views)):
        return found
    forms = (view.base if view else form for view, form in zip(views, prepared.inputs, strict=True))
    return PLANS.keep(key, Prepared(Graph.trace(from_bases, *forms)))


def copy_into(source: R, sink: R) -> R:
    """The two have one shape and dtype, and must not share a storage."""
    view, form = sink._view, sink._form
    if not (prepared := PLANS.get(key := (copy_into, view or form, source._form))):
        if view:
            graph = Graph.trace(Write(view.placed.view.offset, view.placed.strides), view.base, source._form)
        else:
            graph = Graph.trace(Reorder(form.order), source._form)
        prepared = PLANS.keep(key, Prepared(graph))
    inputs = [sink._of(sink._device, view.base, sink._storage), source] if view else [source]
    run_or_print("assign", prepared, inputs, [] if view else [sink], "auto")
    return sink
