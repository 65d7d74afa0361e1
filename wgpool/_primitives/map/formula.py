"""Element-wise arithmetic, as a short program without branches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._ir import F32, F64, ElementType
from ..._program import Limits

MAX_DESCRIBED_OPS = 8
# Estimates of the instructions of a function in float32, in the adapter's float64 and in emulated float64.
_FLOAT_COSTS = {
    name: costs
    for names, costs in {
        "add subtract multiply": (1, 4, 150),
        "rint floor ceil trunc": (8, 20, 450),
        "divide reciprocal sqrt": (30, 40, 1200),
        "hypot": (50, 80, 2000),
        "remainder fmod floor_divide": (150, 600, 2500),
        "exp log": (40, 120, 2500),
        "exp2 log2 log10": (40, 2500, 2500),
        "power": (120, 400, 5500),
        "ldexp logb": (60, 60, 60),
        "log1p expm1 tanh": (80, 300, 6000),
        "sin cos arctan arctan2": (80, 500, 4000),
        "tan": (130, 1000, 9000),
    }.items()
    for name in names.split()
}
# The same for integers of 32 and of 64 bits.
_INTEGER_COSTS = {"multiply": (1, 16), "power": (60, 1000), "gcd": (300, 3000)}
_INTEGER_COSTS |= dict.fromkeys(("floor_divide", "remainder", "fmod"), (30, 1500))


class Term(NamedTuple):
    op: str  # "constant", "cast", or a function such as "add", whose arguments already have the types that it takes
    args: tuple[int, ...]
    element: ElementType  # of its result
    bits: int = 0  # of a constant


@dataclass(frozen=True)
class Formula:
    """Its values are numbered: first one element of each input, then the terms. The last term is the result."""

    inputs: tuple[ElementType, ...]
    terms: tuple[Term, ...]

    @property
    def result(self) -> ElementType:
        return self.terms[-1].element

    def substituted(self, place: int, inner: "Formula") -> "Formula":
        """With `inner` computed in the place of one input. The inputs of `inner` come after the others."""
        inputs = (*self.inputs[:place], *self.inputs[place + 1 :], *inner.inputs)
        others, first = len(self.inputs) - 1, len(inputs) + len(inner.terms)
        numbers = [*range(place), first - 1, *range(place, others), *range(first, first + len(self.terms))]
        return Formula(inputs, _renumbered(inner.terms, range(others, first)) + _renumbered(self.terms, numbers))

    def with_inputs(self, places: Sequence[int]) -> "Formula":
        """With each input at a new place. Several may share one, if they are the same array."""
        elements = dict(sorted(zip(places, self.inputs, strict=True)))
        numbers = [*places, *range(len(elements), len(elements) + len(self.terms))]
        return Formula(tuple(elements.values()), _renumbered(self.terms, numbers))

    def describe(self) -> str:
        ops = [term.op for term in self.terms if term.op not in ("constant", "cast")] or ["cast"]
        more = len(ops) - MAX_DESCRIBED_OPS
        return " + ".join(ops[:MAX_DESCRIBED_OPS]) + (f" + {more} more" if more > 0 else "")

    def variant(self) -> "Formula":
        """What is compiled into a shader: the formula with every constant 0."""
        return Formula(self.inputs, tuple(term._replace(bits=0) for term in self.terms))

    def cost(self, limits: Limits) -> int:
        """About how long one element takes, where a float32 addition takes 1."""
        return max(1, sum(_step_cost(*step, limits) for step in self._steps()))

    def _steps(self) -> Iterator[tuple[str, ElementType, ElementType]]:
        """Each function that is called, with the types of its first argument and of its result."""
        types = [*self.inputs, *(term.element for term in self.terms)]
        return ((term.op, types[term.args[0]], term.element) for term in self.terms if term.args)


def formula_params(formulas: Mapping[str, Formula]) -> dict[str, int]:
    """The members of `FormulaParams` in map/formulas/formula.wgsl."""
    return {"zero": 0} | {
        f"{name}_{i}": term.bits << term.element.junk_bits
        for name, formula in formulas.items()
        for i, term in enumerate(formula.terms)
        if term.op == "constant"
    }


def _renumbered(terms: Sequence[Term], numbers: Sequence[int]) -> tuple[Term, ...]:
    return tuple(term._replace(args=tuple(numbers[i] for i in term.args)) for term in terms)


def _step_cost(op: str, source: ElementType, result: ElementType, limits: Limits) -> int:
    if op == "cast":
        if source == result:
            return 0
        if "f" not in (source.kind, result.kind) or (result == F32 and source.size <= 2):
            return 1
        native = result == F64 and limits.native_f64 and source.kind != "f" and source.size <= 4
        return 4 if native or (source == F32 and result.kind == "f" and result.size == 2) else 40
    if source.kind != "f":
        return _INTEGER_COSTS.get(op, (1, 3))[source.size == 8]
    costs = _FLOAT_COSTS.get(op, (4, 10, 10))
    return costs[0 if source != F64 else 1 if limits.native_f64 else 2]
