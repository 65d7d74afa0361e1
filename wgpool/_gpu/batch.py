"""Collects dispatches and copies, and submits them together.

Commands wait as Python objects and are encoded at submission, so an exception or Ctrl-C in the
middle of a call never leaves an encoder half written.
"""

import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, cast

from .._interrupts import wait_for
from .._program import PARAMS_BYTES, round_up
from . import native
from .counters import Counters
from .native import Compute

# A submit costs the host as much as five dispatches, and the GPU about 10 microseconds. A batch of
# either size hides both.
MAX_COMMANDS = 64
MAX_BYTES = 4 << 30
# An idle GPU is started on a small batch, and each batch may be twice the one that it is busy with.
FIRST_BYTES = 16 << 20
# A GPU that has been given nothing for this long is taken to be idle.
IDLE_SECONDS = 5e-3
# The host waits after so many submits, so that it cannot run ahead without bound.
MAX_IN_FLIGHT = 256
# Waking from sleep takes up to half a millisecond, so a wait polls at first. A software adapter needs the core itself.
SPIN_SECONDS, SOFTWARE_SPIN_SECONDS = 0.1, 3e-4
PARAMS_BUFFER_BYTES = 1 << 20
PARAMS_ALIGNMENT = 256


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


class Batch:
    def __init__(self, gpu: Any, counters: Counters) -> None:
        self._gpu, self._counters = gpu, counters
        self._commands: list[Compute | Standalone] = []
        self._bytes = 0
        self._enough_bytes = 0
        self._in_flight = 0
        self._submitted_at = 0.0
        self._writes = 0
        self._spin_seconds = SOFTWARE_SPIN_SECONDS if gpu.adapter.info["adapter_type"] == "CPU" else SPIN_SECONDS
        # Parameters stay in one uniform buffer, so a repeated call uploads nothing.
        size = min(PARAMS_BUFFER_BYTES, gpu.limits["max-buffer-size"])
        self.params_buffer = gpu.create_buffer(size=size, usage="UNIFORM|COPY_DST")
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

    def add(self, command: Compute | Standalone, nbytes: int) -> None:
        self._commands.append(command)
        self._bytes += nbytes
        if len(self._commands) >= MAX_COMMANDS or (
            self._bytes >= FIRST_BYTES
            and (self._bytes >= self._enough_bytes or time.perf_counter() - self._submitted_at > IDLE_SECONDS)
        ):
            self.submit()

    def write(self, raw: Any, offset: int, data: Any) -> None:
        """A small upload, in order with the commands."""
        # The queue puts a write ahead of the whole next submit, and keeps a copy of it until then.
        if self._commands or self._writes >= MAX_COMMANDS:
            self.submit()
        self._gpu.queue.write_buffer(raw, offset, data)
        self._writes += 1

    def submit(self) -> None:
        if not self._commands and not self._writes:
            return
        if unwritten := self._params_unwritten:
            self._gpu.queue.write_buffer(self.params_buffer, self._params_written, unwritten)
            self._params_written, self._params_unwritten = self._params_written + len(unwritten), bytearray()
        self._enough_bytes = min(2 * self._bytes, MAX_BYTES)
        encoder = self._gpu.create_command_encoder()
        try:
            self._encode(encoder)
            encoded = encoder.finish()
        except Exception:
            # Commands that wgpu refuses would be refused again by every later submit.
            self.discard()
            raise
        try:
            self._gpu.queue.submit([encoded])
        finally:
            self.discard()
        self._counters.submits += 1
        self._submitted_at = time.perf_counter()
        self._in_flight += 1
        if self._in_flight >= MAX_IN_FLIGHT:
            self.wait()

    def submit_alone(self, encode: Callable[[Any], object]) -> None:
        """After all that is pending, submits what `encode` records: work on a caller's objects, which may fail."""
        self.submit()
        encoder = self._gpu.create_command_encoder()
        encode(encoder)
        self._gpu.queue.submit([encoder.finish()])
        self._counters.submits += 1

    def _encode(self, encoder: Any) -> None:
        for kind, commands in itertools.groupby(self._commands, type):
            if kind is Compute:
                native.encode_pass(encoder, cast(Iterable[Compute], commands))
            else:
                for command in cast(Iterable[Standalone], commands):
                    command.encode(encoder)

    def discard(self) -> None:
        self._commands, self._bytes, self._writes = [], 0, 0

    def wait(self, begin: Callable[[], Any] | None = None) -> None:
        """Blocks until the promise that `begin` makes is kept, or until all submitted work is done."""
        if begin or not native.finishes_within(self._gpu, self._spin_seconds):
            wait_for(begin or self._gpu.queue.on_submitted_work_done_async)
        self._in_flight, self._submitted_at = 0, 0.0
