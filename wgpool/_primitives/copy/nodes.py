"""Nodes that copy elements and compute nothing."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..._form import Form, NDArray, supported
from ..._ir import Axis, Box, Graph, Link, Node, Region, Step, Value, integer
from ..._plan.builder import Arrays, Builder, Placed
from ..._plan.fusion import FusionRule
from ..._plan.strided import Strided, rearrange, zero
from ..._program import Limits
from ..map.formula import Formula, Term
from ..map.lowering import apply_formula

# A smaller array is copied by copy.wgsl, which has few variants to compile but moves one element at a time.
LEAST_MAPPED = 1 << 16


def copy(builder: Builder, source: Placed, sink: Placed) -> None:
    """Fills an array from another of its shape."""
    bits, span = integer(sink.view.element.size), Strided(source.view, source.strides).reach(source.form.shape)[1]
    if sink.form.size < LEAST_MAPPED or bits.size > 8 or span > builder.room(bits) or not builder.is_bindable(sink):
        rearrange(builder, source, sink)
        return
    source, sink = (each._replace(view=each.view._replace(element=bits)) for each in (source, sink))
    apply_formula(Formula((bits,), (Term("cast", (0,), bits),)), builder, [source], sink)


def alongside(shape: Sequence[int]) -> list[Link]:
    """The links of a node whose results lie in the places of its first input's elements."""
    return [Link(i, 0, i, Axis.plain(size)) for i, size in enumerate(shape)]


def _without_idle_copy(graph: Graph, first: Step, second: Step, limits: Limits) -> Step | None:
    """A copy into the same memory order would keep the steps on either side of it from merging."""

    def is_idle(step: Step) -> bool:
        return isinstance(step.node, Reorder) and graph.forms[step.args[0]] == graph.forms[step.results[0]]

    if first.node.is_view or second.node.is_view or first.node.in_place or second.node.in_place:
        return None
    if is_idle(first):
        return second._replace(args=tuple(first.args[0] if arg in first.results else arg for arg in second.args))
    return first._replace(results=second.results) if is_idle(second) and len(first.results) == 1 else None


@dataclass(frozen=True)
class Reorder(Node):
    """The same array, laid out in another memory order, or in C order."""

    order: tuple[int, ...] | None = None
    is_pointwise = reads_strided = True
    fusion_rules = (FusionRule(-2, _without_idle_copy),)

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of(inputs[0].shape, inputs[0].dtype, self.order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        copy(builder, inputs[0], results[0])

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [region]


def in_order(x: Value, order: tuple[int, ...] | None = None) -> Value:
    """`x`, copied only if its elements do not lie in this order already."""
    return x if x.form.lies_like(Form.of(x.shape, x.dtype, order)) else Reorder(order)(x)


@dataclass(frozen=True)
class Concatenate(Node):
    """Its inputs have one dtype, and the same sizes along the other axes."""

    axis: int
    reads_strided = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        shape = list(inputs[0].shape)
        shape[self.axis] = sum(form.shape[self.axis] for form in inputs)
        return (Form.of(shape, inputs[0].dtype, inputs[0].order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        whole = list(map(range, results[0].form.shape))
        for source, ends in zip(inputs, itertools.pairwise(self.starts(*(each.form for each in inputs))), strict=True):
            copy(builder, source, results[0].box([*whole[: self.axis], range(*ends), *whole[self.axis + 1 :]]))

    def starts(self, *inputs: Form) -> list[int]:
        return [0, *itertools.accumulate(form.shape[self.axis] for form in inputs)]

    def follows(self, *inputs: Form) -> list[Link]:
        *starts, total = self.starts(*inputs)
        return [
            Link(i, number, i, Axis.sliding(size, total, 1, low=starts[number]) if i == self.axis else Axis.plain(size))
            for number, form in enumerate(inputs)
            for i, size in enumerate(form.shape)
        ]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        (wanted,), needed = region[self.axis], []
        for start, stop in itertools.pairwise(self.starts(*inputs)):
            own = range(stop - start)[max(wanted.start - start, 0) : max(wanted.stop - start, 0)]
            needed.append((*region[: self.axis], (own,), *region[self.axis + 1 :]))
        return self, needed


@dataclass(frozen=True)
class Update(Node):
    """The first input, with the second in the place of a box whose runs step forward."""

    box: Box
    reads_strided = may_overwrite = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        (old, new), (result,) = inputs, results
        if result != old and new.form.size < old.form.size:
            copy(builder, old, result)
        rearrange(builder, new, result.box(self.box))

    def describe(self) -> str:
        return "assign"

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        box, needed = [], []
        for run, (wanted,) in zip(self.box, region, strict=True):
            first, last = (bisect.bisect_left(run, end) for end in (wanted.start, wanted.stop))
            own = run[first:last]
            box.append(range(own.start - wanted.start, own.stop - wanted.start, own.step))
            needed.append((range(first, last),))
        return Update(tuple(box)), [region, tuple(needed)]


@dataclass(frozen=True)
class Write(Node):
    """Copies the second input into the memory of the first, at an offset and with strides, in its own elements."""

    offset: int
    strides: tuple[int, ...]
    in_place = reads_strided = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return inputs[:1]

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        memory, new = inputs
        order = sorted(range(new.form.ndim), key=lambda i: -abs(self.strides[i]))
        form = Form.of(new.form.shape, new.form.dtype, order)
        sink = Placed(memory.read_as(form).view.skip(self.offset), form, self.strides)
        copy(builder, new, sink)

    def describe(self) -> str:
        return "assign"


@dataclass(frozen=True)
class Zeros(Node):
    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        zero(builder, results[0].view, self.form.size)


@dataclass(frozen=True)
class Constant(Node):
    """A small array from the host, which the plan holds."""

    form: Form
    contents: bytes

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)

    def held_elements(self) -> bytes:
        return self.contents

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        """Only an empty array comes here."""


def constant(x: NDArray) -> Value:
    dtype = supported(x.dtype)
    return Constant(Form.of(x.shape, dtype), x.astype(dtype).tobytes())()
