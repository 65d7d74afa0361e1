"""Registers a pool in `torch.ops.wgpool`: as `name`, as `name_with_indices` if it has them, and as `name_backward`.

A maximum also has forms that give the offsets which `name_backward` takes, and `name_indices` to read those.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from . import _autograd, _kernels
from ._kernels import check
from ._pools import Picking, Pool, operators
from ._settings import SCHEMA_TYPES, Call

_library = torch.library.Library("wgpool", "DEF")

# A result's strides follow the input's, and a CUDA graph would not replay what the host does. An older PyTorch lacks
# some of the tags that say so.
_STRIDES = "needs_exact_strides" if hasattr(torch.Tag, "needs_exact_strides") else "needs_fixed_stride_order"
_TAG_NAMES = "pt2_compliant_tag", _STRIDES, "cudagraph_unsafe"
_TAGS = [getattr(torch.Tag, tag) for tag in _TAG_NAMES if hasattr(torch.Tag, tag)]


def register(pool: Pool) -> None:
    rest = [*(f"Tensor {name}" for name in pool.operands), *(f"{SCHEMA_TYPES[name]} {name}" for name in pool.settings)]

    def define(suffix: str, first: list[str], results: int, *kernels: Any, **fixed: Any) -> None:
        schema = f"{pool.name}{suffix}({', '.join(first + rest)}) -> ({', '.join(['Tensor'] * results)})"
        _define(pool, schema, *kernels, **fixed)

    pooling, given = (_kernels.compute, _kernels.fake), ["Tensor input"]
    define("", given, 1, *pooling, _autograd.OfPool)
    if pool.has_indices:
        define("_with_indices", given, 2, *pooling, _autograd.OfPool, return_indices=True)
    if isinstance(pool, Picking):
        given = ["Tensor input", "ScalarType offset_type"]
        define("_with_offsets", given, 2, *pooling, _autograd.OfMaximum)
        if pool.has_indices:
            define("_with_indices_and_offsets", given, 3, *pooling, _autograd.OfMaximum, return_indices=True)
        if not pool.offsets_are_indices:
            given = ["Tensor offsets", "SymInt[] input_size"]
            define("_indices", given, 1, _kernels.compute_indices, _kernels.fake_indices, None)
    kept = [f"Tensor {name}" for name in pool.kept]
    given = ["Tensor grad", *kept, "SymInt[] input_size", "MemoryFormat input_format"]
    define("_backward", given, 1, _kernels.compute_gradient, _kernels.fake_gradient, _autograd.OfGradient)


def _define(
    pool: Pool,
    schema: str,
    compute: Callable[[Pool, Call], Any],
    fake: Callable[[Pool, Call], Any],
    derivatives: type[_autograd.Derivatives] | None,
    **fixed: Any,
) -> None:
    operator = getattr(operators, _library.define(schema, tags=_TAGS)).default
    names = [argument.name for argument in operator._schema.arguments]

    def by_name(kernel: Callable[[Pool, Call], Any]) -> Callable[..., Any]:
        return lambda *args: kernel(pool, dict(zip(names, args, strict=True)) | fixed)

    # Code that `torch.compile` has given up on may still call an operator, and it must not then trace the kernels.
    untraced = torch._compile._disable_dynamo
    _library.impl(operator, untraced(by_name(compute)), "CompositeExplicitAutograd")
    if derivatives:
        _library.impl(operator, untraced(_autograd.kernel(operator, pool, derivatives)), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, by_name(fake), lib=_library)
    if hasattr(torch.library, "register_vmap"):  # before 2.5, PyTorch calls the operator once for each sample
        torch.library.register_vmap(operator, partial(mapped, operator, pool), lib=_library)


def call_while_tracing(name: str, call: Call) -> Any:
    """Under `torch.jit.trace` a size such as `x.shape[2]` is a tensor, and is followed only where a tensor is taken.

    So a call that has such a size goes through an operator that takes all its tensors in a list, and the rest as text.
    """
    tensors: list[Tensor] = []

    def placeholder(tensor: Tensor) -> Call:
        tensors.append(tensor)
        return {"tensor": len(tensors) - 1}

    arguments = json.dumps(list(call.values()), default=placeholder)
    if all(each.ndim for each in tensors[1:]):
        return getattr(operators, name).default(*call.values())
    found = operators._with_traced_sizes(name, arguments, tensors)
    return found[0] if len(found) == 1 else tuple(found)


def _with_traced_sizes(name: str, arguments: str, tensors: list[Tensor]) -> list[Tensor]:
    values = [tensors[0], *(each if each.ndim else int(each) for each in tensors[1:])]
    found = getattr(operators, name).default(*json.loads(arguments, object_hook=lambda each: values[each["tensor"]]))
    return list(found) if isinstance(found, tuple) else [found]


_library.define("_with_traced_sizes(str name, str arguments, Tensor[] tensors) -> Tensor[]")
_library.impl("_with_traced_sizes", _with_traced_sizes, "CompositeImplicitAutograd")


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
