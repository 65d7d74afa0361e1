"""Luminance."""

from typing import Any

import numpy as np

from .._calls import on_gpu
from .._shared import as_float


@on_gpu
def rgb2gray(rgb: Any, *, channel_axis: int = -1) -> Any:
    """The luminance, as floats, with the weights of Poynton's colour FAQ."""
    if len(channels := np.moveaxis(rgb, channel_axis, 0)) != 3:
        raise ValueError(f"the image must have 3 channels along axis {channel_axis}, but has shape {rgb.shape}")
    red, green, blue = map(as_float, channels)
    return 0.2125 * red + 0.7154 * green + 0.0721 * blue
