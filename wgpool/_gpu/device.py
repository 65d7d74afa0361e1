"""`Device`, and the default one."""

import dataclasses
import operator
import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Self

from .._errors import WgpoolError, named
from .._shown import Shown
from . import adapters, traits, workers
from .batch import PARAMS_BUFFER_BYTES, one_line
from .runtime import Runtime


class Stats(Shown, dict[str, int]):
    """A dict that a notebook shows as a table."""

    __slots__ = ()


class Device(Shown):
    """One GPU, with its pools and caches. It may be used from several threads at once.

    Args:
        adapter: One of `adapters()`, its index there, or part of its summary such as "NVIDIA" or "OpenGL".
            By default `WGPOOL_ADAPTER` decides, or else the first of `adapters()` that can compute. The Dask workers
            of a host take equal GPUs in turn.
        limits: wgpu limits to lower, such as `{"max-storage-buffer-binding-size": 1 << 20}`.
        features: The wgpu features to use, in place of all the helpful ones. `[]` is core WebGPU,
            and relies on nothing that it leaves open.
        pool_bytes: The most idle memory to keep for reuse: by default 4 GiB on a discrete GPU, else 1 GiB.
    """

    def __init__(
        self,
        adapter: Any = None,
        *,
        limits: Mapping[str, int] | None = None,
        features: Iterable[str] | None = None,
        pool_bytes: int | None = None,
    ) -> None:
        with named("Device"):
            _check_pool_bytes(pool_bytes)
            if features is not None and not isinstance(features, str):
                features = list(features)
            candidates = workers.in_turn(adapters.candidates(adapter))
            for candidate in candidates:
                reason = adapters.why_unable(candidate.limits) or self._open(candidate, limits, features, pool_bytes)
                if not reason:
                    adapters.passed_over.pop(candidate, None)
                    return
                adapters.passed_over[candidate] = reason
        reasons = "; ".join(f"{candidate.summary}: {adapters.passed_over[candidate]}" for candidate in candidates)
        raise WgpoolError(f"Device: cannot open {reasons}")

    def _open(
        self, adapter: Any, limits: Mapping[str, int] | None, features: Iterable[str] | None, pool_bytes: int | None
    ) -> str:
        """Why the adapter could not be opened, if it could not."""
        lowered, wanted = adapters.lowered_limits(adapter, limits), adapters.chosen_features(adapter, features)
        asked = adapters.required_limits(lowered, PARAMS_BUFFER_BYTES)
        try:
            gpu = adapter.request_device_sync(required_features=sorted(wanted), required_limits=asked)
            self._start(gpu, lowered, pool_bytes, core_only=features is not None and not wanted)
        except Exception as error:
            return one_line(error) or type(error).__name__
        return ""

    def _start(self, gpu: Any, limits: Mapping[str, int], pool_bytes: int | None, core_only: bool = False) -> None:
        self._limits = dict(limits)
        self._runtime = Runtime(gpu, limits, traits.planning_limits(gpu, limits, core_only), pool_bytes)
        # It stands for the device where only plain values can go, such as a graph of PyTorch's.
        self._key = os.urandom(16).hex()
        _by_key[self._key] = self

    @staticmethod
    def _with_key(key: str) -> "Device":
        if (device := _by_key.get(key)) is None:
            raise WgpoolError("the device that this call was recorded with is gone, or belongs to another process")
        return device

    @classmethod
    def from_wgpu(cls, gpu_device: Any, *, pool_bytes: int | None = None) -> Self:
        """Works on your `wgpu.GPUDevice`, with the features and limits it has. `close` leaves it open."""
        if not hasattr(gpu_device, "create_compute_pipeline"):
            raise TypeError(f"Device.from_wgpu: gpu_device must be a wgpu.GPUDevice, not {gpu_device!r}")
        _check_pool_bytes(pool_bytes)
        if reason := adapters.why_unable(gpu_device.limits):
            raise WgpoolError(f"Device.from_wgpu: {reason}")
        device = cls.__new__(cls)
        device._start(gpu_device, gpu_device.limits, pool_bytes)
        return device

    @property
    def adapter(self) -> Any:
        """The `wgpu.GPUAdapter`."""
        return self._runtime.gpu.adapter

    @property
    def wgpu_device(self) -> Any:
        """The `wgpu.GPUDevice`, for making buffers and textures to share."""
        return self._runtime.gpu

    @property
    def limits(self) -> dict[str, int]:
        """The wgpu limits in force."""
        return dict(self._limits)

    @property
    def features(self) -> frozenset[str]:
        """The wgpu features in use."""
        return frozenset(self._runtime.gpu.features)

    def synchronize(self) -> None:
        """Submits pending work and waits until all is done."""
        with self._runtime.lock, self._runtime:
            self._runtime.batch.synchronize()
            self._runtime.dispatcher.confirm_done()

    def stats(self) -> dict[str, int]:
        """Counts since the device was opened, and the bytes that it holds now."""
        runtime = self._runtime
        with runtime.lock:
            counters = dataclasses.asdict(runtime.count())
            held = {"pipelines_cached": len(runtime.dispatcher.pipelines), "bind_groups_cached": len(runtime.groups)}
            return Stats(counters | held)

    def trim(self) -> None:
        """Frees all idle memory: the pool and the staging buffers."""
        with self._runtime.lock, self._runtime:
            self._runtime.trim()

    def close(self) -> None:
        """Finishes pending work and frees the pools and caches. The device's arrays then raise when used."""
        runtime = self._runtime
        with runtime.lock:
            if not runtime.ended:
                with runtime:
                    runtime.batch.submit()
                    if runtime.recorder:
                        runtime.recorder.read()
                    runtime.end("the device is closed")
                    runtime.batch.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Device cannot be pickled; each process opens its own")

    def __repr__(self) -> str:
        return f"<wgpool.Device {self.adapter.summary}{', ended' if self._runtime.ended else ''}>"


def _check_pool_bytes(pool_bytes: int | None) -> None:
    if pool_bytes is not None and not hasattr(pool_bytes, "__index__"):
        raise TypeError(f"pool_bytes must be an integer, not {pool_bytes!r}")
    if pool_bytes is not None and operator.index(pool_bytes) < 0:
        raise ValueError(f"pool_bytes must not be negative, but is {pool_bytes}")


_by_key: "weakref.WeakValueDictionary[str, Device]" = weakref.WeakValueDictionary()
_default: Device | None = None
_default_lock = threading.Lock()


def default_device() -> Device:
    """The device that calls use unless told otherwise. It opens on first use, and again if closed or lost."""
    global _default
    if (device := _default) and not device._runtime.ended:
        return device
    if adapters.forked:
        raise WgpoolError(adapters.FORK_MESSAGE)
    with _default_lock:
        if _default is None or _default._runtime.ended:
            _default = Device()
        return _default


def has_usable_adapter() -> bool:
    """False if there is no adapter, or if none of them can be opened."""
    if _default and not _default._runtime.ended:
        return True
    available = adapters.adapters()
    if any(adapter not in adapters.passed_over for adapter in available):
        try:
            return bool(default_device())
        except WgpoolError:
            if any(adapter not in adapters.passed_over for adapter in available):
                raise
    return False


def resolve(device: Device | None) -> Device:
    if device is None:
        return default_device()
    if not isinstance(device, Device):
        raise TypeError(f"device must be a wgpool.Device, not {device!r}")
    return device
