"""One call of a fused function. It records steps, and computes them when Python asks for a value or the call ends."""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._execute.call import Options, execute
from .._execute.mode import changed, mode
from .._execute.operands import operand
from .._execute.plans import Prepared
from .._execute.resident import run_or_print
from .._execute.routes import WHOLE_ROOM
from .._execute.sharing import can_change, is_mapped, share_storage
from .._execute.storage import Resident, host_array
from .._execute.stream import DEFAULT_BUDGET, LEAST_BYTES, TEMPORARY_SHARE
from .._execute.strips import room
from .._execute.temporary_file import TemporaryArray
from .._form import Form, NDArray
from .._gpu.device import Device, resolve
from .._host import is_dask, unmasked
from .._store import Store
from .array import Array, as_public
from .core import RECORDING
from .pending import Pending, Work

# The most steps between two waits.
MAX_OPERATIONS = 4096
# When a stream or Dask computes a value, it also keeps any on the way that are still needed and are this small.
SMALL_BYTES = 64 << 10
# A stream keeps larger ones too, in temporary files, rather than compute them more often than this.
MAX_PASSES = 3


class Memory:
    """What an array of a fused function and its views hold."""

    __slots__ = ("__weakref__", "argument", "value")

    def __init__(self, value: Pending, argument: Any = None) -> None:
        self.value = value
        self.argument = argument  # the caller's array, if this stands for one


