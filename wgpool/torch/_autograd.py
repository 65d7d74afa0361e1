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

from ._kernels import has_device
from ._pools import Picking, Pool
from ._settings import Call, for_wgpool


class Derivatives(ABC):
    """One call's derivatives. It holds no tensor: each method is given the call again, with the saved tensors."""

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
        self.saved = (*pool.kept, *pool.operands)

    def forward(self, name: str, change: Tensor, call: Call) -> Tensor:
        return self.pool.tangent(change, call)

    def reverse(self, name: str, grad: Tensor, call: Call) -> Tensor:
        return self.pool.gradient(grad, self.shape, self.layout, call)


class OfMaximum(OfPool):
    """As in PyTorch, its second derivative is zero and not missing. A zero that is tied to the input sees to that."""

    def __init__(self, pool: Pool, call: Call) -> None:
        super().__init__(pool, call)
        self.saved += ("zero",)
        call["zero"] = call["input"].unsqueeze(0)[:0].sum()

    def reverse(self, name: str, grad: Tensor, call: Call) -> Tensor:
        found = super().reverse(name, grad, call)
        return found + call["zero"] if torch.is_grad_enabled() else found


class OfGradient(Derivatives):
    def __init__(self, pool: Pool, call: Call) -> None:
        self.pool, self.shape, self.layout = pool, call["input_size"], call["input_format"]
        self.grad_shape = call["grad"].shape
        is_curved = "input" in pool.kept
        self.varying = ("grad", "input") if is_curved else ("grad",)
        self.saved = (*(self.varying if is_curved else pool.kept), *pool.operands)

    def forward(self, name: str, change: Tensor, call: Call) -> Tensor:
        if name == "grad":
            return self.pool.gradient(change, self.shape, self.layout, call)
        return self.pool.curvature(call["grad"], change, call)

    def reverse(self, name: str, grad: Tensor, call: Call) -> Tensor:
        if name == "grad":
            return self.pool.transposed_gradient(grad, self.grad_shape, call)
        return self.pool.curvature(call["grad"], grad, call)


def kernel(operator: Any, pool: Pool, kind: type[Derivatives]) -> Callable[..., Any]:
    names = [argument.name for argument in operator._schema.arguments]
    # A result's `grad_fn` is named after this class.
    node: Any = type(f"wgpool_{operator._opname}_", (_Node,), {})

    def below(keys: Any, args: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *args)

    def record(keys: Any, *args: Any) -> Any:
        reverse, forward = torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()
        tensors = [each for each in args if isinstance(each, Tensor)]
        is_saving = reverse and any(each.requires_grad for each in tensors)
        if not is_saving and not (forward and any(map(_has_tangent, tensors))):
            return below(keys, args)
        call = dict(zip(names, args, strict=True))
        if kind is OfPool and isinstance(pool, Picking):
            return _through_offsets(pool, call, return_indices=len(operator._schema.returns) > 1)

        def hand_down() -> Any:
            # A node turns both modes off, but the levels of `torch.func` below this one still need them.
            with torch.set_grad_enabled(reverse), forward_ad._set_fwd_grad_enabled(forward):
                return below(keys, args)

        derivatives = kind(pool, call)
        varying = [call[name] for name in derivatives.varying]
        if is_saving and kind is not OfGradient:
            # The caller may change its tensors in place before the backward pass, so copies are saved.
            call |= {name: call[name].clone() for name in ("input", *pool.operands) if name in derivatives.saved}
        with enable_single_level_autograd_function():
            return node.apply(*varying, (derivatives, call, hand_down))

    return record


def _has_tangent(x: Tensor) -> bool:
    return not x.is_inference() and forward_ad.unpack_dual(x, level=0).tangent is not None


def _through_offsets(pool: Picking, call: Call, return_indices: bool) -> Any:
    """A maximum hands its call to an operator that also gives the offsets, and that one records the node."""
    x = call["input"]
    if has_device(call):
        suffix = "_with_indices_and_offsets" if return_indices else "_with_offsets"
        found = pool.operate(suffix, call, x, pool.offset_type(call))
        return found[:2] if return_indices else found[0]
    # numpy gives no offsets, so PyTorch's own gather carries the derivatives.
    values, indices = pool.located(x, call | {name: call[name].detach() for name in pool.operands})
    values = pool.picked(x.clone(), indices, call).where(indices >= 0, values)
    return (values, indices) if return_indices else values


class _Node(_SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, *args: Any) -> Any:
        ctx.derivatives, call, hand_down = args[-1]
        ctx.settings = {name: value for name, value in call.items() if not isinstance(value, Tensor)}
        ctx.device = for_wgpool("device", call["device"])  # this keeps it open for the backward pass
        result = hand_down()
        # These are any indices, and then any offsets.
        integers = result[1:] if isinstance(result, tuple) else ()
        saved = [integers[-1] if name == "offsets" and integers else call[name] for name in ctx.derivatives.saved]
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*integers)
        ctx.integers = len(integers)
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
        return (total, *[None] * ctx.integers) if ctx.integers else total
