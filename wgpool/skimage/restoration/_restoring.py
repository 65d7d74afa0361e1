"""The bilateral filter, and Richardson-Lucy deconvolution."""

import math
from typing import Any

import numpy as np

from ... import ndimage
from ..._frontend.arguments import choice, integer
from ..._frontend.core import compute
from ..._primitives.bilateral import MAX_SIDE, Bilateral
from .._calls import on_gpu
from .._shared import BORDERS, as_float


@on_gpu
def denoise_bilateral(
    image: Any,
    win_size: int | None = None,
    sigma_color: float | None = None,
    sigma_spatial: float = 1,
    bins: int = 10000,
    mode: str = "constant",
    cval: float = 0,
    *,
    channel_axis: int | None = None,
) -> Any:
    """Averages the elements that are near and alike (Tomasi and Manduchi, 1998). It computes in float32.

    Args:
        win_size: The side of the window, by default about six times `sigma_spatial`.
        sigma_color: For an image from 0 to 1. By default it is the image's standard deviation.
        bins: It is passed over, since each weight is computed and none is looked up.
    """
    if image.ndim != 2 + (channel_axis is not None):
        raise ValueError(
            f"the image must have two axes, and one more only with channel_axis, but has shape {image.shape}"
        )
    reach = max(math.ceil(3 * sigma_spatial), 2) if win_size is None else (integer("win_size", win_size, 1) - 1) // 2
    integer("win_size", 2 * reach + 1, 1, MAX_SIDE)
    x = as_float(image[..., None] if channel_axis is None else np.moveaxis(image, channel_axis, -1))
    if sigma_color := float(sigma_color or x.std()):
        border = {"constant_values": cval} if choice("mode", mode, BORDERS) == "constant" else {}
        padded = np.pad(x.astype("f4"), [(reach, reach), (reach, reach), (0, 0)], mode, **border)  # type: ignore[call-overload]
        x = compute(
            "bilateral", Bilateral(reach, x.shape[-1], float(sigma_spatial), sigma_color * x.shape[-1]), padded
        ).astype(x.dtype)
    return x[..., 0] if channel_axis is None else np.moveaxis(x, -1, channel_axis)


@on_gpu
def richardson_lucy(
    image: Any, psf: Any, num_iter: int = 50, clip: bool = True, filter_epsilon: float | None = None
) -> Any:
    """Undoes a blur by a known point spread function. With `clip` the result lies from -1 to 1.

    Args:
        filter_epsilon: Where the blurred guess is below this, the image counts for nothing.
    """
    x, psf = as_float(image, preserve_range=True), np.asarray(psf, float)
    guess, options = np.full_like(x, 0.5), dict[str, Any](mode="constant", origin=[side % 2 - 1 for side in psf.shape])
    for _ in range(num_iter):
        blurred = ndimage.convolve(guess, psf, **options) + 1e-12
        ratio = np.where(blurred < filter_epsilon, 0, x / blurred) if filter_epsilon else x / blurred
        guess = guess * ndimage.convolve(ratio, np.flip(psf), **options)
    return np.clip(guess, -1, 1) if clip else guess
