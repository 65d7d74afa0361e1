"""Where the elements of each label lie."""

from typing import Any, Unpack

import numpy as np

from ..._errors import named
from ..._form import NDArray, supported
from ..._frontend import by_label
from ..._frontend.arguments import integer, real_number
from ..._frontend.symbolic import composed
from .zones import RunOptions, elements_and_mask, on_the_host, table_length

__all__ = ["find_objects", "value_indices"]


def _tables(name: str, function: Any, x: Any, options: RunOptions) -> list[NDArray]:
    """Masked elements have no label. The lengths of the tables depend on the data, so Dask computes them at once."""
    with named(name):
        x, mask = elements_and_mask(x, options)
        if supported(x.dtype).kind not in "biu":
            raise (ValueError if "value" in name else TypeError)(f"the array must hold integers, not {x.dtype}")
        return list(map(np.asarray, on_the_host(name, function, [x, mask], options)))


@composed
def _boxes(labels: Any, *, slots: int) -> Any:
    """For each label and each axis, its first index and the one after its last. Both are 0 if it does not occur."""
    occurs, first, last = by_label.extremes(labels, None, slots=slots, origin=1, axes=range(labels.ndim))
    return np.stack([first, last + occurs[:, None]], -1)


def find_objects(input: Any, max_label: int = 0, **options: Unpack[RunOptions]) -> list[tuple[slice, ...] | None]:
    """For each label from 1 on, the slices of the least box that holds its elements, or None if it has none.

    Args:
        max_label: The last label. By default it is the greatest of the input.

    Examples:
        >>> ndimage.find_objects([0, 1, 1, 0, 3])
        [(slice(1, 3, None),), None, (slice(4, 5, None),)]
    """

    def boxes(labels: Any, mask: Any) -> list[Any]:
        labels = labels if mask is None else labels * ~mask
        count = last if (last := integer("max_label", max_label)) > 0 or not labels.size else int(labels.max())
        counts.append((max(count, 0), labels.ndim))
        return [_boxes(labels.reshape(labels.shape or 1), slots=table_length(max(count, 0)))]

    counts = list[tuple[int, int]]()
    (table,), ((count, ndim),) = _tables("ndimage.find_objects", boxes, input, options), counts
    sides = (map(slice, *table[:count, i].T.tolist()) for i in range(table.shape[1]))
    return [box[:ndim] if box[0].stop else None for box in zip(*sides, strict=True)]


def value_indices(
    arr: Any, *, ignore_value: int | None = None, **options: Unpack[RunOptions]
) -> dict[Any, tuple[NDArray, ...]]:
    """For each value that occurs, in ascending order, what `numpy.nonzero(arr == value)` gives.

    Args:
        ignore_value: A value to leave out, such as that of the background.
    """

    def grouped(x: Any, mask: Any) -> list[Any]:
        """Sorts the elements' places by the ranks of their values, one bit after another."""
        counts = np.ones_like(x, bool) if ignore_value is None else x != real_number("ignore_value", ignore_value)
        counts = counts if mask is None else counts & ~mask
        own, places = x[counts], np.flatnonzero(counts)
        values, ranks, lengths = np.unique(own, return_inverse=True, return_counts=True)
        bits = x.size.bit_length()
        keys = ranks.astype(np.int64) << bits | places
        for bit in range(bits, bits + max(len(values) - 1, 0).bit_length()):
            is_set = keys >> bit & 1 != 0
            keys = np.concatenate([keys[~is_set], keys[is_set]])
        shapes.append(x.shape)
        return [values, lengths, keys & (1 << bits) - 1]

    shapes = list[tuple[int, ...]]()
    values, lengths, places = _tables("ndimage.value_indices", grouped, arr, options)
    along, ends = np.unravel_index(places, shapes[0] or (1,)), np.cumsum(lengths).tolist()
    return {
        value: tuple(each[start:end] for each in along)
        for value, start, end in zip(values, [0, *ends], ends, strict=False)
    }
