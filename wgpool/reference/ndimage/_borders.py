"""What the filters share: their axes, their borders and their `output`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _windows as w
from .._windows import NDArray


class Reach(NamedTuple):
    """How far a window reaches from its element along one axis, and what it finds beyond the edge."""

    before: int
    after: int
    mode: str


def each(value: Any, n: int) -> list[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value] * n


def axes_of(x: NDArray, axes: Any) -> list[int]:
    return list(range(x.ndim)) if axes is None else [int(axis) % x.ndim for axis in each(axes, 1)]


def reaches(
    x: NDArray, axes: Any, size: Any, origin: Any, mode: Any, is_array: bool = False, flipped: bool = False
) -> dict[int, Reach]:
    """By ascending axis. The shape of an array lies along the axes in that order, however they are listed."""
    axes, found = axes_of(x, axes), {}
    size_of = dict(zip(sorted(axes) if is_array else axes, each(size, len(axes)), strict=True))
    axes = list(size_of) if len(axes) == x.ndim else axes
    for axis, shift, name in zip(axes, each(origin, len(axes)), each(mode, len(axes)), strict=True):
        k = int(size_of[axis])
        before, after = (k // 2 + shift, (k - 1) // 2 - shift) if k > 1 else (0, 0)
        name = w.pad_mode(name) if k > 1 else "edge"
        found[axis] = Reach(after, before, name) if flipped else Reach(before, after, name)
    return dict(sorted(found.items()))


def has_constant(reach: dict[int, Reach]) -> bool:
    return any(mode == "constant" for _, _, mode in reach.values())


def padded(x: NDArray, reach: dict[int, Reach], cval: Any) -> NDArray:
    for axis, (before, after, mode) in reach.items():
        x = w.taken(x, axis, w.bordered(x.shape[axis], before, after, mode), cval if mode == "constant" else 0)
    return x


def taps(x: NDArray, reach: dict[int, Reach], cval: Any, elements: NDArray) -> Iterator[tuple[Any, NDArray]]:
    """For each true place of `elements`, that place and what every window holds there."""
    whole = padded(x, reach, cval)
    for place in map(tuple, np.argwhere(elements)):
        starts = dict(zip(reach, place, strict=True))
        box: Any = [slice(starts.get(i, 0), starts.get(i, 0) + n) for i, n in enumerate(x.shape)]
        yield place, np.asarray(whole[tuple(box)])


def held(cval: Any, dtype: np.dtype[Any]) -> Any:
    """The constant as an element of this dtype."""
    if w.kind_of(dtype) == "f":
        return cval
    return int(min(max(np.asarray(cval).item(), int(w.worst(dtype, "max"))), int(w.worst(dtype, "min"))))


def is_array(output: Any) -> bool:
    return hasattr(output, "__setitem__") and not isinstance(output, type)


def dtype_of(x: NDArray, output: Any, others: Sequence[Any] = ()) -> np.dtype[Any]:
    """It is complex if `x` or one of the `others` is."""
    dtype = w.ordinary(output.dtype if is_array(output) else x.dtype if output is None else output)
    return np.promote_types(dtype, np.complex64) if any(map(np.iscomplexobj, [x, *others])) else dtype


def delivered(result: NDArray, output: Any) -> Any:
    if not is_array(output):
        return np.asanyarray(result)
    output[...] = result
    return output
