"""The only file that uses wgpu-py's internals, because its wrappers take longer than the work.

With a wgpu whose internals are not the ones that this was written for, the calls of calls.py serve.
"""

import contextlib
import functools
import importlib
import re
import time
from collections.abc import Callable, Iterable
from typing import Any

from .._errors import WgpoolError
from .._interrupts import interrupt_deferred
from .._program import Shader
from .calls import MAP_READ, Compute, Mapping, PublicCalls

# The signatures of wgpu-native's functions change from one minor version to the next.
KNOWN_VERSION = (0, 33)
NEEDED = (
    "GPUCommandBuffer",
    "GPUCommandEncoder",
    "GPUShaderModule",
    "ffi",
    "lib.WGPUCallbackMode_AllowProcessEvents",
    "lib.wgpuComputePassEncoderSetImmediates",
    "lib.wgpuQueueGetTimestampPeriod",
    "libf.wgpuBufferMapAsync",
    "libf.wgpuDeviceCreateShaderModuleTrusted",
    "libf.wgpuDevicePoll",
    "libf.wgpuQueueWriteBuffer",
    "to_c_string_view",
)
# wgpu.h's WGPUShaderRuntimeChecks.
NO_CHECKS, ONLY_CHECK_BOUNDS = 0, 1
# The longest that a wait keeps Ctrl-C waiting.
SLICE_SECONDS = 0.05

# An interrupted map calls back at any later time, so its callback must neither be used again nor freed.
_callbacks: list[Any] = []
# Each is a list that a map's status is put in, and the callback that does so.
_idle_listeners: list[tuple[list[int], Any]] = []


def parse_types_quickly() -> None:
    """Halves the wait for a first result. For each C type that wgpu uses, cffi would parse all the names of wgpu.h."""
    with contextlib.suppress(ImportError, AttributeError):
        parser = importlib.import_module("wgpu.backends.wgpu_native._ffi").ffi._parser
        declarations = parser._declarations

        def parse_type(text: str) -> Any:
            small, words = type(parser)(), re.findall(r"\w+", text)
            small._declarations = {name: each for name, each in declarations.items() if name.split()[-1] in words}
            return small.parse_type(text)

        parser.parse_type = parse_type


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


class NativeMapping(Mapping):
    """wgpu-py knows nothing of this map, so its polling thread is not woken, and the memory can be written in place."""

    __slots__ = ("_api", "_listener")

    def __init__(self, api: Any, buffer: Any, mode: int, offset: int, size: int) -> None:
        self._api, self.buffer, self.mode, self.offset, self.size = api, buffer, mode, offset, size
        try:
            self._listener = _idle_listeners.pop()
        except IndexError:
            self._listener = _new_listener(api)
        api.libf.wgpuBufferMapAsync(buffer._internal, mode, offset, size, self._listener[1][0])

    def memory(self) -> memoryview | None:
        api, (statuses, _) = self._api, self._listener
        if not statuses:
            return None
        status = statuses.pop()
        _idle_listeners.append(self._listener)
        if status != api.lib.WGPUMapAsyncStatus_Success:
            raise WgpoolError(f"the device's memory could not be mapped (wgpu's map status is {status})")
        start = api.libf.wgpuBufferGetMappedRange(self.buffer._internal, self.offset, self.size)
        return memoryview(api.ffi.buffer(start, self.size))

    def close(self) -> None:
        self._api.libf.wgpuBufferUnmap(self.buffer._internal)


def _new_listener(api: Any) -> tuple[list[int], Any]:
    ffi = api.ffi
    statuses: list[int] = []
    # The later arguments are left unread so that a builtin can serve: cffi would swallow a Ctrl-C in Python code.
    _callbacks.append(callback := ffi.callback("void(int)", statuses.append))
    fields = {"mode": api.lib.WGPUCallbackMode_AllowProcessEvents, "callback": ffi.cast("void *", callback)}
    return statuses, ffi.new("WGPUBufferMapCallbackInfo *", fields)


class NativeCalls(PublicCalls):
    def __init__(self, gpu: Any, api: Any) -> None:
        super().__init__(gpu)
        # `libf` is `lib` with a check for errors after each call.
        self._ffi, self._lib, self._libf = api.ffi, api.lib, api.libf
        self._api = api

    def shader_module(self, shader: Shader) -> Any:
        if not shader.loops_end:
            return super().shader_module(shader)
        ffi, lib, code = self._ffi, self._lib, self._api.to_c_string_view(shader.code)
        source = ffi.new("WGPUShaderSourceWGSL *", {"chain": {"sType": lib.WGPUSType_ShaderSourceWGSL}, "code": code})
        descriptor = ffi.new("WGPUShaderModuleDescriptor *", {"nextInChain": ffi.cast("WGPUChainedStruct *", source)})
        checks = NO_CHECKS if shader.in_bounds else ONLY_CHECK_BOUNDS
        raw = self._libf.wgpuDeviceCreateShaderModuleTrusted(self.gpu._internal, descriptor, checks)
        return self._api.GPUShaderModule("", raw, self.gpu)

    def new_encoder(self) -> Any:
        """This and `finish` leave out the descriptor, which holds only a label and is slow to build."""
        raw = self._libf.wgpuDeviceCreateCommandEncoder(self.gpu._internal, self._ffi.NULL)
        return self._api.GPUCommandEncoder("", raw, self.gpu)

    def finish(self, encoder: Any) -> Any:
        raw = self._libf.wgpuCommandEncoderFinish(encoder._internal, self._ffi.NULL)
        return self._api.GPUCommandBuffer("", raw, self.gpu)

    def write(self, buffer: Any, offset: int, data: bytes | memoryview) -> None:
        self._libf.wgpuQueueWriteBuffer(self.gpu.queue._internal, buffer._internal, offset, bytes(data), len(data))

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

    def poll(self) -> bool:
        # The library returns a bool of one byte where its header declares four, so the other three are junk.
        return bool(self._libf.wgpuDevicePoll(self.gpu._internal, False, self._ffi.NULL) & 0xFF)

    def finishes_within(self, seconds: float) -> bool:
        """wgpu-py waits by waking a polling thread and sleeping until that wakes the caller. Here the caller polls."""
        deadline = time.perf_counter() + seconds
        while not self.poll():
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

    def map(self, buffer: Any, mode: int, offset: int, size: int) -> Mapping:
        return NativeMapping(self._api, buffer, mode, offset, size)

    def read(self, staging: Any, size: int, spin_seconds: float, copy: Callable[[Any], Any]) -> Any:
        mapping = NativeMapping(self._api, staging, MAP_READ, 0, size)
        deadline = time.perf_counter() + spin_seconds
        self.poll()
        while (memory := mapping.memory()) is None:
            if time.perf_counter() > deadline:
                self.wait_for(self.gpu.queue.on_submitted_work_done_async)
            self.poll()
        data = copy(memory)
        mapping.close()
        return data

    def tick_seconds(self) -> float:
        return float(self._lib.wgpuQueueGetTimestampPeriod(self.gpu.queue._internal)) * 1e-9

    def is_foreign(self, texture: Any) -> bool:
        return texture._device is not self.gpu
