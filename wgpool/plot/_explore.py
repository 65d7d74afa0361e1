"""Sliders over a function of an image."""

import inspect
from collections.abc import Callable
from typing import Any

import ipywidgets  # type: ignore[import-untyped, unused-ignore]

from .._errors import named
from .._form import NDArray
from .._frontend.array import Array, to_device
from .._gpu.device import Device
from .._inspect.display import markup
from .._inspect.display.picture import Scale, caption, pixels, png
from .._inspect.display.thumbnail import PictureAxes, telling_entry, thumbnail
from .._ops.windows import reduce_window
from ._figure import checked_image, same_place

SIDE = 512
SHOWN_SIDE, LEAST_SHOWN = 384, 16
MAX_WINDOW = 32
BUSY = "Working…"
_STYLE = "<style>.wgpool-pixels { image-rendering: pixelated } .wgpool-stale { opacity: .35 }</style>"


def explore(
    image: Any, function: Callable[..., Any] | None = None, *, device: Device | None = None, **sliders: Any
) -> ipywidgets.Widget:
    """Sliders for the parameters of a function of an image, beside the picture that it gives.

    The image is uploaded once. When a slider is let go, the function runs again, and at most 512 x 512 pixels
    are downloaded. Each picture has its own scale, which its caption gives.

    Args:
        image: An array or `Array`: (H, W), (H, W, 3 or 4) or (3, H, W). Of any further leading axes
            one entry is drawn.
        function: It is called with the image as an `Array`, and a keyword for each slider. It returns one image.
            Without it, the sliders are the window, stride and padding of `reduce_window`.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        **sliders: For each parameter, what `ipywidgets.interact` takes: `(low, high)`, `(low, high, step)`,
            a list of choices, a bool or a widget. Without any, each parameter whose default is a number gets one.

    Returns:
        An ipywidgets widget, which a notebook shows when it ends a cell.
    """
    with named("plot.explore"):
        checked = checked_image("image", image)
        if function is None and sliders:
            raise TypeError(f"there are sliders for {', '.join(sliders)}, but no function")
        controls = {} if function is None else _controls(function, sliders)
        x = to_device(checked, device)
        layout = PictureAxes.of(x.shape)
        entry = telling_entry(x, layout)
        result, panels = _Picture(x.shape, layout, entry), []
        if function is None:
            axes = tuple(i for i in layout[:2] if i is not None)
            controls, name, fixed = _pooling_controls(layout.sides(x.shape)), "reduce_window", {"axes": axes}
        else:
            original, name, fixed = _Picture(x.shape, layout, entry), getattr(function, "__name__", "function"), {}
            words = markup.note(f"x: {original.show(x)}")
            panels.append(ipywidgets.VBox([original.widget, ipywidgets.HTML(words)], layout=_column()))
    status = ipywidgets.HTML(layout={"margin": "8px 16px"})

    def redraw(change: object = None) -> None:
        arguments = {key: control.value for key, control in controls.items()} | fixed
        call = ", ".join(["x", *(f"{key}={value!r}" for key, value in arguments.items())])
        heading = markup.tag("code", f"{name.strip('<>')}({call})")
        status.value = markup.tag("div", heading, markup.tag("div", BUSY))
        result.widget.add_class("wgpool-stale")
        try:
            # A user's function gets a copy, which it may change in place.
            y = checked_image("the result", function(x.copy(), **arguments) if function else _pooled(x, **arguments))
            outcome = markup.tag("div", f"{x.shape} to {y.shape} {y.dtype}", markup.note(result.show(y)))
        except Exception as error:
            # An exception in a callback would only reach the notebook's log.
            outcome = markup.tag("div", f"{type(error).__name__}: {error}")
        status.value = markup.tag("div", heading, outcome, style="line-height:1.5")

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    shown = [control for control in controls.values() if isinstance(control, ipywidgets.DOMWidget)]
    column = ipywidgets.VBox([*shown, status, ipywidgets.HTML(_STYLE)], layout=_column())
    wrapping = {"flex_flow": "row wrap", "align_items": "flex-start"}
    return ipywidgets.HBox([*panels, result.widget, column], layout=wrapping)


