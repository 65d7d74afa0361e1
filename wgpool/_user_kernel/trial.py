"""Tries a shader in a process of its own, because some sources make naga or a driver abort the one that they run in.

The process is started for the first shader, and kept for the next. It ends when its input does.
"""

import atexit
import contextlib
import functools
import os
import pickle
import subprocess
import sys
import threading
from typing import Any

from .._gpu.caches import Pipelines
from .._gpu.calls import PublicCalls
from .._gpu.counters import Counters
from .._program import Shader
from .._shaders.deep_stack import call_on_deep_stack

CRASHED = "the compiler crashes"
_START = f"import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import {__name__} as trial; trial.serve()"

# An adapter's summary, and a device's features and limits.
Kind = tuple[str, frozenset[str], tuple[tuple[str, int], ...]]

_lock = threading.RLock()
_processes: dict[int, subprocess.Popen[bytes]] = {}  # by the process that started it


def kind_of(gpu: Any) -> Kind:
    return gpu.adapter.summary, frozenset(gpu.features), tuple(gpu.limits.items())


@functools.lru_cache(256)
def trial(kind: Kind, shader: Shader) -> str:
    """The compiler's message, if it has one. Where no second process can open the device, it has none."""
    with _lock:
        is_ready = False
        try:
            is_ready = _ask(kind)
            return str(_ask(shader)) if is_ready else ""
        except (OSError, EOFError, pickle.UnpicklingError):
            _stop()
            return CRASHED if is_ready else ""
        except BaseException:
            _stop()
            raise


def _ask(request: Kind | Shader) -> Any:
    requests: list[Any] = [request]
    if (process := _processes.get(os.getpid())) is None:
        # A frozen program would start itself again.
        command = ["" if getattr(sys, "frozen", False) else sys.executable or "", "-c", _START]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = _processes[os.getpid()] = subprocess.Popen(command, start_new_session=True, **pipes)
        requests.insert(0, sys.path)
    assert process.stdin and process.stdout
    process.stdin.write(b"".join(map(pickle.dumps, requests)))
    process.stdin.flush()
    return pickle.load(process.stdout)


@atexit.register
def _stop() -> None:
    if process := _processes.pop(os.getpid(), None):
        with contextlib.suppress(OSError), process:
            process.kill()


@functools.lru_cache(4)
def _pipelines(kind: Kind) -> Pipelines | None:
    from .._gpu.adapters import adapters

    summary, features, limits = kind
    for adapter in (each for each in adapters() if each.summary == summary):
        return Pipelines(
            PublicCalls(adapter.request_device_sync(required_features=set(features), required_limits=dict(limits))),
            Counters(),
        )
    return None


def serve() -> None:
    """The other process."""
    answers, pipelines = os.fdopen(os.dup(1), "wb"), None
    os.dup2(2, 1)  # drivers print
    while True:
        answer: Any = ""
        if not isinstance(request := pickle.load(sys.stdin.buffer), Shader):
            answer = (pipelines := _pipelines(request)) is not None
        elif pipelines is not None:
            try:
                call_on_deep_stack(functools.partial(pipelines.get, request))
            except Exception as error:
                answer = str(error) or type(error).__name__
            pipelines.clear()
        pickle.dump(answer, answers)
        answers.flush()
