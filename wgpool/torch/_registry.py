"""Registers a pool in `torch.ops.wgpool`: as `name`, as `name_with_indices` if it has them, and as `name_backward`."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import _autograd, _batching, _kernels
from ._pools import Pool, operators
from ._settings import SCHEMA_TYPES, Call

_library = torch.library.Library("wgpool", "DEF")

# A result's strides follow the input's, and a CUDA graph would not replay what the host does. An older PyTorch lacks
# some of the tags that say so.
_STRIDES = "needs_exact_strides" if hasattr(torch.Tag, "needs_exact_strides") else "needs_fixed_stride_order"
_TAGS = [
    getattr(torch.Tag, tag) for tag in ("pt2_compliant_tag", _STRIDES, "cudagraph_unsafe") if hasattr(torch.Tag, tag)
]


def register(pool: Pool) -> None:
    rest = [*(f"Tensor {name}" for name in pool.operands), *(f"{SCHEMA_TYPES[name]} {name}" for name in pool.settings)]
    forward = ", ".join(["Tensor input", *rest])
    backward = ", ".join(["Tensor grad", "Tensor? input", "SymInt[] input_size", "MemoryFormat input_format", *rest])
    pooling = _kernels.compute, _kernels.fake, _autograd.OfPool
    _define(pool, f"{pool.name}({forward}) -> Tensor", *pooling)
    if pool.has_indices:
        _define(pool, f"{pool.name}_with_indices({forward}) -> (Tensor, Tensor)", *pooling, return_indices=True)
    gradient = _kernels.compute_gradient, _kernels.fake_gradient, _autograd.OfGradient
    _define(pool, f"{pool.name}_backward({backward}) -> Tensor", *gradient)


def _define(
    pool: Pool,
    schema: str,
    compute: Callable[[Pool, Call], Any],
    fake: Callable[[Pool, Call], Any],
    derivatives: type[_autograd.Derivatives],
    **fixed: Any,
) -> None:
    operator = getattr(operators, _library.define(schema, tags=_TAGS)).default
    names = [argument.name for argument in operator._schema.arguments]

    def by_name(kernel: Callable[[Pool, Call], Any]) -> Callable[..., Any]:
        return lambda *args: kernel(pool, dict(zip(names, args, strict=True)) | fixed)

    # Code that `torch.compile` has given up on may still call an operator, and it must not then trace the kernels.
    untraced = torch._compile._disable_dynamo
    _library.impl(operator, untraced(by_name(compute)), "CompositeExplicitAutograd")
    _library.impl(operator, untraced(_autograd.kernel(operator, pool, derivatives)), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, by_name(fake), lib=_library)
    if hasattr(torch.library, "register_vmap"):  # before 2.5, PyTorch calls the operator once for each sample
        torch.library.register_vmap(operator, partial(_batching.mapped, operator, pool), lib=_library)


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
