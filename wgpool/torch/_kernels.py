"""What the operators do below autograd: call wgpool on a tensor's cells, or only check a call and shape its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._array import Array, to_device
from .._errors import named
from .._form import DType, Form, NDArray, supported
from .._gpu.device import has_usable_adapter, resolve
from .._ops.gradients import vjp
from ._pools import Pool
from ._settings import Call, for_wgpool


def compute(pool: Pool, call: Call) -> Any:
    x = call["input"]
    with named(pool.name):
        found = pool.run(_to_numpy(x), _for_wgpool(call))
    layout = pool.layout(x)
    if call.get("return_indices"):
        return _to_tensor(found[0], x.dtype, x.device, layout), _to_tensor(found[1], torch.int64, x.device, layout)
    return _to_tensor(found, x.dtype, x.device, layout)


def fake(pool: Pool, call: Call) -> Any:
    x = call["input"]
    check(pool, call)
    result = _empty(pool.shape(call), x.dtype, x.device, pool.layout(x))
    return (result, torch.empty_like(result, dtype=torch.int64)) if call.get("return_indices") else result


def compute_gradient(pool: Pool, call: Call) -> Tensor:
    """Only PyTorch's saved tensors outlive the forward pass, so that pass runs again. Its result stays on the GPU."""
    grad, shape, layout = call.pop("grad"), call.pop("input_size"), call.pop("input_format")
    with named(pool.name):
        arguments, cells = _for_wgpool(call), _to_numpy(grad)
    device = arguments["device"]
    on_gpu = device is not None or has_usable_adapter()
    if pool.is_linear:
        # Any cells will do, so none are sent.
        order = None if layout == torch.contiguous_format else (0, *range(2, len(shape)), 1)
        form = Form.of(shape, cells.dtype, order)
        x = Array._allocated(resolve(device), form) if on_gpu else np.zeros(shape, cells.dtype)
    else:
        x = to_device(_to_numpy(call["input"]), device) if on_gpu else _to_numpy(call["input"])
    return _to_tensor(vjp(pool.function, x, **arguments)[1](cells), grad.dtype, grad.device, layout)


def fake_gradient(pool: Pool, call: Call) -> Tensor:
    return _empty(call["input_size"], call["grad"].dtype, call["grad"].device, call["input_format"])


def check(pool: Pool, call: Call, shapes: dict[str, Sequence[Any]] | None = None) -> None:
    """Raises what wgpool would, but for bad cells. `shapes` replaces those of the tensors.

    A symbolic size is read as it is in the example, which adds no guard. Other sizes are checked when they run.
    """
    shapes = shapes or {name: call[name].shape for name in ("input", *pool.operands)}
    try:
        sizes = {name: _example(shape) for name, shape in shapes.items()}
        settings = {name: _example(value) for name, value in call.items() if name in pool.settings}
    except _DependsOnDataError:
        return
    with named(pool.name):
        # These arrays have one cell each, whatever their shapes.
        arrays = {name: np.broadcast_to(np.zeros((), _dtype(call[name])), shape) for name, shape in sizes.items()}
        pool.function._operation.graph((arrays["input"],), _for_wgpool(arrays | settings))


class _DependsOnDataError(Exception):
    """A size, such as a count of cells that are not zero, is not known until the graph runs."""


def _example(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_example(each) for each in value]
    if isinstance(value, torch.SymInt):
        if value.node.hint is None:
            raise _DependsOnDataError
        return int(value.node.hint)
    # What is left of tensors are the sizes that `torch.jit.trace` follows.
    return value.__index__() if isinstance(value, Tensor) else value


def _for_wgpool(call: Call) -> Call:
    """All the arguments but the input."""
    return {
        name: _to_numpy(value) if isinstance(value, Tensor) else for_wgpool(name, value)
        for name, value in call.items()
        if name != "input"
    }


def _dtype(x: Tensor) -> DType:
    if x.dtype == torch.bfloat16:
        try:
            return supported("bfloat16")
        except TypeError:
            return np.dtype(np.float32)  # ml_dtypes is not installed
    return supported(str(x.dtype).removeprefix("torch."))


def _to_numpy(x: Tensor) -> NDArray:
    if x.dtype != torch.bfloat16:
        return x.numpy(force=True)
    # PyTorch will not show numpy these cells, but will show their bits.
    if (dtype := _dtype(x)) != np.float32:
        return x.detach().resolve_neg().view(torch.int16).numpy(force=True).view(dtype)
    return x.float().numpy(force=True)


def _to_tensor(cells: NDArray, dtype: torch.dtype, device: torch.device, layout: torch.memory_format) -> Tensor:
    """It has exactly the strides that `_empty` gives, because compiled code relies on them."""
    is_bfloat16 = cells.dtype.name == "bfloat16"
    tensor = torch.from_numpy(cells.view(np.int16)).view(dtype) if is_bfloat16 else torch.from_numpy(cells).to(dtype)
    strides = _empty(cells.shape, dtype, torch.device("meta"), layout).stride()
    if tensor.stride() == strides and tensor.device == device:
        return tensor
    return _empty(cells.shape, dtype, device, layout).copy_(tensor)


def _empty(shape: Sequence[Any], dtype: torch.dtype, device: torch.device, layout: torch.memory_format) -> Tensor:
    layout = layout if len(shape) > 2 else torch.contiguous_format
    return torch.empty(shape, dtype=dtype, device=device, memory_format=layout)
