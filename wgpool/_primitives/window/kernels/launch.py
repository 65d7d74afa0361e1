"""A kernel, fitted to one pass."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...._ir import BF16, F16, ElementType
from ...._plan.builder import Bound, Builder
from ...._program import Limits
from ...._shaders.size import compile_effort
from ...._shaders.templates import wgsl
from ...map.formula import formula_params
from ..passes import Pass
from ..reducers import Move
from ..user_reducer import UserReducer
from ..weighted_reducers import WeightedSum
from .geometry import AxisVariant, axis_params, fill_bits

# Invocations that run in step on most GPUs.
WARP = 32
# WebGPU promises eight bindings. A table or middles may take two, and single bfloat16 stores take one.
MAX_ARRAYS_BESIDE_BFLOAT16 = 5


class Launch(NamedTuple):
    emit: Callable[[Builder, Bound], None]
    groups: int
    # Of sliding windows: the time for an output, where slide.wgsl at its best takes 1.
    cost: float = 0.0
    # Passes to run first, each on the results of the one before. Those of the last are bound after the arrays.
    ahead: tuple[Pass, ...] = ()


def reduction(
    name: str,
    pass_: Pass,
    limits: Limits,
    own: dict[str, Any],
    groups: int,
    loads: int,
    cost: float = 0.0,
    items: Sequence[int] | None = None,
    table: bytes = b"",
    ahead: tuple[Pass, ...] = (),
    in_bounds: bool = False,
    **variant: Any,
) -> Launch | None:
    """One dispatch of a template that includes window/common/reduction.wgsl, and `loads` elements in all.

    `own` fills the template's `KernelParams`, and `items` are its units of work along each axis. Any `table` is bound
    after the arrays. A shader that is `in_bounds` is sure to end, and to index nothing out of range.
    The result is None if the device's compiler would take too long over the shader.
    """
    wrapped = pass_.wrapped
    # A user's expressions may index anything.
    in_bounds &= not isinstance(wrapped.reducer, UserReducer)
    variant.setdefault("reads", (1, True))
    variant["axes"] = variant.get("axes") or tuple(map(AxisVariant.of, pass_.axes))
    variant |= {
        "wrapped": wrapped,
        "sources": pass_.sources,
        "sinks": pass_.sinks,
        "reads_partial": bool(pass_.reads_partial),
        "writes_partial": bool(pass_.writes_partial),
        "beside": pass_.beside,
        "middles": ahead[-1].sinks if ahead else (),
        "folded": tuple((name, formula.variant()) for name, formula in pass_.formulas.items()),
        "single_halves": stores_halves(pass_, limits),
    }
    if limits.compile_budget and compile_effort(wgsl(name, limits, **variant).code) > limits.compile_budget:
        return None

    def emit(builder: Builder, bound: Bound) -> None:
        params: dict[str, Any] = {"divisor": pass_.divisor, "axes": axis_params(pass_.axes, items)}
        params |= {"fill": fill_bits(pass_.fill, wrapped.reducer.source), "fill_count": pass_.fill_count}
        parts = {"kernel": own, "reducer": wrapped.reducer.params(), "wrapper": wrapped.params()}
        parts["formulas"] = formula_params(pass_.formulas) if pass_.formulas else {}
        params |= {part: members for part, members in parts.items() if members}
        each = wrapped.cost(limits) + sum(formula.cost(limits) for formula in pass_.formulas.values())
        shader = wgsl(name, limits, **variant)._replace(loops_end=in_bounds, in_bounds=in_bounds)
        builder.dispatch(shader, [*bound, *builder.table(table)], params, groups, loads * each)

    return Launch(emit, groups, cost, ahead)


def moves(pass_: Pass) -> bool:
    return isinstance(pass_.wrapped.reducer, Move)


def is_bounded(pass_: Pass) -> bool:
    """Whether the kernel must keep each sum between its elements. That does not hold for a part of a window."""
    reducer = pass_.wrapped.reducer
    return isinstance(reducer, WeightedSum) and reducer.bounded and pass_.is_box


def stores_halves(pass_: Pass, limits: Limits) -> bool:
    """Whether results that share a word can be stored without atomics. A move must keep a NaN's bits."""
    has_room = len(pass_.sources + pass_.sinks + pass_.beside) <= MAX_ARRAYS_BESIDE_BFLOAT16
    halves = pass_.sink == F16 or (pass_.sink == BF16 and has_room)
    # With no tap at all the result is a constant, and Mesa 22 folds the store of an infinity to that of 0.
    return limits.native_f16 and halves and not moves(pass_) and pass_.taps > 0


def is_ragged(pass_: Pass, limits: Limits) -> bool:
    """Whether rows of results share words, which only atomics can store."""
    return pass_.axes[-1].count * pass_.sink.size % 4 != 0 and not stores_halves(pass_, limits)


def power_of_two_below(n: int) -> int:
    """The greatest power of two that is at most `n`, or 1."""
    return 1 << max(n, 1).bit_length() - 1


def power_of_two_above(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


def vector_elements(elements: Sequence[ElementType], *lengths: int) -> int:
    """The longest run of at most 16 bytes, in each of these element types, that divides all `lengths`."""
    run = 16 // max(element.size for element in elements)
    while any(length % run for length in lengths):
        run //= 2
    return run
