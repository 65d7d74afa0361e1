"""The rule for `torch.vmap`. A pool treats its channels apart, so the mapped axis joins them, and one call does all."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from ._kernels import check
from ._pools import Pool
from ._settings import Call


def mapped(operator: Any, pool: Pool, info: Any, dims: tuple[Any, ...], *args: Any) -> tuple[Any, int]:
    """Gives the results, with the mapped axis first."""
    call, count = dict(zip((each.name for each in operator._schema.arguments), args, strict=True)), info.batch_size
    axes = {name: dim for name, dim in zip(call, dims, strict=True) if isinstance(call[name], Tensor)}
    tensors = {
        name: call[name].expand(count, *call[name].shape) if dim is None else call[name].movedim(dim, 0)
        for name, dim in axes.items()
    }
    if "input_size" not in call:
        check(pool, call, {name: each.shape[1:] for name, each in tensors.items()})
    ndim = len(call["input_size"]) if "input_size" in call else tensors["input"].ndim - 1
    channels = {name: pool.channel_axis(name, ndim, call) for name in ("input", *tensors)}
    if count == 0:
        # One call on zeros gives the shapes, and ties the empty results to the graph.
        zeros = {name: each.sum(0).to(each.dtype) for name, each in tensors.items()}
        return tree_map(lambda each: each[None][:0], operator(**call | zeros)), 0
    if any(channels[name] is None and dim is not None for name, dim in axes.items()):
        results = [operator(**call | {name: each[i] for name, each in tensors.items()}) for i in range(count)]
        return tree_map(lambda *each: torch.stack(each), *results), 0
    joined: Call = {name: _joined(each, axis) for name, each in tensors.items() if (axis := channels[name]) is not None}
    axis = channels["input"]
    assert axis is not None
    if "input_size" in call:
        joined["input_size"] = [size * count if i == axis % ndim else size for i, size in enumerate(call["input_size"])]
    return tree_map(lambda each: _parted(each, axis, count), operator(**call | joined)), 0


def _joined(x: Tensor, axis: int) -> Tensor:
    axis %= x.ndim - 1
    return x.movedim(0, axis).flatten(axis, axis + 1)


def _parted(x: Tensor, axis: int, count: int) -> Tensor:
    axis %= x.ndim
    return x.reshape(*x.shape[:axis], count, x.shape[axis] // count, *x.shape[axis + 1 :]).movedim(axis, 0)
