"""Runs programs on one wgpu device. `Device` is its public face."""

import ctypes
import os
import struct
import threading
import weakref
from collections import Counter
from collections.abc import Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from .._errors import OutOfMemoryError, WgpoolError
from .._program import Dispatch, Program, Shader, ceil_div, round_up
from .._shaders.templates import wgsl
from . import adapters, native
from .batch import Batch, Copy
from .buffers import Buffer, BufferPool, Storage
from .caches import BindGroups, Bound, Layout, Pipelines
from .counters import Counters
from .native import Compute

if TYPE_CHECKING:
    from .recorder import Recorder

# wgpu.BufferUsage, which is not worth importing wgpu for.
MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST, STORAGE = 1, 2, 4, 8, 128

_runtimes: "weakref.WeakSet[Runtime]" = weakref.WeakSet()


class Runtime:
    """Every method is called inside `with runtime.lock, runtime:`, which also translates wgpu's errors.

    The lock is held through waits too: wgpu would block a submit during one anyway, and on OpenGL it
    aborts if two threads compete for the context for long.
    """

    def __init__(self, gpu: Any, limits: Mapping[str, int], pool_bytes: int | None) -> None:
        info = gpu.adapter.info
        discrete = info["adapter_type"] == "DiscreteGPU"
        self.gpu = gpu
        self.lock = threading.RLock()
        self.ended = ""  # why the device cannot be used, if it cannot
        self.limits = adapters.planning_limits(limits, gpu.features, info["vendor_id"])
        if not discrete:
            self.limits = self.limits._replace(memory_bytes=adapters.host_memory())
        self.counters = Counters()
        self.kernels: Counter[str] = Counter()  # dispatches by shader
        self.batch = Batch(gpu, self.counters)
        self.pipelines = Pipelines(gpu, self.counters)
        self.groups = BindGroups(gpu, self.counters, self.batch.params_buffer)
        cap = (4 << 30 if discrete else 1 << 30) if pool_bytes is None else pool_bytes
        largest = adapters.largest_buffer(limits)
        self.pool = BufferPool(self.create_buffer, self.groups.forget, self.collect, self.counters, cap, largest)
        self.staging: dict[tuple[int, int], list[Any]] = {}  # idle buffers, by usage and size
        self.recorder: Recorder | None = None  # while a profile is open
        self._depth = 0
        self._probe_layout: Layout | None = None
        _runtimes.add(self)

    def __enter__(self) -> None:
        if self.ended:
            raise WgpoolError(self.ended)
        self._depth += 1

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._depth -= 1
        if error is None or isinstance(error, WgpoolError):
            return
        if type(error).__module__.startswith("wgpu") or "Could not map buffer" in str(error):
            text = " ".join(str(error).split())
            if "is lost" in text or "device lost" in text.lower():
                self.end(f"the device was lost, and its arrays with it ({text})")
                raise WgpoolError(self.ended) from None
            raise (OutOfMemoryError if "Not enough memory" in text else WgpoolError)(text) from error

    def collect(self) -> None:
        """Applies the pool's cap now, unless a call is under way, which will."""
        if self.lock.acquire(blocking=False):
            try:
                if not self._depth and not adapters.forked:
                    self._depth += 1
                    try:
                        self.pool.collect()
                    finally:
                        self._depth -= 1
            finally:
                self.lock.release()

    def create_buffer(self, size: int, usage: int = STORAGE | COPY_SRC | COPY_DST) -> Any:
        for last_try in (False, True):
            try:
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

    def synchronize(self) -> None:
        self.batch.submit()
        self.batch.wait()

    def trim(self) -> None:
        self._empty()
        # wgpu frees memory when it sees that the last work to use it is done.
        self.synchronize()

    def _empty(self) -> None:
        self.pool.collect()
        self.pool.shrink(0)
        self.counters.bytes_staging -= sum(size * len(idle) for (_, size), idle in self.staging.items())
        self.staging.clear()

    def end(self, reason: str) -> None:
        self.ended = reason
        self.pool.cap = 0
        self.batch.discard()
        self._empty()
        self.groups.clear()
        self.pipelines.clear()

    def run(self, program: Program, storages: list[Storage]) -> None:
        foreign = [storage for storage in storages if not storage.pool]
        for storage in foreign:
            self.check(storage)
        slots: list[Any] = storages + [None] * program.scratch_slots
        try:
            for acquire, dispatch, release in program.steps:
                for slot, size, contents in acquire:
                    slots[slot] = self.pool.allocate(size)
                    if contents:
                        self.write(slots[slot], contents)
                self._dispatch(dispatch, slots)
                for slot in release:
                    slots[slot] = None
        finally:
            # The caller may destroy or map its buffer as soon as we return.
            if foreign:
                self.batch.submit()

    def rehearse(self, program: Program, storages: list[Storage]) -> None:
        """Raises if wgpu would refuse a program that needs no scratch. Nothing is queued."""
        for _, (shader, bindings, params, grid), _ in program.steps:
            bound, stand_ins = [], []
            for slot, offset, size in bindings:
                storage = storages[slot]
                if offset + size > storage.buffers[0].size:
                    stand_ins.append(storage := self.pool.allocate(offset + size))
                bound.append((storage.buffers[0], offset, size))
            pipeline, layout = self.pipelines.get(shader)
            command = self._command(shader, pipeline, self.groups.create(layout, tuple(bound)), params, grid)
            encoder = self.gpu.create_command_encoder()
            native.encode_pass(encoder, [command])
            try:
                encoder.finish()
            except Exception as error:
                if "is lost" in str(error):
                    raise
                raise WgpoolError(" ".join(str(error).split())) from error

    def run_on_images(self, shader: Shader, views: tuple[Any, Any], params: bytes, groups: int) -> None:
        pipeline, layout = self.pipelines.get(shader)
        group = self.groups.create(layout, (), views)
        self.batch.submit()
        command = Compute(pipeline, group, self.batch.params_offset(params), b"", (groups, 1, 1))
        if self.recorder:
            self.recorder.dispatch(shader.name, command, 0)
        else:
            self.batch.add(command, 0)
        self.counters.dispatches += 1
        self.kernels[shader.name] += 1
        self.batch.submit()

    def check(self, storage: Storage) -> None:
        """Raises if a caller's buffer is in a state that would abort the process at submission."""
        (buffer,) = storage.buffers
        if buffer.raw.map_state != "unmapped":
            raise WgpoolError("the array's buffer is mapped; unmap it first")
        self._probe_layout = self._probe_layout or Layout(self.gpu, Shader("", "", ((0, False),), None))
        try:
            self.groups.create(self._probe_layout, ((buffer, 0, 4),))
        except Exception as error:
            if "is lost" in str(error):
                raise
            raise WgpoolError("the array's buffer was destroyed, or belongs to another wgpu device") from error

    def write(self, storage: Storage, data: bytes | memoryview) -> None:
        """A small upload."""
        if len(data) % 4:
            data = bytes(data).ljust(round_up(len(data), 4), b"\0")
        for buffer, offset, start, size in storage.ranges(0, len(data)):
            self.batch.write(buffer.raw, offset, data[start : start + size])

    def _dispatch(self, dispatch: Dispatch, slots: list[Storage]) -> None:
        shader, bindings, params, grid = dispatch
        bound, nbytes = [], 0
        for slot, offset, size in bindings:
            if not (buffer := slots[slot].only):
                self._dispatch_unusual(dispatch, slots)
                return
            bound.append((buffer, offset, size))
            nbytes += size
        self._record(shader, tuple(bound), params, grid, nbytes, cached=True)

    def _record(
        self,
        shader: Shader,
        bound: tuple[Bound, ...],
        params: bytes,
        grid: tuple[int, int, int],
        nbytes: int,
        cached: bool,
    ) -> None:
        pipeline, layout = self.pipelines.get(shader)
        group = self.groups.get(layout, bound) if cached else self.groups.create(layout, bound)
        command = self._command(shader, pipeline, group, params, grid)
        self.counters.dispatches += 1
        self.kernels[shader.name] += 1
        if self.recorder:
            self.recorder.dispatch(shader.name, command, nbytes)
        else:
            self.batch.add(command, nbytes)

    def _command(self, shader: Shader, pipeline: Any, group: Any, params: bytes, grid: tuple[int, int, int]) -> Compute:
        if shader.uniform is None:
            return Compute(pipeline, group, (), params.ljust(shader.immediate_bytes, b"\0"), grid)
        return Compute(pipeline, group, self.batch.params_offset(params), b"", grid)

    def _dispatch_unusual(self, dispatch: Dispatch, slots: list[Storage]) -> None:
        """A range that is not all in one buffer, such as the padding of a caller's, is bound as a copy."""
        bound, copies = [], []
        for (slot, offset, size), (_, written) in zip(dispatch.bindings, dispatch.shader.buffers, strict=True):
            parts = list(slots[slot].ranges(offset, size))
            if parts[0][3] == size:
                bound.append((parts[0][0], parts[0][1], size))
                continue
            copy = self.pool.allocate(size)
            copies.append((copy, parts if written else []))
            bound.append((copy.buffers[0], 0, size))
            for buffer, there, here, length in parts:
                self.copy(buffer, there, copy.buffers[0], here, length)
        cached = all(slots[binding.slot].pool for binding in dispatch.bindings)
        nbytes = sum(binding.size for binding in dispatch.bindings)
        self._record(dispatch.shader, tuple(bound), dispatch.params, dispatch.grid, nbytes, cached)
        for copy, parts in copies:
            for buffer, there, here, length in parts:
                self.copy(copy.buffers[0], here, buffer, there, length)

    def copy(self, source: Buffer, source_offset: int, sink: Buffer, sink_offset: int, size: int) -> None:
        if source.raw.usage & COPY_SRC and sink.raw.usage & COPY_DST:
            self.batch.add(Copy(source.raw, source_offset, sink.raw, sink_offset, size), size)
            return
        limits = self.limits
        step = min(limits.binding_bytes - limits.alignment, 4 * limits.workgroup * limits.groups)
        for start in range(0, size, step):
            length, ends = min(step, size - start), ((source, source_offset + start), (sink, sink_offset + start))
            skipped = [offset % limits.alignment for _, offset in ends]
            bound = tuple((buffer, at - skip, skip + length) for (buffer, at), skip in zip(ends, skipped, strict=True))
            params = struct.pack("<4I", length // 4, skipped[0] // 4, skipped[1] // 4, 0)
            grid = ceil_div(length, 4 * limits.workgroup), 1, 1
            self._record(wgsl("words", workgroup=limits.workgroup), bound, params, grid, length, cached=False)


def _abandon_after_fork() -> None:
    for runtime in _runtimes:
        runtime.lock, runtime.ended = threading.RLock(), adapters.FORK_MESSAGE
        # Releasing a device waits for driver threads that the child does not have, so it is leaked.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runtime))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_after_fork)