def _column() -> dict[str, str]:
    return {"width": f"{SHOWN_SIDE + 8}px", "max_width": "100%"}


class _Picture:
    """Shows arrays as it would one of `shape`, if they have that one's axes."""

    def __init__(self, shape: tuple[int, ...], layout: PictureAxes, entry: tuple[int, ...]) -> None:
        self.shape, self.layout, self.entry = shape, layout, entry
        self.widget = ipywidgets.Image(format="png", layout={"max_width": "100%"}).add_class("wgpool-pixels")

    def show(self, y: Array | NDArray) -> str:
        """Gives the caption."""
        layout = self.layout
        if y.ndim == len(self.shape) and (layout.colours is None or y.shape[layout.colours] >= 3):
            entry = same_place(self.entry, self.shape, y.shape)
        else:
            entry = telling_entry(y, layout := PictureAxes.of(y.shape))
        small, sides = thumbnail(y, SIDE, layout, entry), layout.sides(y.shape)
        height, width = (max(SHOWN_SIDE * size // max(sides), LEAST_SHOWN) for size in sides)
        scale = Scale.of([small])
        # A picture takes its height from its width, so that it shrinks with a narrow pane, unless it is very thin.
        self.widget.layout.width = f"{width}px"
        self.widget.layout.height = f"{height}px" if LEAST_SHOWN in (height, width) else "auto"
        self.widget.value = png(pixels(small.values, scale))
        self.widget.remove_class("wgpool-stale")
        return caption(small, scale)


def _pooled(x: Array, op: Any, window: Any, **others: Any) -> Any:
    return reduce_window(x, op, window, **others)


def _pooling_controls(sides: tuple[int, int]) -> dict[str, ipywidgets.Widget]:
    most = min(MAX_WINDOW, *sides)
    first = min(8, most)
    ranges = {"window": (first, 1, most), "stride": (min(4, most), 1, most), "padding": (0, 0, first // 2)}
    controls = {"op": ipywidgets.Dropdown(description="op", options=["max", "min", "mean"])}
    for name, numbers in ranges.items():
        controls[name] = ipywidgets.IntSlider(*numbers, description=name, continuous_update=False)
    # More padding could leave a window with no real element.
    controls["window"].observe(lambda change: setattr(controls["padding"], "max", change.new // 2), "value")
    return controls


def _around(default: Any) -> Any:
    """A range that keeps the sign of a default, since a size or a sigma must."""
    if isinstance(default, bool):
        return default
    if isinstance(default, int):
        return min(1, 4 * default), max(10, 4 * default)
    return min(0.0, 4 * default), 4 * abs(default) or 1.0, abs(default) / 20 or 0.01


def _controls(function: Callable[..., Any], sliders: dict[str, Any]) -> dict[str, ipywidgets.Widget]:
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}")
    signature = inspect.signature(function)
    defaults = {name: each.default for name, each in list(signature.parameters.items())[1:]}
    sliders = sliders or {name: _around(value) for name, value in defaults.items() if isinstance(value, int | float)}
    try:
        signature.bind(None, **sliders)
    except TypeError as error:
        raise TypeError(f"the sliders do not fit the function's parameters: {error}") from None
    controls = {}
    for name, given in sliders.items():
        control = ipywidgets.interactive.widget_from_abbrev(given, defaults.get(name, inspect.Parameter.empty))
        if control is None:
            raise ValueError(
                f"{name} must be (low, high), (low, high, step), a list, a bool or a widget, not {given!r}"
            )
        if control is not given and hasattr(control, "continuous_update"):
            control.continuous_update = False
        control.description = getattr(control, "description", "") or name
        controls[name] = control
    return controls
