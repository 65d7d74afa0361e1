"""The levels of a pyramid, side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .._display.thumbnail import Layout, pixels, thumbnail, value_range
from .._errors import named
from ._figure import checked_image, new_figure

SIDE = 512


def pyramid(levels: Sequence[Any]) -> Figure:
    """Draws the levels of a pyramid at one size and in one colour scale, so that the lost detail shows.

    Args:
        levels: Images, such as `[x, *wgpool.pyramid(x, 2, 4)]`: (H, W), (H, W, 3 or 4) or (3, H, W).
            Of any further leading axes the first entry is drawn. A large `Array` is reduced on its
            device, and not downloaded.

    Returns:
        A matplotlib figure.
    """
    with named("plot.pyramid"):
        if not isinstance(levels, list | tuple):
            raise TypeError(f"levels must be a list of arrays, not {type(levels).__name__}")
        images = [checked_image("each level", level) for level in levels]
        if len({image.ndim for image in images}) != 1:
            raise ValueError(f"levels must be one or more arrays of one rank, not {[each.shape for each in images]}")
        # The first level decides, since the last may be too small to tell rows from colours.
        layout = Layout.of(images[0].shape)
        if layout.colours is not None and min(image.shape[layout.colours] for image in images) < 3:
            layout = layout._replace(colours=None)
        pictures = [thumbnail(image, SIDE, layout).values for image in images]
    low, high = value_range(np.concatenate([values.ravel() for values in pictures]))
    shape = min(max(pictures[0].shape[0] / pictures[0].shape[1], 0.25), 2)
    inches = min(2.4, 12.5 / len(images))
    figure = new_figure(inches * len(images), inches * shape + 0.4)
    for panel, image, values in zip(figure.subplots(1, len(images), squeeze=False)[0], images, pictures, strict=True):
        panel.imshow(pixels(values, low, high), extent=(0, 1, shape, 0))
        panel.set_title(" x ".join(map(str, image.shape)), fontsize=10)
        panel.set_axis_off()
    return figure
