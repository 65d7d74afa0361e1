"""Under `torch.onnx.export`, PyTorch's own functions stand in for the operators, so the file has standard nodes."""

from typing import Any

import torch
from torch import Tensor

from ._kernels import check
from ._pools import Global, GlobalMax, Pool
from ._settings import Call, for_wgpool


def is_exporting() -> bool:
    is_recording = torch._C._get_tracing_state() is not None or torch.compiler.is_compiling()
    return is_recording and torch.onnx.is_in_onnx_export()


def stand_in(pool: Pool, call: Call, return_indices: bool) -> Any:
    check(pool, call)
    if not pool.is_in_onnx:
        raise NotImplementedError(f"{pool.name}: it cannot be exported to ONNX")
    if call.get("divisor_override") is not None:
        # PyTorch's exporters would leave it out without a word.
        raise NotImplementedError(f"{pool.name}: ONNX's AveragePool has no divisor_override")
    if not call["channels_last"]:
        return _channels_first(pool, call, return_indices)
    axis = pool.spatial(call["input"].ndim, call).start
    found = _channels_first(pool, call | {"input": _moved(call["input"], -1, axis)}, return_indices)
    return tuple(_moved(each, axis, -1) for each in found) if return_indices else _moved(found, axis, -1)


def _moved(x: Tensor, source: int, destination: int) -> Tensor:
    order = list(range(x.ndim))
    order.insert(destination % x.ndim, order.pop(source))
    return x.permute(order)


def _channels_first(pool: Pool, call: Call, return_indices: bool) -> Any:
    x = call["input"]
    if isinstance(pool, Global):
        if isinstance(pool, GlobalMax):
            return x.flatten(2).amax(2)
        return torch.nn.functional.adaptive_avg_pool1d(x.flatten(2), 1).flatten(1)
    named = {name: for_wgpool(name, value) for name, value in call.items() if name not in ("channels_last", "device")}
    return getattr(torch.nn.functional, pool.name)(**named, **{"return_indices": True} if return_indices else {})
