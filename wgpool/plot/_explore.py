"""Sliders over one pooling."""

from typing import Any

import ipywidgets  # type: ignore[import-untyped, unused-ignore]

from .._array import to_device
from .._display import markup
from .._display.thumbnail import Layout, pixels, png, thumbnail, value_range
from .._errors import WgpoolError, named
from .._gpu.device import Device
from .._ops.windows import reduce_window
from ._figure import checked_image

SIDE = 512
SHOWN_SIDE = 384
MAX_WINDOW = 32


def explore(image: Any, *, device: Device | None = None) -> ipywidgets.Widget:
    """Sliders for the window, stride and padding of `reduce_window`, beside the picture that they give.

    The image is uploaded once. Each move pools it on the device, and downloads at most 512 x 512 pixels.

    Args:
        image: An array or `Array`: (H, W), (H, W, 3 or 4) or (3, H, W). Of any further leading axes
            the first entry is drawn.
        device: Where to run; by default the `Array`'s device, or `default_device()`.

    Returns:
        An ipywidgets widget, which a notebook shows when it ends a cell.
    """
    with named("plot.explore"):
        x = to_device(checked_image("image", image), device)
        layout = Layout.of(x.shape)
        low, high = value_range(thumbnail(x, SIDE, layout).values)
    axes = tuple(i for i in layout[:2] if i is not None)
    sizes = [x.shape[i] for i in axes]
    most = min(MAX_WINDOW, *sizes)
    op = ipywidgets.Dropdown(description="op", options=["max", "min", "mean"])
    window = ipywidgets.IntSlider(min(8, most), min=1, max=most, description="window")
    stride = ipywidgets.IntSlider(min(4, most), min=1, max=most, description="stride")
    padding = ipywidgets.IntSlider(0, min=0, max=window.value // 2, description="padding")
    height, width = (f"{max(SHOWN_SIDE * size // max(sizes), 16)}px" for size in sizes)
    picture = ipywidgets.Image(format="png", layout={"width": width, "height": height}).add_class("wgpool-pixels")
    style = ipywidgets.HTML("<style>.wgpool-pixels { image-rendering: pixelated }</style>")
    caption = ipywidgets.HTML(layout={"margin": "8px 16px"})

    def redraw(change: object = None) -> None:
        # More padding could leave a window with no real cell.
        padding.max = window.value // 2
        arguments = op.value, window.value, stride.value, padding.value
        try:
            y = reduce_window(x, *arguments, axes=axes)
            picture.value = png(pixels(thumbnail(y, SIDE, layout).values, low, high))
            outcome = f"{x.shape} to {y.shape}"
        except (WgpoolError, TypeError, ValueError) as error:
            # An exception in a callback would only reach the notebook's log.
            outcome = str(error)
        call = f"reduce_window(x, {', '.join(map(repr, arguments))}, axes={axes})"
        caption.value = markup.tag("div", markup.tag("code", call), markup.tag("div", outcome))

    for control in op, window, stride, padding:
        control.observe(redraw, "value")
    redraw()
    controls = ipywidgets.VBox([op, window, stride, padding, caption, style])
    return ipywidgets.HBox([picture, controls], layout={"flex_flow": "row wrap"})
