"""Changes of size."""

from typing import Any

import numpy as np

from ... import ndimage
from ..._errors import warn
from ..._frontend.arguments import choice, integer
from ..._primitives.resample.nodes import WITHIN_RANGE
from .._calls import on_gpu
from .._shared import BORDERS, along_space, as_float, is_float
from ..measure._labels import block_reduce


def order_for(image: Any, order: int | None) -> int:
    order = int(image.dtype != bool) if order is None else integer("order", order, 0, 5)
    if image.dtype == bool and order:
        raise ValueError("bools cannot be interpolated; pass order=0, or cast them")
    return order


def _span(x: Any) -> tuple[Any, Any]:
    """Unlike `nanmin` and `nanmax`, each is one pass."""
    return np.fmin(x, np.inf).min(), np.fmax(x, -np.inf).max()


def clipped(result: Any, image: Any, mode: str, cval: float) -> Any:
    """To the range of the image without its NaN, and to the constant if the result has taken that in."""
    low, high = _span(image)
    if mode == "constant" and cval == cval:
        least, greatest = _span(result)
        is_used = (least <= cval) & (greatest >= cval)
        low, high = (
            np.where(is_used, pick(end, np.array(cval).astype(image.dtype)[()]), end)
            for pick, end in ((np.minimum, low), (np.maximum, high))
        )
    return np.clip(result, low, high)


@on_gpu
def resize(
    image: Any,
    output_shape: Any,
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: Any = None,
) -> Any:
    """Resamples to a shape, which may leave out a last axis of channels.

    Args:
        order: Of the spline, by default 1, or 0 for bools. Unless it is 0, the result has floats.
        anti_aliasing: Whether to smooth first. By default it does so to shrink, but for bools and at order 0 integers.
    """
    shape = tuple(output_shape)
    if len(shape) < image.ndim - 1:
        raise ValueError(f"output_shape has too few entries for an image of shape {image.shape}")
    x = image.reshape(*image.shape, *[1] * (len(shape) - image.ndim)) if len(shape) > image.ndim else image
    shape = *shape, *image.shape[len(shape) :]
    order, border = order_for(x, order), BORDERS[choice("mode", mode, BORDERS)]
    factors = np.divide(x.shape, shape).tolist()
    if anti_aliasing is None:
        anti_aliasing = bool((order or is_float(x)) and max(factors, default=0) > 1)
    if anti_aliasing and x.dtype == bool:
        raise ValueError("bools cannot be smoothed; pass anti_aliasing=False")
    smooth = x = as_float(x, preserve_range) if order or is_float(x) else x
    if anti_aliasing:
        if anti_aliasing_sigma is None:
            sigmas = [max(factor - 1, 0) / 2 for factor in factors]
        else:
            sigmas = np.broadcast_to(anti_aliasing_sigma, x.ndim).tolist()
        if any(sigma < 0 for sigma in sigmas):
            raise ValueError(f"anti_aliasing_sigma must not be negative, but is {anti_aliasing_sigma}")
        if any(sigma > 0 and factor <= 1 for sigma, factor in zip(sigmas, factors, strict=True)):
            warn("an axis that does not shrink is smoothed")
        smooth = ndimage.gaussian_filter(x, sigmas, mode=border, cval=cval)
    # The Gaussian keeps to the range of the image. If the interpolation does too, that range need not be found.
    stays = order == 1 and x.dtype in (np.float32, np.float64) and mode != "constant"
    prefilter: Any = WITHIN_RANGE if stays else True
    result = ndimage.zoom(smooth, np.reciprocal(factors).tolist(), None, order, border, cval, prefilter, grid_mode=True)
    return clipped(result, x, mode, cval) if clip and order and not stays else result


@on_gpu
def rescale(
    image: Any,
    scale: Any,
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: Any = None,
    *,
    channel_axis: int | None = None,
) -> Any:
    """`resize` by one factor, or by one for each axis but that of the channels."""
    if np.size(scale) not in (1, image.ndim - (channel_axis is not None)):
        raise ValueError(f"scale must be one number, or one for each axis but that of the channels, not {scale}")
    x = image if channel_axis is None else np.moveaxis(image, channel_axis, -1)
    shape = np.rint(
        np.multiply(x.shape, along_space(np.squeeze(scale), x.ndim, None if channel_axis is None else -1, 1))
    )
    result = resize(x, shape.clip(1), order, mode, cval, clip, preserve_range, anti_aliasing, anti_aliasing_sigma)
    return result if channel_axis is None else np.moveaxis(result, -1, channel_axis)


@on_gpu
def downscale_local_mean(image: Any, factors: Any, cval: float = 0, clip: bool = True) -> Any:
    """The mean of each block. Those at the far edges are filled up with `cval`. `clip` changes nothing."""
    return block_reduce(image, factors, np.mean, cval)
