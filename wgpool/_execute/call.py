"""The one path from a graph and its operands to results, whatever kinds of array those are."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import NoAdapterWarning, warn
from .._form import NDArray
from .._gpu import adapters
from .._gpu.device import Device, has_usable_adapter, resolve
from .._host import is_dask, unmasked
from .._store import Store
from .dask_schedule import on_dask
from .mode import mode
from .operands import check_in_place, checked_outs, common_device
from .overwrite import written_safely
from .plans import Prepared
from .progress import counted, one_tile
from .routes import Whole, choose_route, follow
from .storage import Resident
from .stream import Stream, Streaming


class Options(NamedTuple):
    name: str  # as `explain` shows it
    device: Device | None = None
    out: Any = None
    streaming: Streaming | None = None
    several: bool = False  # whether `out` is a sequence of arrays
    overwrites: bool = False  # whether `out` may be the input
    kept: int = 0  # how many of the last results stay on the device, and have no place in `out`


def execute(
    prepared: Prepared,
    given: Sequence[Any],
    inputs: Sequence[Any],
    options: Options,
    on_cpu: Callable[..., Sequence[NDArray]],
) -> list[Any]:
    """`given` has the arrays as the caller passed them, and `inputs` has them as `operand` converted them.

    `on_cpu` computes the results from numpy arrays, if there is no adapter.
    """
    prepared.graph.check_host(*(x if isinstance(x, np.ndarray) else None for x in inputs))
    shows_bar = bool(options.streaming and options.streaming.progress) and mode.get().planned is None
    if any(map(is_dask, inputs)):
        if options.device is not None or options.out is not None:
            raise TypeError("a Dask array takes neither device nor out: each worker opens its own device")
        if prepared.in_place:
            raise TypeError("this call does not take a Dask array; compute it first")
        lazy = on_dask(prepared.graph, inputs, mode.get().family)
        return counted(lazy) if shows_bar else lazy
    outs, delivered = [], prepared.results[: len(prepared.results) - options.kept]
    if options.out is not None:
        outs = checked_outs(options.out, delivered, [] if options.overwrites else inputs, options.several)
    if prepared.in_place:
        check_in_place(given[0], inputs[0])
        outs = [] if isinstance(inputs[0], Resident) else [inputs[0]]
    device = common_device([*inputs, *outs], options.device)
    if not delivered:
        return []
    with written_safely(given, inputs, outs, options.streaming) as sinks:
        if device is None and lacks_adapter():
            on_host = (unmasked(x).copy() if prepared.in_place else unmasked(x) for x in inputs)
            results = _filled(sinks, on_cpu(*on_host))
        else:
            device = resolve(device)
            whole = Whole(prepared, device) if options.kept else None
            route = whole or choose_route(prepared, inputs, sinks, device, options.streaming)
            with one_tile(shows_bar and not isinstance(route, Stream), device.synchronize):
                results = follow(options.name, route, inputs, sinks, options.kept)
    # A sink may have been a temporary stand-in for its out.
    filled = zip(results, sinks, outs, strict=False)
    results[: len(sinks)] = [out if found is sink else found for found, sink, out in filled]
    return [given[0]] if prepared.in_place else [x.source if isinstance(x, Store) else x for x in results]


def _filled(outs: list[Any], results: Sequence[NDArray]) -> list[Any]:
    if not outs or mode.get().planned is not None:
        return list(results)
    for out, result in zip(outs, results, strict=True):
        out[...] = result
    return list(outs)


def lacks_adapter() -> bool:
    if has_usable_adapter():
        return False
    _warn_once()
    return True


@functools.cache
def _warn_once() -> None:
    message = f"no GPU adapter that works was found, so wgpool is using slow numpy code. {adapters.INSTALL_HINT}"
    warn(message, NoAdapterWarning)
