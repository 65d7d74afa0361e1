"""Dilating or eroding a bool array again and again, until nothing changes."""

import math

import numpy as np

from ..._form import NDArray, dense_strides
from ..._ir import Axis, Value, Window
from ..._program import round_up
from ..copy.nodes import in_order
from ..copy.reshaping import reshape
from ..copy.views import Take, transpose
from ..map.elementwise import apply
from ..window.padding import Pad
from .node import WORD, FixedPoint

# An axis of this many elements is long enough for changes to travel far along it.
LONG_AXIS = 64


def fixed_point(x: Value, mask: Value | None, window: Window, grows: bool) -> Value:
    """Repeats `x = where(mask, any of x over the window, x)` until nothing changes; or `all`, unless it `grows`.

    `x` and `mask` are bool, and of one shape. The windows have stride 1 and constant borders. If they lack their own
    centre, the steps may go round in a cycle, and running the graph then raises ValueError.
    """
    if not x.form.size:
        return x
    if not x.ndim:
        row = Window((Axis.plain(1),), footprint=window.footprint)
        return reshape(fixed_point(reshape(x, (1,)), mask and reshape(mask, (1,)), row, grows), ())
    mask = mask or apply("logical_or", x, True)
    fill, (taps, has_far_tap) = any(window.fill), _near_taps(window)
    if has_far_tap and fill == grows:
        # Every window holds an element of the border, which decides it at the first step.
        return in_order(apply("where", mask, grows, x), x.form.order)

    reaches = [int(np.abs(along).max(initial=0)) for along in taps]
    # The kernel carries changes far along the last two axes. Among long ones, those innermost in memory go last.
    order = tuple(sorted(x.form.order, key=lambda i: min(x.shape[i], LONG_AXIS) if reaches[i] else 0))
    shape = [x.shape[i] + reaches[i] for i in order]
    if shape[-1] >= WORD // 2:
        shape[-1] = round_up(shape[-1], WORD)

    def flat(array: Value, border: bool) -> Value:
        axes = (Axis(x.shape[i], size, border="constant") for i, size in zip(order, shape, strict=True))
        padded = Pad(Window(tuple(axes), fill=bytes([border])))(transpose(array, order))
        return reshape(padded, (math.prod(shape),))

    offsets = np.sort(np.array(dense_strides(shape), np.int64) @ taps[list(order)])
    result = FixedPoint(offsets.tobytes(), grows, fill, shape[-1])(flat(x, fill), flat(mask, False))
    inside = Take(tuple((range(x.shape[i]),) for i in order))(reshape(result, tuple(shape)))
    return in_order(transpose(inside, tuple(map(order.index, range(x.ndim)))), x.form.order)


def _near_taps(window: Window) -> tuple[NDArray, bool]:
    """The taps that can lie inside the array, as a row of offsets for each axis; and whether there are others."""
    assert all(axis.count == axis.size and axis.num == axis.den == axis.dilation == 1 for axis in window.axes)
    extents = [axis.extent for axis in window.axes]
    elements = np.broadcast_to(True, extents) if window.footprint is None else np.frombuffer(window.footprint, bool)
    elements = elements.reshape(extents)
    spans = [range(max(axis.first, 1 - axis.size), min(axis.last, axis.size)) for axis in window.axes]
    starts = [span.start - axis.first for span, axis in zip(spans, window.axes, strict=True)]
    near = elements[tuple(slice(start, start + len(span)) for start, span in zip(starts, spans, strict=True))]
    taps = np.argwhere(near).astype(np.int64) + np.array([span.start for span in spans])
    return taps.T, len(taps) < (elements.size if window.footprint is None else int(np.count_nonzero(elements)))
