"""Turns programs into the commands of a batch."""

import contextlib
import math
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Protocol

from .._errors import WgpoolError
from .._interrupts import interrupt_deferred
from .._program import Dispatch, HostCall, Limits, Loop, Program, Shader, ceil_div, round_up
from .._shaders.params import pack
from .._shaders.templates import wgsl
from .._threads import stop_if_abandoned
from .batch import Batch, Copy, DroppedWorkError, Standalone, Tally, is_loss, one_line
from .buffers import Buffer, BufferPool, Storage
from .caches import BindGroupLayout, BindGroups, Bound, Pipelines, SmallBuffers
from .calls import COPY_DST, COPY_SRC, MAP_READ, STORAGE, Compute, PublicCalls
from .counters import Counters
from .jobs import UNFINISHED, Job, PendingCheck

Grid = tuple[int, int, int]
# wgpu checks such a dispatch as it does any other, and it runs nothing.
NO_WORKGROUPS = (0, 0, 0)

# Reading a loop's flag costs as much as about twenty dispatches. Between two reads, a loop runs this share of the
# turns that it has had so far, but no more than this many dispatches.
LOOP_GROWTH, MAX_UNREAD = 0.25, 512
# A chain of calls whose results are never read waits for its checks once it has this many, so that they cannot pile up.
MAX_PENDING_CHECKS = 64


class Timer(Protocol):
    """What queues the dispatches while a profile is open."""

    def dispatch(self, kernel: str, stage: str, command: Compute, job: Job, nbytes: int, work: int) -> None: ...


