"""The only file that uses wgpu-py's internals, because its wrappers take longer than the work.

With a wgpu whose internals are not the ones that this was written for, the calls of calls.py serve.
"""

import functools
import importlib
import time
from collections.abc import Callable, Iterable
from typing import Any

from .._errors import WgpoolError
from .._interrupts import interrupt_deferred
from .calls import Compute, PublicCalls

# The signatures of wgpu-native's functions change from one minor version to the next.
KNOWN_VERSION = (0, 33)
NEEDED = (
    "GPUBuffer._experimental_get_mapped_range",
    "ffi",
    "lib.WGPUCallbackMode_AllowProcessEvents",
    "lib.wgpuComputePassEncoderSetImmediates",
    "lib.wgpuQueueGetTimestampPeriod",
    "libf.wgpuBufferMapAsync",
    "libf.wgpuDevicePoll",
)
# The longest that a wait keeps Ctrl-C waiting.
SLICE_SECONDS = 0.05

# An interrupted map calls back at any later time, so its callback must neither be used again nor freed.
_callbacks: list[Any] = []
# Each is a list that a map's status is put in, and the callback that does so.
_idle_listeners: list[tuple[list[int], Any]] = []


def calls_for(gpu: Any) -> PublicCalls:
    import wgpu

    try:
        api = importlib.import_module("wgpu.backends.wgpu_native._api")
        for name in NEEDED:
            functools.reduce(getattr, name.split("."), api)
    except (ImportError, AttributeError):
        return PublicCalls(gpu)
    known = tuple(wgpu.version_info[:2]) == KNOWN_VERSION and hasattr(gpu, "_internal")
    return NativeCalls(gpu, api) if known else PublicCalls(gpu)


class NativeCalls(PublicCalls):
    def __init__(self, gpu: Any, api: Any) -> None:
        super().__init__(gpu)
        # `libf` is `lib` with a check for errors after each call.
        self._ffi, self._lib, self._libf = api.ffi, api.lib, api.libf

    def encode_pass(self, encoder: Any, commands: Iterable[Compute]) -> None:
        lib, last_pipeline, last_group, last_offsets = self._lib, None, None, None
        compute = self._libf.wgpuCommandEncoderBeginComputePass(encoder._internal, self._ffi.NULL)
        try:
            for pipeline, group, offsets, immediates, grid in commands:
                if pipeline is not last_pipeline:
                    last_pipeline, last_group = pipeline, None
                    lib.wgpuComputePassEncoderSetPipeline(compute, pipeline._internal)
                if group is not last_group or offsets != last_offsets:
                    last_group, last_offsets = group, offsets
                    lib.wgpuComputePassEncoderSetBindGroup(compute, 0, group._internal, len(offsets), offsets)
                if immediates:
                    lib.wgpuComputePassEncoderSetImmediates(compute, 0, immediates, len(immediates))
                lib.wgpuComputePassEncoderDispatchWorkgroups(compute, *grid)
            self._libf.wgpuComputePassEncoderEnd(compute)
        finally:
            lib.wgpuComputePassEncoderRelease(compute)

    def _poll(self) -> bool:
        # The library returns a bool of one byte where its header declares four, so the other three are junk.
        return bool(self._libf.wgpuDevicePoll(self.gpu._internal, False, self._ffi.NULL) & 0xFF)

    def finishes_within(self, seconds: float) -> bool:
        """wgpu-py waits by waking a polling thread and sleeping until that wakes the caller. Here the caller polls."""
        deadline = time.perf_counter() + seconds
        while not self._poll():
            if time.perf_counter() > deadline:
                return False
        return True

    def wait_for(self, begin: Callable[[], Any]) -> None:
        """In slices, between which Ctrl-C is let in."""
        with interrupt_deferred():
            promise = begin()
            kept = promise._thread_event.wait(SLICE_SECONDS)
        while not kept:
            with interrupt_deferred():
                kept = promise._thread_event.wait(SLICE_SECONDS)
        with interrupt_deferred():
            promise.sync_wait()

    def map_for_reading(self, staging: Any, size: int) -> Any:
        """The public mode makes one more submit, for writes that we have just submitted ourselves."""
        return staging.map_async("READ_NOSYNC", 0, size)

    def read(self, staging: Any, size: int, spin_seconds: float) -> bytes:
        lib, libf, buffer = self._lib, self._libf, staging._internal
        try:
            statuses, info = _idle_listeners.pop()
        except IndexError:
            statuses, info = self._new_listener()
        libf.wgpuBufferMapAsync(buffer, lib.WGPUMapMode_Read, 0, size, info[0])
        deadline = time.perf_counter() + spin_seconds
        while not statuses:
            self._poll()
            if not statuses and time.perf_counter() > deadline:
                self.wait_for(self.gpu.queue.on_submitted_work_done_async)
        status = statuses.pop()
        _idle_listeners.append((statuses, info))
        if status != lib.WGPUMapAsyncStatus_Success:
            raise WgpoolError(f"a result could not be read from the device (wgpu's map status is {status})")
        data: bytes = self._ffi.buffer(libf.wgpuBufferGetMappedRange(buffer, 0, size), size)[:]
        libf.wgpuBufferUnmap(buffer)
        return data

    def _new_listener(self) -> tuple[list[int], Any]:
        ffi = self._ffi
        statuses: list[int] = []
        # The later arguments are left unread so that a builtin can serve: cffi would swallow a Ctrl-C in Python code.
        _callbacks.append(callback := ffi.callback("void(int)", statuses.append))
        fields = {"mode": self._lib.WGPUCallbackMode_AllowProcessEvents, "callback": ffi.cast("void *", callback)}
        return statuses, ffi.new("WGPUBufferMapCallbackInfo *", fields)

    def memory_to_fill(self, staging: Any, size: int) -> Any:
        """The mapped memory itself. The public `write_mapped` holds the GIL, and takes only contiguous data."""
        return staging._experimental_get_mapped_range(0, size)

    def unmap_filled(self, staging: Any, memory: Any) -> None:
        staging.unmap()

    def tick_seconds(self) -> float:
        return float(self._lib.wgpuQueueGetTimestampPeriod(self.gpu.queue._internal)) * 1e-9

    def is_foreign(self, texture: Any) -> bool:
        return texture._device is not self.gpu
