"""The one path that every public operation takes."""

import functools
import importlib
import operator
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from itertools import takewhile
from traceback import walk_stack
from typing import Any

import numpy as np

from .._array import Array, uploaded
from .._errors import NoAdapterWarning, renamed
from .._form import Form, NDArray
from .._gpu import adapters
from .._gpu.device import Device, has_usable_adapter, resolve
from .._gpu.transfer import SMALL_BYTES
from .._host import is_dask, unmasked
from .._plan.task import Task
from .host import run_on_host
from .mode import mode
from .operands import check_in_place, checked_outs, operand
from .overwrite import fill_safely
from .plans import PlanCache, Prepared, clock, is_plain, prepare
from .resident import run
from .stream import Streaming

MAX_PREPARED = 1024
_prepared = PlanCache(MAX_PREPARED)


class Operation:
    """A public function: `translate` takes the forms of its arrays and its other arguments, and gives a task."""

    def __init__(
        self, name: str, translate: Callable[..., Task], listed: bool = False, overwrites: bool = False
    ) -> None:
        self.name = name  # under `wgpool`, and under `wgpool.reference`
        self.translate = translate
        self.listed = listed  # whether the results come as a list, however many they are
        self.overwrites = overwrites  # whether `out` may be the input

    def prepare(self, forms: tuple[Form, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Prepared:
        try:
            # Unlike a tuple of them, a pickle tells 2 from 2.0 and takes lists and arrays. It is also quicker
            # to make than any key that Python code builds from the arguments and their types.
            key = self, forms, pickle.dumps((args, kwargs))
        except Exception:
            return prepare(self.translate(*forms, *args, **kwargs), forms)
        if (prepared := _prepared.entries.get(key)) is not None:
            prepared.last_used = next(clock)
            return prepared
        task = self.translate(*forms, *args, **kwargs)
        if not is_plain((args, kwargs)):
            # Such an argument can change while its pickle does not, so it is read again at each call.
            return prepare(task, forms)
        return _prepared.keep(key, Prepared(task, forms), len(key[2]))

    def __call__(
        self,
        arrays: Sequence[Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        device: Device | None = None,
        out: Any = None,
        streaming: Streaming | None = None,
    ) -> Any:
        family, planned = mode.get()
        try:
            x, simple = arrays[0], len(arrays) == 1 and out is None and planned is None
            if simple and type(x) is Array and device is None:
                prepared = self.prepare((x._form,), args, kwargs)
                results = run(prepared, prepared.program(x._device, family), arrays)
            elif simple and type(x) is np.ndarray and x.nbytes <= SMALL_BYTES and streaming is None:
                results = self._run_small(x, args, kwargs, device, family)
            else:
                results = self._run(arrays, args, kwargs, device, out, streaming, family)
        except Exception as error:
            raise renamed(error, self.name) from error.__cause__
        return results if self.listed else results[0] if len(results) == 1 else tuple(results)

    def _run_small(
        self, x: NDArray, args: tuple[Any, ...], kwargs: dict[str, Any], device: Device | None, family: str
    ) -> list[Any]:
        """What `_run` does for one small numpy array, without the questions that it need not ask."""
        form = Form.of_host(x)
        prepared = self.prepare((form,), args, kwargs)
        if prepared.task.in_place or prepared.nbytes > SMALL_BYTES or (device is None and not has_usable_adapter()):
            return self._run([x], args, kwargs, device, None, None, family)
        device = resolve(device)
        return [each.numpy() for each in run(prepared, prepared.program(device, family), [uploaded(x, form, device)])]

    def _run(
        self,
        arrays: Sequence[Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        device: Device | None,
        out: Any,
        streaming: Streaming | None,
        family: str,
    ) -> list[Any]:
        inputs, forms = zip(*map(operand, arrays), strict=True)
        prepared = self.prepare(forms, args, kwargs)
        if any(map(is_dask, inputs)):
            from .lazy import on_dask

            if device is not None or out is not None:
                raise TypeError("a Dask array takes neither device nor out: each worker opens its own device")
            return [on_dask(prepared, inputs[0], family)]
        several = self.listed or len(prepared.results) > 1
        outs = [] if out is None else checked_outs(out, prepared.results, [] if self.overwrites else inputs, several)
        if prepared.task.in_place:
            check_in_place(arrays[0], inputs[0])
            outs = [] if type(inputs[0]) is Array else [inputs[0]]
        prepared.task.check_host(*(x if isinstance(x, np.ndarray) else None for x in inputs))
        device = common_device([*inputs, *outs], device)

        def fill(outs: list[Any]) -> list[Any]:
            if device is None and lacks_adapter():
                return self._on_reference(prepared, inputs, args, kwargs, outs, several)
            return run_on_host(prepared, inputs, outs, device, family, streaming, self.name)

        results = fill_safely(fill, arrays, inputs, outs, streaming)
        return [arrays[0]] if prepared.task.in_place else results

    def twin(self) -> Any:
        return operator.attrgetter(self.name)(importlib.import_module("wgpool.reference"))

    def _on_reference(
        self,
        prepared: Prepared,
        inputs: Sequence[Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        outs: list[Any],
        several: bool,
    ) -> list[Any]:
        arrays = [unmasked(x).copy() if prepared.task.in_place else unmasked(x) for x in inputs]
        found = self.twin()(*arrays, *args, **kwargs)
        results = list(found) if several else [found]
        if not outs or mode.get().planned is not None:
            return results
        for out, result in zip(outs, results, strict=True):
            out[...] = result
        return outs


def common_device(arrays: Sequence[Any], device: Device | None) -> Device | None:
    device = None if device is None else resolve(device)
    for x in arrays:
        if type(x) is Array:
            if device is not None and device is not x._device:
                raise ValueError(f"the call is on {device}, but an array is on another device; move it with to_device")
            device = x._device
    return device


def lacks_adapter() -> bool:
    if has_usable_adapter():
        return False
    _warn_once()
    return True


@functools.cache
def _warn_once() -> None:
    message = f"no GPU adapter that works was found, so wgpool is using slow numpy code. {adapters.INSTALL_HINT}"
    inside = takewhile(
        lambda frame: frame[0].f_globals.get("__name__", "").startswith("wgpool."), walk_stack(sys._getframe())
    )
    warnings.warn(message, NoAdapterWarning, stacklevel=len(list(inside)) + 1)


def streaming(memory_budget: Any, progress: Any) -> Streaming | None:
    if memory_budget is None:
        return Streaming(None, True) if progress else None
    if isinstance(memory_budget, bool) or not isinstance(memory_budget, int | float | np.number):
        raise TypeError(f"memory_budget must be a number of bytes, not {memory_budget!r}")
    if not 0 < memory_budget < float("inf"):
        raise ValueError(f"memory_budget must be a positive number of bytes, not {memory_budget}")
    return Streaming(int(memory_budget), bool(progress))
