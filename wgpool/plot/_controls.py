"""The sliders of `explore`."""

import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any

import ipywidgets  # type: ignore[import-untyped, unused-ignore]

MAX_WINDOW = 32
# ipywidgets cuts a longer name short.
LONGEST_NAME = 9


def pooling_controls(sides: tuple[int, int]) -> dict[str, ipywidgets.Widget]:
    most = min(MAX_WINDOW, *sides)
    first = min(8, most)
    ranges = {"window": (first, 1, most), "stride": (min(4, most), 1, most), "padding": (0, 0, first // 2)}
    controls = {"op": ipywidgets.Dropdown(description="op", options=["max", "min", "mean"])}
    for name, own in ranges.items():
        controls[name] = ipywidgets.IntSlider(*own, description=name, continuous_update=False)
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


def _with_step(given: Any) -> Any:
    """ipywidgets steps any range of floats by 0.1. This gives it from a hundred to a thousand stops."""
    if not isinstance(given, tuple) or len(given) != 2 or not all(isinstance(end, numbers.Real) for end in given):
        return given
    low, high = given
    if all(isinstance(end, numbers.Integral) for end in given) or not 0 < high - low < math.inf:
        return given
    return float(low), float(high), 10.0 ** math.floor(math.log10(high - low) - 2)


def value_of(control: ipywidgets.Widget) -> Any:
    """Steps add up to such numbers as 7.299999999999999."""
    return float(f"{control.value:.12g}") if isinstance(control, ipywidgets.FloatSlider) else control.value


def controls_for(function: Callable[..., Any], sliders: dict[str, Any]) -> dict[str, ipywidgets.Widget]:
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
        given = _with_step(given)
        control = ipywidgets.interactive.widget_from_abbrev(given, defaults.get(name, inspect.Parameter.empty))
        if control is None:
            raise ValueError(
                f"{name} must be (low, high), (low, high, step), a list, a bool or a widget, not {given!r}"
            )
        if control is not given and hasattr(control, "continuous_update"):
            control.continuous_update = False
        if control is not given and isinstance(control, ipywidgets.FloatSlider):
            control.readout_format = f".{max(-math.floor(math.log10(control.step or 1)), 2)}f"
        if hasattr(getattr(control, "style", None), "description_width") and len(name) > LONGEST_NAME:
            control.style.description_width, control.layout.width = "initial", "auto"
        control.description = getattr(control, "description", "") or name
        controls[name] = control
    return controls
