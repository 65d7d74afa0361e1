"""Runs a peer in a process of its own.

A kernel that faults spoils CUDA for the rest of its process, and a library may crash or hang. Here that costs one
figure of one row. The peers also compile side by side, while wgpool does.
"""

import contextlib
import multiprocessing
import signal
import time
import warnings
from typing import Any

from ..workloads import Workload
from .peer_timing import Timing, stages
from .peers import Peer

PATIENCE_SECONDS = 40.0


def _serve(peer: Peer, connection: Any) -> None:
    """Compiles when it gets a workload, and times it at the next message. A failure is answered with its text."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    try:
        while True:
            answers = stages(peer, connection.recv())
            connection.send(next(answers))
            connection.recv()
            connection.send(next(answers))
    except (EOFError, BrokenPipeError):
        pass  # The benchmark has ended.
    except Exception as error:
        connection.send(" ".join(f"{type(error).__name__}: {error}".split())[:200])


class PeerProcess:
    """For each workload, call `compile`, wait while `is_compiling`, and then call `time`."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self._process: Any = None
        self._connection: Any = None
        self._deadline = 0.0

    def compile(self, workload: Workload) -> None:
        """Returns at once."""
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(self.peer, theirs), daemon=True)
            self._process.start()
            theirs.close()
        self._ask(workload)

    def is_compiling(self) -> bool:
        return time.monotonic() < self._deadline and not self._connection.poll()

    def time(self) -> Timing | str | None:
        """The time, or the reason for a failure, or None if the peer has no such filter."""
        answer = self._answer()
        if not isinstance(answer, str):
            self._ask(None)
            answer = self._answer()
        if isinstance(answer, str):
            self.close()
        return answer

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None

    def _ask(self, message: Workload | None) -> None:
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        # If the process has ended, the wait for its answer finds that out.
        with contextlib.suppress(OSError):
            self._connection.send(message)

    def _answer(self) -> Timing | str | None:
        try:
            if not self._connection.poll(max(self._deadline - time.monotonic(), 0)):
                return f"no answer in {PATIENCE_SECONDS:g} s"
            answer: Timing | str | None = self._connection.recv()
        except (EOFError, OSError):
            self._process.join(1)
            return f"its process ended with the status {self._process.exitcode}"
        return answer
