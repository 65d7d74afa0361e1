"""What several of the submodules need: scikit-image's ranges of dtypes, neighbours, and a few small steps."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._form import DType, NDArray, kind_of
from .._frontend import by_label
from .._frontend.core import compute
from .._frontend.numpy_table.reductions import checked
from .._frontend.symbolic import composed
from .._ir import ElementType
from .._ops.ndimage.labels import earlier_neighbours
from .._ops.ndimage.structures import generate_binary_structure
from .._ops.ndimage.zones import table_length
from .._primitives.label.nodes import connected_to

# scipy's names for the borders that scikit-image names as numpy.pad does.
BORDERS = {
    "constant": "grid-constant",
    "edge": "nearest",
    "symmetric": "reflect",
    "reflect": "mirror",
    "wrap": "grid-wrap",
}


def is_float(x: Any) -> bool:
    return kind_of(x.dtype) == "f"


def float_dtype(x: Any) -> DType:
    """The dtype that scikit-image computes in."""
    return np.dtype("f4" if is_float(x) and x.dtype.itemsize <= 4 else "f8")


def nominal_range(dtype: DType) -> tuple[int, int]:
    return (-1, 1) if kind_of(dtype) == "f" else ElementType.of(dtype).bounds


def as_float(x: Any, preserve_range: bool = False, dtype: Any = None) -> Any:
    """Unless the range is preserved, that of an integer dtype becomes 0 or -1 to 1."""
    dtype = np.dtype(dtype or float_dtype(x))
    if preserve_range or x.dtype.kind not in "iu":
        return x if x.dtype == dtype else x.astype(dtype)
    scaled = x.astype(dtype if x.itemsize <= 4 else "f8") * (1 / nominal_range(x.dtype)[1])
    return (np.maximum(scaled, -1) if x.dtype.kind == "i" else scaled).astype(dtype, copy=False)


def ends(dtype: DType) -> tuple[Any, Any]:
    """The least and the greatest element of a dtype."""
    return tuple(map(dtype.type, (-np.inf, np.inf) if kind_of(dtype) == "f" else ElementType.of(dtype).bounds))


@composed
def _extremes(x: Any) -> Any:
    return np.stack([x.min(), x.max()])


def extremes(x: Any) -> NDArray:
    """Waits for the least and the greatest element."""
    return np.asarray(_extremes(x))


def without_nan(x: Any) -> Any:
    return checked(x, np.isnan(x), "the image must not hold NaN") if is_float(x) else x


def neighbourhood(ndim: int, connectivity: Any = None) -> NDArray:
    """By default it is the whole block. An array is taken as it is."""
    if connectivity is None or isinstance(connectivity, numbers.Real):
        return generate_binary_structure(ndim, ndim if connectivity is None else int(connectivity))  # type: ignore[call-overload]
    if (footprint := np.asarray(connectivity, bool)).ndim != ndim:
        raise ValueError(f"the footprint must have the image's {ndim} axes, but has shape {footprint.shape}")
    return footprint


def joined_to(seeds: Any, mask: Any, structure: NDArray) -> Any:
    """The objects of a mask that hold a seed."""
    offsets = earlier_neighbours(structure, range(mask.ndim), mask.ndim)
    return compute("label", connected_to, seeds, mask, offsets=offsets)


def sizes(labels: Any, count: Any) -> Any:
    """The number of elements with each label from 0 to `count`, and perhaps some more."""
    return by_label.counts(labels, slots=table_length(int(count) + 1))


@composed
def _inside(like: Any, *, widths: Sequence[int]) -> Any:
    inside = np.ones_like(like, bool)
    for i, width in enumerate(widths):
        places = by_label.indices_along(i, like)
        inside = inside & ((places >= width) & (places < like.shape[i] - width)) if width else inside
    return inside


def interior(like: Any, widths: int | Sequence[int]) -> Any:
    """Whether each element is at least so far from the edges."""
    return _inside(like, widths=np.broadcast_to(widths, like.ndim).tolist())


def along_space(values: Any, ndim: int, channel_axis: int | None, for_channels: Any) -> list[Any]:
    """An entry for each axis, from one value or from one for each axis but that of the channels."""
    listed = list(values) if np.ndim(values) else [values] * (ndim - (channel_axis is not None))
    if channel_axis is not None and len(listed) == ndim - 1:
        listed.insert(range(ndim)[channel_axis], for_channels)
    return listed


def require_axes(x: Any, *counts: int) -> None:
    if x.ndim not in counts or not x.size:
        raise ValueError(
            f"the image must have {' or '.join(map(str, counts))} axes and not be empty, but has shape {x.shape}"
        )
