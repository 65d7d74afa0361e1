"""torchvision's pooling of regions of interest."""

import importlib
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._frontend.arguments import Ints, flag, integer, integers, require_float
from .._frontend.core import ArrayCore
from .._frontend.operation import Operation, Request, operation
from .._gpu.device import Device
from .._host import as_host, is_dask
from .._ir import I64, ElementType, Value
from .._primitives.roi.nodes import RoiPool
from .elementwise import concatenate
from .fractional import check_plane
from .padding import pad

MAX_SAMPLING_RATIO = 64


class _Rois(Operation):
    """Its second array may come as a list, with the boxes of each image."""

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        request = super().bind(args, kwargs)
        x, boxes = request.arrays
        # A list of rows is one array.
        if not isinstance(boxes, list | tuple) or (boxes and all(len(_shape(each)) < 2 for each in boxes)):
            return request
        return request._replace(arrays=(x, _joined(boxes)))


def _shape(x: Any) -> tuple[int, ...]:
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(x)


def _joined(lists: Sequence[Any]) -> Any:
    """One (K, 5) array, made where the boxes are, so that other numbers of boxes in each image need no other plan."""
    for image, boxes in enumerate(lists):
        if _shape(boxes)[1:] != (4,):
            raise ValueError(f"a list of boxes must hold arrays of shape (L, 4), but item {image} has {_shape(boxes)}")
    numbered = []
    for image, given in enumerate(lists):
        on_host = not (isinstance(given, ArrayCore) or is_dask(given))
        boxes = as_host(given) if on_host else given
        # A narrow type may not hold the number of an image.
        boxes = boxes.astype(np.float32) if boxes.dtype.itemsize < 4 else boxes
        own = np.insert(boxes, 0, image, 1) if on_host else pad(boxes, ((0, 0), (1, 0)), constant_values=image)
        numbered.append(own)
    if not all(isinstance(each, np.ndarray) for each in numbered):
        return concatenate(numbered)
    return np.concatenate(numbered) if numbered else np.zeros((0, 5), np.float32)


def rois(
    x: Value,
    placing: Sequence[Value],
    output_size: Any,
    spatial_scale: Any,
    channels_last: Any = False,
    sampling_ratio: Any = 0,
    **fields: Any,
) -> tuple[Value, ...]:
    """`placing` is the (K, 5) boxes, or else their (K, 4) corners and the numbers of their images."""
    require_float(x)
    last = flag("channels_last", channels_last)
    spatial = range(2 - last, 4 - last)
    if x.ndim != 4 or not all(x.shape[i] for i in spatial):
        raise ValueError(f"input must have a batch, channels, and a height and width above 0, but has shape {x.shape}")
    check_plane(x, spatial)
    boxes, columns = placing[0], 6 - len(placing)
    if boxes.shape[1:] != (columns,):
        raise ValueError(f"boxes must have shape (K, {columns}), but has {boxes.shape}")
    if ElementType.of(boxes.dtype).kind not in "fiu":
        raise TypeError(f"boxes must be floats or integers, not {boxes.dtype}")
    if boxes.shape[0] and not x.shape[0]:
        raise ValueError(f"there are {boxes.shape[0]} boxes, but input has shape {x.shape}, and so no image")
    if not isinstance(spatial_scale, numbers.Real):
        raise TypeError(f"spatial_scale must be a number, not {spatial_scale!r}")
    if not math.isfinite(spatial_scale):
        raise ValueError(f"spatial_scale must be finite, but is {spatial_scale}")
    if (ratio := max(integer("sampling_ratio", sampling_ratio), 0)) > MAX_SAMPLING_RATIO:
        raise ValueError(
            f"sampling_ratio is {ratio}, beyond the limit of {MAX_SAMPLING_RATIO}; -1 samples every element"
        )
    counts = tuple(integers("output_size", output_size, 2, 1))
    fields |= {"scale": float(spatial_scale), "ratio": ratio, "images": x.shape[0], "element": ElementType.of(x.dtype)}
    return RoiPool((0, 3 if last else 1, *spatial), counts, **fields).apply(x, *placing)


@operation(kind=_Rois, differentiable=True, operands=2)
def roi_pool(
    input: Value, boxes: Value, output_size: Ints, spatial_scale: float = 1.0, *, channels_last: bool = False
) -> Value:
    """The maximum of each bin of each box, as a (K, C, height, width) array. See `roi_align` for the arguments.

    The corners are rounded to whole elements, and both belong to the box. As in torchvision, NaN is passed over, and a
    bin that lies outside the image gives 0.
    """
    return rois(input, [boxes], output_size, spatial_scale, channels_last)[0]


@operation(kind=_Rois, differentiable=True, operands=2)
def roi_align(
    input: Value,
    boxes: Value,
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    channels_last: bool = False,
) -> Value:
    """The mean of bilinear samples in each bin of each box, as a (K, C, height, width) array.

    A box is bad if its image is not in the batch, or if a scaled corner is NaN or more than 2^24 from 0. That raises
    ValueError: at once if the boxes are a numpy array, and else when the result is read or computed.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        input: Floats of shape (N, C, H, W).
        boxes: A (K, 5) array of (image, x1, y1, x2, y2), or a list with a (L, 4) array of corners for each image.
        output_size: The bins of a box: one number, or (height, width).
        spatial_scale: What the corners are multiplied by, to count elements of `input`.
        sampling_ratio: The samples of a bin along each axis. If it is 0 or less, the bin's size in elements, rounded
            up.
        aligned: Move the scaled corners by -0.5, so that an element's value lies at its centre. Without it, a box is at
            least one element wide and high.
        channels_last: Take (N, H, W, C), and return (K, height, width, C).
    """
    options = {"op": "mean", "aligned": flag("aligned", aligned)}
    return rois(input, [boxes], output_size, spatial_scale, channels_last, sampling_ratio, **options)[0]


class _Locating(_Rois):
    def define(self, arrays: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return importlib.import_module("wgpool.reference._roi").located_roi_pool(*arrays, *args)


def _located(input: Value, boxes: Value, output_size: Ints, spatial_scale: float) -> Sequence[Value]:
    return rois(input, [boxes], output_size, spatial_scale, index=I64)


_LOCATING = _Locating("roi_pool", _located, operands=2)


def roi_pool_with_indices(
    input: Any, boxes: Any, output_size: Ints, spatial_scale: float = 1.0, device: Device | None = None
) -> tuple[Any, Any]:
    """`roi_pool`, and as int64 where each maximum lies in its plane, or -1. `wgpool.torch` needs them."""
    values, indices = _LOCATING.run(*_LOCATING.bind((input, boxes, output_size, spatial_scale), {"device": device}))
    return values, indices
