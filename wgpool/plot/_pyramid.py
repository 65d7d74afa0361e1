"""The levels of a pyramid, in one figure."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from .._errors import named
from .._inspect.display.picture import Scale, legend, pixels
from .._inspect.display.thumbnail import PictureAxes, telling_entry, thumbnail
from ._figure import checked_ends, checked_image, new_figure, same_place

SIDE = 512
# A longer image would be a hairline, so it is stretched, and the figure says so.
MOST_ELONGATED = 40


def pyramid(levels: Sequence[Any], *, vmin: float | None = None, vmax: float | None = None) -> Figure:
    """Draws the levels of a pyramid at one size and in one colour scale, so that the lost detail shows.

    Args:
        levels: Images, such as `[x, *wgpool.pyramid(x, 2, 4)]`: (H, W), (H, W, 3 or 4) or (3, H, W).
            Of any further leading axes one entry is drawn. A large `Array` is reduced on its
            device, and not downloaded.
        vmin: The value that is drawn black. By default it is the least but for outliers.
        vmax: The value that is drawn white.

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
        layout = PictureAxes.of(images[0].shape)
        if layout.colours is not None and min(image.shape[layout.colours] for image in images) < 3:
            layout = layout._replace(colours=None)
        entry, first = telling_entry(images[0], layout), images[0].shape
        finds_labels = checked_ends(vmin, vmax) == (None, None)
        pictures = [
            thumbnail(each, SIDE, layout, same_place(entry, first, each.shape), finds_labels) for each in images
        ]
    rows, columns = layout.sides(first)
    aspect = min(max(rows / columns, 1 / MOST_ELONGATED), MOST_ELONGATED)
    # Wide images lie above each other.
    down, across = (len(images), 1) if aspect < 1 / 3 else (1, len(images))
    width = min(8, 1.6 / aspect) if aspect < 1 / 3 else min(2.4, 12.5 / across, 6 / aspect)
    figure = new_figure(max(across * max(width, 1.3), 4), down * (width * aspect + 0.4) + 0.3)
    scale = Scale.of(pictures, vmin, vmax)
    for panel, image, small in zip(figure.subplots(down, across, squeeze=False).flat, images, pictures, strict=True):
        panel.imshow(pixels(small, scale), extent=(0, 1, aspect, 0))
        panel.set_title(f"{' x '.join(map(str, image.shape))} {small.part}".strip(), fontsize=10)
        panel.set_axis_off()
    remarks = ["each label has a colour" if pictures[0].has_labels else legend(scale)]
    if any(each.not_finite for each in pictures):
        remarks.append("magenta has only missing elements")
    if (stretch := max(rows / columns, columns / rows) / MOST_ELONGATED) > 1:
        remarks.append(f"the short side is stretched {stretch:.3g} times")
    figure.supxlabel("; ".join(remarks), fontsize=9)
    return figure
