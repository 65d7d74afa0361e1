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

# Entries are compared by this many block means each way. With more entries, that would download too much.
SEARCH_SIDE, MAX_SEARCHED = 8, 1 << 13
# Rasters mark their gaps with a value below this one, or with the end of their dtype.
HIGHEST_NODATA = -999
# In an image of labels, at least this share of the objects' elements equal their neighbour.
LABELS_ALIKE = 0.6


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
    not_finite: float  # the share of its elements that are NaN or infinite, or `nodata`
    nodata: Any = None  # a value that is left out, since it lies far from all the others
    has_labels: bool = False  # then each value is its block's greatest, and not its mean


def _finite(x: Any) -> Any:
    return np.where(np.isfinite(x), x, x.dtype.type(np.nan)) if kind_of(x.dtype) == "f" else x


@fuse
def _extremes_on_device(x: Any) -> list[Any]:
    return [downsample(_finite(x), x.shape, op, nan_policy="omit") for op in ("min", "max", "count")]


def _extremes(x: Any, is_small: bool) -> tuple[Any, ...]:
    """The least and the greatest finite element, and the number of such elements."""
    if not is_small:
        return tuple(np.asarray(each).flat[0] for each in _extremes_on_device(x))
    finite = x[np.isfinite(x)]
    return (finite.min(), finite.max(), finite.size) if finite.size else (np.nan, np.nan, 0)


@fuse
def _means(x: Any, factors: tuple[int, ...], shrink: float) -> Any:
    elements = _finite(x) if shrink == 1 else _finite(x) * shrink
    return downsample(elements, factors, nan_policy="omit", dtype=np.float64)


def telling_entry(x: Array | NDArray, layout: PictureAxes) -> tuple[int, ...]:
    """A place along each axis: the entry whose block means vary most, since noise averages out. Else the middle one."""
    entries = [1 if i in layout else size for i, size in enumerate(x.shape)]
    if not 1 < math.prod(entries) <= MAX_SEARCHED:
        return tuple(size // 2 for size in entries)
    factors = tuple(ceil_div(size, SEARCH_SIDE) if i in layout else 1 for i, size in enumerate(x.shape))
    with changed(family="auto", planned=None):
        means = np.ma.masked_invalid(np.asarray(_means(x, factors, 2.0**-64 if x.dtype == np.float64 else 1)))
    within = tuple(i for i in layout if i is not None)
    spreads = abs(means - means.mean(within, keepdims=True)).mean(within, keepdims=True)
    return tuple(map(int, np.unravel_index(spreads.filled(-1).argmax(), entries)))


def _without_nodata(part: Any, extremes: tuple[Any, ...], is_small: bool) -> tuple[Any, Any, tuple[Any, ...]]:
    """An extreme that rasters use for gaps becomes NaN, if it is further from the others than they are wide."""
    low, high, _ = extremes
    is_top = float(high) > 1e30 or (part.dtype.kind in "iu" and 255 < high == np.iinfo(part.dtype).max)
    if float(low) <= HIGHEST_NODATA or is_top:
        nodata = high if is_top else low
        rest = np.where(part == nodata, np.nan, part.astype(np.float64))
        least, most, _ = found = _extremes(rest, is_small)
        if 0 < most / 2 - least / 2 < min(abs(float(nodata) / 2 - end / 2) for end in (least, most)):
            return rest, nodata, found
    return part, None, extremes


def _has_labels(part: Any, low: Any, high: Any) -> bool:
    if part.dtype.kind not in "iu" or part.dtype.itemsize < 4 or part.shape[2] > 1 or not 0 <= low <= 1 < high:
        return False
    is_object = part[:, 1:] > 0
    return int((is_object & (part[:, 1:] == part[:, :-1])).sum()) > LABELS_ALIKE * int(is_object.sum())


def thumbnail(
    x: Array | NDArray, side: int, layout: PictureAxes, entry: Sequence[int], finds_labels: bool = True
) -> Thumbnail:
    """At most `side` values each way. `x` must not be empty."""
    index = [slice(None) if i in layout[:2] else slice(3) if i == layout.colours else at for i, at in enumerate(entry)]
    sides = layout.sides(x.shape)
    step = ceil_div(max(sides), side)
    block = min(step, sides[0]), min(step, sides[1])
    with changed(family="auto", planned=None):
        part: Any = x[tuple(index)]
        if layout.colours is not None and layout.colours != x.ndim - 1:
            part = part.transpose(1, 2, 0)
        part = part.reshape(*sides, 1 if layout.colours is None else 3)
        # A picture that needs no reducing is measured on the host, which compiles nothing.
        part = np.asarray(part) if step == 1 else part
        part, nodata, (low, high, count) = _without_nodata(part, _extremes(part, step == 1), step == 1)
        has_labels = finds_labels and _has_labels(part, low, high)
        if step == 1:
            values = _finite(part.astype(np.float64))
        elif has_labels:
            values = np.asarray(downsample(part, (*block, 1), "max")).astype(np.float64)
        else:
            # A sum of the largest float64 would overflow.
            shrink = 2.0**-64 if max(-float(low), float(high)) > 2.0**900 else 1
            values = np.asarray(_means(part, (*block, 1), shrink)) / shrink
    spelled = ", ".join(str(each) if isinstance(each, int) else f":{each.stop or ''}" for each in index)
    shown = f"[{spelled}]" if part.size < x.size else ""
    return Thumbnail(values, block, shown, x.dtype, low, high, 1 - int(count) / part.size, nodata, has_labels)
