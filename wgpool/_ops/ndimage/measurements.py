"""Statistics of the elements that have each label, which are also a raster's zonal statistics."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from ..._errors import named
from ..._form import dense_strides, kind_of
from ..._frontend import by_label
from ..._frontend.arguments import integer, real_number
from ..._frontend.numpy_table.counting import with_thresholds
from ..._host import is_dask
from .zones import Keywords, Zones

__all__ = [
    "center_of_mass", "extrema", "histogram", "maximum", "maximum_position", "mean", "median", "minimum",
    "minimum_position", "standard_deviation", "sum", "sum_labels", "variance",
]  # fmt: skip


def _sums(labels: Any, values: Any, **table: Any) -> Any:
    return by_label.sums(labels, values, **table)[1]


def _sum(zones: Zones) -> Any:
    """As in scipy, one sum has the dtype that numpy would give it, and several are float64."""
    dtype = np.dtype({"f": zones.dtype.name, "u": "u8"}.get(kind_of(zones.dtype), "i8") if zones.is_single else "f8")
    return zones.numbers(*zones.tables(partial(_sums, dtype=dtype)))


def sum_labels(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The sum of the elements that have each label. Sums of integers are exact, and those of floats repeat bit for bit.

    Args:
        input: The values. Masked ones are left out.
        labels: They broadcast with the input. By default all its elements are measured as one.
        index: The label to measure, or an array of them. By default all labels above 0 are measured as one.
        **keywords: `nodata` is a value to leave out, and `nan_policy="omit"` leaves out NaN. The others are `device`,
            `memory_budget` and `progress`.

    Returns:
        A number, or a numpy array of the index's shape. For a Dask array it is lazy.

    Examples:
        >>> ndimage.sum_labels([1, 2, 3, 4], [1, 1, 0, 2], [1, 2])
        array([3., 4.])
    """
    return _sum(Zones("ndimage.sum_labels", input, labels, index, keywords))


