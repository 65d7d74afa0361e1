"""Arrays that stay on a device."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from ._errors import WgpoolError, named
from ._execute import textures
from ._execute.resident import transformed
from ._execute.storage import Resident
from ._form import DType, Form, NDArray, supported
from ._gpu.buffers import Buffer, Storage
from ._gpu.calls import STORAGE
from ._gpu.device import Device, resolve
from ._host import as_host
from ._ir.nodes.maps import cast
from ._ir.nodes.views import Reorder
from ._program import round_up
from ._shown import Shown

MAX_RANK = 32


class Array(Resident, Shown):
    """An array in a device's memory. Operations on it return at once, and give `Array`s.

    Make one with `to_device`, `empty`, `Array.from_buffer` or `Array.from_texture`. Its memory goes
    back to the device's pool when it is dropped.
    """

    __slots__ = ("__weakref__",)

    def __init__(self) -> None:
        raise TypeError("make an Array with wgpool.to_device or wgpool.empty")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._form.shape

    @property
    def dtype(self) -> DType:
        return self._form.dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes, from offset 0. An array is always dense, but its axes may lie in any order."""
        return tuple(stride * self.dtype.itemsize for stride in self._form.strides)

    @property
    def device(self) -> Device:
        return self._device

    @property
    def ndim(self) -> int:
        return self._form.ndim

    @property
    def size(self) -> int:
        return self._form.size

    @property
    def nbytes(self) -> int:
        return self._form.nbytes

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an Array with no axes")
        return self.shape[0]

    def __bool__(self) -> NoReturn:
        raise TypeError("an Array has no truth value; write x.numpy().any(), x.numpy().all() or `x is not None`")

    def __contains__(self, value: object) -> NoReturn:
        raise TypeError("an Array does not support `in`; write `value in x.numpy()`")

    def __eq__(self, other: object) -> Any:
        return self._compare("==", other, "__eq__")

    def __ne__(self, other: object) -> Any:
        return self._compare("!=", other, "__ne__")

    def __lt__(self, other: object) -> Any:
        return self._compare("<", other, "__gt__")

    def __le__(self, other: object) -> Any:
        return self._compare("<=", other, "__ge__")

    def __gt__(self, other: object) -> Any:
        return self._compare(">", other, "__lt__")

    def __ge__(self, other: object) -> Any:
        return self._compare(">=", other, "__le__")

    __hash__ = object.__hash__

    def _compare(self, symbol: str, other: object, mirrored: str) -> Any:
        """Lets a numpy array or its like compare the cells. Left alone, Python would compare identities."""
        if not isinstance(other, Array) and hasattr(type(other), "__array__"):
            result = getattr(other, mirrored)(self)
            # A plain bool is not about the cells: it comes from a class that compares whole objects.
            if result is not NotImplemented and not isinstance(result, bool):
                return result
        elif not isinstance(other, Array | numbers.Number | list | tuple | range):
            return NotImplemented  # None or a string, say, which no array equals
        right = "y.numpy()" if isinstance(other, Array) else "y"
        raise TypeError(
            f"an Array does not support `x {symbol} y`; write `x.numpy() {symbol} {right}` to compare cells, "
            "or `x is y` to ask whether they are one object"
        )

    def numpy(self) -> NDArray:
        """Waits for the array and copies it to the host, in the same memory order."""
        return self._downloaded()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        if copy is False:
            raise ValueError("an Array is on its device, so numpy cannot view it without a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def astype(self, dtype: DTypeLike) -> "Array":
        """A copy in another dtype, cast on the device as numpy casts. NaN and infinities become the integer 0."""
        with named("Array.astype"):
            return transformed("astype", lambda x: cast(x, supported(dtype)), self)

    def reshape(self, *shape: int | Sequence[int]) -> "Array":
        """The same cells in C order under another shape. It shares this array's memory if that is in C order."""
        with named("Array.reshape"):
            sizes = list(_shape(shape[0] if len(shape) == 1 else shape, least=-1))
            if sizes.count(-1) == 1 and (known := -math.prod(sizes)):
                sizes[sizes.index(-1)] = self.size // known
            if math.prod(sizes) != self.size or -1 in sizes:
                raise ValueError(f"shape {tuple(sizes)} does not hold the {self.size} cells of {self.shape}")
        return Array._of(self._device, Form.of(sizes, self.dtype), self._in_c_order()._storage)

    def _in_c_order(self) -> "Array":
        return self if self._form.in_c_order else transformed("reorder", Reorder(), self)

    @property
    def buffer(self) -> Any:
        """The `wgpu.GPUBuffer` that holds the array, in C order from offset 0. It may be longer than the array.

        Reading this submits pending work and takes the buffer out of the pool for good. An array in
        another memory order is rearranged first.
        """
        if len(self._held.buffers) > 1:
            raise WgpoolError(f"Array.buffer: these {self.nbytes:,} bytes span several buffers")
        ordered, runtime = self._in_c_order(), self._device._runtime
        with runtime.lock, runtime:
            self._form, self._storage = ordered._form, ordered._held
            runtime.batch.submit()
            self._storage.writer.check()
            if self._storage.pool:
                runtime.pool.disown(self._storage)
            return self._storage.buffers[0].raw

    @classmethod
    def from_buffer(cls, buffer: Any, shape: int | Sequence[int], dtype: DTypeLike, *, device: Device) -> Self:
        """Views the start of your `wgpu.GPUBuffer`, in C order. It is never copied, pooled or destroyed.

        The buffer needs the usage STORAGE, and `device` must be `Device.from_wgpu` of its device.
        """
        with named("Array.from_buffer"):
            form, runtime = Form.of(_shape(shape), supported(dtype)), resolve(device)._runtime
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

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Array cannot be pickled or copied this way; use .numpy()")

    def __repr__(self) -> str:
        return f"<wgpool.Array {self.shape} {self.dtype} on {self._device.adapter.summary}>"


def _shape(shape: Any, least: int = 0) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape)) if np.iterable(shape) else (operator.index(shape),)
    except TypeError:
        raise TypeError(f"shape must be an integer or a sequence of integers, not {shape!r}") from None
    if min(sizes, default=0) < least or len(sizes) > MAX_RANK:
        raise ValueError(f"shape must have at most {MAX_RANK} sizes, none negative, but is {sizes}")
    return sizes


def to_device(x: Any, device: Device | None = None) -> Array:
    """Copies an array to `device`, by default `default_device()`. An `Array` that is there already is returned."""
    with named("to_device"):
        if isinstance(x, Array) and device in (None, x._device):
            return x
        host = as_host(x)
        return Array._uploaded(host, Form.of_host(host), resolve(device))


def empty(shape: int | Sequence[int], dtype: DTypeLike = np.float32, device: Device | None = None) -> Array:
    """An `Array` in C order that holds whatever was in its memory before."""
    with named("empty"):
        form = Form.of(_shape(shape), supported(dtype))
        return Array._allocated(resolve(device), form)


def as_public(result: Any) -> Any:
    """An `Array` for any result that is on a device."""
    return Array._of(result._device, result._form, result._storage) if type(result) is Resident else result
