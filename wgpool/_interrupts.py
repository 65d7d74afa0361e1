"""Holds Ctrl-C back while something must not be left half done."""

# `signal` wraps these in conversions to enums, which take several times as long as a small dispatch.
import _signal  # type: ignore[import-not-found]
import threading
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
