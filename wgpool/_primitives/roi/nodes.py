"""Pooling over bins that a second array places: the bins of boxes, and the windows of a fractional pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._form import DType, Form, NDArray
from ..._ir import EXACT, F32, F64, I32, SUM, Accuracy, Axis, ElementType, Link, Node, Region, Value
from ..._plan.builder import Arrays, Builder
from .lowering import Passes
from .sizing import FARTHEST


@dataclass(frozen=True)
class PlacedPool(Node):
    """Its first input has the elements. Its results are a value for each bin, and then any indices of maxima."""

    # The axes of the elements: the batch or None, the channels, and then the spatial ones. The results' are the same.
    axes: tuple[int | None, ...]
    counts: tuple[int, ...]  # the bins along each spatial axis
    index: ElementType | None = None  # the type of the indices, which count the elements of a plane in C order
    window: tuple[int, ...] = ()  # of a fractional pool. The other fields are for boxes.
    scale: float = 1.0
    # "max" is that of a bin's whole elements. The others sample it, and give the "mean" or the "greatest term".
    op: str = "max"
    ratio: int = 0  # the samples of a bin along each axis, or 0 for about one to an element
    aligned: bool = False

    @property
    def rule(self) -> str:
        """How roi_place.wgsl places the bins."""
        raise NotImplementedError

    def real(self, elements: ElementType, given: ElementType) -> ElementType:
        """Positions are computed in the second input's own floats, or for integers in the first's."""
        return F64 if (given if given.kind == "f" else elements) == F64 else F32

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        x, sizes = inputs[0], dict(zip(self.axes[2:], self.counts, strict=True))
        shape = [sizes.get(i, size) for i, size in enumerate(self._leading(*inputs))]
        return tuple(Form.of(shape, dtype, x.order) for dtype in (x.dtype, *([self.index.dtype] if self.index else [])))

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        Passes(self, builder, inputs[0], results[0], inputs[1:], results[1:], backward=False).run()

    def _leading(self, *inputs: Form) -> tuple[int, ...]:
        """A shape with the results' batch and channels."""
        return inputs[0].shape

    def widened(self, region: Region) -> Region:
        whole = {i: (range(count),) for i, count in zip(self.axes[2:], self.counts, strict=True)}
        return tuple(whole.get(i, runs) for i, runs in enumerate(region))

    def cropped(self, region: Region, *inputs: Form) -> tuple[Self, Sequence[Region]]:
        along = {(link.input, link.input_axis): region[link.result_axis] for link in self.follows(*inputs) or []}
        return self, [
            tuple(along.get((n, i), (range(size),)) for i, size in enumerate(form.shape))
            for n, form in enumerate(inputs)
        ]

    def for_gradient(self) -> Node:
        return self if self.rule == "samples" else replace(self, index=self.index or I32)

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        return PlacedPoolGradient(self, inputs[0].form._replace(dtype=dtype))(grad, *inputs[1:], *results[1:])


@dataclass(frozen=True)
class FractionalMax(PlacedPool):
    """The second input has a random sample for each image, channel and spatial axis."""

    @property
    def rule(self) -> str:
        return "fractions"

    def follows(self, *inputs: Form) -> list[Link]:
        return [
            Link(axis, number, own, Axis.plain(inputs[0].shape[axis]))
            for i, axis in enumerate(self.axes[:2])
            if axis is not None
            for number, own in ((0, axis), (1, i))
        ]

    def check_host(self, *inputs: NDArray | None) -> None:
        if (samples := inputs[1]) is not None and (bad := samples[~((samples >= 0) & (samples <= 1))]).size:
            raise ValueError(f"_random_samples must lie between 0 and 1, but holds {bad[0]}")


@dataclass(frozen=True)
class RoiPool(PlacedPool):
    """The second input has a row for each box: the number of its image, unless a third input has those, and corners."""

    # What `check_host` must know of the elements, which may be on a device.
    images: int = 0
    element: ElementType = F32

    @property
    def rule(self) -> str:
        return "elements" if self.op == "max" else "samples"

    @property
    def accuracy(self) -> Accuracy:
        return EXACT if self.op == "max" else SUM

    def _leading(self, *inputs: Form) -> tuple[int, ...]:
        return inputs[1].shape[0], *inputs[0].shape[1:]

    def follows(self, *inputs: Form) -> list[Link]:
        channels = self.axes[1]
        assert channels is not None
        boxes = [Link(0, number, 0, Axis.plain(form.shape[0])) for number, form in enumerate(inputs) if number]
        return [Link(channels, 0, channels, Axis.plain(inputs[0].shape[channels])), *boxes]

    def check_host(self, *inputs: NDArray | None) -> None:
        boxes = inputs[1]
        numbers = inputs[2] if len(inputs) > 2 else None if boxes is None else boxes[:, 0]
        if numbers is not None and not (known := (numbers >= 0) & (numbers < np.float64(self.images))).all():
            box = known.argmin()
            raise ValueError(f"box {box} is in image {numbers[box]}, but the batch has {self.images}")
        if boxes is not None:
            real = self.real(self.element, ElementType.of(boxes.dtype)).dtype
            with np.errstate(all="ignore"):
                near = (np.abs(boxes[:, -4:].astype(real) * real.type(self.scale)) <= FARTHEST).all(1)
            if not near.all():
                box = near.argmin()
                raise ValueError(
                    f"box {box} has the corners {boxes[box, -4:].tolist()}, "
                    f"but they must be finite and, when scaled, within {FARTHEST:,} of 0"
                )


@dataclass(frozen=True)
class PlacedPoolGradient(Node):
    """The input's gradient. It takes the bins' gradient, the arrays that placed them, and any indices of maxima."""

    pool: PlacedPool
    form: Form

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        return (self.form,)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        end = len(inputs) - bool(self.pool.index)
        Passes(self.pool, builder, results[0], inputs[0], inputs[1:end], inputs[end:], backward=True).run()

    @property
    def accuracy(self) -> Accuracy:
        return SUM
