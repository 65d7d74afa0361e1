"""The functions of `wgpool.compat.ncnn`."""

from .._frontend import arguments
from .._frontend.operation import operation
from .._ir.axis import Axis
from .._ir.graph import Value
from .._primitives.copy.nodes import Reorder, reshape, transpose
from .._primitives.window.padding import Pad
from .._primitives.window.reductions import window_over
from . import ncnn_convention as convention


@operation(module="compat.ncnn", differentiable=True)
def pooling(x: Value, /, **params: int) -> Value:
    """The Pooling layer, on (C, H, W).

    Parameters: `pooling_type` (0 max, 1 average); `kernel_w`, `kernel_h`; `stride_w`, `stride_h` (1);
    `pad_left`, `pad_right`, `pad_top`, `pad_bottom`; `pad_mode` (0 rounds the size up, 1 down,
    2 is SAME_UPPER, 3 SAME_LOWER); `avgpool_count_include_pad`; `global_pooling`, which gives (C,);
    `adaptive_pooling` with `out_w`, `out_h` (-233 keeps an axis); `elempack` (1 or 4).
    """
    return convention.layer(x, "hw", params)


@operation(module="compat.ncnn", differentiable=True)
def pooling1d(x: Value, /, **params: int) -> Value:
    """The Pooling1D layer, on (C, W). Its parameters are those of `pooling` for the width."""
    return convention.layer(x, "w", params)


@operation(module="compat.ncnn", differentiable=True)
def pooling3d(x: Value, /, **params: int) -> Value:
    """The Pooling3D layer, on (C, D, H, W). It adds `kernel_d`, `stride_d`, `pad_front`, `pad_behind` and `out_d`."""
    return convention.layer(x, "dhw", params)


@operation(module="compat.ncnn")
def pack4(x: Value, use_padding: bool = False) -> Value:
    """(C, ...) to (C/4, ..., 4): channel `c` goes to lane `c % 4` of pack `c // 4`.

    C must be a multiple of 4, unless `use_padding` fills the last pack with zeros.
    """
    if not x.ndim or (x.shape[0] % 4 and not arguments.flag("use_padding", use_padding)):
        raise ValueError(f"x has shape {x.shape}, but its channels must be a multiple of 4 unless use_padding is set")
    packs, rest = -(-x.shape[0] // 4), x.shape[1:]
    if x.shape[0] % 4:
        x = Pad(window_over(x, {0: Axis(x.shape[0], 4 * packs)}))(x)
    return Reorder()(transpose(reshape(x, (packs, 4, *rest)), (0, *range(2, x.ndim + 1), 1)))


@operation(module="compat.ncnn")
def unpack4(x: Value) -> Value:
    """(C/4, ..., 4) to (C, ...)."""
    if x.ndim < 2 or x.shape[-1] != 4:
        raise ValueError(f"x must be (C/4, ..., 4), but has shape {x.shape}")
    return reshape(Reorder()(transpose(x, (0, x.ndim - 1, *range(1, x.ndim - 1)))), (4 * x.shape[0], *x.shape[1:-1]))
