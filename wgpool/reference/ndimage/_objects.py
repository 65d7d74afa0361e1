"""Connected components, and distances from the background."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _windows as w
from .._windows import NDArray
from ._binary import generate_binary_structure
from ._borders import delivered, each, is_array, reaches, taps

__all__ = ["distance_transform_bf", "distance_transform_cdt", "distance_transform_edt", "label"]


@w.definition
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Each element takes the least name among its neighbours, until all of an object have that of its first."""
    x = w.array(input).astype(bool)
    elements = generate_binary_structure(x.ndim, 1) if structure is None else w.array(structure).astype(bool)
    reach, own = reaches(x, None, 3, 0, "constant"), np.flatnonzero(x)
    names, before = np.append(np.where(x.ravel(), np.arange(x.size), x.size), x.size), None
    while not np.array_equal(names, before):  # type: ignore[arg-type]
        before = names.copy()
        for _, met in taps(before[:-1].reshape(x.shape), reach, x.size, elements):
            np.minimum.at(names, before[own], met.ravel()[own])
        while not np.array_equal(names, higher := names[names]):
            names = higher
    firsts, numbers = np.unique(names[own], return_inverse=True)
    labels = np.zeros(x.shape, w.ordinary(output.dtype if is_array(output) else output or np.int32))
    labels[x] = numbers + 1
    if (labels[x] != numbers + 1).any():
        raise ValueError(f"there are more objects than {labels.dtype} can number")
    delivered(labels, output)
    return len(firsts) if is_array(output) else (labels, len(firsts))


def _nearest(input: Any, join: Callable[..., NDArray], power: int, sampling: Any) -> tuple[NDArray, NDArray]:
    """One axis after another, each element tries every element of its line. The first of equals wins."""
    x = np.atleast_1d(w.array(input))
    best, sources = np.where(x != 0, np.inf, 0), np.indices(x.shape, np.int32)
    for i, step in enumerate(each(1 if sampling is None else sampling, x.ndim)):
        places: NDArray = np.indices(x.shape, sparse=True)[i]
        given, best = (best, sources), np.full(x.shape, np.inf)
        for j in range(x.shape[i]):
            offered = join(given[0].take([j], i), abs((places - j) * float(step)) ** power)
            sources, best = np.where(offered < best, given[1].take([j], i + 1), sources), np.minimum(best, offered)
    return best ** (1 / power), np.where(best < np.inf, sources, np.int32(-1))


def _transform(input: Any, metric: Any, sampling: Any, dtype: Any, wanted: tuple[bool, bool], *outs: Any) -> Any:
    is_chessboard = metric == "chessboard" if isinstance(metric, str) else np.ndim(input) > 1 and np.ravel(metric)[0]
    is_euclidean = w.kind_of(dtype) == "f"
    lengths, sources = _nearest(
        input, np.maximum if is_chessboard else np.add, 1 + is_euclidean, sampling if is_euclidean else 1
    )
    lengths = lengths if is_euclidean else np.where(lengths < np.inf, lengths, -1).astype(np.int64)
    found = [
        (delivered(result, out), out)
        for result, out, is_wanted in zip(
            (w.narrowed(lengths, dtype) if is_euclidean else lengths.astype(dtype), sources), outs, wanted, strict=True
        )
        if is_wanted
    ]
    returned = [result for result, out in found if out is None]
    return tuple(returned) if returned[1:] else next(iter(returned), None)


@w.definition
def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
    *,
    dtype: Any = np.float64,
) -> Any:
    return _transform(
        input, "euclidean", sampling, w.ordinary(dtype), (return_distances, return_indices), distances, indices
    )


@w.definition
def distance_transform_cdt(
    input: Any,
    metric: Any = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    return _transform(input, metric, None, np.int32, (return_distances, return_indices), distances, indices)


@w.definition
def distance_transform_bf(
    input: Any,
    metric: str = "euclidean",
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    dtype = np.dtype(np.float64 if metric.lower() == "euclidean" else np.uint32)
    return _transform(input, metric.lower(), sampling, dtype, (return_distances, return_indices), distances, indices)
