"""The kernels that give an operator its derivatives, in both modes and at each level of `torch.func`.

`torch.library.register_autograd` has no forward mode, and an ordinary `autograd.Function` is lost when a graph is
traced. So the kernel does what those of PyTorch's own operators do: it records one node, at the current level alone,
and hands the call down. `torch.func` builds its own nodes with the same private class.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch._prims_common import suggest_memory_format
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from ._pools import Pool
from ._settings import Call, for_wgpool


class Derivatives(ABC):
    """Those of one call. It holds no tensor: each method is given the call again, with the tensors that were saved."""

    # The tensors that have derivatives, and those that the derivatives need.
    varying: tuple[str, ...]
    saved: tuple[str, ...]

    @abstractmethod
    def __init__(self, pool: Pool, call: Call) -> None: ...

    @abstractmethod
    def forward(self, name: str, change: Tensor, call: Call) -> Tensor:
        """How the result changes as the tensor `name` does."""

    @abstractmethod
    def reverse(self, name: str, grad: Tensor, call: Call) -> Tensor:
        """The gradient of the tensor `name`, from that of the result."""


class OfPool(Derivatives):
    def __init__(self, pool: Pool, call: Call) -> None:
        self.pool, self.shape, self.layout = pool, call["input"].shape, suggest_memory_format(call["input"])
        self.varying = ("input",)
        self.saved = pool.operands if pool.is_linear else ("input", *pool.operands)

    def forward(self, name: str, change: Tensor, call: Call) -> Tensor:
        return self.pool.tangent(change, call)

    def reverse(self, name: str, grad: Tensor, call: Call) -> Tensor:
        return self.pool.gradient(grad, self.shape, self.layout, call)


class OfGradient(Derivatives):
    def __init__(self, pool: Pool, call: Call) -> None:
        self.pool, self.shape, self.layout = pool, call["input_size"], call["input_format"]
        self.grad_shape = call["grad"].shape
        self.varying = ("grad",) if pool.is_linear else ("grad", "input")
        self.saved = pool.operands if pool.is_linear else ("grad", "input", *pool.operands)

    def forward(self, name: str, change: Tensor, call: Call) -> Tensor:
        if name == "grad":
            return self.pool.gradient(change, self.shape, self.layout, self._of_pool(call))
        return self.pool.curvature(call["grad"], change, self._of_pool(call))

    def reverse(self, name: str, grad: Tensor, call: Call) -> Tensor:
        if name == "grad":
            return self.pool.transposed_gradient(grad, self.grad_shape, self._of_pool(call))
        return self.pool.curvature(call["grad"], grad, self._of_pool(call))

    def _of_pool(self, call: Call) -> Call:
        return {name: value for name, value in call.items() if name not in ("grad", "input_size", "input_format")}


def kernel(operator: Any, pool: Pool, kind: type[Derivatives]) -> Callable[..., Any]:
    names = [argument.name for argument in operator._schema.arguments]
    # A result's `grad_fn` is named after this class.
    node: Any = type(f"wgpool_{operator._opname}_", (_Node,), {})

    def record(keys: Any, *args: Any) -> Any:
        call = dict(zip(names, args, strict=True))
        reverse, forward = torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()

        def hand_down() -> Any:
            # A node turns both modes off, but the levels of `torch.func` below this one still need them.
            with (
                torch.set_grad_enabled(reverse),
                forward_ad._set_fwd_grad_enabled(forward),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                return operator.redispatch(keys & torch._C._after_autograd_keyset, *args)

        derivatives = kind(pool, call)
        varying = [call[name] for name in derivatives.varying]
        if kind is OfPool and reverse and call["input"].requires_grad:
            # The caller may change its tensors in place before the backward pass, so copies are saved.
            call |= {name: call[name].clone() for name in derivatives.saved}
        with enable_single_level_autograd_function():
            return node.apply(*varying, (derivatives, call, hand_down))

    return record


class _Node(_SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, *args: Any) -> Any:
        ctx.derivatives, call, hand_down = args[-1]
        ctx.settings = {name: value for name, value in call.items() if not isinstance(value, Tensor)}
        ctx.device = for_wgpool("device", call["device"])  # this keeps it open for the backward pass
        saved = [call[name] for name in ctx.derivatives.saved]
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.set_materialize_grads(False)
        result = hand_down()
        ctx.has_indices = isinstance(result, tuple)
        if ctx.has_indices:
            ctx.mark_non_differentiable(result[1])
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        call = ctx.settings | dict(zip(ctx.derivatives.saved, ctx.saved_tensors, strict=True))
        found = [
            ctx.derivatives.reverse(name, grads[0], call) if needed and grads[0] is not None else None
            for name, needed in zip(ctx.derivatives.varying, ctx.needs_input_grad, strict=False)
        ]
        return *found, None

    @staticmethod
    def jvp(ctx: Any, *changes: Any) -> Any:
        # PyTorch turns forward mode off here, which would silently make a second forward derivative zero.
        with forward_ad._set_fwd_grad_enabled(True):
            primals = (forward_ad.unpack_dual(each, level=0).primal for each in ctx.saved_tensors)
            call = ctx.settings | dict(zip(ctx.derivatives.saved, primals, strict=True))
            first, *others = (
                ctx.derivatives.forward(name, change, call)
                for name, change in zip(ctx.derivatives.varying, changes, strict=False)
                if change is not None
            )
            total = sum(others, first)
        return (total, None) if ctx.has_indices else total
