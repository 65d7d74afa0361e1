"""What a fused function is given in place of an array. It records what is done to it, and computes when it must."""

import contextlib
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._execute.operands import is_writable
from .._execute.plans import Prepared
from .._execute.sharing import is_mapped
from .._execute.stream import DEFAULT_BUDGET
from .._execute.views import ArrayView, view_through, whole
from .._form import NDArray
from .._gpu.device import Device
from .._host import as_host
from .._ir import Value
from .._primitives.copy.nodes import in_order
from .._primitives.copy.views import Take
from .._program import Limits
from .._tiling.stream_schedule import BLOCKS_IN_BUDGET
from .array import Array, to_device
from .core import RECORDING
from .methods import NumpyLike
from .pending import Pending
from .recording import Memory, Recording


class Lazy(NumpyLike):
    """It behaves as an `Array` does. One that outlives its call has been computed, and computes each step at once."""

    _defers = True

    def __init__(self, recording: Recording, memory: Memory) -> None:
        self._made_in, self._memory, self._form = recording, memory, memory.value.form

    @property
    def _recording(self) -> Recording:
        return self._made_in if self._made_in.is_open else RECORDING.get() or self._made_in

    def _pending(self) -> Pending:
        """What it holds now."""
        if not self._view:
            return self._memory.value
        return self._compute("index", _read, [self._base()], {"view": self._view})[0]._memory.value

    def _base(self) -> "Lazy":
        return Lazy(self._made_in, self._memory)

    def _known(self) -> Pending:
        self._recording.wait([pending := self._pending()])
        return pending

    def numpy(self) -> NDArray:
        elements = self._known().elements
        return np.array(elements, self.dtype) if isinstance(elements, np.ndarray) else as_host(elements)

    def _on_device(self, device: Device | None) -> Array:
        return to_device(self._recording.uploaded(self._known()), device)

    def _adopt(self, x: Any) -> "Lazy":
        return x if isinstance(x, Lazy) else Lazy(self._recording, Memory(self._recording.take(x)))

    def _run(self, name: str, prepared: Prepared, arrays: Sequence["Lazy"]) -> list["Lazy"]:
        recording, results = self._recording, []
        for pending in recording.record(prepared, [x._pending() for x in arrays]):
            recording.memories.append(weakref.ref(memory := Memory(pending)))
            results.append(Lazy(recording, memory))
        return results

    def _with_view(self, view: ArrayView) -> "Lazy":
        viewed = self._base()
        viewed._view, viewed._form, viewed._is_alias = view, view.placed.form, True
        return viewed

    def _writing(self) -> contextlib.AbstractContextManager[Any]:
        return self._recording.lock

    def _store(self, new: "Lazy") -> None:
        memory = self._memory
        if memory.argument is not None:
            check_writable(memory.argument)
            if not self._made_in.is_open:
                raise ValueError("this array stood for an argument of a fused call that has ended; write to a copy")
        if new._memory is memory and new._view is self._view:
            return  # as `x[i] += 1` does when it has already written through the view
        if self._view or new._view or new._form != self._form:
            settings = {"view": self._view, "is_broadcast": bool(new._view and not new._view.is_writable)}
            (new,) = self._compute("assign", _written, [self._base(), new], settings)
        memory.value = new._memory.value
        self._recording.memories.append(weakref.ref(memory))

    def _tile_elements(self) -> int:
        recording = self._recording
        device = recording.options.device or (recording.device if recording.on_device else None)
        streaming, limits = recording.options.streaming, device._runtime.limits if device else Limits()
        return min(limits.binding_bytes // 16, ((streaming and streaming.budget) or DEFAULT_BUDGET) // BLOCKS_IN_BUDGET)


def check_writable(argument: Any) -> None:
    """What is on disk or on Dask is never written behind the caller's back."""
    in_memory = isinstance(argument, Array) or (isinstance(argument, np.ndarray) and not is_mapped(argument))
    if not in_memory or not is_writable(argument):
        raise ValueError(
            "a fused function can write into an argument only if that is a writable array in memory or on a device; "
            "begin with x = x.copy(), and to change a file pass it as out="
        )


def _read(base: Value, view: ArrayView) -> Value:
    return view.read(base)


def _written(base: Value, new: Value, view: ArrayView | None, is_broadcast: bool) -> Value:
    if is_broadcast:
        # As an update of the old elements, the result keeps the chunks that those have on Dask.
        view = view_through(view or whole(base.form), Take(tuple((range(size),) for size in new.shape)))
    return view.written(base, new) if view else in_order(new, base.form.order)
