"""Repeats a step until it changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._form import Form
from .._ir import U32, Graph, Node, Value
from .._plan.builder import Arrays, Builder
from .._plan.lower import lower_as
from .._plan.strided import zero
from .copy.nodes import copy
from .map.elementwise import apply
from .window.aggregates import aggregate

# The steps of one turn of the loop.
STEPS = 4
ENDLESS = (
    "the steps go round in a cycle and never reach a fixed point, as they can when the structure lacks its own centre; "
    "give a number of iterations"
)


@dataclass(frozen=True)
class FixedPoint(Node):
    step: Graph  # from the array and any others that stay as they are, to the array's next state

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def describe(self) -> str:
        return "repeat until nothing changes"

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        x, word = results[0], Form.of((), U32.dtype)
        state = x, earlier, turns, flag = x, builder.array(x.form), builder.array(word), builder.array(word)
        copy(builder, inputs[0], x)
        copy(builder, inputs[0], earlier)
        zero(builder, turns.view, 1)
        zero(builder, flag.view, 1)
        with builder.loop(flag.view, ENDLESS):
            changed = [builder.array(each.form) for each in state]
            lower_as(self._turn, builder, [*state, *inputs[1:]], changed)
            for new, old in zip(changed, state, strict=True):
                copy(builder, new, old)

    def _turn(self, x: Value, earlier: Value, turns: Value, flag: Value, *others: Value) -> list[Value]:
        """It finds a cycle by Brent's method: the state is kept after turns 1, 2, 4, 8 and so on, to be met again."""
        for _ in range(STEPS):
            before, (x,) = x, self.step.apply(x, *others)
        # The host may run several turns before it looks, so a cycle that was found stays found.
        is_cycle = apply("logical_or", apply("equal", flag, 2), _are_equal(x, earlier))
        flag = apply("where", _are_equal(x, before), 0, apply("where", is_cycle, np.uint32(2), np.uint32(1)))
        following = apply("add", turns, 1)
        return [x, apply("where", apply("bitwise_and", turns, following), earlier, x), following, flag]


def _are_equal(a: Value, b: Value) -> Value:
    return aggregate(apply("equal", a, b), "all", tuple(range(a.ndim)), False, None, 0)


def fixed_point(step: Callable[..., Value], x: Value, *others: Value) -> Value:
    """If the steps go round in a cycle, running the graph raises ValueError."""
    return FixedPoint(Graph.trace(step, x.form, *(each.form for each in others)))(x, *others)
