"""Moving values to or from the elements that an array of indices names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..._form import DType, Form, NDArray
from ..._ir.graph import Node, Value
from ..._plan.builder import Arrays, Builder
from ..map.node import as_dtype
from .lowering import move_by_index


@dataclass(frozen=True)
class ByIndex(Node):
    """The second input holds integer indices, which count the elements of the `indexed` axes in C order."""

    shape: tuple[int, ...]  # of the result
    indexed: tuple[int, ...]

    fetches: ClassVar[bool] = False  # whether values are read at the indices, rather than written there

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        order = inputs[0].order if inputs[0].ndim == len(self.shape) else None
        return (Form.of(self.shape, inputs[0].dtype, order),)

    def lower(self, builder: Builder, inputs: Arrays, results: Arrays) -> None:
        move_by_index(self, builder, inputs, results)


@dataclass(frozen=True)
class UnpoolGradient(ByIndex):
    """The element that each index names."""

    fetches = True


@dataclass(frozen=True)
class Unpool(ByIndex):
    """Zeros, with each value at its index. Among duplicates the last wins."""

    def check_host(self, *inputs: NDArray | None) -> None:
        indices, elements = inputs[1], math.prod(self.shape[axis] for axis in self.indexed)
        if indices is not None and indices.size:
            for index in indices.min(), indices.max():
                if not 0 <= int(index) < elements:
                    raise ValueError(
                        f"indices holds {index}, outside the {elements} elements it counts in shape {self.shape}"
                    )

    def gradient(self, grad: Value, inputs: Sequence[Value], results: Sequence[Value], dtype: DType) -> Value:
        x, indices = inputs
        return UnpoolGradient(x.shape, self.indexed)(as_dtype(grad, dtype), indices)
