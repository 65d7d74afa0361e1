"""The registry of kernels that `use_kernels` can force. Each primitive enters its own."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Family(NamedTuple):
    shader: str = ""  # a call must use at least one shader whose name holds this text
    regimes: frozenset[str] = frozenset()  # the kinds of work on which the fuzzer forces the family
    design: Callable[..., Any] | None = None


# "tuned" is the choice that a large array would get, whatever the size.
KERNELS = {"auto": Family(), "tuned": Family(), "wgsl": Family(".wgsl")}


def kernel(family: str, regimes: str = "", shader: str = "") -> Callable[[F], F]:
    """Registers the function that fits a kernel to some work, or gives None if the kernel cannot serve it."""

    def register(design: F) -> F:
        KERNELS[family] = Family(shader or family, frozenset(regimes.split()), design)
        return design

    return register


def forced_design(family: str, package: str | None) -> Callable[..., Any] | None:
    """The design function of a family, if that is one of the kernels of the primitive in this package."""
    design = KERNELS[family].design
    return design if design and design.__module__.startswith(f"{package}.") else None
