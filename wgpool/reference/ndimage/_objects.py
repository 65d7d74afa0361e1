"""Connected components, and distances from the background."""

from typing import Any

import numpy as np

from .. import _windows as w
from .._windows import NDArray
from ._binary import binary_dilation, generate_binary_structure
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


def _nearest(x: NDArray, norm: float, sampling: Any, last: bool) -> tuple[NDArray, NDArray]:
    """Each true element tries each false one that touches a true one: in Fortran order, or else backward in C order."""
    shore = np.argwhere(binary_dilation(x, np.ones((3,) * x.ndim)) & ~x)
    lengths, sources = np.where(x, np.inf, 0), np.where(x, np.int32(-1), np.indices(x.shape, np.int32))
    own, best, found = np.argwhere(x), lengths[x], sources[:, x]
    steps = np.array(each(1 if sampling is None else sampling, x.ndim), float)
    for zero in shore[::-1] if last else shore[np.lexsort(shore.T)]:
        offered = np.linalg.norm((own - zero) * steps, norm, 1)
        found[:, offered < best], best = zero[:, None], np.minimum(best, offered)
    lengths[x], sources[:, x] = best, found
    return lengths, sources


def _transform(
    input: Any, metric: Any, sampling: Any, dtype: Any, *results: tuple[bool, Any], last: bool = False
) -> Any:
    """`results` says of the distances and of the indices whether they are wanted, and gives any array to fill."""
    x = np.atleast_1d(w.array(input).astype(bool))
    if w.kind_of(dtype) == "f":
        lengths, sources = _nearest(x, 2, sampling, last)
    else:
        is_chessboard = metric == "chessboard" if isinstance(metric, str) else np.ravel(metric)[0]
        lengths, sources = _nearest(x, np.inf if is_chessboard else 1, 1, last)
        lengths = np.where(lengths < np.inf, lengths, -1).astype(np.int64)
    pairs = zip((lengths.astype(dtype), sources), results, strict=True)
    returned = [own for own, (is_wanted, out) in pairs if is_wanted and delivered(own, out) is not out]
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
        input, "euclidean", sampling, w.ordinary(dtype), (return_distances, distances), (return_indices, indices)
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
    return _transform(input, metric, None, np.int32, (return_distances, distances), (return_indices, indices))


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
    return _transform(
        input, metric.lower(), sampling, dtype, (return_distances, distances), (return_indices, indices), last=True
    )
