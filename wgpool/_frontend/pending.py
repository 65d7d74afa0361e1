"""Arrays that have been recorded but not computed, and the plan that computes some of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._execute.plans import PLANS, Prepared, prepare
from .._form import Form
from .._ir import Graph, Value


class Pending:
    """One result of a step, which is the plan of one operation. If it has no step, its elements are known."""

    __slots__ = ("args", "elements", "form", "given", "index", "passes", "step", "uploaded")

    def __init__(
        self, form: Form, step: Prepared | None = None, args: Sequence["Pending"] = (), index: int = 0
    ) -> None:
        self.form, self.step, self.args, self.index = form, step, args, index
        self.passes = 0  # how often a stream has computed it, and not kept it

    def holding(self, elements: Any, given: Any = None) -> "Pending":
        """`elements` is any array that `operand` gives, and `given` what the caller passed for it."""
        self.step, self.args, self.elements, self.given = None, (), elements, elements if given is None else given
        self.uploaded: Any = None
        return self


class Work(NamedTuple):
    """All that leads to some targets."""

    leaves: list[Pending]  # those whose elements are known
    # A leaf's number, or else that of its step and its index there. Equal steps on equal arrays have one number.
    numbers: dict[Pending, Any]
    steps: dict[tuple[Any, ...], int]  # by their plan's serial and the numbers of their arrays

    @staticmethod
    def of(targets: Sequence[Pending]) -> "Work":
        leaves, numbers, steps = work = Work([], {}, {})
        waiting = [*targets[::-1]]
        while waiting:
            if (pending := waiting.pop()) in numbers:
                continue
            if pending.step is None:
                numbers[pending] = len(leaves)
                leaves.append(pending)
            elif None in (key := (pending.step.serial, *map(numbers.get, pending.args))):
                waiting += pending, *pending.args[::-1]
            else:
                numbers[pending] = steps.setdefault(key, len(steps)), pending.index
        return work

    def includes(self, pending: Pending) -> bool:
        """Another result of one of the steps is included too, and gets its number here."""
        if pending.step and (key := (pending.step.serial, *map(self.numbers.get, pending.args))) in self.steps:
            self.numbers[pending] = self.steps[key], pending.index
        return pending in self.numbers

    def plan(self, targets: Sequence[Pending]) -> Prepared:
        """Its inputs are the leaves. It is kept by what was recorded, so it holds nothing of any function."""
        outputs, forms = tuple(map(self.numbers.__getitem__, targets)), tuple([leaf.form for leaf in self.leaves])
        if prepared := PLANS.get(key := (forms, tuple(self.steps), outputs)):
            return prepared
        values: dict[Any, Value] = dict(enumerate(inputs := list(map(Value.input, forms))))
        for pending, number in self.numbers.items():
            if pending.step and number not in values:
                results = pending.step.graph.apply(*(values[self.numbers[each]] for each in pending.args))
                values |= {(number[0], i): result for i, result in enumerate(results)}
        prepared = Prepared(Graph.of(inputs, [values[number] for number in outputs]))
        # A step that was forgotten and traced again has a new serial, but that need not mean planning again.
        prepared.programs = prepare(prepared.graph).programs
        return PLANS.keep(key, prepared)
