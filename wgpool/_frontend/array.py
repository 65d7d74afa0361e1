"""Arrays that stay on a device."""

import contextlib
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .._errors import WgpoolError, named
from .._execute.plans import Prepared
from .._execute.resident import copy_into, run_or_print
from .._execute.sharing import share_storage
from .._execute.storage import Resident
from .._execute.views import ArrayView
from .._form import Form, NDArray, checked_shape, supported
from .._gpu.buffers import Buffer, Storage
from .._gpu.calls import STORAGE
from .._gpu.device import Device, resolve
from .._host import as_host
from .._interrupts import interrupt_deferred
from .._program import round_up
from .._shown import Shown
from . import numpy_table, textures  # noqa: F401 (importing the table fills it)
from .core import RECORDING, ArrayCore
from .methods import NumpyLike


class _Sharing:
    """What an array has in common with its views."""

    def __init__(self, base: "Array") -> None:
        self.lock, self.arrays = threading.RLock(), weakref.WeakSet([base])


class Array(Resident, NumpyLike, Shown):
    """An array in a device's memory that behaves like an ndarray. Operations on it return at once, and give `Array`s.

    Make one with `to_device`, `empty`, `Array.from_buffer` or `Array.from_texture`. Its memory goes
    back to the device's pool when it and its views are dropped.
    """

    def __init__(self) -> None:
        raise TypeError("make an Array with wgpool.to_device or wgpool.empty")

    @property
    def device(self) -> Device:
        return self._device

    def numpy(self) -> NDArray:
        """Waits for the array and copies it to the host, in the same memory order."""
        return (self.copy("K") if self._view else self)._downloaded()

    @property
    def _sharing(self) -> _Sharing:
        found: _Sharing = vars(self).get("_shared") or vars(self).setdefault("_shared", _Sharing(self))
        return found

    def _on_device(self, device: Device | None) -> "Array":
        if device not in (None, self._device):
            raise ValueError("the arrays are on different devices; move one with to_device")
        return self

    def _adopt(self, x: Any) -> "Array":
        if isinstance(x, ArrayCore):
            return x._on_device(self._device)
        host = as_host(x)
        return Array._uploaded(host, Form.of_host(host), self._device)

    def _run(self, name: str, prepared: Prepared, arrays: Sequence["Array"]) -> list["Array"]:
        for x in arrays:
            x._on_device(self._device)
        return run_or_print(name, prepared, arrays, (), "auto")

    def _with_view(self, view: ArrayView) -> "Array":
        viewed, sharing = Array._of(self._device, view.placed.form, self._storage), self._sharing
        vars(viewed).update(_view=None if view.is_whole else view, _shared=sharing, _is_alias=True)
        sharing.arrays.add(viewed)
        return viewed

    def _writing(self) -> contextlib.AbstractContextManager[Any]:
        return self._sharing.lock

    def _store(self, new: "Array") -> None:
        if share_storage(new, self):
            if new._form == self._form and (new._view and new._view.placed) == (self._view and self._view.placed):
                return  # as `x[i] += 1` does when it has already written through the view
            # A shader cannot write a buffer that it also binds for reading.
            new = new.copy("K")
        if new._storage and new._storage.writer.checks:
            # A bad index must not cost this array its elements.
            with (runtime := self._device._runtime).lock, runtime:
                runtime.dispatcher.raise_if_bad(new._storage)
        self._before_write()
        with interrupt_deferred():
            copy_into(new, self)

    def _before_write(self) -> None:
        if recording := RECORDING.get():
            recording.keep_elements_of(self)

    @contextlib.contextmanager
    def _exposed(self, device: Device | None, written: bool) -> Iterator["Array"]:
        if self._view:
            with self._writing(), super()._exposed(device, written) as dense:
                yield dense
            return
        if written:
            self._before_write()
        yield self._on_device(device)

    def _tile_elements(self) -> int:
        return self._device._runtime.limits.binding_bytes // 16

    def _summary(self) -> str:
        return f"<wgpool.Array {self.shape} {self.dtype} on {self._device.adapter.summary}>"

    @property
    def buffer(self) -> Any:
        """The `wgpu.GPUBuffer` that holds the array, in C order from offset 0. It may be longer than the array.

        Reading this submits pending work and takes the buffer out of the pool for good. An array that lies otherwise
        is rearranged first, unless it shares its memory with another.
        """
        ordered, runtime = self, self._device._runtime
        if self._view or not self._form.in_c_order:
            if len(self._sharing.arrays) > 1:
                raise ValueError(
                    "Array.buffer: this array is not a whole buffer in C order, and rearranging it would part it from "
                    "its base or its views; take the buffer of x.copy()"
                )
            ordered = self.copy()
        if len(ordered._held.buffers) > 1:
            raise WgpoolError(f"Array.buffer: these {self.nbytes:,} bytes span several buffers")
        with runtime.lock, runtime:
            self._form, self._storage, self._view = ordered._form, ordered._held, None
            runtime.batch.submit()
            self._storage.writer.check()
            runtime.dispatcher.raise_if_bad(self._storage)
            if self._storage.pool:
                runtime.pool.disown(self._storage)
            return self._storage.buffers[0].raw

    @classmethod
    def from_buffer(cls, buffer: Any, shape: int | Sequence[int], dtype: DTypeLike, *, device: Device) -> Self:
        """Views the start of your `wgpu.GPUBuffer`, in C order. It is never copied, pooled or destroyed.

        The buffer needs the usage STORAGE, and `device` must be `Device.from_wgpu` of its device.
        """
        with named("Array.from_buffer"):
            form, runtime = Form.of(checked_shape(shape), supported(dtype, complex=True)), resolve(device)._runtime
            if not hasattr(buffer, "map_state"):
                raise TypeError(f"buffer must be a wgpu.GPUBuffer, not {buffer!r}")
            if not buffer.usage & STORAGE:
                raise ValueError("buffer must have the usage STORAGE")
            if buffer.size < (needed := round_up(form.nbytes or 1, 4)):
                raise ValueError(
                    f"buffer has {buffer.size} bytes, but {form.dtype} of shape {form.shape} needs {needed}"
                )
            storage = Storage(None, [Buffer(buffer, buffer.size // 4 * 4)], form.nbytes)
            with runtime.lock, runtime:
                runtime.dispatcher.check(storage)
        return cls._of(resolve(device), form, storage)

    @classmethod
    def from_texture(cls, texture: Any, *, device: Device) -> "Array":
        """A copy of your `wgpu.GPUTexture`, made on the device, of shape (depth, height, width, channels).

        The texture needs the usage COPY_SRC. Normalized formats give their integers.
        """
        with named("Array.from_texture"):
            return textures.from_texture(cls, texture, resolve(device))

    def to_texture(self, texture: Any = None) -> Any:
        """Copies a (depth, height, width, channels) array into `texture`, or into a new 3-D one, and returns that."""
        with named("Array.to_texture"):
            return textures.to_texture(self, texture)


def to_device(x: Any, device: Device | None = None) -> Array:
    """Copies an array to `device`, by default `default_device()`. An `Array` that is there already is returned.

    Examples:
        >>> x = wgpool.to_device(np.float32([1, 2, 3]))
        >>> (x - x.mean()).numpy().tolist()
        [-1.0, 0.0, 1.0]
    """
    with named("to_device"):
        if isinstance(x, Array) and device in (None, x._device):
            return x
        if isinstance(x, ArrayCore) and x._defers:
            return x._on_device(device).copy("K")
        host = as_host(x)
        return Array._uploaded(host, Form.of_host(host), resolve(device))


def empty(shape: int | Sequence[int], dtype: DTypeLike = np.float32, device: Device | None = None) -> Array:
    """An `Array` in C order that holds whatever was in its memory before."""
    with named("empty"):
        form = Form.of(checked_shape(shape), supported(dtype, complex=True))
        return Array._allocated(resolve(device), form)


def as_public(result: Any) -> Any:
    """An `Array` for any result that is on a device."""
    return Array._of(result._device, result._form, result._storage) if type(result) is Resident else result
