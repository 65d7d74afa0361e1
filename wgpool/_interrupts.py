"""Keeps Ctrl-C out of `threading.Event`s, which it can leave locked.

wgpu-py's promises rest on them, so the device's polling thread and every later wait would hang.
"""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

# The longest that a wait keeps Ctrl-C waiting.
SLICE_SECONDS = 0.05


@contextlib.contextmanager
def interrupt_deferred() -> Iterator[None]:
    """Ctrl-C within the block takes effect at its end."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[Any] = []
    signal.signal(signal.SIGINT, lambda _, frame: caught.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(signal.SIGINT, caught[0])


def wait_for(begin: Callable[[], Any]) -> None:
    """Blocks until the promise that `begin` makes is kept."""
    with interrupt_deferred():
        promise = begin()
        kept = promise._thread_event.wait(SLICE_SECONDS)
    while not kept:
        with interrupt_deferred():
            kept = promise._thread_event.wait(SLICE_SECONDS)
    promise.sync_wait()
