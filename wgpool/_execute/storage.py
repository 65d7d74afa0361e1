"""Arrays on a device, as far as running a graph needs to know them."""

from typing import Self

from .._errors import OutOfMemoryError, WgpoolError
from .._form import Form, NDArray
from .._gpu import adapters, transfer
from .._gpu.buffers import Storage
from .._gpu.device import Device
from .views import ArrayView


class Resident:
    """A storage with its device and form. The public `Array` builds on this, so the names here are private ones."""

    _device: Device
    _form: Form
    _storage: Storage | None  # None for the results of calls that `explain` did not run
    _view: ArrayView | None = None  # unless it is the whole storage; the form is then that of a dense copy

    @classmethod
    def _of(cls, device: Device, form: Form, storage: Storage | None) -> Self:
        array = object.__new__(cls)
        array._device, array._form, array._storage = device, form, storage
        return array

    @classmethod
    def _allocated(cls, device: Device, form: Form) -> Self:
        with device._runtime.lock, device._runtime:
            device._runtime.reserve(form.nbytes)
            return cls._of(device, form, device._runtime.pool.allocate(form.nbytes))

    @classmethod
    def _uploaded(cls, x: NDArray, form: Form, device: Device, threads: int = transfer.MAX_THREADS) -> Self:
        return cls._of(device, form, transfer.upload(device._runtime, x.transpose(form.order), threads))

    @property
    def _held(self) -> Storage:
        if self._storage is None:
            raise WgpoolError("this array has no contents, because explain() plans calls without running them")
        return self._storage

    def _read_into(self, sink: NDArray, threads: int = transfer.MAX_THREADS) -> NDArray:
        assert not self._view
        transfer.download(self._device._runtime, self._held, sink.transpose(self._form.order), threads)
        return sink

    def _downloaded(self) -> NDArray:
        return self._read_into(host_array(self._form))


def host_array(form: Form) -> NDArray:
    try:
        if form.nbytes < 1 << 30 or form.nbytes <= adapters.host_memory():
            return form.empty()
    except (MemoryError, ValueError):
        pass
    raise OutOfMemoryError(f"the host has no room for a result of shape {form.shape}; pass an out= that is on disk")