def sum(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """Another name for `sum_labels`."""
    return _sum(Zones("ndimage.sum", input, labels, index, keywords))


def _means(labels: Any, values: Any, **table: int) -> Any:
    count, total = by_label.sums(labels, values, **table)
    return total / count


def mean(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The mean of the elements that have each label, or NaN if none has. See `sum_labels`."""
    zones = Zones("ndimage.mean", input, labels, index, keywords)
    return zones.numbers(*zones.tables(_means))


def _variance(zones: Zones) -> Any:
    return zones.numbers(*zones.tables(by_label.variances))


def variance(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The mean squared distance of each label's elements from their mean. See `sum_labels`."""
    return _variance(Zones("ndimage.variance", input, labels, index, keywords))


def standard_deviation(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The square root of `variance`."""
    return np.sqrt(_variance(Zones("ndimage.standard_deviation", input, labels, index, keywords)))


def _ends(labels: Any, x: Any, *, values: Sequence[int], places: Sequence[int], **table: int) -> list[Any]:
    occurs, *ends = by_label.extremes(labels, x, **table)
    return [occurs, *(ends[i] for i in values), *(by_label.first_places(labels, x, ends[i], **table) for i in places)]


def _extremes(zones: Zones, values: Sequence[int] = (), places: Sequence[int] = ()) -> tuple[Any, ...]:
    """The values and then the places that are asked for: 0 stands for the minimum, and 1 for the maximum."""
    occurs, *found = zones.tables(partial(_ends, values=values, places=places), needs_elements=True)
    results = [zones.picked(occurs, each) for each in found[: len(values)]]
    for flat in found[len(values) :]:
        along = (
            flat // max(stride, 1) % max(size, 1)
            for stride, size in zip(dense_strides(zones.shape), zones.shape, strict=True)
        )
        results.append(zones.points([np.where(occurs, each, -zones.leaves_out) for each in along]))
    return tuple(results)


def minimum(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The least of the elements that have each label, or NaN if any of them is. See `sum_labels`.

    A label with no element gives 0 within an array of them, and alone a `ValueError`. If elements are left out, it
    gives NaN instead, or for integers a masked element.
    """
    return _extremes(Zones("ndimage.minimum", input, labels, index, keywords), values=[0])[0]


def maximum(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The greatest of the elements that have each label. See `minimum`."""
    return _extremes(Zones("ndimage.maximum", input, labels, index, keywords), values=[1])[0]


def minimum_position(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The indices of each label's `minimum`; of equals, the first in C order.

    Where elements are left out and none remains, they are -1.

    Returns:
        A tuple, or for an array of labels a list of tuples. For a Dask array it is a lazy array with a last axis
        instead.
    """
    return _extremes(Zones("ndimage.minimum_position", input, labels, index, keywords), places=[0])[0]


def maximum_position(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The indices of each label's `maximum`. See `minimum_position`."""
    return _extremes(Zones("ndimage.maximum_position", input, labels, index, keywords), places=[1])[0]


def extrema(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> tuple[Any, ...]:
    """`minimum`, `maximum`, `minimum_position` and `maximum_position`, in one call."""
    return _extremes(Zones("ndimage.extrema", input, labels, index, keywords), values=[0, 1], places=[0, 1])


def medians(labels: Any, values: Any, **table: int) -> Any:
    """Whether each label occurs, and its median."""
    occurs, *middle = by_label.medians(labels, values, **table)
    low, high = (each.astype("f8") for each in middle)
    between = np.where(np.isfinite(low + high), (low + high) / 2, low / 2 + high / 2)
    return occurs, between.astype(values.dtype if kind_of(values.dtype) == "f" else "f8")


def median(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The median of the elements that have each label, which is a float. See `minimum`."""
    zones = Zones("ndimage.median", input, labels, index, keywords)
    occurs, found = zones.tables(medians)
    zones.leaves_out |= zones.is_single  # as numpy's median of nothing is NaN
    return zones.picked(occurs, found)


def _centres(labels: Any, values: Any, **table: int) -> Any:
    # The products are exact in any of these dtypes, but for floats.
    is_whole = kind_of(values.dtype) != "f" and values.itemsize < 8
    bits = 8 * values.itemsize + max(values.shape).bit_length()
    dtype = "f8" if not is_whole or bits > 63 else "i8" if bits > 31 else "i4"
    mass = by_label.sums(labels, values, **table)[1]
    moments = (values.astype(dtype) * by_label.indices_along(i, values, dtype) for i in range(values.ndim))
    return np.stack([by_label.sums(labels, each, **table)[1] / mass for each in moments], -1)


def center_of_mass(input: Any, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]) -> Any:
    """The mean position of each label's elements, weighted by their values. See `minimum_position`."""
    zones = Zones("ndimage.center_of_mass", input, labels, index, keywords)
    (centres,) = zones.tables(_centres)
    return zones.points([centres[..., i] for i in range(len(zones.shape))])


def _histograms(labels: Any, values: Any, *, edges: Any, **table: int) -> Any:
    """Each row also counts what lies below the bins, and what lies above."""
    values, lowest = with_thresholds(values.astype("u1") if values.dtype == bool else values, edges)
    slots, width = table["slots"], len(edges) + 1
    dtype = "i8" if (slots + 1) * width >> 31 else "i4"
    places = by_label.slots_of(labels, **table).astype(dtype) * width + np.searchsorted(lowest, values, "right").astype(
        dtype
    )
    return by_label.counts(places, slots=slots * width).reshape(slots, width)


def histogram(
    input: Any, min: float, max: float, bins: int, labels: Any = None, index: Any = None, **keywords: Unpack[Keywords]
) -> Any:
    """Counts each label's elements in so many equal `bins` from `min` to `max`. See `sum_labels`.

    Returns:
        The counts. For an array of labels, an array of objects with the counts of each, or None if it has no element.
        For a Dask array it is a lazy array with a last axis of bins.
    """
    zones = Zones("ndimage.histogram", input, labels, index, keywords)
    with named(zones.name):
        edges = np.linspace(real_number("min", min), real_number("max", max), integer("bins", bins, 1) + 1)
        if not edges[0] <= edges[-1]:
            raise ValueError(f"min and max must be finite and in order, but are {min} and {max}")
    (rows,) = zones.tables(partial(_histograms, edges=edges))
    if is_dask(rows) or zones.is_whole:
        return rows[..., 1:-1]
    found = np.full(rows.shape[:-1], None, object)
    for at in map(tuple, np.argwhere(rows.any(-1))):
        found[at] = rows[at][1:-1]
    return found[()]
