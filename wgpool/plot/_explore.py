"""Sliders over a function of an image."""

import contextlib
import io
import traceback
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
from ._controls import controls_for, pooling_controls, value_of
from ._figure import RED, checked_ends, checked_image, same_place

SIDE = 512
SHOWN_SIDE, LEAST_SHOWN = 384, 16
MOST_PRINTED = 10_000
BUSY = "Working…"
_STYLE = "<style>.wgpool-pixels { image-rendering: pixelated } .wgpool-stale { opacity: .35 }</style>"
_COLUMN = {"width": f"{SHOWN_SIDE + 8}px", "max_width": "100%"}


def explore(
    image: Any,
    function: Callable[..., Any] | None = None,
    *,
    vmin: float | None = None,
    vmax: float | None = None,
    device: Device | None = None,
    **sliders: Any,
) -> ipywidgets.Widget:
    """Sliders for the parameters of a function of an image, beside the picture that it gives.

    The image is uploaded once. When a slider is let go, the function runs again, and at most 512 x 512 pixels
    are downloaded. The result keeps the scale of its first picture until you press Rescale.

    Args:
        image: An array or `Array`: (H, W), (H, W, 3 or 4) or (3, H, W). Any further leading axis gets a slider
            that chooses the slice. Masked elements become NaN.
        function: It is called with the image as an `Array`, and a keyword for each slider. It returns one image.
            Without it, the sliders are the window, stride and padding of `reduce_window`.
        vmin: The value of the result that is drawn black. By default it is the least but for outliers.
        vmax: The value that is drawn white. A range for either is a slider for a parameter of that name.
        device: Where to run; by default the `Array`'s device, or `default_device()`.
        **sliders: For each parameter, what `ipywidgets.interact` takes: `(low, high)`, `(low, high, step)`,
            a list of choices, a bool or a widget. Without any, each parameter whose default is a number gets one.

    Returns:
        An ipywidgets widget, which a notebook shows when it ends a cell.
    """
    with named("plot.explore"):
        checked, ends = checked_image("image", image), {"vmin": vmin, "vmax": vmax}
        ranges = {name: end for name, end in ends.items() if isinstance(end, tuple | list | ipywidgets.Widget)}
        if function is None and (sliders or ranges):
            raise TypeError(f"there are sliders for {', '.join(sliders | ranges)}, but no function")
        controls = {} if function is None else controls_for(function, sliders | ranges)
        own_ends = checked_ends(*(None if name in ranges else end for name, end in ends.items()))
        return _Explorer(to_device(checked, device), function, controls, own_ends).widget


