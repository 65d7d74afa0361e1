"""One pooling, as each framework does it."""

import textwrap
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from .._errors import named
from .._form import NDArray
from .._frontend.arguments import Ints, choice, flag, integers
from .._gpu.device import Device, resolve
from .._inspect.display.picture import spelled, value_range
from .._ops.pooling import avg_pool2d, max_pool2d
from ..compat import ggml, ncnn, onnx
from ._figure import ORANGE, RED, checked_image, new_figure

MAX_SIDE = 64
MAX_LABELLED_SIDE = 10


class _Call(NamedTuple):
    op: Literal["max", "avg"]
    window: list[int]
    stride: list[int]
    padding: list[int]
    ceil: bool | None
    device: Device | None


def _pytorch(x: NDArray, call: _Call) -> Any:
    pool: Callable[..., Any] = max_pool2d if call.op == "max" else avg_pool2d
    return pool(x[None], call.window, call.stride, call.padding, ceil_mode=bool(call.ceil), device=call.device)[0]


def _ggml(x: NDArray, call: _Call) -> Any:
    if call.ceil:
        raise ValueError("ggml has no ceil mode")
    (k1, k0), (s1, s0), (p1, p0) = call.window, call.stride, call.padding
    return ggml.pool_2d(x, call.op, k0, k1, s0, s1, p0, p1, device=call.device)


def _ncnn(x: NDArray, call: _Call) -> Any:
    names = "kernel_h", "kernel_w", "stride_h", "stride_w", "pad_top", "pad_left"
    params: dict[str, Any] = dict(zip(names, call.window + call.stride + call.padding, strict=True))
    params |= {"pooling_type": int(call.op == "avg"), "pad_mode": int(call.ceil is False)}
    return ncnn.pooling(x[None], device=call.device, **params)[0]


def _onnx(x: NDArray, call: _Call) -> Any:
    attributes: dict[str, Any] = {"kernel_shape": call.window, "strides": call.stride, "pads": 2 * call.padding}
    op_type = "MaxPool" if call.op == "max" else "AveragePool"
    return onnx.run(op_type, [x[None, None]], ceil_mode=bool(call.ceil), device=call.device, **attributes)[0][0, 0]


_FRAMEWORKS = {"PyTorch": _pytorch, "ggml": _ggml, "ncnn": _ncnn, "ONNX": _onnx}


def conventions(
    x: Any,
    op: Literal["max", "avg"],
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    *,
    ceil_mode: bool | None = None,
    device: Device | None = None,
) -> Figure:
    """Pools one input as PyTorch, ggml, ncnn and ONNX do, and draws the results side by side.

    Elements that differ from the first result, or that it lacks, are outlined. A framework that refuses
    the call shows its reason. Options that are not given here keep each framework's default.

    Args:
        x: A 2-D array of up to 64 elements each way, which is pooled as float32. Values are printed up to 10.
        op: "max" or "avg".
        kernel_size: The window's height and width, or one size for both.
        stride: The step between windows; by default `kernel_size`.
        padding: The elements added at both ends of each axis.
        ceil_mode: Whether to round the result's size up. By default ncnn does and the others do not.
        device: Where to run; by default `default_device()`.

    Returns:
        A matplotlib figure.
    """
    with named("plot.conventions"):
        image, window = checked_image("x", x), integers("kernel_size", kernel_size, 2, 1)
        if image.ndim != 2 or max(image.shape) > MAX_SIDE:
            raise ValueError(f"x must have two axes of at most {MAX_SIDE} elements, but has shape {image.shape}")
        choice("op", op, ("max", "avg"))
        strides = window if stride is None else integers("stride", stride, 2, 1)
        ceil = None if ceil_mode is None else flag("ceil_mode", ceil_mode)
        pads = integers("padding", padding, 2, 0, MAX_SIDE)
        call = _Call(op, window, strides, pads, ceil, None if device is None else resolve(device))
    plane = np.asarray(image).astype(np.float32)
    figure = new_figure(12.5, 3.1)
    panels = figure.subplots(1, 1 + len(_FRAMEWORKS))
    results = {}
    for panel, (name, pool) in zip(panels[1:], _FRAMEWORKS.items(), strict=True):
        try:
            results[name] = panel, pool(plane, call)
        except ValueError as error:
            _refusal(panel, name, str(error))
    grids = {"input": (panels[0], plane)} | results
    # A mean with padding may lie below every element. ggml and ncnn give the lowest float32 for an empty maximum.
    drawn = [values.ravel() for _, values in grids.values()] if op == "avg" else [plane.ravel()]
    for name, (panel, values) in grids.items():
        _grid(panel, values, name, value_range(np.concatenate(drawn)), value_range(plane))
    tolerance = 1e-5 * max(map(abs, value_range(plane))) * (op == "avg")
    for panel, values in list(results.values())[1:]:
        first = next(iter(results))
        _compare(panel, values, first, results[first][1], tolerance)
    return figure


def _grid(panel: Axes, values: NDArray, name: str, colours: tuple[float, float], elements: tuple[float, float]) -> None:
    """The labels have the digits that tell apart values in the range of the input's `elements`."""
    low, high = colours
    panel.set(title=f"{name}, {values.shape[0]} x {values.shape[1]}", xticks=[], yticks=[])
    if not values.size:
        return
    shares = ((values.astype(np.float64) - low) / (high - low or 1)).clip(0, 1)
    panel.imshow(shares, cmap="Blues", vmin=-0.05, vmax=1.1, interpolation="nearest")
    if (side := max(values.shape)) <= MAX_LABELLED_SIDE:
        labels = {at: spelled(value, *elements) for at, value in np.ndenumerate(values)}
        points = min(10, 220 / side / max(4, *map(len, labels.values())))
        for (i, j), label in labels.items():
            colour = "white" if shares[i, j] > 0.6 else "black"
            panel.text(j, i, label, ha="center", va="center", color=colour, fontsize=points)


def _refusal(panel: Axes, name: str, reason: str) -> None:
    panel.set(title=f"{name} refuses", xticks=[], yticks=[], aspect="equal")
    panel.text(0.5, 0.5, textwrap.fill(reason, 26), ha="center", va="center", color=RED, fontsize=9)


def _compare(panel: Axes, result: NDArray, name: str, baseline: NDArray, tolerance: float) -> None:
    shared = tuple(slice(min(sizes)) for sizes in zip(result.shape, baseline.shape, strict=True))
    differs = np.ones(result.shape, bool)
    differs[shared] = ~np.isclose(result[shared], baseline[shared], rtol=0, atol=tolerance, equal_nan=True)
    for i, j in np.argwhere(differs):
        panel.add_patch(Rectangle((j - 0.45, i - 0.45), 0.9, 0.9, fill=False, edgecolor=ORANGE, linewidth=2))
    if result.shape != baseline.shape:
        panel.set_xlabel(f"another shape than {name}")
    else:
        panel.set_xlabel(f"differs from {name} in {differs.sum()} of {differs.size}" if differs.any() else f"as {name}")
