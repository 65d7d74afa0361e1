"""Holds Ctrl-C, or a request to terminate, back while something must not be left half done."""

# `signal` wraps these in conversions to enums, which take several times as long as a small dispatch.
import _signal  # type: ignore[import-not-found]
import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class interrupt_deferred:
    """Ctrl-C within the block takes effect at its end. Python interrupts only the main thread."""

    __slots__ = ("_caught", "_handler")

    def __enter__(self) -> None:
        self._caught: dict[int, Any] = {}
        self._handler = None
        if threading.current_thread() is threading.main_thread():
            handler = _signal.getsignal(_signal.SIGINT)
            if callable(handler):
                self._handler = handler
                _signal.signal(_signal.SIGINT, self._caught.__setitem__)

    def __exit__(self, *exception: object) -> None:
        if self._handler:
            _signal.signal(_signal.SIGINT, self._handler)
            if self._caught:
                self._handler(*self._caught.popitem())


@contextlib.contextmanager
def termination_deferred() -> Iterator[list[int]]:
    """SIGTERM or SIGHUP within the block takes effect at its end. It gives the list of those that have come so far.

    Only the main thread can do this, and only for a handler that Python knows.
    """
    caught: list[int] = []
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    handlers = {number: signal.getsignal(number) for number in numbers}
    handlers = {number: handler for number, handler in handlers.items() if handler is not None}
    try:
        for number in handlers:
            signal.signal(number, lambda number, frame: caught.append(number))
        yield caught
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in dict.fromkeys(caught):
            signal.raise_signal(number)
