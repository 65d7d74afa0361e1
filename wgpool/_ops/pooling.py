"""The functions of `torch.nn.functional`. `torch_convention.py` says what their arguments mean."""

from collections.abc import Sequence

from .._frontend.arguments import Ints
from .._frontend.operation import operation
from .._ir.graph import Value
from . import torch_convention as convention


@operation(differentiable=True)
def max_pool1d(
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
    """The maximum of each window of a (N, C, L) or (C, L) array. See `max_pool2d`."""
    return convention.max_pool(
        input, 1, channels_last, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@operation(differentiable=True)
def max_pool2d(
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
    """The maximum of each window of a (N, C, H, W) or (C, H, W) array. NaN propagates.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        input: A numpy array or anything like one, or an `Array`.
        kernel_size: The window: one size, or one for each axis.
        stride: The step between windows; by default the window.
        padding: Elements at both ends, at most half the window. They are skipped.
        dilation: The step between a window's elements.
        ceil_mode: Keep a last window that hangs over the end.
        return_indices: Also return, as int64, where each maximum lies in its plane.
        channels_last: Take and return (N, H, W, C).

    Examples:
        >>> wgpool.max_pool2d(np.arange(8).reshape(1, 2, 4), 2).tolist()
        [[[5, 7]]]
    """
    return convention.max_pool(
        input, 2, channels_last, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@operation(differentiable=True)
def max_pool3d(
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
    """The maximum of each window of a (N, C, D, H, W) or (C, D, H, W) array. See `max_pool2d`."""
    return convention.max_pool(
        input, 3, channels_last, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@operation(differentiable=True)
def avg_pool1d(
    input: Value,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    channels_last: bool = False,
) -> Value:
    """The mean of each window of a (N, C, L) or (C, L) array. See `avg_pool2d`."""
    return convention.avg_pool(input, 1, channels_last, kernel_size, stride, padding, ceil_mode, count_include_pad)


@operation(differentiable=True)
def avg_pool2d(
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
    """The mean of each window of a (N, C, H, W) or (C, H, W) array. Integers round half to even.

    `count_include_pad` counts padding in the divisor, though never the overhang of `ceil_mode`, and
    `divisor_override` replaces the divisor. The other arguments are those of `max_pool2d`.

    Examples:
        >>> wgpool.avg_pool2d(np.float32([[[0, 1, 2, 3], [4, 5, 6, 7]]]), 2).tolist()
        [[[2.5, 4.5]]]
    """
    return convention.avg_pool(
        input, 2, channels_last, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@operation(differentiable=True)
def avg_pool3d(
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
    """The mean of each window of a (N, C, D, H, W) or (C, D, H, W) array. See `avg_pool2d`."""
    return convention.avg_pool(
        input, 3, channels_last, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@operation(differentiable=True)
def lp_pool1d(
    input: Value,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
    *,
    channels_last: bool = False,
) -> Value:
    """`sum(x ** p) ** (1 / p)` over each window of a float (N, C, L) or (C, L) array. See `lp_pool2d`."""
    return convention.lp_pool(input, 1, channels_last, norm_type, kernel_size, stride, ceil_mode)


@operation(differentiable=True)
def lp_pool2d(
    input: Value,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
    *,
    channels_last: bool = False,
) -> Value:
    """`sum(x ** p) ** (1 / p)` over each window of a float (N, C, H, W) or (C, H, W) array.

    As in PyTorch, no absolute value is taken unless `norm_type` is infinite, and the sum of a window
    that `ceil_mode` cuts short is scaled up to a whole one.
    """
    return convention.lp_pool(input, 2, channels_last, norm_type, kernel_size, stride, ceil_mode)


@operation(differentiable=True)
def lp_pool3d(
    input: Value,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
    *,
    channels_last: bool = False,
) -> Value:
    """`sum(x ** p) ** (1 / p)` over each window of a float (N, C, D, H, W) or (C, D, H, W) array. See `lp_pool2d`."""
    return convention.lp_pool(input, 3, channels_last, norm_type, kernel_size, stride, ceil_mode)


@operation(differentiable=True)
def adaptive_max_pool1d(
    input: Value, output_size: int | Sequence[int | None], return_indices: bool = False, *, channels_last: bool = False
) -> Sequence[Value]:
    """The maximum of each of `output_size` bins of a (N, C, L) or (C, L) array. See `adaptive_avg_pool2d`."""
    return convention.adaptive_pool(input, 1, channels_last, "max", output_size, return_indices)


@operation(differentiable=True)
def adaptive_max_pool2d(
    input: Value, output_size: int | Sequence[int | None], return_indices: bool = False, *, channels_last: bool = False
) -> Sequence[Value]:
    """The maximum of each of `output_size` bins of a (N, C, H, W) or (C, H, W) array. See `adaptive_avg_pool2d`."""
    return convention.adaptive_pool(input, 2, channels_last, "max", output_size, return_indices)


@operation(differentiable=True)
def adaptive_max_pool3d(
    input: Value, output_size: int | Sequence[int | None], return_indices: bool = False, *, channels_last: bool = False
) -> Sequence[Value]:
    """The maximum of each of `output_size` bins of a (N, C, D, H, W) or (C, D, H, W) array."""
    return convention.adaptive_pool(input, 3, channels_last, "max", output_size, return_indices)


@operation(differentiable=True)
def adaptive_avg_pool1d(
    input: Value, output_size: int | Sequence[int | None], *, channels_last: bool = False
) -> Sequence[Value]:
    """The mean of each of `output_size` bins of a (N, C, L) or (C, L) array."""
    return convention.adaptive_pool(input, 1, channels_last, "mean", output_size)


@operation(differentiable=True)
def adaptive_avg_pool2d(
    input: Value, output_size: int | Sequence[int | None], *, channels_last: bool = False
) -> Sequence[Value]:
    """The mean of each of `output_size` bins of a (N, C, H, W) or (C, H, W) array.

    Of `m` bins over `n` elements, bin `j` runs from `floor(j * n / m)` to `ceil((j + 1) * n / m)`, so bins
    may overlap and may outnumber the elements. A size of None keeps that axis.

    Examples:
        >>> wgpool.adaptive_avg_pool2d(np.float32([[[0, 2, 4]]]), (1, 2)).tolist()
        [[[1.0, 3.0]]]
    """
    return convention.adaptive_pool(input, 2, channels_last, "mean", output_size)


@operation(differentiable=True)
def adaptive_avg_pool3d(
    input: Value, output_size: int | Sequence[int | None], *, channels_last: bool = False
) -> Sequence[Value]:
    """The mean of each of `output_size` bins of a (N, C, D, H, W) or (C, D, H, W) array."""
    return convention.adaptive_pool(input, 3, channels_last, "mean", output_size)


@operation(differentiable=True, operands=2)
def max_unpool1d(
    input: Value,
    indices: Value,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
    *,
    channels_last: bool = False,
) -> Value:
    """Puts the maxima of `max_pool1d` back at their `indices`, among zeros. See `max_unpool2d`."""
    return convention.max_unpool(input, indices, 1, channels_last, kernel_size, stride, padding, output_size)


@operation(differentiable=True, operands=2)
def max_unpool2d(
    input: Value,
    indices: Value,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
    *,
    channels_last: bool = False,
) -> Value:
    """Puts the maxima of `max_pool2d` back at their `indices`, among zeros.

    Among duplicate indices the last wins. An index out of range raises ValueError: at once if `indices` is on
    the host, and else when the result is read.
    """
    return convention.max_unpool(input, indices, 2, channels_last, kernel_size, stride, padding, output_size)


@operation(differentiable=True, operands=2)
def max_unpool3d(
    input: Value,
    indices: Value,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
    *,
    channels_last: bool = False,
) -> Value:
    """Puts the maxima of `max_pool3d` back at their `indices`, among zeros. See `max_unpool2d`."""
    return convention.max_unpool(input, indices, 3, channels_last, kernel_size, stride, padding, output_size)
