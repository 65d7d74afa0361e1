"""Connected components of equal values, and reductions of blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ndimage
from ..._frontend.arguments import integers
from ..._frontend.core import compute
from ..._ops.ndimage.labels import earlier_neighbours
from ..._primitives.label.nodes import labelled
from .._calls import on_gpu
from .._shared import ends, extremes, neighbourhood


def components(image: Any, background: Any, connectivity: int) -> tuple[Any, Any]:
    """The int32 labels, and their number."""
    x = image if image.dtype.kind in "biu" else image.astype(np.int64)
    mask, structure = x != background, neighbourhood(x.ndim, connectivity)
    if x.dtype == bool or not x.size:
        return ndimage.label(mask, structure)
    low, high = extremes(np.where(mask, x, np.where(mask, x, ends(x.dtype)[0]).max()))
    if low == high:
        return ndimage.label(mask, structure)
    names = x.astype("u4") if int(high) - int(low) < 1 << 32 else np.searchsorted(np.unique(x), x).astype("u4")
    return compute("label", labelled, mask, names, offsets=earlier_neighbours(structure, range(x.ndim), x.ndim))  # type: ignore[no-any-return]


@on_gpu
def label(
    label_image: Any, background: int | None = None, return_num: bool = False, connectivity: int | None = None
) -> Any:
    """Numbers the connected elements of equal value from 1, and gives 0 to the background, whose value is by default 0.

    Args:
        connectivity: The most axes along which two neighbours may differ, by default all.
    """
    ndim = label_image.ndim
    if connectivity is not None and not 1 <= connectivity <= ndim:
        raise ValueError(f"connectivity must be from 1 to {ndim}, but is {connectivity}")
    labels, count = components(label_image, background or 0, connectivity or ndim)
    labels = labels if label_image.dtype == bool else labels.astype(np.int64)
    return (labels, int(count)) if return_num else labels


@on_gpu
def block_reduce(
    image: Any,
    block_size: Any = 2,
    func: Callable[..., Any] = np.sum,
    cval: float = 0,
    func_kwargs: dict[str, Any] | None = None,
) -> Any:
    """Applies a function with an `axis` parameter to each block. Those at the far edges are filled up with `cval`."""
    if np.any(np.less(block_size, 1)):
        raise ValueError(f"block_size must be at least 1, but is {block_size}")
    sides = integers("block_size", block_size, image.ndim, 1)
    if any(widths := [-size % side for size, side in zip(image.shape, sides, strict=True)]):
        image = np.pad(image, [(0, width) for width in widths], constant_values=cval)
    blocks = image.reshape(
        [each for size, side in zip(image.shape, sides, strict=True) for each in (size // side, side)]
    )
    within = tuple(range(image.ndim, blocks.ndim))
    return func(np.moveaxis(blocks, range(1, blocks.ndim, 2), within), axis=within, **func_kwargs or {})
