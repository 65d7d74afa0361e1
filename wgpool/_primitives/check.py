"""A condition on the data that only the GPU can test."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._form import Form
from .._ir import U32, Axis, Link, Node, Region
from .._plan.builder import Arrays, Builder
from .copy.nodes import alongside
from .copy.views import Alias
from .window.choice import reduce
from .window.passes import Pass
from .window.reducers import Extreme
from .window.wrappers import Wrapped


@dataclass(frozen=True)
class Check(Alias):
    """Gives its first input. The second is bools of that shape: if any is true, reading a result raises."""

    message: str
    error: type[ValueError] = ValueError
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        faults, form, _ = inputs[1]
        if form.size:
            any_true = Pass((Axis.whole(form.size),), Wrapped(Extreme(faults.element, U32)))
            reduce(builder, any_true, [faults], [builder.fault_flag(self.message, self.error)])

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [region, region]
