"""Bools as bits, 32 to a word along one axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from .._form import Form
from .._ir import U32, Axis, Link, Region
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._plan.strided import in_c_order
from .._program import ceil_div
from .._shaders.templates import wgsl

WORD = 32


@dataclass(frozen=True)
class PackBits(Bounded):
    """The first bool is a word's lowest bit, and the bits beyond the end of the axis are 0."""

    axis: int
    inverted: bool = False

    def _windows(self, x: Form) -> list[Axis]:
        return [
            Axis.sliding(size, ceil_div(size, WORD), WORD, WORD) if i == self.axis else Axis.plain(size)
            for i, size in enumerate(x.shape)
        ]

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (Form.of([axis.count for axis in self._windows(inputs[0])], U32.dtype),)

    def describe(self) -> str:
        return "pack bits"

    def follows(self, *inputs: Form) -> list[Link]:
        return [Link(i, 0, i, axis) for i, axis in enumerate(self._windows(inputs[0]))]

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        return self, [
            tuple(axis.cropped(run)[1] for axis, (run,) in zip(self._windows(inputs[0]), region, strict=True))
        ]

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        x, (words, form, _) = in_c_order(builder, inputs[0]), results[0]
        params = {"items": form.size, "size": x.form.shape[self.axis], "words": form.shape[self.axis]}
        params |= {"inner": math.prod(form.shape[self.axis + 1 :]), "inverted": -self.inverted}
        shader = wgsl("pack_bits/pack_bits", builder.limits, along=params["inner"] == 1)
        bound = [(x.view, x.form.size), (words, form.size)]
        builder.dispatch(shader._replace(loops_end=True), bound, params, self.workgroups(builder.limits, x.form))
