"""The windows of a pooling, over its input."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from .._errors import named
from .._form import Form
from .._frontend.arguments import Ints, flag, integers
from .._ir import Axis
from .._ops.geometry import too_small, window_count
from .._program import ceil_div
from ._figure import BLUE, GREEN, RED, new_figure

MAX_SIDE = 64
_KINDS = {"input": "#dcebf7", "in no window": "#ffffff", "padding": "#c4c4c4", "ceil-mode overhang": "#fbd9a0"}
_BAR = "#a9d3ee"
# From one lane of bars to the next, in elements.
_LANE = 0.6
_INPUT, _UNUSED, _PADDING, _OVERHANG = range(4)


def windows(
    shape: Ints,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Figure:
    """Draws the windows of a 2-D pooling over its input, and marks the elements of the first and the last.

    Numbered bars beside the input give the rows and the columns of each window. Windows that do not overlap
    are outlined too.

    The arguments are those of `max_pool2d`, except that padding may exceed half a window. No GPU is used.

    Args:
        shape: The input's height and width. With its padding, it may be up to 64 elements each way.
        kernel_size: The window's height and width, or one size for both.
        stride: The step between windows; by default `kernel_size`.
        padding: The elements added at both ends of each axis.
        dilation: The step between a window's elements.
        ceil_mode: Keep a last window that hangs over the end.

    Returns:
        A matplotlib figure.
    """
    with named("plot.windows"):
        x, ceil = Form.of(integers("shape", shape, 2, 1), np.dtype(np.float32)), flag("ceil_mode", ceil_mode)
        sizes = integers("kernel_size", kernel_size, 2, 1)
        strides = sizes if stride is None else integers("stride", stride, 2, 1)
        pads, dilations = integers("padding", padding, 2, 0), integers("dilation", dilation, 2, 1)
        axes = []
        for i, (k, s, p, d) in enumerate(zip(sizes, strides, pads, dilations, strict=True)):
            if (count := window_count(x, i, k, s, p, p, d, ceil)) < 1:
                raise too_small(x, i, k, p, p, d)
            axes.append(Axis.sliding(x.shape[i], count, k, s, p, d))
            if (elements := len(_span(axes[i]))) > MAX_SIDE:
                raise ValueError(
                    f"axis {i} of shape {x.shape} spans {elements} elements, but at most {MAX_SIDE} are drawn"
                )
    return _draw(*axes)


def _span(axis: Axis) -> range:
    """The input's elements with their padding and overhang."""
    return range(axis.first, max(axis.size - axis.first, axis.stop(axis.count - 1)))


def _taps(axis: Axis, j: int) -> range:
    return range(axis.start(j), axis.stop(j), axis.dilation)


def _kinds(axis: Axis) -> list[int]:
    used = {element for j in range(axis.count) for element in _taps(axis, j)}

    def kind(element: int) -> int:
        if 0 <= element < axis.size:
            return _INPUT if element in used else _UNUSED
        return _PADDING if element < axis.size - axis.first else _OVERHANG

    return [kind(element) for element in _span(axis)]


def _lanes(axis: Axis) -> int:
    """The most windows that overlap."""
    return min(axis.count, ceil_div(axis.extent, axis.num))


def _bars(panel: Axes, axis: Axis, edge: float, upright: bool, inches: float) -> None:
    """One for each window, before `edge`, with its number at its first element and a dot at each other."""

    def placed(along: Sequence[float], lane: float) -> tuple[Sequence[float], Sequence[float]]:
        return ([lane] * len(along), along) if upright else (along, [lane] * len(along))

    for j in range(axis.count):
        lane, taps = edge - _LANE * (0.5 + j % _lanes(axis)), _taps(axis, j)
        ends = placed([taps[0] - 0.35, taps[-1] + 0.35], lane)
        panel.plot(*ends, color=_BAR, linewidth=30 * inches, solid_capstyle="butt")
        xs, ys = placed(taps, lane)
        panel.text(xs[0], ys[0], str(j), ha="center", va="center_baseline", fontsize=min(8, 30 * inches))
        panel.scatter(xs[1:], ys[1:], s=(9 * inches) ** 2, color=BLUE, linewidths=0, zorder=3)


def _outline(rows: Axis, columns: Axis, i: int, j: int, colour: str, inset: float) -> Rectangle:
    corner = columns.start(j) - 0.5 + inset, rows.start(i) - 0.5 + inset
    width, height = columns.extent - 2 * inset, rows.extent - 2 * inset
    return Rectangle(corner, width, height, fill=False, edgecolor=colour, linewidth=1.2)


def _draw(rows: Axis, columns: Axis) -> Figure:
    ys, xs = _span(rows), _span(columns)
    top, left = ys.start - 0.7 - _LANE * _lanes(columns), xs.start - 0.7 - _LANE * _lanes(rows)
    height, width = ys.stop - top, xs.stop - left
    inches = min(0.42, 8 / max(height, width))
    figure = new_figure(max(width * inches, 2) + 2.6, max(height * inches, 1.4) + 0.8)
    panel = figure.add_subplot()
    kinds = np.maximum.outer(_kinds(rows), _kinds(columns))
    edges = (np.arange(span.start, span.stop + 1) - 0.5 for span in (xs, ys))
    colours = ListedColormap(list(_KINDS.values()))
    panel.pcolormesh(*edges, kinds, cmap=colours, vmin=0, vmax=len(_KINDS) - 1, edgecolors="#a8b4be", linewidth=0.3)
    _bars(panel, columns, ys.start - 0.6, False, inches)
    _bars(panel, rows, xs.start - 0.6, True, inches)
    # Outlines that overlap cannot be told apart.
    if _lanes(rows) == _lanes(columns) == 1:
        for i, j in itertools.product(range(rows.count), range(columns.count)):
            panel.add_patch(_outline(rows, columns, i, j, BLUE, 0.1))
    legend = [
        Patch(facecolor=colour, edgecolor="#999999", label=name)
        for kind, (name, colour) in enumerate(_KINDS.items())
        if kind in kinds
    ] + [Line2D([], [], color=_BAR, linewidth=8, marker=".", mfc=BLUE, mew=0, label="windows")]
    marked = ("first", 0, 0, GREEN, "o"), ("last", rows.count - 1, columns.count - 1, RED, "x")
    for name, i, j, colour, marker in marked:
        panel.add_patch(_outline(rows, columns, i, j, colour, 0.1))
        y, x = zip(*itertools.product(_taps(rows, i), _taps(columns, j)), strict=True)
        legend += panel.plot(x, y, marker, color=colour, markersize=17 * inches, mew=1.5, label=f"{name} window")
    panel.set(aspect="equal", xticks=range(0, columns.size, 1 + len(xs) // 20))
    panel.set(yticks=range(0, rows.size, 1 + len(ys) // 20), ylim=(ys.stop - 0.5, top), xlim=(left, xs.stop - 0.5))
    panel.tick_params(length=0, labelsize=8, labelleft=False, labelright=True)
    panel.spines[:].set_visible(False)
    panel.set_title(f"{rows.size} x {columns.size} input, {rows.count} x {columns.count} output", fontsize=11)
    figure.legend(handles=legend, loc="outside right center", frameon=False, fontsize=9)
    return figure
