"""The functions of `torch.nn.functional`. `torch_convention.py` says what their arguments mean."""

from collections.abc import Callable, Sequence
from typing import Any

from .._frontend.arguments import Ints, flag, integer
from .._frontend.operation import operation
from .._ir import Value
from .._primitives.window.reductions import counting, reduction
from . import torch_convention as convention

Sizes = int | Sequence[int | None]


def _family(n: int) -> list[Callable[..., Any]]:
    """The functions that pool along `n` axes."""

    def max_pool(
        input: Value,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
        *,
        channels_last: bool = False,
    ) -> Sequence[Value]:
        """The maximum of each window of a (N, C, {axes}) or (C, {axes}) array. NaN propagates.

        `help(wgpool)` describes the keywords that operations share.

        Args:
            input: A numpy array or anything like one, or an `Array`.
            kernel_size: The window: one size, or one for each axis.
            stride: The step between windows; by default the window.
            padding: Elements at both ends, at most half the window. They are skipped.
            dilation: The step between a window's elements.
            ceil_mode: Keep a last window that hangs over the end.
            return_indices: Also return, as int64, where each maximum lies in its plane.
            channels_last: Take and return (N, {axes}, C).

        Examples:
            >>> wgpool.max_pool2d(np.arange(8).reshape(1, 2, 4), 2).tolist()
            [[[5, 7]]]
        """
        spatial = convention.spatial_axes(input, n, channels_last)
        axes = convention.sliding(input, spatial, kernel_size, stride, padding, dilation, ceil_mode)
        strides = convention.plane_strides(input, spatial, return_indices)
        return reduction(input, "max", axes, index_strides=strides).with_siblings

    def avg_pool(
        input: Value,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        *,
        channels_last: bool = False,
    ) -> Value:
        """The mean of each window of a (N, C, {axes}) or (C, {axes}) array. Integers round half to even.

        `count_include_pad` counts padding in the divisor, though never the overhang of `ceil_mode`, and
        `divisor_override` replaces the divisor. The other arguments are those of `max_pool{n}d`.

        Examples:
            >>> wgpool.avg_pool2d(np.float32([[[0, 1, 2, 3], [4, 5, 6, 7]]]), 2).tolist()
            [[[2.5, 4.5]]]
        """
        axes = convention.averaged(input, n, channels_last, kernel_size, stride, padding, ceil_mode)
        padded = flag("count_include_pad", count_include_pad)
        if divisor_override is None:
            counted = {i: counting(axis, -axis.first * padded, -axis.first * padded) for i, axis in axes.items()}
            return reduction(input, "mean", counted)
        if not (divisor := integer("divisor_override", divisor_override, most=1 << 62)):
            raise ValueError("divisor_override must not be 0")
        return reduction(input, "mean", axes, divisor=divisor)

    def avg_pool_without_override(
        input: Value,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        *,
        channels_last: bool = False,
    ) -> Value:
        """The mean of each window of a (N, C, {axes}) or (C, {axes}) array. See `avg_pool2d`."""
        return avg_pool(input, kernel_size, stride, padding, ceil_mode, count_include_pad, channels_last=channels_last)

    def lp_pool(
        input: Value,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        ceil_mode: bool = False,
        *,
        channels_last: bool = False,
    ) -> Value:
        """`sum(x ** p) ** (1 / p)` over each window of a float (N, C, {axes}) or (C, {axes}) array.

        As in PyTorch, no absolute value is taken unless `norm_type` is infinite, and the sum of a window
        that `ceil_mode` cuts short is scaled up to a whole one.
        """
        return convention.lp_pool(input, n, channels_last, norm_type, kernel_size, stride, ceil_mode)

    def adaptive_max_pool(
        input: Value, output_size: Sizes, return_indices: bool = False, *, channels_last: bool = False
    ) -> Sequence[Value]:
        """The maximum of each bin of a (N, C, {axes}) or (C, {axes}) array. See `adaptive_avg_pool{n}d`."""
        return convention.adaptive_pool(input, n, channels_last, "max", output_size, return_indices)

    def adaptive_avg_pool(input: Value, output_size: Sizes, *, channels_last: bool = False) -> Value:
        """The mean of each of `output_size` bins of a (N, C, {axes}) or (C, {axes}) array.

        Of `m` bins over `n` elements, bin `j` runs from `floor(j * n / m)` to `ceil((j + 1) * n / m)`, so bins
        may overlap and may outnumber the elements. A size of None keeps that axis.

        Examples:
            >>> wgpool.adaptive_avg_pool2d(np.float32([[[0, 2, 4]]]), (1, 2)).tolist()
            [[[1.0, 3.0]]]
        """
        return convention.adaptive_pool(input, n, channels_last, "mean", output_size)[0]

    def max_unpool(
        input: Value,
        indices: Value,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        output_size: Sequence[int] | None = None,
        *,
        channels_last: bool = False,
    ) -> Value:
        """Puts the maxima of `max_pool{n}d` back at their `indices`, among zeros.

        Among duplicate indices the last wins. An index out of range raises ValueError: at once if `indices` is on
        the host, and else when the result is read.
        """
        return convention.max_unpool(input, indices, n, channels_last, kernel_size, stride, padding, output_size)

    def public(translate: Callable[..., Any], name: str = "", operands: int = 1) -> Callable[..., Any]:
        """The examples are of two axes, so only those functions show them."""
        doc = (translate.__doc__ or "").format(n=n, axes=("L", "H, W", "D, H, W")[n - 1])
        translate.__name__ = f"{name or translate.__name__}{n}d"
        translate.__doc__ = doc if n == 2 else doc.partition("Examples:")[0]
        return operation(differentiable=True, operands=operands)(translate)

    mean = public(avg_pool if n > 1 else avg_pool_without_override, "avg_pool")  # as in PyTorch
    others = [public(max_pool), public(lp_pool), public(adaptive_max_pool), public(adaptive_avg_pool)]
    return [mean, *others, public(max_unpool, operands=2)]


avg_pool1d, max_pool1d, lp_pool1d, adaptive_max_pool1d, adaptive_avg_pool1d, max_unpool1d = _family(1)
avg_pool2d, max_pool2d, lp_pool2d, adaptive_max_pool2d, adaptive_avg_pool2d, max_unpool2d = _family(2)
avg_pool3d, max_pool3d, lp_pool3d, adaptive_max_pool3d, adaptive_avg_pool3d, max_unpool3d = _family(3)
