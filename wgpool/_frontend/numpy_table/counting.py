"""numpy's functions that count values or look them up: `bincount`, `histogram`, `unique`, `searchsorted` and `isin`."""

import math
from typing import Any

import numpy as np

from ..._errors import HostOnlyError
from ..._form import DType, NDArray, is_scalar, kind_of, supported
from ..._ir import ElementType
from ..._primitives.lookup import search
from ..._primitives.scatter import bincount, histogram
from .. import by_label
from ..arguments import choice, integer
from ..core import compute, on_host
from ..dispatch import implements
from ..symbolic import composed

# `unique` counts into tables of about this many bits of index, or of fewer for a small array.
TABLE_BITS = 22


@composed
def _extremes(x: Any) -> Any:
    """In one array, so that one download has both."""
    return np.stack([x.min(), x.max()])


@implements(np.bincount)
def _bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    if x.ndim != 1 or (weights is not None and np.shape(weights) != x.shape):
        raise ValueError(f"the array must have one axis, and any weights its shape, but it has shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise TypeError(f"the array must hold integers, not {x.dtype}")
    low, high = map(int, _extremes(x).numpy()) if x.size else (0, -1)
    if low < 0:
        raise ValueError("the array must have no negative element")
    slots = max(high + 1, integer("minlength", minlength, 0, None))
    if weights is None or not slots:
        return compute("bincount", bincount, x, slots=slots)
    return by_label.sums(x, weights, slots=slots)[1]


@implements(np.histogram)
def _histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if isinstance(bins, str):
        raise HostOnlyError
    if weights is not None and np.shape(weights) != a.shape:
        raise ValueError(f"weights must have the shape of the array, {a.shape}")
    bins, ends = on_host((bins, range))
    x = a.astype(np.uint8) if supported(a.dtype) == np.bool_ else a
    # numpy chooses the edges, for which it needs only the extremes.
    sample = _extremes(x).numpy() if ends is None and x.size and not np.ndim(bins) else np.empty(0, x.dtype)
    edges = np.histogram_bin_edges(sample, bins, ends)
    return _binned(x, weights, edges=edges.tobytes(), dtype=edges.dtype.str, density=bool(density)), edges


@composed
def _binned(x: Any, weights: Any, *, edges: bytes, dtype: str, density: bool) -> Any:
    given = np.frombuffer(edges, dtype)
    (x, lowest), bins = with_thresholds(x, given), len(given) - 1
    if weights is None:
        counts = compute("histogram", histogram, x, edges=lowest, bins=bins)
    else:
        counts = by_label.sums(_searchsorted(lowest, x, "right"), weights, slots=bins, origin=1, dtype=weights.dtype)[1]
    return counts / np.diff(given).astype(float) / counts.sum() if density else counts


def with_thresholds(x: Any, edges: NDArray) -> tuple[Any, NDArray]:
    """`x` in the dtype in which numpy compares it with a histogram's edges, and the least element of each bin."""
    if kind_of(x.dtype) != "f" and x.itemsize == 8 and edges.dtype.kind == "f":
        x = x.astype("f8")
    return x, _thresholds(edges, x.dtype)


def _thresholds(edges: NDArray, dtype: DType) -> NDArray:
    """The least element of a dtype that is not below each edge, as far as it has one. The last bin holds its end."""
    if kind_of(dtype) != "f":
        low, high = ElementType.of(dtype).bounds
        *starts, end = (min(max(edge, low - 1), high + 1) for edge in edges.tolist())
        return np.array([max(n, low) for n in (*map(math.ceil, starts), math.floor(end) + 1) if n <= high], dtype)
    with np.errstate(all="ignore"):
        rounded = edges.astype(dtype)
        is_below = np.append(rounded[:-1] < edges[:-1], rounded[-1] <= edges[-1])
        # NaN sorts after infinity.
        above = np.where(rounded == np.inf, dtype.type(np.nan), np.nextafter(rounded, dtype.type(np.inf)))
    return np.where(is_below, above, rounded)


@implements(np.searchsorted, takes_any=True)
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if np.ndim(a) != 1:
        raise ValueError("the sorted array must have one axis")
    return _places(a, np.asarray(v) if is_scalar(v) else v, after=choice("side", side, ("left", "right")) == "right")


@composed
def _places(edges: Any, x: Any, *, after: bool) -> Any:
    dtype = supported(np.result_type(edges, x))
    return compute("search", search, edges.astype(dtype, copy=False), x.astype(dtype, copy=False), counts_equal=after)


@implements(np.digitize)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    edges, side = np.asarray(bins), "left" if right else "right"
    np.digitize(np.empty(0), edges)  # which refuses edges that are not in order
    if len(edges) and edges[0] > edges[-1]:
        return len(edges) - _searchsorted(edges[::-1], x, side)
    return _searchsorted(edges, x, side)


@implements(np.isin)
def _isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    wanted = np.asarray(np.unique(test_elements))
    if {supported(wanted.dtype).kind, element.dtype.kind} == {"i", "u"}:
        # Their common dtype may be a float, which would take neighbours for equal.
        low, high = ElementType.of(element.dtype).bounds
        wanted = wanted[(wanted >= low) & (wanted <= high)].astype(element.dtype)
    return _is_among(element, wanted, invert=bool(invert)) if wanted.size else np.full_like(element, invert, bool)


@composed
def _is_among(x: Any, wanted: Any, *, invert: bool) -> Any:
    return (np.take(wanted, np.searchsorted(wanted, x), mode="clip") == x) != invert


@implements(np.unique)
def _unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: Any = True,
) -> Any:
    """Counts the leading bits of the elements, and then the next bits after each start that occurs, and so on."""
    if ar.dtype.kind not in "biu" or return_index or not ar.size:
        raise HostOnlyError
    low, high = _extremes(ar).numpy()
    bits, room, starts = (int(high) - int(low)).bit_length(), min(max(ar.size.bit_length(), 8), TABLE_BITS), None
    low = np.asarray(low).astype("u8" if ar.itemsize == 8 else "u4")[()]
    while starts is None or bits:
        width = min(bits, max(room - (0 if starts is None else starts.size.bit_length()), 3))
        bits -= width
        counts = _next_bits(ar, low, starts, shift=bits, width=width)
        taken = np.flatnonzero(counts)
        starts = taken.astype(low.dtype) if starts is None else _longer(starts, taken, width=width)
    values = (starts + low).astype(ar.dtype)
    others = [np.searchsorted(values, ar)] if return_inverse else []
    return (values, *others, *[counts[taken]] * bool(return_counts)) if others or return_counts else values


@composed
def _next_bits(x: Any, low: Any, starts: Any, *, shift: int, width: int) -> Any:
    slots = x.astype(low.dtype) - low >> shift
    if starts is not None:
        slots = np.searchsorted(starts, slots >> width) << width | (slots & (1 << width) - 1).astype("i8")
    return compute("count", bincount, slots, slots=(1 if starts is None else starts.size) << width)


@composed
def _longer(starts: Any, taken: Any, *, width: int) -> Any:
    return starts[taken >> width] << width | (taken & (1 << width) - 1).astype(starts.dtype)
