"""A function of several operations, run as one graph."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import add_name
from .._execute import call
from .._execute.call import Options
from .._execute.mode import changed
from .._execute.operands import checked_outs, operand
from .._execute.progress import one_tile
from .._execute.stream import streaming
from .._gpu.device import Device
from .._host import as_host, is_dask
from .array import Array
from .core import RECORDING
from .lazy import Lazy, check_writable
from .nesting import mapped
from .operation import RUN_OPTIONS
from .pending import Pending
from .recording import Recording, current_recording
from .stand_ins import StandIns, is_array, is_lazy
from .symbolic import Symbolic

_RUN_OPTIONS = frozenset(each.name for each in RUN_OPTIONS)


@dataclass(slots=True)
class _Slot:
    """Stands for an array among a function's results."""

    number: int
    is_scalar: bool


def fuse(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function that runs all of `fn` as one graph: each input is uploaded once, and each result downloaded.

    It gives what `fn` gives, whatever Python that holds. `fn` runs at each call, on arrays that record what is done to
    them. If it asks for a value, as `if`, `float` or a mask as an index do, what that depends on is computed then.

    The arrays may be numpy's, `Array`s, memory maps, Zarr arrays, HDF5 datasets or Dask arrays. The new function also
    takes the keywords in `help(wgpool)`. Its `out` is shaped like its result.

    Examples:
        >>> @wgpool.fuse
        ... def peaks(x, least):
        ...     return (x == ndimage.maximum_filter(x, 3)) & (x >= least)
        >>> peaks(np.float32([1, 9, 2, 3, 1]), 5).tolist()
        [False, True, False, False, False]
    """
    if not callable(fn):
        raise TypeError(f"fuse: fn must be a function, not {fn!r}")
    name = getattr(fn, "__name__", "fused")
    # A name that `fn` has itself is left to it.
    shared = _RUN_OPTIONS - _parameters(fn)

    @functools.wraps(fn)
    def function(*args: Any, **kwargs: Any) -> Any:
        options = kwargs and {each: kwargs.pop(each) for each in shared & kwargs.keys()}
        return call_fused(fn, name, args, options, kwargs)

    return function


def call_fused(
    fn: Callable[..., Any],
    name: str,
    args: Sequence[Any],
    options: dict[str, Any],
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """One call of `fuse(fn)`. Its `options` are the keywords in `help(wgpool)`."""
    try:
        return _call(fn, name, args, kwargs or {}, **options)
    except Exception as error:
        add_name(error, name)
        raise


def _parameters(fn: Callable[..., Any]) -> set[str]:
    try:
        # The options of one of wgpool's own functions are the fused function's.
        return set() if hasattr(fn, "_operation") else set(inspect.signature(fn).parameters)
    except ValueError:  # a built-in function
        return set()


def _call(
    fn: Callable[..., Any],
    name: str,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    out: Any = None,
    device: Device | None = None,
    memory_budget: Any = None,
    progress: Any = False,
) -> Any:
    stream, outer = streaming(memory_budget, progress), current_recording()
    joins = outer is not None and out is None and device is None and stream is None
    recording = outer if outer and joins else Recording(Options(name, device, None, stream, True))
    stand_ins = StandIns(recording, joins)
    own_args, own_kwargs = list(map(stand_ins.within, args)), kwargs and stand_ins.within(kwargs)
    if stand_ins.deferred and any(type(x) is Symbolic for x in stand_ins.deferred):
        return fn(*args, **kwargs)
    if joins:
        returned = fn(*own_args, **own_kwargs)
        stand_ins.write_back()
        return returned
    if outer and stand_ins.deferred:
        raise TypeError("out, device, memory_budget and progress belong to the outermost fused call")
    if device is None and not stand_ins.has_resident and not stand_ins.has_dask and call.lacks_adapter():
        return _on_cpu(fn, args, kwargs, out)
    recording.is_resident = stand_ins.has_resident
    run = functools.partial(_recorded, functools.partial(fn, *own_args, **own_kwargs), stand_ins, out)
    try:
        if not (stream and stream.progress and recording.is_resident):
            return run()
        recording.options = recording.options._replace(streaming=stream._replace(progress=False))
        with one_tile(True, recording.device.synchronize):
            return run()
    finally:
        recording.close()


def _recorded(function: Callable[[], Any], stand_ins: StandIns, out: Any) -> Any:
    recording, targets = stand_ins.recording, list[Pending]()

    def slot(x: Any) -> Any:
        if out is None and x._memory.argument is not None and any(x is lazy for _, lazy in stand_ins.written()):
            return x._memory.argument
        targets.append(x._pending() if type(x) is Lazy else recording.take(x))
        return _Slot(len(targets) - 1, getattr(x, "_is_scalar", False))

    def result(slot: _Slot) -> Any:
        found = results[slot.number]
        if out is None and stand_ins.has_dask and not is_dask(found):
            import dask.array as da

            return da.from_array(found)
        if out is None and slot.is_scalar:
            if type(found) is np.ndarray:
                return found[()]
            if type(found) is Array:
                found._is_scalar = True
        return found

    token = RECORDING.set(recording)
    try:
        # What the function does with other arrays than its own is really done, even under `explain`.
        run = function if recording.planned is None else changed(planned=None)(function)
        returned = mapped(run(), is_lazy if out is None else is_array, slot)
    finally:
        RECORDING.reset(token)
    # An array that was written, or that the function has put somewhere, must not depend on what changes later.
    if outliving := recording.unknown():
        recording.wait(outliving)
    outs = None if out is None else list(_leaves(returned, out))
    results = recording.results(targets, outs) if targets else []
    if recording.planned is None and (stand_ins.copies or stand_ins.written()):
        stand_ins.write_back()
    return mapped(returned, lambda each: type(each) is _Slot, result)


def _on_cpu(fn: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], out: Any) -> Any:
    """Without an adapter, the function is given numpy arrays."""

    def in_memory(x: Any) -> Any:
        try:
            check_writable(x)
        except ValueError:
            (x := as_host(x).view()).flags.writeable = False
        return x

    own_args, own_kwargs = mapped((args, kwargs), is_array, in_memory)
    with np.errstate(all="ignore"):
        returned = fn(*own_args, **own_kwargs)
    if out is None:
        return returned
    results: list[Any] = []

    def slot(x: Any) -> _Slot:
        results.append(x)
        return _Slot(len(results) - 1, False)

    outs = list(_leaves(mapped(returned, lambda x: isinstance(x, np.ndarray | np.generic), slot), out))
    for sink, result in zip(checked_outs(outs, [operand(x)[1] for x in results], [], True), results, strict=True):
        sink[...] = result
    return out


def _leaves(returned: Any, tree: Any) -> Iterator[Any]:
    """The arrays of something that is shaped like a function's result."""
    if type(returned) is _Slot:
        yield tree
    elif isinstance(returned, dict) and isinstance(tree, dict) and set(tree) == set(returned):
        for key, each in returned.items():
            yield from _leaves(each, tree[key])
    elif isinstance(returned, tuple | list) and isinstance(tree, tuple | list) and len(tree) == len(returned):
        for each, own in zip(returned, tree, strict=True):
            yield from _leaves(each, own)
    elif isinstance(returned, dict | tuple | list):
        is_dict = isinstance(returned, dict)
        kind = f"a dict with the keys {list(returned)}" if is_dict else f"a sequence of {len(returned)}"
        raise ValueError(f"out must be shaped like the result, which is {kind}")
    elif tree is not None:
        raise ValueError(f"out must have None where the result has no array, but {returned!r}")