def slices(grid: Grid, share: float, longest: int) -> Iterator[tuple[int, Grid]]:
    """Grids that hold at most that share of the workgroups, and each just once, with the number of their first."""
    total, first = math.prod(grid), 0
    most = max(1, int(total * share))
    while first < total:
        groups = min(most, total - first)
        x = min(groups, longest)
        y = min(groups // x, longest)
        yield first, (x, y, 1)
        first += x * y


class Dispatcher:
    """Queues the work of one device. Like the runtime's, its methods are called under the device's lock."""

    def __init__(
        self, calls: PublicCalls, limits: Limits, counters: Counters, batch: Batch, groups: BindGroups, pool: BufferPool
    ) -> None:
        self.calls, self.limits, self.counters = calls, limits, counters
        self.batch, self.groups, self.pool = batch, groups, pool
        self.pipelines, self.small_buffers = Pipelines(calls, counters), SmallBuffers(calls, groups)
        self.kernels: defaultdict[str, int] = defaultdict(int)  # dispatches by shader
        self.timer: Timer | None = None
        self._checking_layout: BindGroupLayout | None = None
        self._flag_staging: list[Any] = []  # one buffer, if it is idle

    def start_tally(self) -> None:
        """From now on the GPU counts the work that it finishes, for `confirm_done`."""
        pipeline, layout = self.pipelines.get(wgsl("device/tally", self.limits)._replace(uniform=None))
        counter = self.calls.gpu.create_buffer_with_data(data=bytes(4), usage=STORAGE | COPY_SRC)
        group = self.groups.create(layout, ((Buffer(counter, 4), 0, 4),))
        self.batch.tally = Tally(counter, (pipeline, group, (), b"", (1, 1, 1)))

    def run(self, program: Program, storages: list[Storage]) -> None:
        """The storages are the program's inputs, then its results."""
        for storage in storages:
            if not storage.pool:
                self._run_on_callers_buffers(program, storages)
                return
        if program.results:
            self._run(program, storages)
        else:
            # Inputs that were half changed could not be computed again.
            with interrupt_deferred():
                self._run(program, storages)

    def _run_on_callers_buffers(self, program: Program, storages: list[Storage]) -> None:
        for storage in storages:
            if not storage.pool:
                self.check(storage)
        try:
            with contextlib.nullcontext() if program.results else interrupt_deferred():
                self._run(program, storages)
            # The caller may destroy or map its buffer as soon as we return.
            self.batch.submit()
        except BaseException:
            with interrupt_deferred():
                self.batch.submit()
            raise

    def _run(self, program: Program, storages: list[Storage]) -> None:
        job = Job(storages[: len(storages) - program.results])
        if job.checks and len(job.checks) > MAX_PENDING_CHECKS:
            self._read_checks(job)
        slots: list[Any] = storages + [None] * program.scratch_slots
        for acquire, dispatch, release, then in program.steps:
            for scratch in acquire:
                if scratch.kept_as is not None:
                    slots[scratch.slot] = self.small_buffers.get(scratch)
                    continue
                slots[scratch.slot] = self.pool.allocate(scratch.size)
                if scratch.contents:
                    self.write(slots[scratch.slot], scratch.contents)
            self._dispatch(dispatch, slots, job)
            if then:
                self._repeat(then, slots, job) if isinstance(then, Loop) else self._call_host(then, slots, job)
            for slot in release:
                slots[slot] = None
        for flag, message, error in program.checks:
            job.checks += (PendingCheck(slots[flag], message, error),)
        job.finish()

    def raise_if_bad(self, storage: Storage) -> None:
        """Waits for the checks on the data that a storage was computed from, and raises if one failed."""
        if storage.writer.checks:
            self._read_checks(Job([storage]))

    def _read_checks(self, job: Job) -> None:
        for check in job.checks:
            if check.flag and not self._read_flag(check.flag, job):
                check.message = ""
            check.flag = None
            if check.message:
                raise check.error(check.message)

    def _repeat(self, loop: Loop, slots: list[Storage], job: Job) -> None:
        done = 1
        while (flag := self._read_flag(slots[loop.flag], job)) == 1:
            stop_if_abandoned()
            turns = max(1, min(int(done * LOOP_GROWTH), MAX_UNREAD // len(loop.body)))
            for dispatch in loop.body * turns:
                self._dispatch(dispatch, slots, job)
            done += turns
        if flag:
            raise ValueError(loop.endless)

    def _call_host(self, call: HostCall, slots: list[Storage], job: Job) -> None:
        source, parts = slots[call.source], []
        for buffer, offset, _, size in source.ranges(0, round_up(source.nbytes, 4)):
            with interrupt_deferred():
                staging = self.calls.gpu.create_buffer(size=size, usage=MAP_READ | COPY_DST)
            parts.append(self._read(Copy(buffer.raw, offset, staging, 0, size), job))
        self.confirm_done()
        self.write(slots[call.sink], call.function(b"".join(parts)))

    def _read(self, copy: Copy, job: Job) -> bytes:
        self.batch.add(copy, job, 0)
        self.batch.submit()
        if job.fault is not UNFINISHED:
            job.check()
        return bytes(self.batch.read(copy.sink, copy.size))

    def _read_flag(self, storage: Storage, job: Job) -> int:
        """The first word of a storage, once all that a job has queued so far is done."""
        flag = self._read_word(storage.buffers[0].raw, job)
        self.confirm_done()
        return flag

    def confirm_done(self) -> None:
        """Raises if the driver has dropped any work so far without saying so. Call it after reading a result."""
        if tally := self.batch.tally:
            self.batch.submit()
            expected = tally.submitted
            if self._read_word(tally.counter, Job()) != expected % (1 << 32):
                raise DroppedWorkError

    def _read_word(self, raw: Any, job: Job) -> int:
        idle = self._flag_staging
        if not idle:
            with interrupt_deferred():
                idle.append(self.calls.gpu.create_buffer(size=4, usage=MAP_READ | COPY_DST))
        staging = idle.pop()
        word = int.from_bytes(self._read(Copy(raw, 0, staging, 0, 4), job), "little")
        # Only after success: a failure may leave the buffer mapped, and using it then aborts the process.
        idle.append(staging)
        return word

    def _dispatch(self, dispatch: Dispatch, slots: list[Storage], job: Job) -> None:
        # Compiling may fail or take long, so it comes before any storage is marked as being written.
        pipeline, layout = self.pipelines.get(dispatch.shader)
        bound, nbytes = [], 0
        for (slot, offset, size), (_, written) in zip(dispatch.bindings, dispatch.shader.buffers):  # noqa: B905
            storage = slots[slot]
            if written:
                storage.writer = job
            if storage.only:
                bound.append((storage.only, offset, size))
            nbytes += size
        if len(bound) == len(dispatch.bindings):
            self._record(dispatch, pipeline, self.groups.get(layout, tuple(bound)), job, nbytes)
            return
        ranges, copies = self._bind_through_copies(dispatch, slots, job)
        cached = all(slots[binding.slot].pool for binding in dispatch.bindings)
        group = (self.groups.get if cached else self.groups.create)(layout, ranges)
        self._record(dispatch, pipeline, group, job, nbytes)
        for copy, parts in copies:
            for buffer, there, here, length in parts:
                self.copy(copy.buffers[0], here, buffer, there, length, job)

    def _bind_through_copies(
        self, dispatch: Dispatch, slots: list[Storage], job: Job
    ) -> tuple[tuple[Bound, ...], list[tuple[Storage, list[tuple[Buffer, int, int, int]]]]]:
        """A range that is not all in one buffer, such as the padding of a caller's, is bound as a copy.

        Returns what to bind, and each copy with the parts that must be copied back.
        """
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
                self.copy(buffer, there, copy.buffers[0], here, length, job)
        return tuple(bound), copies

    def _record(self, dispatch: Dispatch, pipeline: Any, group: Any, job: Job, nbytes: int) -> None:
        shader, _, params, grid, work, stage = dispatch
        if work > self.batch.pace.submit_work:
            self._record_slices(dispatch, pipeline, group, job, nbytes)
            return
        command = self._command(shader, params, grid, pipeline, group)
        self.counters.dispatches += 1
        self.kernels[shader.name] += 1
        if self.timer:
            self.timer.dispatch(shader.name, stage, command, job, nbytes, work)
        else:
            self.batch.add(command, job, nbytes, work)

    def _record_slices(self, dispatch: Dispatch, pipeline: Any, group: Any, job: Job, nbytes: int) -> None:
        most = self.batch.pace.submit_work
        for first, grid in slices(dispatch.grid, most / dispatch.work, self.limits.groups):
            share = math.prod(grid) / math.prod(dispatch.grid)
            params = struct.pack("<I", first) + dispatch.params[4:]
            part = dispatch._replace(params=params, grid=grid, work=min(most, int(dispatch.work * share)))
            self._record(part, pipeline, group, job, int(nbytes * share))

    def _command(self, shader: Shader, params: bytes, grid: Grid, pipeline: Any, group: Any) -> Compute:
        if shader.uniform is None:
            return pipeline, group, (), params.ljust(shader.immediate_bytes, b"\0"), grid
        return pipeline, group, self.batch.params_offset(params), b"", grid

    def rehearse(self, program: Program, storages: list[Storage]) -> None:
        """Raises if wgpu would refuse a program that needs no scratch. No element is changed."""
        for step in program.steps:
            bound, stand_ins = [], []
            for slot, offset, size in step.dispatch.bindings:
                storage = storages[slot]
                if offset + size > storage.buffers[0].size:
                    stand_ins.append(storage := self.pool.allocate(offset + size))
                bound.append((storage.buffers[0], offset, size))
            shader, params = step.dispatch.shader, step.dispatch.params
            pipeline, layout = self.pipelines.get(shader)
            command = self._command(shader, params, NO_WORKGROUPS, pipeline, self.groups.create(layout, tuple(bound)))
            try:
                # wgpu never frees a command buffer that was not submitted, nor the buffers and the device that it uses.
                with interrupt_deferred():
                    self.batch.send([command])
            except Exception as error:
                if is_loss(error):
                    raise
                raise WgpoolError(one_line(error)) from error

    def run_on_images(self, dispatch: Dispatch, views: tuple[Any, Any]) -> None:
        pipeline, layout = self.pipelines.get(dispatch.shader)
        job, group = Job(), self.groups.create(layout, (), views)
        with interrupt_deferred():
            self._record(dispatch, pipeline, group, job, 0)
            self.submit_now(job)

    def run_on_texture(self, command: Standalone, storage: Storage, written: bool) -> None:
        """A copy between a storage and a caller's texture, which the caller may destroy as soon as we return."""
        self.raise_if_bad(storage)
        job = Job([storage])
        with interrupt_deferred():
            if written:
                storage.writer = job
            self.batch.add(command, job, 0)
            self.submit_now(job)

    def submit_now(self, job: Job) -> None:
        """Submits a job whose commands are all queued, and raises if it failed."""
        job.finish()
        self.batch.submit()
        job.check()

    def check(self, storage: Storage) -> None:
        """Raises if a caller's buffer is in a state that would abort the process at submission."""
        (buffer,) = storage.buffers
        if buffer.raw.map_state != "unmapped":
            raise WgpoolError("the array's buffer is mapped; unmap it first")
        if not self._checking_layout:
            self._checking_layout = BindGroupLayout(self.calls.gpu, Shader("", "", ((0, False),), None))
        try:
            self.groups.create(self._checking_layout, ((buffer, 0, 4),))
        except Exception as error:
            if is_loss(error):
                raise
            raise WgpoolError("the array's buffer was destroyed, or belongs to another wgpu device") from error

    def write(self, storage: Storage, data: bytes | memoryview) -> None:
        """A small upload."""
        if len(data) % 4:
            data = bytes(data).ljust(round_up(len(data), 4), b"\0")
        for buffer, offset, start, size in storage.ranges(0, len(data)):
            self.batch.write(buffer.raw, offset, data[start : start + size])

    def copy(self, source: Buffer, source_offset: int, sink: Buffer, sink_offset: int, size: int, job: Job) -> None:
        if source.raw.usage & COPY_SRC and sink.raw.usage & COPY_DST:
            self.batch.add(Copy(source.raw, source_offset, sink.raw, sink_offset, size), job, size)
            return
        limits, shader = self.limits, wgsl("device/words", self.limits)
        pipeline, layout = self.pipelines.get(shader)
        step = min(limits.binding_bytes - limits.alignment, 4 * limits.workgroup * limits.groups)
        for start in range(0, size, step):
            length, ends = min(step, size - start), ((source, source_offset + start), (sink, sink_offset + start))
            skipped = [offset % limits.alignment for _, offset in ends]
            bound = tuple((buffer, at - skip, skip + length) for (buffer, at), skip in zip(ends, skipped, strict=True))
            params = pack(shader, {"words": length // 4, "from_start": skipped[0] // 4, "to_start": skipped[1] // 4})
            dispatch = Dispatch(shader, (), params, (ceil_div(length, 4 * limits.workgroup), 1, 1), length // 2)
            self._record(dispatch, pipeline, self.groups.create(layout, bound), job, length)
