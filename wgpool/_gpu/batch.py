"""Collects dispatches and copies, and submits them together.

Commands wait as Python objects and are encoded at submission, which Ctrl-C cannot enter. So no call's
failure takes another's commands with it.
"""

import itertools
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, cast

from .._errors import WgpoolError
from .._interrupts import interrupt_deferred
from .._program import PARAMS_BYTES, round_up
from .._threads import stop_if_abandoned
from .calls import Compute, PublicCalls
from .counters import Counters
from .jobs import Job

# A submit costs the host as much as five dispatches, and the GPU about 10 microseconds. A batch of
# either size hides both.
MAX_COMMANDS = 64
MAX_BYTES = 4 << 30
# An idle GPU is started on a small batch, and each batch may be twice the one that it is busy with.
FIRST_BYTES = 16 << 20
# A GPU that has been given nothing for this long is taken to be idle.
IDLE_SECONDS = 5e-3
# The host waits after this many submits, so that it cannot run ahead without bound.
MAX_IN_FLIGHT = 256
PARAMS_BUFFER_BYTES = 1 << 20
PARAMS_ALIGNMENT = 256


class Pace(NamedTuple):
    """How work is fed to one kind of adapter. Work is counted as `Dispatch.work` is."""

    # A submit cannot be interrupted, and a watchdog ends one that takes about two seconds.
    # This much takes the slowest adapters of the kind a few tenths of a second.
    submit_work: int
    # The host waits once this much is submitted, since whatever follows a Ctrl-C must wait for it all.
    flight_work: int
    # Waking from sleep takes up to half a millisecond, so a wait polls at first.
    spin_seconds: float


INTEGRATED = Pace(1 << 28, 1 << 31, 0.1)
PACES = {
    "DiscreteGPU": Pace(1 << 32, 1 << 36, 0.1),
    # A software adapter needs the core that would poll.
    "CPU": Pace(1 << 26, 1 << 26, 3e-4),
}


class Copy(NamedTuple):
    source: Any
    source_offset: int
    sink: Any
    sink_offset: int
    size: int

    def encode(self, encoder: Any) -> None:
        encoder.copy_buffer_to_buffer(*self)


class Standalone(Protocol):
    """A command that lies outside the compute pass that dispatches share."""

    def encode(self, encoder: Any) -> None: ...


Entry = tuple[Compute | Standalone, Job]


@dataclass
class Tally:
    """A count that the GPU keeps of the work that it has finished, to compare with what was submitted.

    On Metal, wgpu takes work that the system has killed for finished, and its results would be stale memory.
    """

    counter: Any  # a buffer of one word
    increment: Compute  # follows each run of dispatches or of copies
    submitted: int = 0


class DroppedWorkError(WgpoolError):
    """Nothing tells which work it was, so no array of the device can be trusted."""


def is_loss(error: BaseException) -> bool:
    """Whether wgpu says that the device is gone."""
    return "is lost" in str(error) or "device lost" in str(error).lower()


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


