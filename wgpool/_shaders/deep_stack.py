"""Runs the shader compiler on a stack of known size.

naga recurses once for each level of an expression or a statement, and overflowing a stack kills the process. The
caller's thread may have a small one.
"""

import threading
from collections.abc import Callable

from .._interrupts import interrupt_deferred

# Only the pages that are touched take memory. On Windows, Python refuses 256 MiB or more.
STACK_BYTES = 255 << 20
# The stack size of new threads is a setting of the whole process.
_setting = threading.Lock()


def call_on_deep_stack(work: Callable[[], object]) -> None:
    """Returns, or raises, only once `work` has ended, so the caller's locks protect it."""
    failures: list[BaseException] = []

    def guarded() -> None:
        try:
            work()
        except BaseException as failure:
            failures.append(failure)

    thread = threading.Thread(target=guarded, name="wgpool compiler")
    with interrupt_deferred():
        with _setting:
            usual = threading.stack_size(STACK_BYTES)
            try:
                thread.start()
            finally:
                threading.stack_size(usual)
        thread.join()
    if failures:
        raise failures.pop()