class Recording:
    def __init__(self, options: Options) -> None:
        self.options, self.planned = options, mode.get().planned
        self.is_open, self.is_resident = True, False  # the latter if any argument is an `Array`
        self.thread, self.lock = threading.get_ident(), threading.RLock()
        self.operations = 0
        self.memories: list[weakref.ref[Memory]] = []  # those that were last given a value that is not yet known
        self.taken: dict[int, Pending] = {}  # the arrays from outside, by their `id`
        self.on_device: list[Pending] = []  # those of them that are `Array`s

    def take(self, x: Any, may_change: bool = True) -> Pending:
        """An array from outside, with the elements that it has now. Unless it has changed, it is taken only once."""
        known = self.taken.get(id(x))
        elements, form = operand(x)
        if may_change and isinstance(elements, np.ndarray) and _needs_snapshot(elements):
            if known is None or not _is_same(known.elements, elements):
                known = Pending(form).holding(_snapshot(elements))
        elif known is None or known.given is not x:
            known = Pending(form).holding(elements, x)
            if isinstance(x, Resident):
                self.on_device.append(known)
        if self.is_open:
            self.taken[id(x)] = known
        return known

    def keep_elements_of(self, array: Array) -> None:
        """The array is about to be written. The steps that were recorded before that must not see the change."""
        for leaf in self.on_device:
            if share_storage(leaf.elements, array):
                leaf.holding(leaf.elements.copy("K"))
        self.on_device = [leaf for leaf in self.on_device if self.taken.get(id(leaf.given)) is leaf]

    def record(self, step: Prepared, args: Sequence[Pending]) -> list[Pending]:
        self.operations += 1
        if self.operations > MAX_OPERATIONS:
            raise ValueError(
                f"a fused function may have at most {MAX_OPERATIONS:,} operations before it asks for a value; "
                "fuse a part of it"
            )
        results = []
        for i, form in enumerate(step.results):
            results.append(Pending(form, step, args, i))
        if not self.is_open:
            self.wait(results)
        return results

    def unknown(self) -> list[Pending]:
        """The values that are not yet computed, of the arrays that Python still holds."""
        held = {ref: memory for ref in self.memories if (memory := ref()) and memory.value.step}
        self.memories = list(held)
        return [memory.value for memory in held.values()]

    def wait(self, targets: Sequence[Pending]) -> None:
        """Computes the targets. Values on the way that are still needed are kept, so that none is computed twice."""
        with self.lock:
            if not (targets := [each for each in dict.fromkeys(targets) if each.step]):
                return
            work, self.operations = Work.of(targets), 0
            needed = [each for each in self._still_needed(work) if each not in targets]
            if not self._stays_on_host(work.leaves):
                self._hold([*targets, *needed], work, [self.uploaded(leaf) for leaf in work.leaves])
                return
            inputs = [_on_host(leaf.elements) for leaf in work.leaves]
            for each in work.numbers:
                each.passes += each.step is not None
            is_long = not any(map(is_dask, inputs)) and any(x.step and x.passes >= MAX_PASSES for x in work.numbers)
            self._hold([*targets, *(x for x in needed if is_long or x.form.nbytes <= SMALL_BYTES)], work, inputs)

    def _still_needed(self, work: Work) -> list[Pending]:
        """Those values of some work that Python holds, or that steps outside it read."""
        waiting, seen = self.unknown(), dict[Pending, None]()
        while waiting:
            if (pending := waiting.pop()).step and pending not in seen:
                seen[pending] = None
                waiting += () if work.includes(pending) else pending.args
        return [pending for pending in seen if pending in work.numbers]

    def _stays_on_host(self, leaves: Sequence[Pending]) -> bool:
        """Whether the work is to be streamed or run on Dask, rather than have its inputs uploaded and kept."""
        on_host = [leaf for leaf in leaves if not isinstance(leaf.elements, Resident)]
        if any(is_dask(leaf.elements) for leaf in on_host):
            return True
        if self.is_resident or not on_host or self.options.streaming:
            return not self.is_resident and bool(on_host)
        in_memory = all(isinstance(leaf.elements, np.ndarray) for leaf in on_host)
        return sum(leaf.form.nbytes for leaf in on_host) > (
            room(self.device, WHOLE_ROOM) // 2 if in_memory else LEAST_BYTES
        )

    @property
    def device(self) -> Device:
        given = (leaf.elements._device for leaf in self.on_device)
        return resolve(self.options.device or next(given, None))

    def uploaded(self, leaf: Pending) -> Array:
        if isinstance(leaf.elements, Array):
            return leaf.elements
        if leaf.uploaded is None:
            leaf.uploaded = Array._uploaded(unmasked(leaf.elements), leaf.form, self.device)
        return leaf.uploaded  # type: ignore[no-any-return]

    def _hold(self, targets: list[Pending], work: Work, inputs: list[Any]) -> None:
        plan, on_dask = work.plan(targets), any(map(is_dask, inputs))
        options = self.options
        if self.planned is None and self._are_on_device(inputs):
            for target, result in zip(targets, run_or_print(options.name, plan, inputs), strict=True):
                target.holding(result)
            return
        if not on_dask and not any(isinstance(x, Resident) for x in inputs):
            options = options._replace(out=list(map(self._place_for, plan.results)))
        if self.planned is not None and not on_dask:
            with changed(planned=self.planned):
                self._execute(plan, inputs, inputs, options)
        with changed(planned=None):
            results = self._execute(plan, inputs, inputs, options)
        if on_dask:
            import dask

            small = [i for i, form in enumerate(plan.results) if form.nbytes <= SMALL_BYTES]
            for i, found in zip(small, dask.compute(*(results[i] for i in small)), strict=True):
                results[i] = np.asarray(found)
        for target, result in zip(targets, options.out or results, strict=True):
            target.holding(result)

    def _are_on_device(self, inputs: Sequence[Any]) -> bool:
        """If so, they need none of the questions that `execute` asks."""
        device = self.options.device or getattr(inputs[0], "_device", None) if inputs else None
        return device is not None and all(type(x) is Array and x._device is device for x in inputs)

    def _place_for(self, form: Form) -> Any:
        """Where a stream keeps a result."""
        budget = (self.options.streaming and self.options.streaming.budget) or DEFAULT_BUDGET
        if form.nbytes <= max(budget // TEMPORARY_SHARE, SMALL_BYTES):
            return host_array(form)
        store = Store(file := TemporaryArray(form.shape, form.dtype))
        weakref.finalize(store, file.close, keep=False)
        return store

    def results(self, targets: Sequence[Pending], outs: list[Any] | None) -> list[Any]:
        """The results of the call, in `outs` or as new arrays of the kind that its arguments have."""
        work = Work.of(targets)
        plan, options, inputs = work.plan(targets), self.options, [leaf.elements for leaf in work.leaves]
        if self.is_resident and outs is None and self._are_on_device(inputs):
            return run_or_print(options.name, plan, inputs)
        given = [leaf.given for leaf in work.leaves]
        if not any(isinstance(x, Resident) for x in inputs) and all(leaf.uploaded is None for leaf in work.leaves):
            results = self._execute(plan, given, inputs, options._replace(out=outs))
        elif self._stays_on_host(work.leaves):
            results = self._execute(plan, given, list(map(_on_host, inputs)), options._replace(out=outs))
        else:
            inputs = [leaf.elements if leaf.uploaded is None else leaf.uploaded for leaf in work.leaves]
            places = outs or (None if self.is_resident else list(map(host_array, plan.results)))
            results = self._execute(plan, given, inputs, options._replace(out=places))
        if self.is_resident and outs is None:
            return [self.uploaded(Pending(Form.of_host(x)).holding(x)) if type(x) is np.ndarray else x for x in results]
        return results

    def _execute(self, plan: Prepared, given: Sequence[Any], inputs: Sequence[Any], options: Options) -> list[Any]:
        token = RECORDING.set(None)
        try:
            return list(map(as_public, execute(plan, given, inputs, options, _without_adapter)))
        finally:
            RECORDING.reset(token)

    def close(self) -> None:
        self.is_open, self.planned = False, None
        self.taken.clear()


def current_recording() -> Recording | None:
    """The fused call that this thread is within. Threads that it starts, as Dask does, may inherit its context."""
    recording = RECORDING.get()
    return recording if recording and recording.is_open and recording.thread == threading.get_ident() else None


def _without_adapter(*arrays: NDArray) -> Sequence[NDArray]:
    raise AssertionError("without an adapter, a fused function is run on numpy arrays and nothing is recorded")


def _on_host(x: Any) -> Any:
    return x.numpy() if isinstance(x, Array) else x


def _needs_snapshot(x: NDArray) -> bool:
    return can_change(x) and not (x.nbytes > LEAST_BYTES and is_mapped(x))


def _snapshot(x: NDArray) -> NDArray:
    """A copy that stays broadcast along the same axes."""
    own = x[(*(slice(None if stride else 1) for stride in x.strides), ...)]
    return np.broadcast_to(own.copy("K"), x.shape)


def _is_same(known: Any, x: NDArray) -> bool:
    if not isinstance(known, np.ndarray) or known.dtype != x.dtype or x.itemsize > 8:
        return False
    return np.array_equal(known.view(f"u{x.itemsize}"), x.view(f"u{x.itemsize}"))
