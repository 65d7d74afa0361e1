"""The functions of `wgpool.compat.ncnn`."""

from typing import Any

from .._form import Form
from .._gpu.device import Device
from .._plan.axis import Axis
from .._plan.spec import Spec
from .._plan.task import Chain, Rearrange, Task
from . import arguments, geometry, operation
from . import ncnn_rules as rules


@operation.operation_in("compat.ncnn")
def pooling(x: Form, /, *, device: Device | None = None, out: Any = None, **params: int) -> Task:
    """The Pooling layer, on (C, H, W).

    Parameters: `pooling_type` (0 max, 1 average); `kernel_w`, `kernel_h`; `stride_w`, `stride_h` (1);
    `pad_left`, `pad_right`, `pad_top`, `pad_bottom`; `pad_mode` (0 rounds the size up, 1 down,
    2 is SAME_UPPER, 3 SAME_LOWER); `avgpool_count_include_pad`; `global_pooling`, which gives (C,);
    `adaptive_pooling` with `out_w`, `out_h` (-233 keeps an axis); `elempack` (1 or 4).
    """
    return rules.layer(x, "hw", params)


@operation.operation_in("compat.ncnn")
def pooling1d(x: Form, /, *, device: Device | None = None, out: Any = None, **params: int) -> Task:
    """The Pooling1D layer, on (C, W). Its parameters are those of `pooling` for the width."""
    return rules.layer(x, "w", params)


@operation.operation_in("compat.ncnn")
def pooling3d(x: Form, /, *, device: Device | None = None, out: Any = None, **params: int) -> Task:
    """The Pooling3D layer, on (C, D, H, W). It adds `kernel_d`, `stride_d`, `pad_front`, `pad_behind` and `out_d`."""
    return rules.layer(x, "dhw", params)


@operation.operation_in("compat.ncnn")
def pack4(x: Form, use_padding: bool = False, *, device: Device | None = None, out: Any = None) -> Task:
    """(C, ...) to (C/4, ..., 4): channel `c` goes to lane `c % 4` of pack `c // 4`.

    C must be a multiple of 4, unless `use_padding` fills the last pack with zeros.
    """
    if not x.ndim or (x.shape[0] % 4 and not arguments.flag("use_padding", use_padding)):
        raise ValueError(f"x has shape {x.shape}, but its channels must be a multiple of 4 unless use_padding is set")
    packs, rest = -(-x.shape[0] // 4), x.shape[1:]
    pack = Rearrange((packs, 4, *rest), (0, *range(2, x.ndim + 1), 1), (packs, *rest, 4))
    if not x.shape[0] % 4:
        return pack
    return Chain((Spec(axes=geometry.all_axes(x, {0: Axis(x.shape[0], 4 * packs)}), op="move", dtype=x.dtype), pack))


@operation.operation_in("compat.ncnn")
def unpack4(x: Form, *, device: Device | None = None, out: Any = None) -> Task:
    """(C/4, ..., 4) to (C, ...)."""
    if x.ndim < 2 or x.shape[-1] != 4:
        raise ValueError(f"x must be (C/4, ..., 4), but has shape {x.shape}")
    return Rearrange(x.shape, (0, x.ndim - 1, *range(1, x.ndim - 1)), (4 * x.shape[0], *x.shape[1:-1]))
