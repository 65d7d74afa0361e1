"""Consecutive integers, which are made on the device."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._form import Form
from .._ir import I64, Link, Node, Region
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._shaders.templates import wgsl


@dataclass(frozen=True)
class IndexRange(Bounded):
    """`numpy.arange(start, stop)`, as int64. It has no input."""

    start: int
    stop: int

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of((self.stop - self.start,), I64.dtype),)

    def describe(self) -> str:
        return "index range"

    def follows(self, *inputs: Form) -> list[Link]:
        return []

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        ((run,),) = region
        return IndexRange(self.start + run.start, self.start + run.stop), []

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        shader, count = wgsl("index_range/index_range", builder.limits), results[0].form.size
        params = {"count": count, "start": self.start}
        builder.dispatch(shader, [(results[0].view, count)], params, self.workgroups(builder.limits))
