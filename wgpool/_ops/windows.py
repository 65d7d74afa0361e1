"""The N-dimensional primitive, and global pooling."""

from collections.abc import Sequence
from typing import Any, Literal

from .._frontend.arguments import Ints, axis_numbers, choice, flag, integer, integers, is_sequence, per_axis
from .._frontend.operation import operation
from .._frontend.reducer import Reducer
from .._ir import MAX_REACH, Axis, Value
from .._primitives.window.reductions import reduction
from .._primitives.window.statistics import Statistic
from .geometry import same_padding, statistic, too_small, window_count


@operation(differentiable=True)
def reduce_window(
    x: Value,
    op: Literal["max", "min", "sum", "mean"] | Reducer,
    window: Ints,
    stride: Ints | None = None,
    padding: int | str | Sequence[Ints] = 0,
    dilation: Ints = 1,
    *,
    axes: Ints | None = None,
) -> Value:
    """Reduces windows along any axes. Padded elements are skipped, and a mean divides by the real ones.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        x: An array of any rank.
        op: "max", "min", "sum" or "mean", or a `Reducer`. The four keep the dtype, but integer sums widen to 64 bits.
        window: A size for each of `axes`, or one for all of them.
        stride: The step between windows; by default the window.
        padding: A number, one for each axis, a (low, high) pair for each axis, "valid", or "same"
            for `ceil(size / stride)` windows with any odd element at the high end.
        dilation: The step between a window's elements.
        axes: By default the last `len(window)`, or the last alone if `window` is a number.

    Examples:
        >>> wgpool.reduce_window(np.float32([1, 5, 2, 8]), "sum", 2, stride=1, padding="same").tolist()
        [6.0, 7.0, 10.0, 8.0]
    """
    chosen = statistic(op, ("max", "min", "sum", "mean"))
    if axes is None:
        n = len(window) if is_sequence(window) else 1  # type: ignore[arg-type]
        if n > x.ndim:
            raise ValueError(f"window is {window!r}, but x has shape {x.shape}")
        axes = range(x.ndim - n, x.ndim)
    numbers = axis_numbers("axes", axes, x.ndim)
    n, most = len(numbers), max((MAX_REACH, *x.shape))
    windows = integers("window", window, n, 1, most)
    strides = windows if stride is None else integers("stride", stride, n, 1, most)
    if isinstance(padding, str):
        choice("padding", padding, ("same", "valid"))
    windowed = {}
    dilations, pads = integers("dilation", dilation, n, 1), per_axis("padding", padding, n)
    for i, k, s, d, pad in zip(numbers, windows, strides, dilations, pads, strict=True):
        if isinstance(padding, str):
            total = max(0, same_padding(x.shape[i], k, s, d)) if padding == "same" else 0
            low, high = total // 2, total - total // 2
        else:
            low, high = (integer("padding", each, 0) for each in per_axis("each axis's padding", pad, 2))
        count = window_count(x, i, k, s, low, high, d)
        if count < 1 and x.shape[i]:
            raise too_small(x, i, k, low, high, d)
        windowed[i] = Axis.sliding(x.shape[i], max(count, 0), k, s, low, d)
    return reduction(x, chosen, windowed)


def over_whole_axes(x: Value, op: str | Statistic, axes: Sequence[int], keep: bool = False, **fields: Any) -> Value:
    whole = {i: Axis.whole(x.shape[i]) for i in axes}
    return reduction(x, op, whole, drop=() if keep else tuple(axes), **fields)


def _global(x: Value, op: str, channels_last: bool) -> Value:
    if x.ndim < 3:
        raise ValueError(f"x must have a batch, channels and at least one more axis, but has shape {x.shape}")
    return over_whole_axes(x, op, range(1, x.ndim - 1) if flag("channels_last", channels_last) else range(2, x.ndim))


@operation(differentiable=True)
def global_avg_pool(x: Value, *, channels_last: bool = False) -> Value:
    """The mean of each plane: (N, C, ...) to (N, C), or (N, ..., C) to (N, C) with `channels_last`."""
    return _global(x, "mean", channels_last)


@operation(differentiable=True)
def global_max_pool(x: Value, *, channels_last: bool = False) -> Value:
    """The maximum of each plane: (N, C, ...) to (N, C), or (N, ..., C) to (N, C) with `channels_last`."""
    return _global(x, "max", channels_last)
