"""Makes the public function of a pool, and its module. `torch.compile` traces them, down to the operator."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Proxy

from .._errors import add_name
from .._frontend.arguments import flag
from ._kernels import check
from ._pools import Global, GlobalMax, Pool, operators
from ._registry import call_while_tracing, register
from ._settings import Call, for_operator, for_wgpool

_ONLY_FOR_ARRAYS = "out", "memory_budget", "progress"


def on_tensors(pool: Pool) -> Callable[..., Any]:
    """Registers the operators of `pool`, and gives the function that calls them."""
    register(pool)
    first, *rest = inspect.signature(pool.function).parameters.values()
    rest = [each for each in rest if each.name not in _ONLY_FOR_ARRAYS]
    shown = [first.replace(name="input", annotation=torch.Tensor), *rest]
    positional = tuple(each.name for each in shown if each.kind != each.KEYWORD_ONLY)
    names = tuple(each.name for each in shown)
    defaults = {each.name: each.default for each in shown if each.default is not each.empty}

    def function(*args: Any, **kwargs: Any) -> Any:
        for value in (*args, *kwargs.values()):
            for each in value if isinstance(value, (list, tuple)) else [value]:
                if isinstance(each, Proxy):
                    # `torch.fx` records the call as one node, as it does those of `torch.nn.functional`.
                    return each.tracer.create_proxy("call_function", function, args, kwargs)
        try:
            call, return_indices = _converted(pool, _bound(names, positional, defaults, args, kwargs))
        except (TypeError, ValueError) as error:
            add_name(error, pool.name)
            raise
        if is_exporting():
            return stand_in(pool, call, return_indices)
        name = f"{pool.name}_with_indices" if return_indices else pool.name
        if torch._C._get_tracing_state() is not None:
            return call_while_tracing(name, call)
        return getattr(operators, name).default(*call.values())

    _rename(function, pool.name, "wgpool.torch")
    function.__dict__["__signature__"] = inspect.Signature(shown)
    function.__doc__ = f"`wgpool.{pool.name}` on tensors."
    return function


def _bound(names: tuple[str, ...], positional: tuple[str, ...], defaults: Call, args: Any, kwargs: Call) -> Call:
    """What `inspect.Signature.bind` does, in code that is quick to run and to trace."""
    if len(args) > len(positional):
        raise TypeError(f"it takes at most {len(positional)} positional arguments, but {len(args)} were given")
    given = {positional[i]: value for i, value in enumerate(args)}
    for name in kwargs:
        if name in given:
            raise TypeError(f"the argument {name!r} was given twice")
        if name not in names:
            raise TypeError(
                f"{name} is not supported on tensors" if name in _ONLY_FOR_ARRAYS else f"unknown argument {name!r}"
            )
    given = {**defaults, **given, **kwargs}
    for name in names:
        if name not in given:
            raise TypeError(f"the argument {name!r} is missing")
    return given


def _converted(pool: Pool, given: Call) -> tuple[Call, bool]:
    """The arguments of the operator in their order, and whether it is the one that gives indices."""
    if not isinstance(given["input"], torch.Tensor):
        raise TypeError(f"input must be a tensor, not {type(given['input']).__name__}")
    given = pool.completed(given)
    settings = {name: for_operator(name, given[name], pool.n) for name in pool.settings}
    call = {**{name: given[name] for name in ("input", *pool.operands)}, **settings}
    return call, flag("return_indices", given.get("return_indices", False))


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

    method = unpool if unpools else forward
    _rename(method, f"{name}.forward", "wgpool.torch.nn")
    members = {"__module__": "wgpool.torch.nn", "__doc__": f"`torch.nn.{name}`, computed by wgpool."}
    return type(name, (parent,), members | {"forward": method})


def _rename(function: Any, path: str, module: str) -> None:
    """It also gets a code object of its own, because `torch.compile` allows each only a few compilations."""
    function.__module__, function.__qualname__, function.__name__ = module, path, path.rpartition(".")[2]
    function.__code__ = function.__code__.replace(co_name=function.__name__, co_qualname=path)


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
