"""The state of one wgpu device. `Device` is its public face."""

import ctypes
import os
import threading
import weakref
from collections.abc import Mapping
from types import TracebackType
from typing import Any

from .._errors import OutOfMemoryError, WgpoolError
from .._interrupts import interrupt_deferred
from .._program import Limits
from .._shaders.deep_stack import call_on_deep_stack
from . import adapters, native
from .batch import Batch, DroppedWorkError, is_loss, one_line
from .buffers import BufferPool
from .caches import BindGroups
from .calls import COPY_DST, COPY_SRC, MAP_READ, MAP_WRITE, STORAGE
from .counters import Counters
from .dispatcher import Dispatcher
from .recorder import Recorder

_runtimes: "weakref.WeakSet[Runtime]" = weakref.WeakSet()


class Runtime:
    """Every method is called inside `with runtime.lock, runtime:`, which also translates wgpu's errors.

    The lock is held through wgpu's own waits too: wgpu would block a submit during one anyway, and on OpenGL it
    aborts if two threads compete for the context for long. Most transfers poll, and let go of it in between.
    """

    def __init__(self, gpu: Any, wgpu_limits: Mapping[str, int], limits: Limits, pool_bytes: int | None) -> None:
        self.gpu, self.limits = gpu, limits
        self.calls = native.calls_for(gpu)
        self.shares_memory = adapters.MAPPABLE in gpu.features and adapters.shares_memory(gpu.adapter)
        self.lock = threading.RLock()
        self.ended = ""  # why the device cannot be used, if it cannot
        self.counters = Counters()
        self.batch = Batch(self.calls, self.counters)
        self.groups = BindGroups(gpu, self.counters, self.batch.params_buffer)
        if pool_bytes is None:
            pool_bytes = 4 << 30 if gpu.adapter.info["adapter_type"] == "DiscreteGPU" else 1 << 30
        largest = adapters.largest_buffer(wgpu_limits)
        callbacks = self._create_for_pool, self.groups.forget, self._dropped
        self.pool = BufferPool(*callbacks, self.counters, pool_bytes, largest)
        self.dispatcher = Dispatcher(self.calls, limits, self.counters, self.batch, self.groups, self.pool)
        self.staging: dict[tuple[int, int], list[Any]] = {}  # idle buffers, by usage and size
        self.recorder: Recorder | None = None  # while a profile is open
        if gpu.adapter.info["backend_type"] == "Metal":
            self.dispatcher.start_tally()
        _runtimes.add(self)
        self._compiled: set[int] = set()  # the hashes of the texts that `compile_error` has passed

    def __enter__(self) -> None:
        if self.ended:
            raise WgpoolError(self.ended)

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            return
        if isinstance(error, DroppedWorkError):
            self.end("the system ended the GPU's work before it was done, so the device's arrays are lost")
            raise WgpoolError(self.ended) from None
        if isinstance(error, WgpoolError):
            return
        if type(error).__module__.startswith("wgpu") or "Could not map buffer" in str(error):
            text = one_line(error)
            if is_loss(error):
                self.end(f"the device was lost, and its arrays with it ({text})")
                raise WgpoolError(self.ended) from None
            raise (OutOfMemoryError if "Not enough memory" in text else WgpoolError)(text) from error

    def _dropped(self, reference: object) -> None:
        """Applies the pool's cap now, unless a call is under way, which will.

        The garbage collector calls this from any thread, even in the middle of another method.
        """
        if self.counters.bytes_in_use + self.counters.bytes_pooled <= self.pool.cap or adapters.forked:
            return
        with interrupt_deferred():
            if self.lock.acquire(blocking=False):
                try:
                    if not self.pool.changing:
                        self.pool.collect(audit=True)
                finally:
                    self.lock.release()

    def compile_error(self, wgsl: str) -> str:
        """The compiler's message for a shader, or "" if it has none."""
        with self.lock, self:
            if hash(wgsl) in self._compiled:
                return ""
            try:
                call_on_deep_stack(lambda: self.gpu.create_shader_module(code=wgsl))
            except Exception as error:
                if not type(error).__module__.startswith("wgpu") or is_loss(error):
                    raise
                return str(error)
            self._compiled.add(hash(wgsl))
            return ""

    def record(self, recorder: Recorder | None) -> None:
        self.recorder = self.dispatcher.timer = recorder

    def _create_for_pool(self, size: int, writable: bool) -> Any:
        # No buffer is mapped both ways, because memory that is made for the host to write can be very slow to read.
        mapping = (MAP_WRITE if writable else MAP_READ) if self.shares_memory else 0
        return self.create_buffer(size, STORAGE | COPY_SRC | COPY_DST | mapping)

    def create_buffer(self, size: int, usage: int) -> Any:
        for last_try in (False, True):
            try:
                # Ctrl-C could leave wgpu with a buffer that Python never learns of, and so never frees.
                with interrupt_deferred():
                    raw = self.gpu.create_buffer(size=size, usage=usage)
                self.counters.buffers_created += 1
                return raw
            except Exception as error:
                if "memory" not in str(error).lower():
                    raise
            if not last_try:
                self.trim()
        raise OutOfMemoryError(
            f"the device has no room for {size:,} more bytes beside the {self.counters.bytes_in_use:,} in use"
        )

    def reserve(self, nbytes: int) -> None:
        """Refuses, before anything is allocated, what cannot possibly fit."""
        if nbytes + self.counters.bytes_in_use > self.limits.memory_bytes:
            self.pool.collect()
            if nbytes + self.counters.bytes_in_use > self.limits.memory_bytes:
                raise OutOfMemoryError(f"{nbytes:,} bytes are more than the device can hold")

    def count(self) -> Counters:
        """The counters, brought up to date."""
        if not adapters.forked:
            self.pool.collect()
        self.counters.bytes_staging = sum(size * len(idle) for (_, size), idle in self.staging.items())
        return self.counters

    def trim(self) -> None:
        self._empty()
        # wgpu frees memory when it sees that the last work to use it is done.
        self.batch.synchronize()

    def _empty(self) -> None:
        self.pool.collect(keep=0)
        self.staging.clear()
        self.dispatcher.small_buffers.keep(0)

    def end(self, reason: str) -> None:
        with interrupt_deferred():
            self.ended = reason
            self.pool.cap = 0
            self.batch.discard()
            self._empty()
            self.groups.forget(None)
            self.dispatcher.pipelines.clear()


def _abandon_after_fork() -> None:
    for runtime in _runtimes:
        runtime.lock, runtime.ended = threading.RLock(), adapters.FORK_MESSAGE
        # Releasing a device waits for driver threads that the child does not have, so it is leaked.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runtime))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_after_fork)
