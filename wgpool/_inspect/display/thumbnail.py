"""Small versions of arrays. An `Array` is reduced on its device, and only the picture is downloaded."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._execute.mode import changed
from ..._form import DType, NDArray, kind_of
from ..._frontend.array import Array
from ..._frontend.fuse import fuse
from ..._ops.blocks import downsample
from ..._program import ceil_div

# With more entries than this, finding one that is not flat would download too much.
MAX_SEARCHED = 1 << 18


class PictureAxes(NamedTuple):
    """The axes that make a picture. Of the other axes, one entry is shown."""

    rows: int | None
    columns: int | None
    colours: int | None = None

    @staticmethod
    def of(shape: Sequence[int]) -> "PictureAxes":
        """(..., H, W, 3 or 4) and (..., 3, H, W) are in colour; (..., H, W, 1) and (..., H, W) are grey."""
        n = len(shape)
        if n >= 3 and shape[-1] in (1, 3, 4) and min(shape[-3:-1]) > 4:
            return PictureAxes(n - 3, n - 2, n - 1 if shape[-1] > 1 else None)
        if n >= 3 and shape[-3] == 3:
            return PictureAxes(n - 2, n - 1, n - 3)
        return PictureAxes(n - 2 if n >= 2 else None, n - 1 if n else None)

    def sides(self, shape: Sequence[int]) -> tuple[int, int]:
        """The rows and columns of the picture in an array of this shape."""
        return (1 if self.rows is None else shape[self.rows]), (1 if self.columns is None else shape[self.columns])


class Thumbnail(NamedTuple):
    values: NDArray  # float64, (height, width, 1 or 3); NaN where a block has no finite element
    block: tuple[int, int]  # the rows and columns of whose finite elements each value is the mean
    part: str  # the part of the array that is shown, or "" if that is all of it
    dtype: DType
    low: Any  # the least finite element of that part,
    high: Any  # and the greatest
    not_finite: float  # the share of its elements that are NaN or infinite


def _finite(x: Any) -> Any:
    return np.where(np.isfinite(x), x, x.dtype.type(np.nan)) if kind_of(x.dtype) == "f" else x


@fuse
def _extremes(x: Any, factors: tuple[int, ...]) -> list[Any]:
    """The least and the greatest finite element of each block, and the number of such elements."""
    return [downsample(_finite(x), factors, op, nan_policy="omit") for op in ("min", "max", "count")]


@fuse
def _means(x: Any, factors: tuple[int, ...], shrink: float) -> Any:
    elements = _finite(x) if shrink == 1 else _finite(x) * shrink
    return downsample(elements, factors, nan_policy="omit", dtype=np.float64)


def telling_entry(x: Array | NDArray, layout: PictureAxes) -> tuple[int, ...]:
    """A place along each axis: the first entry or, if all its elements are alike, the one with the widest range."""
    factors = tuple(size if i in layout else 1 for i, size in enumerate(x.shape))
    if not 1 < x.size // math.prod(factors) <= MAX_SEARCHED:
        return (0,) * x.ndim
    with changed(family="auto", planned=None):
        for part in x[tuple(map(slice, factors))], x:
            low, high, _ = (np.asarray(each).astype(np.float64) for each in _extremes(part, factors))
            spans = np.nan_to_num(high / 2 - low / 2, nan=-1)
            if spans.max() > 0:
                break
    return tuple(map(int, np.unravel_index(spans.argmax(), spans.shape)))


def thumbnail(x: Array | NDArray, side: int, layout: PictureAxes, entry: Sequence[int]) -> Thumbnail:
    """At most `side` values each way. `x` must not be empty."""
    index = [slice(None) if i in layout[:2] else slice(3) if i == layout.colours else at for i, at in enumerate(entry)]
    sides = layout.sides(x.shape)
    step = ceil_div(max(sides), side)
    block = min(step, sides[0]), min(step, sides[1])
    channels = 1 if layout.colours is None else 3
    with changed(family="auto", planned=None):
        part: Any = x[tuple(index)]
        if layout.colours is not None and layout.colours != x.ndim - 1:
            part = part.transpose(1, 2, 0)
        part = part.reshape(*sides, channels)
        # A picture that needs no reducing is measured on the host, which compiles nothing.
        if step == 1:
            elements = np.asarray(part)
            values, finite = _finite(elements.astype(np.float64)), elements[np.isfinite(elements)]
            low, high, count = (finite.min(), finite.max(), finite.size) if finite.size else (np.nan, np.nan, 0)
        else:
            low, high, count = (np.asarray(each).flat[0] for each in _extremes(part, part.shape))
            # A sum of the largest float64 would overflow.
            shrink = 2.0**-64 if max(-float(low), float(high)) > 2.0**900 else 1
            values = np.asarray(_means(part, (*block, 1), shrink)) / shrink
    spelled = ", ".join(str(each) if isinstance(each, int) else f":{each.stop or ''}" for each in index)
    shown = f"[{spelled}]" if part.size < x.size else ""
    return Thumbnail(values, block, shown, x.dtype, low, high, 1 - int(count) / part.size)
