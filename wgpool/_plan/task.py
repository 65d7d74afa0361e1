"""What the front doors ask of the planner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import WgpoolError
from .._form import Form, NDArray
from .._program import Limits, Program
from .builder import Builder, Value
from .kernels.copy import rearrange

# Each family but the first two must supply at least one of a call's shaders, named like so.
FAMILIES = {
    "auto": "",
    "wgsl": "",
    "glsl": ".comp",
    "loop": "loop",
    "unrolled": "unrolled",
    "scan": "scan",
    "slide": "slide",
    "plane": "plane",
    "pad": "pad",
    "network": "rank_network",
    "search": "rank_search",
    "sort": "rank_sort",
}


class Task(ABC):
    """One call, apart from its data. Tasks are frozen and can be pickled."""

    # Whether the result is the first input, changed.
    in_place = False

    @abstractmethod
    def results(self, *inputs: Form) -> tuple[Form, ...]: ...

    @abstractmethod
    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None: ...

    def check_host(self, *inputs: NDArray | None) -> None:  # noqa: B027
        """Refuses bad data, in those inputs that are on the host and so can be seen without a wait."""

    def into_scratch(self, plan: Builder, *inputs: Value) -> list[Value]:
        results = [plan.value(form) for form in self.results(*(value.form for value in inputs))]
        self.build(plan, inputs, results)
        return results

    def program(self, inputs: Sequence[Form], limits: Limits, family: str = "auto") -> Program:
        results = () if self.in_place else self.results(*inputs)
        plan = Builder(limits, family, (*inputs, *results))
        self.build(plan, plan.arrays[: len(inputs)], plan.arrays[len(inputs) :])
        if plan.dispatches and not any(FAMILIES[family] in each.shader.name for each in plan.dispatches):
            raise WgpoolError(f"the {family!r} kernels cannot serve this call")
        return plan.program(len(results))


@dataclass(frozen=True)
class Chain(Task):
    """Tasks of one input, each fed the first result of the one before."""

    tasks: tuple[Task, ...]

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        for task in self.tasks:
            inputs = task.results(inputs[0])
        return inputs

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        for task in self.tasks[:-1]:
            inputs = task.into_scratch(plan, inputs[0])
        self.tasks[-1].build(plan, inputs[:1], results)


@dataclass(frozen=True)
class Rearrange(Task):
    """Reshapes an array to `shape`, permutes its axes and lays it out in `order`, or in C order."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    result_shape: tuple[int, ...]
    order: tuple[int, ...] | None = None

    @staticmethod
    def to_order(shape: tuple[int, ...], order: tuple[int, ...] | None = None) -> "Rearrange":
        return Rearrange(shape, tuple(range(len(shape))), shape, order)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(self.result_shape, inputs[0].dtype, self.order),)

    def build(self, plan: Builder, inputs: Sequence[Value], results: Sequence[Value]) -> None:
        source, dtype = inputs[0], inputs[0].form.dtype
        if source.form.shape != self.shape:
            source = Value(laid_like(plan, source, Form.of(source.form.shape, dtype)).view, Form.of(self.shape, dtype))
        shape = tuple(self.shape[axis] for axis in self.axes)
        permuted = Form(shape, dtype, tuple(self.axes.index(axis) for axis in source.form.order))
        rearrange(plan, Value(source.view, permuted), Value(results[0].view, Form.of(shape, dtype, self.order)))


def laid_like(plan: Builder, value: Value, form: Form) -> Value:
    """`value`, copied if its cells do not lie as those of `form` do."""
    if value.form.lies_like(form):
        return value
    copy = plan.value(form._replace(dtype=value.form.dtype))
    rearrange(plan, value, copy)
    return copy
