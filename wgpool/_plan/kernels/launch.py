"""A kernel, fitted to one pass."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._program import Limits
from ..._shaders.size import compile_effort
from ..._shaders.templates import wgsl
from ..builder import Builder, View
from ..passes import Pass

Bound = Sequence[tuple[View, int]]


class Launch(NamedTuple):
    emit: Callable[[Builder, Bound], None]
    groups: int
    # Of sliding windows: the time for an output, where slide.wgsl at its best takes 1.
    cost: float = 0.0


def reduction(
    name: str, step: Pass, limits: Limits, params: bytes, groups: int, loads: int, cost: float = 0.0, **variant: Any
) -> Launch | None:
    """One dispatch of a template that includes common/reduction.wgsl, and loads so many cells in all.

    None if the device's compiler would take too long over it.
    """
    variant |= {"rule": step.rule, "single_halves": stores_halves(step, limits)}
    if limits.compile_budget and compile_effort(wgsl(name, limits, **variant).code) > limits.compile_budget:
        return None

    def emit(plan: Builder, bound: Bound) -> None:
        plan.dispatch(wgsl(name, limits, **variant), bound, params, groups, loads * step.rule.cost(limits))

    return Launch(emit, groups, cost)


def stores_halves(step: Pass, limits: Limits) -> bool:
    """Whether results that share a word can be stored without atomics. A move must keep a NaN's bits."""
    return limits.native_f16 and step.rule.sink.code == "f2" and step.rule.op != "move"


def is_ragged(step: Pass, limits: Limits) -> bool:
    """Whether rows of results share words, which only atomics can store."""
    return step.axes[-1].count * step.rule.sink.size % 4 != 0 and not stores_halves(step, limits)


def power_of_two_below(n: int) -> int:
    """The greatest power of two that is at most `n`, or 1."""
    return 1 << max(n, 1).bit_length() - 1


def power_of_two_above(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


def vector_cells(cells: Sequence[Any], *lengths: int) -> int:
    """The longest run of at most 16 bytes, in each of these cell types, that divides all `lengths`."""
    run = 16 // max(cell.size for cell in cells)
    while any(length % run for length in lengths):
        run //= 2
    return int(run)
