"""Short waits and small reads, made directly on wgpu-native.

wgpu-py waits by waking a polling thread and sleeping until that wakes the caller in turn, which
takes longer than a small call's work does. Here the caller polls.
"""

import functools
import time
from typing import Any

from .._errors import WgpoolError

# Work that takes longer than this is worth sleeping for.
SPIN_SECONDS = 3e-4

# Each is a list that a map's status is put in, and the callback that does so.
_idle: list[tuple[list[int], Any]] = []
# An interrupted map calls back at any later time, so its callback must neither be used again nor freed.
_callbacks: list[Any] = []


@functools.cache
def _api() -> Any:
    from wgpu.backends.wgpu_native import _api

    return _api


def finishes_soon(gpu: Any) -> bool:
    """Polls for a moment, and says whether all submitted work is done."""
    api, deadline = _api(), time.perf_counter() + SPIN_SECONDS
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
