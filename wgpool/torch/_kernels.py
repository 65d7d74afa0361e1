"""What the operators do below autograd: call wgpool on a tensor, or only check a call and shape its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._errors import named
from .._form import DType, Form, NDArray, supported
from .._frontend.array import to_device
from .._frontend.vjp import vjp
from .._gpu.device import has_usable_adapter
from . import _offsets
from ._pools import Pool
from ._settings import Call, for_wgpool


def has_device(call: Call) -> bool:
    """Otherwise wgpool computes in numpy."""
    return call["device"] is not None or has_usable_adapter()


def compute(pool: Pool, call: Call) -> Any:
    x, dtypes = call["input"], _result_types(call)
    with named(pool.name):
        elements, arguments = _to_numpy(x), _for_wgpool(call)
        keeps_offsets = "offset_type" in call
        found: Any = _offsets.forward(pool, elements, arguments) if keeps_offsets else pool.run(elements, arguments)
    layout = pool.layout(x)
    if len(dtypes) == 1:
        return _to_tensor(found, x.dtype, x.device, layout)
    return tuple(_to_tensor(each, dtype, x.device, layout) for each, dtype in zip(found, dtypes, strict=True))


def fake(pool: Pool, call: Call) -> Any:
    x = call["input"]
    check(pool, call)
    results = tuple(_empty(pool.shape(call), dtype, x.device, pool.layout(x)) for dtype in _result_types(call))
    return results if len(results) > 1 else results[0]


def _result_types(call: Call) -> list[torch.dtype]:
    indices = [torch.int64] if "return_indices" in call else []
    return [call["input"].dtype, *indices, *([call["offset_type"]] if "offset_type" in call else [])]


def compute_indices(pool: Pool, call: Call) -> Tensor:
    offsets, shape = call.pop("offsets"), call.pop("input_size")
    found = _offsets.indices(pool, shape, offsets.numpy(force=True), _for_wgpool(call))
    return _to_tensor(found, torch.int64, offsets.device, torch.contiguous_format)


def fake_indices(pool: Pool, call: Call) -> Tensor:
    return _empty(call["offsets"].shape, torch.int64, call["offsets"].device, torch.contiguous_format)


def compute_gradient(pool: Pool, call: Call) -> Tensor:
    grad, shape, layout = call.pop("grad"), call.pop("input_size"), call.pop("input_format")
    with named(pool.name):
        kept = [_to_numpy(call.pop(name)) for name in pool.kept]
        arguments, elements = _for_wgpool(call), _to_numpy(grad)
        if pool.kept == ("input",):
            # A norm is computed again, and stays on the GPU.
            x = to_device(kept[0], arguments["device"]) if has_device(call) else kept[0]
            found = vjp(pool.function, x, **arguments)[1](elements)
        elif kept or has_device(call):
            order = None if layout == torch.contiguous_format else (0, *range(2, len(shape)), 1)
            found = _offsets.backward(pool, Form.of(shape, elements.dtype, order), elements, kept, arguments)
        else:
            found = vjp(pool.function, np.zeros(shape, elements.dtype), **arguments)[1](elements)
    return _to_tensor(found, grad.dtype, grad.device, layout)


def fake_gradient(pool: Pool, call: Call) -> Tensor:
    return _empty(call["input_size"], call["grad"].dtype, call["grad"].device, call["input_format"])


def check(pool: Pool, call: Call, shapes: dict[str, Sequence[Any]] | None = None) -> None:
    """Raises what wgpool would, but for bad elements. `shapes` replaces those of the tensors.

    A symbolic size is read as it is in the example, which adds no guard. Other sizes are checked when they run.
    """
    shapes = shapes or {name: call[name].shape for name in ("input", *pool.operands)}
    try:
        sizes = {name: _example(shape) for name, shape in shapes.items()}
        settings = {name: _example(value) for name, value in call.items() if name in pool.settings}
    except _DependsOnDataError:
        return
    with named(pool.name):
        # These arrays have one element each, whatever their shapes.
        arrays = {name: np.broadcast_to(np.zeros((), _dtype(call[name])), shape) for name, shape in sizes.items()}
        pool.function._operation.graph((arrays["input"],), _for_wgpool(arrays | settings))


class _DependsOnDataError(Exception):
    """A size, such as a count of elements that are not zero, is not known until the graph runs."""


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
    # PyTorch will not show numpy these elements, but will show their bits.
    if (dtype := _dtype(x)) != np.float32:
        return x.detach().resolve_neg().view(torch.int16).numpy(force=True).view(dtype)
    return x.float().numpy(force=True)


def _to_tensor(elements: NDArray, dtype: torch.dtype, device: torch.device, layout: torch.memory_format) -> Tensor:
    """It has exactly the strides that `_empty` gives, because compiled code relies on them."""
    is_bfloat16 = dtype == torch.bfloat16 and elements.itemsize == 2
    shared = torch.from_numpy(elements.view(np.int16) if is_bfloat16 else elements)
    tensor = shared.view(dtype) if is_bfloat16 else shared.to(dtype)
    strides = _empty(elements.shape, dtype, torch.device("meta"), layout).stride()
    if tensor.stride() == strides and tensor.device == device:
        return tensor
    return _empty(elements.shape, dtype, device, layout).copy_(tensor)


def _empty(shape: Sequence[Any], dtype: torch.dtype, device: torch.device, layout: torch.memory_format) -> Tensor:
    layout = layout if len(shape) > 2 else torch.contiguous_format
    return torch.empty(shape, dtype=dtype, device=device, memory_format=layout)
