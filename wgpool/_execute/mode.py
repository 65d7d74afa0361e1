"""The settings that follow a thread or an asyncio task."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from .._form import Form
from .._gpu.device import Device
from .._plan.kernels import KERNELS
from .._program import Program


class Planned(NamedTuple):
    """One program of a call that `explain` caught."""

    name: str
    device: Device
    program: Program  # of the first tile, or of all the strips together
    inputs: Sequence[Form]  # these two are those of the first tile too
    results: Sequence[Form]
    route: Literal["resident", "whole", "strips", "tiles", "kernel"] = "resident"
    pieces: int = 1  # the number of strips or tiles
    rereads: float = 1.0  # how often all the tiles together read the input


class Mode(NamedTuple):
    family: str = "auto"
    planned: list[Planned] | None = None  # under `explain`, calls are collected here and not run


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
        name: "auto" lets the planner choose. "tuned" gives a small array the kernels that a large one would get
            on a GPU. "glsl" and "wgsl" are the kernels in each language. The names of single kernels are for diagnosis
            and may change.
    """
    if not isinstance(name, str) or name not in KERNELS:
        raise ValueError(f"use_kernels: name must be one of {list(KERNELS)}, not {name!r}")
    return changed(family=name)
