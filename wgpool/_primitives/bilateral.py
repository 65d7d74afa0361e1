"""A mean whose weights fall off with the distance and with the difference in value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from .._form import Form
from .._ir import F32, SUM, Accuracy, Axis, Link, Region
from .._plan.bounded import Bounded
from .._plan.builder import Arrays, Builder
from .._plan.strided import in_c_order
from .._program import Limits, ceil_div
from .._shaders.templates import wgsl

# Old Mesa drivers silently end an invocation's loops after 65,535 trips.
MAX_SIDE = 253


@dataclass(frozen=True)
class Bilateral(Bounded):
    """It takes float32 rows, columns and channels, with a border of `reach` elements that the result lacks."""

    reach: int
    channels: int
    sigma_spatial: float
    sigma_color: float

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        rows, columns, channels = inputs[0].shape
        return (Form.of((rows - 2 * self.reach, columns - 2 * self.reach, channels), F32.dtype),)

    @property
    def accuracy(self) -> Accuracy:
        return SUM

    def follows(self, *inputs: Form) -> list[Link]:
        sides = enumerate(inputs[0].shape[:2])
        return [Link(i, 0, i, Axis.sliding(size, size - 2 * self.reach, 2 * self.reach + 1)) for i, size in sides]

    def widened(self, region: Region) -> Region:
        return *region[:2], (range(self.channels),)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        return self, [(*((range(run.start, run.stop + 2 * self.reach),) for (run,) in region[:2]), region[2])]

    def workgroups(self, limits: Limits, *inputs: Form) -> int:
        return ceil_div(self.results(*inputs)[0].size // self.channels, limits.workgroup)

    def emit(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        x, (sink, form, _) = in_c_order(builder, inputs[0]), results[0]
        params = {"pixels": form.size // self.channels, "width": form.shape[1], "reach": self.reach}
        params |= {"spatial": F32.bits(-0.5 / self.sigma_spatial**2), "colour": F32.bits(1 / self.sigma_color)}
        shader = wgsl("bilateral/bilateral", builder.limits, channels=self.channels)._replace(loops_end=True)
        groups, work = self.workgroups(builder.limits, x.form), 4 * form.size * (2 * self.reach + 1) ** 2
        builder.dispatch(shader, [(x.view, x.form.size), (sink, form.size)], params, groups, work)