class Batch:
    def __init__(self, calls: PublicCalls, counters: Counters) -> None:
        self._gpu, self._calls, self._counters = calls.gpu, calls, counters
        self.pace = PACES.get(self._gpu.adapter.info["adapter_type"], INTEGRATED)
        self.tally: Tally | None = None
        self._entries: list[Entry] = []
        self._bytes = self._work = self._writes = 0  # of what is not submitted
        self._enough_bytes = 0
        self._submits_in_flight = self._work_in_flight = 0
        self._submitted_at = 0.0
        # Parameters stay in one uniform buffer, so a repeated call uploads nothing.
        size = min(PARAMS_BUFFER_BYTES, self._gpu.limits["max-buffer-size"])
        self.params_buffer = self._gpu.create_buffer(size=size, usage="UNIFORM|COPY_DST")
        self._params: dict[bytes, tuple[int]] = {}
        self._params_written = 0
        self._params_unwritten = bytearray()

    def params_offset(self, params: bytes) -> tuple[int]:
        if known := self._params.get(params):
            return known
        offset = self._params_written + len(self._params_unwritten)
        if offset + PARAMS_BYTES > self.params_buffer.size:
            self.submit()
            self._params, self._params_written, self._params_unwritten = {}, 0, bytearray()
            offset = 0
        self._params_unwritten += params.ljust(round_up(len(params) or 1, PARAMS_ALIGNMENT), b"\0")
        self._params[params] = (offset,)
        return (offset,)

    def add(self, command: Compute | Standalone, job: Job, nbytes: int, work: int = 0) -> None:
        if self._work + work > self.pace.submit_work:
            self.submit()
        self._entries.append((command, job))
        self._bytes += nbytes
        self._work += work
        if len(self._entries) >= MAX_COMMANDS or (
            self._bytes >= FIRST_BYTES
            and (self._bytes >= self._enough_bytes or time.perf_counter() - self._submitted_at > IDLE_SECONDS)
        ):
            self.submit()

    def write(self, raw: Any, offset: int, data: Any) -> None:
        """A small upload, in order with the commands."""
        # The queue puts a write ahead of the whole next submit, and keeps a copy of it until then.
        if self._entries or self._writes >= MAX_COMMANDS:
            self.submit()
        self._writes += 1
        self._calls.write(raw, offset, data)

    def submit(self) -> None:
        """Raises only if the device is lost. Any other failure becomes the fault of the jobs that it touches."""
        if not self._entries and not self._writes:
            return
        if self._submits_in_flight >= MAX_IN_FLIGHT or self._work_in_flight >= self.pace.flight_work:
            stop_if_abandoned()
            self.wait()
        with interrupt_deferred():
            if unwritten := self._params_unwritten:
                self._gpu.queue.write_buffer(self.params_buffer, self._params_written, unwritten)
                self._params_written, self._params_unwritten = self._params_written + len(unwritten), bytearray()
            entries = self._entries
            self._enough_bytes = min(2 * self._bytes, MAX_BYTES)
            self._work_in_flight += self._work
            self.discard()
            if self._try_to_submit(entries):
                self._submit_each_job(entries)
            for _, job in entries:
                job.needs.clear()
            self._submitted_at = time.perf_counter()

    def send(self, commands: list[Compute | Standalone]) -> None:
        """Encodes and submits these commands, ahead of any that wait. Call it with Ctrl-C held back."""
        encoder, tally = self._calls.new_encoder(), self.tally
        if tally:
            runs = [[*run, tally.increment] for _, run in itertools.groupby(commands, type)]
            commands = list(itertools.chain(*runs))
        for kind, run in itertools.groupby(commands, type):
            if kind is tuple:
                self._calls.encode_pass(encoder, cast(Iterable[Compute], run))
            else:
                for command in cast(Iterable[Standalone], run):
                    command.encode(encoder)
        self._gpu.queue.submit([self._calls.finish(encoder)])
        if tally:
            tally.submitted += len(runs)

    def _try_to_submit(self, entries: list[Entry]) -> str:
        """Why nothing was submitted, if nothing was."""
        try:
            self.send([command for command, _ in entries])
        except BaseException as error:
            fault = f"wgpu refused the work that was to write it ({one_line(error) or type(error).__name__})"
            if isinstance(error, Exception) and not is_loss(error):
                return fault
            for _, job in entries:
                job.fault = fault
            raise
        self._counters.submits += 1
        self._submits_in_flight += 1
        return ""

    def _submit_each_job(self, entries: list[Entry]) -> None:
        """Saves all of a refused batch but the jobs at fault, and those that read their results."""
        for job, own in itertools.groupby(entries, lambda entry: entry[1]):
            inherited = next((needed.fault for needed in job.needs if needed.fault), "")
            if fault := inherited or self._try_to_submit(list(own)):
                job.fault = fault

    def synchronize(self) -> None:
        self.submit()
        self.wait()

    def discard(self) -> None:
        self._entries, self._bytes, self._work, self._writes = [], 0, 0, 0

    def wait(self) -> None:
        """Blocks until all submitted work is done."""
        if not self._calls.finishes_within(self.pace.spin_seconds):
            self._calls.wait_for(self._gpu.queue.on_submitted_work_done_async)
        self._note_idle()

    def poll(self) -> None:
        """Completes the maps of the buffers that the GPU has finished with."""
        if self._calls.poll():
            self._note_idle()

    def read(self, staging: Any, size: int, copy: Callable[[Any], Any] = bytes) -> Any:
        """What `copy` makes of the start of a buffer that the last submit filled. It must keep no view of that."""
        data = self._calls.read(staging, size, self.pace.spin_seconds, copy)
        self._note_idle()
        return data

    def _note_idle(self) -> None:
        self._submits_in_flight, self._work_in_flight, self._submitted_at = 0, 0, 0.0
