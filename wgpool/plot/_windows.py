"""The windows of a pooling, over its input."""

import itertools

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from .._errors import named
from .._form import Form
from .._ir.axis import Axis
from .._ops.arguments import Ints, flag, integers
from .._ops.geometry import too_small, window_count
from ._figure import BLUE, GREEN, RED, new_figure

MAX_SIDE = 64
_KINDS = {"input": "#dcebf7", "in no window": "#ffffff", "padding": "#c4c4c4", "ceil-mode overhang": "#fbd9a0"}
_INPUT, _UNUSED, _PADDING, _OVERHANG = range(4)


def windows(
    shape: Ints,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Figure:
    """Draws every window of a 2-D pooling over its input, and marks the cells of the first and the last.

    The arguments are those of `max_pool2d`, except that padding may exceed half a window. No GPU is used.

    Args:
        shape: The input's height and width. With its padding, it may be up to 64 cells each way.
        kernel_size: The window's height and width, or one size for both.
        stride: The step between windows; by default `kernel_size`.
        padding: The cells added at both ends of each axis.
        dilation: The step between a window's cells.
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
            if (cells := len(_span(axes[i]))) > MAX_SIDE:
                raise ValueError(f"axis {i} of shape {x.shape} spans {cells} cells, but at most {MAX_SIDE} are drawn")
    return _draw(*axes)


def _span(axis: Axis) -> range:
    """The input's cells with their padding and overhang."""
    return range(axis.first, max(axis.size - axis.first, axis.stop(axis.count - 1)))


def _taps(axis: Axis, j: int) -> range:
    return range(axis.start(j), axis.stop(j), axis.dilation)


def _kinds(axis: Axis) -> list[int]:
    used = {cell for j in range(axis.count) for cell in _taps(axis, j)}

    def kind(cell: int) -> int:
        if 0 <= cell < axis.size:
            return _INPUT if cell in used else _UNUSED
        return _PADDING if cell < axis.size - axis.first else _OVERHANG

    return [kind(cell) for cell in _span(axis)]


def _draw(rows: Axis, columns: Axis) -> Figure:
    ys, xs = _span(rows), _span(columns)
    inches = min(0.42, 7 / max(len(ys), len(xs)))
    figure = new_figure(max(len(xs) * inches, 2) + 2.6, max(len(ys) * inches, 1.4) + 0.8)
    panel = figure.add_subplot()
    kinds = np.maximum.outer(_kinds(rows), _kinds(columns))
    edges = (np.arange(span.start, span.stop + 1) - 0.5 for span in (xs, ys))
    colours = ListedColormap(list(_KINDS.values()))
    panel.pcolormesh(*edges, kinds, cmap=colours, vmin=0, vmax=len(_KINDS) - 1, edgecolors="#e8e8e8", linewidth=0.3)
    overlap = any(axis.extent > axis.num for axis in (rows, columns))
    for i, j in itertools.product(range(rows.count), range(columns.count)):
        # Neighbours are inset by different amounts, so that overlapping outlines stay apart.
        inset = 0.1 + overlap * (0.07 * (i % 2) + 0.14 * (j % 2))
        corner = columns.start(j) - 0.5 + inset, rows.start(i) - 0.5 + inset
        width, height = columns.extent - 2 * inset, rows.extent - 2 * inset
        panel.add_patch(Rectangle(corner, width, height, fill=False, edgecolor=BLUE, linewidth=1.1, alpha=0.8))
    legend = [
        Patch(facecolor=colour, edgecolor="#999999", label=name)
        for kind, (name, colour) in enumerate(_KINDS.items())
        if kind in kinds
    ] + [Line2D([], [], color=BLUE, linewidth=0.9, label="windows")]
    for name, i, j, colour, marker in (
        ("first", 0, 0, GREEN, "o"),
        ("last", rows.count - 1, columns.count - 1, RED, "x"),
    ):
        y, x = zip(*itertools.product(_taps(rows, i), _taps(columns, j)), strict=True)
        legend += panel.plot(x, y, marker, color=colour, markersize=17 * inches, mew=1.5, label=f"{name} window")
    panel.set(aspect="equal", xticks=range(0, columns.size, 1 + len(xs) // 20))
    panel.set(yticks=range(0, rows.size, 1 + len(ys) // 20), ylim=(ys.stop - 0.5, ys.start - 0.5))
    panel.tick_params(length=0, labelsize=8)
    panel.set_title(f"{rows.size} x {columns.size} input, {rows.count} x {columns.count} output", fontsize=11)
    figure.legend(handles=legend, loc="outside right center", frameon=False, fontsize=9)
    return figure