class _Explorer:
    def __init__(self, x: Array, function: Callable[..., Any] | None, controls: dict[str, Any], ends: Any) -> None:
        self.x, self.function, self.layout = x, function, PictureAxes.of(x.shape)
        self.controls = controls if function else pooling_controls(self.layout.sides(x.shape))
        self.entry = list(telling_entry(x, self.layout))
        self.original, self.result = _Picture(self, (None, None)), _Picture(self, ends)
        self.y: Array | NDArray | None = None  # the last result, unless the last call failed
        self.words, self.status = ipywidgets.HTML(), ipywidgets.HTML(layout={"margin": "8px 16px"})
        for control in self.controls.values():
            control.observe(self.run, "value")
        slices = [self._slice_slider(i) for i, size in enumerate(x.shape) if i not in self.layout and size > 1]
        rescale = ipywidgets.Button(description="Rescale", layout={"margin": "0 16px"})
        rescale.on_click(self._rescale)
        shown = [control for control in self.controls.values() if isinstance(control, ipywidgets.DOMWidget)]
        column = ipywidgets.VBox([*shown, *slices, self.status, rescale, ipywidgets.HTML(_STYLE)], layout=_COLUMN)
        panels = [ipywidgets.VBox([self.original.widget, self.words], layout=_COLUMN)] if function else []
        wrapping = {"flex_flow": "row wrap", "align_items": "flex-start"}
        self.widget = ipywidgets.HBox([*panels, self.result.widget, column], layout=wrapping)
        self._show_original()
        self.run()

    def _slice_slider(self, axis: int) -> ipywidgets.Widget:
        def move(change: Any) -> None:
            self.entry[axis] = change.new
            self._show_original()
            self.run(again=self.y is None)

        last, name = self.x.shape[axis] - 1, f"axis {axis}"
        slider = ipywidgets.IntSlider(self.entry[axis], 0, last, description=name, continuous_update=False)
        slider.observe(move, "value")
        return slider

    def _rescale(self, button: object) -> None:
        self.original.scale = self.result.scale = None
        self._show_original()
        self.run(again=self.y is None)

    def _show_original(self) -> None:
        if self.function:
            self.words.value = markup.note(f"x: {self.original.show(self.x)}")

    def _called(self, arguments: dict[str, Any]) -> Array | NDArray:
        if self.function is None:
            return checked_image("the result", reduce_window(self.x, **arguments))
        # A user's function gets a copy, which it may change in place.
        if (found := self.function(self.x.copy(), **arguments)) is None:
            raise TypeError("the function returned None. Does it lack a `return`?")
        return checked_image("the result", found)

    def run(self, change: object = None, again: bool = True) -> None:
        """Calls the function if it is to run `again`, and draws. An exception would only reach the notebook's log."""
        arguments = {name: value_of(control) for name, control in self.controls.items()}
        arguments |= {} if self.function else {"axes": tuple(i for i in self.layout[:2] if i is not None)}
        name = getattr(self.function or reduce_window, "__name__", "function").strip("<>")
        call = ", ".join(["x", *(f"{key}={value!r}" for key, value in arguments.items())])
        heading = markup.tag("code", f"{name}({call})")
        self.status.value = markup.tag("div", heading, markup.tag("div", BUSY))
        self.result.widget.add_class("wgpool-stale")
        try:
            if again:
                self.y, self.printed = None, io.StringIO()
                with contextlib.redirect_stdout(self.printed):
                    self.y = self._called(arguments)
            y: Any = self.y
            outcome = markup.tag("div", f"{self.x.shape} to {y.shape} {y.dtype}", markup.note(self.result.show(y)))
        except KeyboardInterrupt:
            outcome = markup.tag("div", "Stopped. Move a slider to run it again.")
        except Exception as error:
            headline = markup.tag("b", f"{type(error).__name__}: {error}", style=f"color:{RED}")
            outcome = markup.tag("div", headline, markup.folded("traceback", markup.code(traceback.format_exc())))
        printed = [markup.code(text[-MOST_PRINTED:])] if (text := self.printed.getvalue()) else []
        self.status.value = markup.tag("div", heading, outcome, *printed, style="line-height:1.5")


class _Picture:
    """Shows the explorer's slice of an array, if that has the axes of the explorer's image."""

    def __init__(self, explorer: _Explorer, ends: tuple[float | None, float | None]) -> None:
        self.explorer, self.ends = explorer, ends
        self.dtype: Any = None
        self.scale: Scale | None = None
        hidden = {"max_width": "100%", "display": "none"}
        self.widget = ipywidgets.Image(format="png", layout=hidden).add_class("wgpool-pixels")

    def show(self, y: Array | NDArray) -> str:
        """Gives the caption."""
        layout, x = self.explorer.layout, self.explorer.x
        if y.ndim == x.ndim and (layout.colours is None or y.shape[layout.colours] >= 3):
            entry = same_place(self.explorer.entry, x.shape, y.shape)
        else:
            entry = telling_entry(y, layout := PictureAxes.of(y.shape))
        small, sides = thumbnail(y, SIDE, layout, entry, self.ends == (None, None)), layout.sides(y.shape)
        height, width = (max(SHOWN_SIDE * size // max(sides), LEAST_SHOWN) for size in sides)
        if self.scale is None or self.scale.black == self.scale.white or self.dtype != y.dtype:
            self.scale, self.dtype = Scale.of([small], *self.ends), y.dtype
        # A picture takes its height from its width, so that it shrinks with a narrow pane, unless it is very thin.
        self.widget.layout.width = f"{width}px"
        self.widget.layout.height = f"{height}px" if LEAST_SHOWN in (height, width) else "auto"
        self.widget.value, self.widget.layout.display = png(pixels(small, self.scale)), None
        self.widget.remove_class("wgpool-stale")
        return caption(small, self.scale)
