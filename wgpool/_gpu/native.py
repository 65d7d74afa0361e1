"""The few calls that go to wgpu-native directly, because wgpu-py's wrappers take longer than the work.

wgpu-py waits by waking a polling thread and sleeping until that wakes the caller. Here the caller polls.
"""

import functools
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._errors import WgpoolError

# Each is a list that a map's status is put in, and the callback that does so.
_idle: list[tuple[list[int], Any]] = []
# An interrupted map calls back at any later time, so its callback must neither be used again nor freed.
_callbacks: list[Any] = []


@functools.cache
def _api() -> Any:
    from wgpu.backends.wgpu_native import _api

    return _api


class Compute(NamedTuple):
    pipeline: Any
    group: Any
    offsets: tuple[int, ...]  # of the parameters in their buffer, if they are there
    immediates: bytes
    grid: tuple[int, int, int]


def encode_pass(encoder: Any, commands: Iterable[Compute]) -> None:
    """One compute pass. wgpu reports any fault in it when the encoder is finished."""
    api = _api()
    lib, last_pipeline, last_group, last_offsets = api.lib, None, None, None
    compute = api.libf.wgpuCommandEncoderBeginComputePass(encoder._internal, api.ffi.NULL)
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
        api.libf.wgpuComputePassEncoderEnd(compute)
    finally:
        lib.wgpuComputePassEncoderRelease(compute)


def finishes_within(gpu: Any, seconds: float) -> bool:
    """Polls until all submitted work is done or the time is up, and says whether it is done."""
    api, deadline = _api(), time.perf_counter() + seconds
    # The library returns a bool of one byte where its header declares four, so the other three are junk.
    while not api.libf.wgpuDevicePoll(gpu._internal, False, api.ffi.NULL) & 0xFF:
        if time.perf_counter() > deadline:
            return False
    return True


def _new_listener() -> tuple[list[int], Any]:
    ffi, lib = _api().ffi, _api().lib
    statuses: list[int] = []
    # The later arguments are left unread so that a builtin can serve: cffi would swallow a Ctrl-C in Python code.
    _callbacks.append(callback := ffi.callback("void(int)", statuses.append))
    fields = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": ffi.cast("void *", callback)}
    return statuses, ffi.new("WGPUBufferMapCallbackInfo *", fields)


def read(gpu: Any, staging: Any, size: int) -> bytes:
    """The start of a mappable buffer whose work is done. If this raises, the buffer must not be used again."""
    api, buffer = _api(), staging._internal
    try:
        statuses, info = _idle.pop()
    except IndexError:
        statuses, info = _new_listener()
    api.libf.wgpuBufferMapAsync(buffer, api.lib.WGPUMapMode_Read, 0, size, info[0])
    while not statuses:
        api.libf.wgpuDevicePoll(gpu._internal, False, api.ffi.NULL)
    status = statuses.pop()
    _idle.append((statuses, info))
    if status != api.lib.WGPUMapAsyncStatus_Success:
        raise WgpoolError(f"a result could not be read from the device (wgpu's map status is {status})")
    data: bytes = api.ffi.buffer(api.libf.wgpuBufferGetMappedRange(buffer, 0, size), size)[:]
    api.libf.wgpuBufferUnmap(buffer)
    return data
