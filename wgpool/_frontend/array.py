"""Arrays that stay on a device."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from .._errors import WgpoolError, add_name, named
from .._execute.resident import computed, copy_into, transformed
from .._execute.storage import Resident
from .._form import DType, Form, NDArray, checked_shape, is_scalar, supported
from .._gpu.buffers import Buffer, Storage
from .._gpu.calls import STORAGE
from .._gpu.device import Device, resolve
from .._host import as_host
from .._interrupts import interrupt_deferred
from .._ir import Value
from .._primitives.copy.indexing import new_shape
from .._primitives.copy.nodes import Reorder
from .._program import round_up
from .._shown import Shown
from . import textures
from .operators import Operators

# numpy's functions that need no elements, and those that would write into a download, where the change would be lost.
_LEFT_ALONE = {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj}
_WRITERS = {np.copyto, np.put, np.putmask, np.place, np.put_along_axis, np.fill_diagonal}


class Array(Resident, Operators, Shown):
    """An array in a device's memory. Operations on it return at once, and give `Array`s.

    Make one with `to_device`, `empty`, `Array.from_buffer` or `Array.from_texture`. Its memory goes
    back to the device's pool when it is dropped. It has numpy's operators, basic indexing and reductions.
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
    def nbytes(self) -> int:
        return self._form.nbytes

    def _compute(self, name: str, function: Callable[..., Value], *operands: Any) -> Any:
        for x in operands:
            if not isinstance(x, Array) and isinstance(x, Operators):
                return NotImplemented
        try:
            return computed(name, function, operands)
        except Exception as error:
            add_name(error, f"Array.{name}" if hasattr(Array, name) else name)
            raise

    def _assign(self, result: "Array") -> "Array":
        # A shader cannot write a buffer that it also binds for reading, so the result was computed elsewhere.
        with interrupt_deferred():
            copy_into(result, self)
        return self

    def item(self, *index: Any) -> Any:
        """One element as a Python number: the only one, that at a flat index, or that at an index for each axis."""
        key = index[0] if len(index) == 1 else index
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        if not index:
            return self.numpy().item()
        if isinstance(key, tuple) and len(key) != self.ndim:
            raise ValueError("incorrect number of indices for array")
        element = (
            self[tuple(map(operator.index, key))] if isinstance(key, tuple) else self.reshape(-1)[operator.index(key)]
        )
        return element.item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an Array of {self.size} elements is ambiguous; use x.any() or x.all()"
            )
        return bool(self.item())

    def __float__(self) -> float:
        return float(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def _only_element(self) -> NDArray:
        if self.size != 1:
            raise TypeError(f"an Array of {self.size} elements cannot be converted to a Python number")
        return self.numpy()

    def __contains__(self, value: object) -> bool:
        if isinstance(value, Array) or is_scalar(value):
            return bool((self == value).any())
        return value in self.numpy()

    def numpy(self) -> NDArray:
        """Waits for the array and copies it to the host, in the same memory order."""
        return self._downloaded()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        if copy is False:
            raise ValueError("an Array is on its device, so numpy cannot view it without a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """numpy's functions download an Array. Left alone, many would call its method of the same name."""
        if function in _WRITERS and isinstance(args[0] if args else next(iter(kwargs.values())), Array):
            raise TypeError(f"numpy.{function.__name__} cannot write into an Array")
        # Only an input is downloaded: a later positional argument may be `out`, which numpy must refuse.
        if function not in _LEFT_ALONE:
            args = (*map(_on_host, args[:1]), *args[1:])
            kwargs = {name: value if name == "out" else _on_host(value) for name, value in kwargs.items()}
        if all(issubclass(kind, Array | np.ndarray) for kind in types):
            return getattr(function, "_implementation", function)(*args, **kwargs)
        # Another kind of array takes part, such as Dask's. It is asked again, now that it meets only numpy's.
        args, kwargs = _on_host(args), {name: _on_host(value) for name, value in kwargs.items()}
        return function(*args, **kwargs)

    def reshape(self, *shape: int | Sequence[int]) -> "Array":
        """The same elements in C order under another shape. It shares this array's memory if that is in C order."""
        with named("Array.reshape"):
            sizes = new_shape(shape, self.shape)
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

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Array cannot be pickled; use .numpy()")

    def __format__(self, spec: str) -> str:
        """With a format such as `.2f`, an array of one element is written as its number."""
        return format(self._only_element().item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        return f"<wgpool.Array {self.shape} {self.dtype} on {self._device.adapter.summary}>"


def _on_host(x: Any) -> Any:
    """`x` with each Array downloaded, also within lists and tuples."""
    if type(x) in (list, tuple):
        return type(x)(map(_on_host, x))
    return x.numpy() if isinstance(x, Array) else x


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
