"""Runs graphs on arrays that are on a device."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._ir import Graph, Value
from .._primitives.copy.nodes import Reorder
from .._program import Program
from .mode import Planned, mode
from .plans import PLANS, Prepared, prepare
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
        for form, nbytes in prepared.sized_results:
            out = outs[len(results)] if outs and len(results) < len(outs) else None
            if out is None or not out._form.lies_like(form):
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


def computed(name: str, function: Callable[..., Value], operands: Sequence[Any]) -> Any:
    """The operands are scalars and at least one array. `function` takes each array as a `Value`, and is a key."""
    arrays: list[Resident] = []
    parts: list[Any] = [function]
    for x in operands:
        if isinstance(x, Resident):
            arrays.append(x)
            parts.append(x._form)
        else:
            # As keys, the numbers themselves would not tell 1 from 1.0, or 0.0 from -0.0.
            bits = x.tobytes() if isinstance(x, np.generic) else x.hex() if isinstance(x, float) else x
            parts.append((type(x), bits))
    device, key = arrays[0]._device, tuple(parts)
    for x in arrays:
        if x._device is not device:
            raise ValueError("the arrays are on different devices; move one with to_device")
    prepared = PLANS.get(key) or PLANS.keep(key, Prepared(_traced(function, operands)))
    return run_or_print(name, prepared, arrays, (), "auto")[0]


def _traced(function: Callable[..., Value], operands: Sequence[Any]) -> Graph:
    values = [Value.input(x._form) if isinstance(x, Resident) else x for x in operands]
    return Graph.of([x for x in values if isinstance(x, Value)], [function(*values)])
