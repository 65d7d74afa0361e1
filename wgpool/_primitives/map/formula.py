"""Element-wise arithmetic, as a short program without branches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._ir.element_types import Cell


class Term(NamedTuple):
    op: str  # "constant", "cast", or a function such as "add", whose arguments already have the types that it takes
    args: tuple[int, ...]
    cell: Cell  # of its result
    bits: int = 0  # of a constant


@dataclass(frozen=True)
class Formula:
    """Its values are numbered: first one cell of each input, then the terms. The last term is the result."""

    inputs: tuple[Cell, ...]
    terms: tuple[Term, ...]

    @property
    def result(self) -> Cell:
        return self.terms[-1].cell

    def substituted(self, place: int, inner: "Formula") -> "Formula":
        """With `inner` computed in the place of one input. The inputs of `inner` come after the others."""
        inputs = (*self.inputs[:place], *self.inputs[place + 1 :], *inner.inputs)
        others, first = len(self.inputs) - 1, len(inputs) + len(inner.terms)
        numbers = [*range(place), first - 1, *range(place, others), *range(first, first + len(self.terms))]
        return Formula(inputs, _renumbered(inner.terms, range(others, first)) + _renumbered(self.terms, numbers))

    def with_inputs(self, places: Sequence[int]) -> "Formula":
        """With each input at a new place. Several may share one, if they are the same array."""
        cells = dict(sorted(zip(places, self.inputs, strict=True)))
        numbers = [*places, *range(len(cells), len(cells) + len(self.terms))]
        return Formula(tuple(cells.values()), _renumbered(self.terms, numbers))


def _renumbered(terms: Sequence[Term], numbers: Sequence[int]) -> tuple[Term, ...]:
    return tuple(term._replace(args=tuple(numbers[i] for i in term.args)) for term in terms)
