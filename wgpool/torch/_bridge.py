"""Makes functions on tensors, and modules, out of wgpool's functions."""

import inspect
from collections.abc import Callable
from typing import Any

from .. import _api
from .._errors import missing_extra

with missing_extra("wgpool.torch", "torch"):
    import torch
    from torch._subclasses.fake_tensor import FakeTensor


def _unsupported(function: Any, what: str) -> NotImplementedError:
    return NotImplementedError(f"wgpool.torch.{function.__name__} does not support {what}; use PyTorch's own pooling")


def _refuse_what_numpy_would_hide(function: Any, tensor: torch.Tensor) -> None:
    """PyTorch cannot see what happens to a tensor in numpy, so it would take the result for a constant."""
    recorder = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY)  # This is the one of `make_fx`.
    if torch.jit.is_tracing() or recorder is not None or isinstance(tensor, FakeTensor):  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        raise _unsupported(function, "tracing or export (torch.jit.trace, torch.export, ONNX)")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call, unused-ignore]
        raise _unsupported(function, "forward-mode derivatives")


def _to_numpy(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def _to_tensors(result: Any, like: torch.Tensor) -> Any:
    if isinstance(result, tuple):
        return tuple(_to_tensors(each, like) for each in result)
    tensor = torch.from_numpy(result)
    return tensor.to(like.device, like.dtype if tensor.is_floating_point() else tensor.dtype)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, input: torch.Tensor, function: Any, args: list[Any], kwargs: dict[str, Any], links: list[torch.Tensor]
    ) -> Any:
        result, ctx.backward_pass = _api.vjp(function, _to_numpy(input), *args, **kwargs)
        ctx.function, ctx.like, ctx.links = function, input.new_empty(0), links
        tensors = _to_tensors(result, input)
        if isinstance(tensors, tuple):
            ctx.mark_non_differentiable(tensors[1])
        return tensors

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor, *_: Any) -> Any:
        _refuse_what_numpy_would_hide(ctx.function, grad)
        return _Gradient.apply(ctx, grad, *ctx.links), None, None, None, None  # type: ignore[no-untyped-call, unused-ignore]


class _Gradient(torch.autograd.Function):
    """A pool's gradient, as a node that lies on every path that a second derivative would take, and raises there.

    PyTorch's `once_differentiable` puts its node off those paths, where `torch.autograd.grad` never visits it.
    """

    @staticmethod
    def forward(ctx: Any, pool: Any, grad: torch.Tensor, *links: torch.Tensor) -> Any:
        ctx.function = pool.function
        return _to_tensors(pool.backward_pass(_to_numpy(grad)), pool.like)

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise _unsupported(ctx.function, "second derivatives")


def on_tensors(function: Any, curved: bool = False) -> Callable[..., Any]:
    """`curved` says that the gradient has a slope of its own, as a norm's has but not a mean's or a maximum's."""

    def pool(input: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(input, torch.Tensor):
            raise TypeError(f"torch.{function.__name__}: input must be a tensor, not {type(input).__name__}")
        if "out" in kwargs:
            raise TypeError(f"torch.{function.__name__}: out is not supported on tensors")
        _refuse_what_numpy_would_hide(function, input)
        values, named = list(map(_to_numpy, args)), {name: _to_numpy(value) for name, value in kwargs.items()}
        if input.requires_grad and torch.is_grad_enabled():
            # An empty copy ties the gradient to the input in PyTorch's graph, without keeping the input alive.
            links = [input[..., :0].clone()] if curved and input.ndim else []
            return _Pool.apply(input, function, values, named, links)  # type: ignore[no-untyped-call, unused-ignore]
        return _to_tensors(function(_to_numpy(input), *values, **named), input)

    first, *rest = inspect.signature(function).parameters.values()
    shown = [first.replace(name="input", annotation=torch.Tensor), *(each for each in rest if each.name != "out")]
    pool.__dict__["__signature__"] = inspect.Signature(shown)
    pool.__name__ = pool.__qualname__ = function.__name__
    pool.__module__ = "wgpool.torch"
    pool.__doc__ = f"`wgpool.{function.__name__}` on tensors."
    return pool


def module(name: str, pool: Callable[..., Any]) -> Any:
    """PyTorch's own module, so that it is built, printed and recognized alike, with our `forward`."""
    parent = getattr(torch.nn, name)
    unpools = "Unpool" in name
    positional = [each for each in inspect.signature(pool).parameters.values() if each.kind != each.KEYWORD_ONLY]
    settings = [each.name for each in positional[2:-1]] if unpools else [each.name for each in positional[1:]]

    def forward(self: Any, input: torch.Tensor) -> Any:
        return pool(input, *(getattr(self, setting) for setting in settings))

    def unpool(self: Any, input: torch.Tensor, indices: torch.Tensor, output_size: Any = None) -> Any:
        return pool(input, indices, *(getattr(self, setting) for setting in settings), output_size)

    members = {"__module__": "wgpool.torch.nn", "__doc__": f"`torch.nn.{name}`, computed by wgpool."}
    return type(name, (parent,), members | {"forward": unpool if unpools else forward})
