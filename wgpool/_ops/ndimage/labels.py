"""Connected components."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import ArgumentError
from ..._form import NDArray, supported
from ..._frontend.array import Array
from ..._frontend.core import ArrayCore
from ..._frontend.operation import Request
from ..._ir import ElementType, Value
from ..._primitives.check import Check
from ..._primitives.label.kernels import Offsets
from ..._primitives.label.nodes import labelled
from ..._primitives.map.elementwise import apply
from ..._primitives.map.node import as_dtype
from .convention import true_elements
from .record import Filter, scipy_filter


def earlier_neighbours(structure: NDArray, axes: Sequence[int], ndim: int) -> Offsets:
    """For a symmetric structure of odd sides that lies along some of the axes."""
    offsets = np.zeros((np.count_nonzero(structure), ndim), int)
    offsets[:, list(axes)] = np.argwhere(structure) - np.array(structure.shape, int) // 2
    return tuple(map(tuple, offsets[: len(offsets) // 2].tolist()))


class _Counting(Filter):
    """Its last result is a count, which comes back as a number. If it fills an array, it returns only that count."""

    def run(self, *fields: Any, **named: Any) -> list[Any]:
        request = Request(*fields, **named)
        out = request.out if request.out is None else [request.out, np.empty((), np.int32)]
        labels, count = super().run(*request._replace(out=out))
        # A fused function waits for the count only if it uses it, and on Dask it stays lazy.
        count = int(count) if isinstance(count, np.ndarray) or (type(count) is Array and count._storage) else count
        if isinstance(count, ArrayCore):
            count._is_scalar = True
        return [labels, count] if out is None else [count]


@scipy_filter(kind=_Counting)
def label(input: Value, structure: Any = None, output: Any = None) -> tuple[Value, int]:
    """Numbers the objects, which are the connected elements that are not 0, in the C order of their first elements.

    Args:
        structure: Which elements of the 3 x 3 x ... block around an element are connected to it. It must be symmetric.
            By default they are its two neighbours along each axis.
        output: The dtype of the labels, by default int32, or int64 from 2^31 elements on; or an array to fill. More
            objects than it can number are a `ValueError`.

    Returns:
        The labels, with 0 for the background, and the number of objects. If an array is filled, only that number.

    Examples:
        >>> ndimage.label(np.array([5, 5, 0, 0, 1]))
        (array([1, 1, 0, 0, 2], dtype=int32), 2)
    """
    if structure is None:
        offsets = tuple(map(tuple, (-np.eye(input.ndim, dtype=int)).tolist()))
    else:
        elements = true_elements("structure", structure, input.ndim)
        if set(elements.shape) - {3} or not np.array_equal(elements, np.flip(elements)):
            raise ValueError(
                f"structure must be symmetric, with 3 elements along each axis, but is {elements.tolist()}"
            )
        offsets = earlier_neighbours(elements, range(input.ndim), input.ndim)
    labels, count = labelled(as_dtype(input, np.dtype(bool)), offsets=offsets)
    sink = ElementType.of(supported(("i8" if input.form.size >= 2**31 - 2 else "i4") if output is None else output))
    if (most := 2 << sink.mantissa if sink.kind == "f" else sink.bounds[1]) < min(input.form.size, 2**31 - 1):
        refusal = Check(f"there are more objects than {sink.name} can number", ArgumentError)
        labels = refusal(labels, apply("greater", labels, most))
    return as_dtype(labels, sink.dtype), count  # type: ignore[return-value]
