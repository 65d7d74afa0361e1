"""A complex array, read as a real one with a last axis of two elements: the real part and the imaginary part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._form import MAX_RANK, Form
from ..._ir import Link, Node, Region, Value
from ..._plan.builder import Placed
from .nodes import alongside, in_order
from .views import Alias

_BOTH = (range(2),)


@dataclass(frozen=True)
class ViewAsReal(Alias):
    is_pointwise = True

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        (z,) = inputs
        return (Form.of((*z.shape, 2), np.dtype(f"float{4 * z.dtype.itemsize}"), (*z.order, z.ndim)),)

    def view_of(self, x: Placed) -> Placed:
        return x.read_as(self.results(x.form)[0])._replace(own_strides=(*(2 * stride for stride in x.strides), 1))

    def updated(self, x: Value, result: Value) -> Value:
        return view_as_complex(result)

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape)

    def widened(self, region: Region) -> Region:
        return (*region[:-1], _BOTH)

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [region[:-1]]


@dataclass(frozen=True)
class ViewAsComplex(Alias):
    is_pointwise = True

    def apply(self, *inputs: Value) -> tuple[Value, ...]:
        """The parts are put side by side here, since a tile may lie in memory otherwise than the whole array."""
        (x,) = inputs
        return super().apply(in_order(x, (*_outer_order(x.form), x.ndim - 1)))

    def results(self, *inputs: Form) -> tuple[Form, ...]:
        (x,) = inputs
        return (Form.of(x.shape[:-1], np.dtype(f"complex{16 * x.dtype.itemsize}"), _outer_order(x)),)

    def follows(self, *inputs: Form) -> list[Link]:
        return alongside(inputs[0].shape[:-1])

    def cropped(self, region: Region, *inputs: Form) -> tuple[Node, Sequence[Region]]:
        return self, [(*region, _BOTH)]


def _outer_order(x: Form) -> list[int]:
    return [i for i in x.order if i != x.ndim - 1]


def view_as_real(z: Value) -> Value:
    """The floats of a complex array. Their new last axis is the innermost in memory, so nothing is copied."""
    assert z.dtype.kind == "c"
    return view_as_real_node(z.ndim)(z)


def view_as_real_node(ndim: int) -> Node:
    if ndim >= MAX_RANK:
        raise ValueError(f"a complex array may have at most {MAX_RANK - 1} axes here, but this one has {ndim}")
    return ViewAsReal()


def view_as_complex(x: Value) -> Value:
    """The inverse of `view_as_real`, for float32 or float64. It copies only if the last axis is not the innermost."""
    assert x.shape[-1] == 2 and x.dtype in (np.float32, np.float64)
    return ViewAsComplex()(x)
