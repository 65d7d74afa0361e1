"""The settings that follow a thread or an asyncio task."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from .._plan.kernels import KERNELS


class Mode(NamedTuple):
    family: str = "auto"
    planned: list[Any] | None = None  # under `explain`, calls are collected here and not run


mode: ContextVar[Mode] = ContextVar("wgpool", default=Mode())  # noqa: B039 (a tuple)


@contextlib.contextmanager
def changed(**settings: Any) -> Iterator[None]:
    token = mode.set(mode.get()._replace(**settings))
    try:
        yield
    finally:
        mode.reset(token)


def use_kernels(name: str) -> contextlib.AbstractContextManager[None]:
    """Forces a family of kernels within a `with` block, in this thread or asyncio task.

    A call that the family cannot serve raises `WgpoolError`.

    Args:
        name: "auto" lets the planner choose, and "wgsl" is the same. "tuned" gives a small array the kernels
            that a large one would get. "glsl" is the three kernels in GLSL. The names of single kernels are
            for diagnosis and may change.
    """
    if not isinstance(name, str) or name not in KERNELS:
        raise ValueError(f"use_kernels: name must be one of {list(KERNELS)}, not {name!r}")
    return changed(family=name)
