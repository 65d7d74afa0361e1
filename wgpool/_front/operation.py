"""Makes a public function of a translator, and tells type checkers what it returns.

A translator has the public signature and docstring, but receives each array's `Form` and returns a
`Task`. It lists `device`, `out`, `memory_budget` and `progress` if the function takes them, and
never receives them.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload

from .._array import Array
from .._errors import renamed
from .._form import Form, NDArray
from .._gpu.device import Device
from .._plan.task import Task
from .._run.call import Operation, streaming
from .arguments import Ints

P = ParamSpec("P")


class Function(Protocol[P]):
    """An `Array` gives an `Array`, and a numpy array a numpy array."""

    __name__: str

    @overload
    def __call__(self, x: Array, /, *args: P.args, **kwargs: P.kwargs) -> Array: ...  # type: ignore[overload-overlap, unused-ignore]
    @overload
    def __call__(self, x: NDArray, /, *args: P.args, **kwargs: P.kwargs) -> NDArray: ...
    @overload
    def __call__(self, x: object, /, *args: P.args, **kwargs: P.kwargs) -> Any: ...


A = TypeVar("A", Array, NDArray)


class MaxFunction(Protocol):
    """The same, but with `return_indices=True` a pair of them."""

    __name__: str

    @overload
    def __call__(self, input: A, *args: Ints | None, return_indices: Literal[True], **kwargs: Any) -> tuple[A, A]: ...
    @overload
    def __call__(self, input: A, *args: Ints | None, return_indices: Literal[False] = False, **kwargs: Any) -> A: ...
    @overload
    def __call__(self, input: object, *args: Any, **kwargs: Any) -> Any: ...


def public(translate: Callable[..., Task], module: str = "", arrays: int = 1, listed: bool = False) -> Any:
    """The first `arrays` arguments are arrays. `module` is the function's place under `wgpool`."""
    operation = Operation(f"{module}.{translate.__name__}".lstrip("."), translate, listed)
    signature = inspect.signature(translate)
    names = list(signature.parameters)[:arrays]
    fills, streams = "out" in signature.parameters, "memory_budget" in signature.parameters

    @functools.wraps(translate)
    def function(*args: Any, device: Device | None = None, **kwargs: Any) -> Any:
        if not kwargs and len(args) >= arrays:
            return operation(args[:arrays], args[arrays:], kwargs, device)
        try:
            given = (*args[:arrays], *(kwargs.pop(name) for name in names[len(args) :]))
            stream = streaming(kwargs.pop("memory_budget", None), kwargs.pop("progress", False)) if streams else None
        except KeyError as error:
            raise TypeError(f"{operation.name}: the argument {error} is missing") from None
        except (TypeError, ValueError) as error:
            raise renamed(error, operation.name) from None
        out = kwargs.pop("out", None) if fills else None
        return operation(given, args[arrays:], kwargs, device, out, stream)

    shown = [
        each.replace(annotation="ArrayLike | Array") if each.name in names else each
        for each in signature.parameters.values()
    ]
    function.__dict__.update(
        __signature__=signature.replace(parameters=shown, return_annotation=signature.empty), _operation=operation
    )
    function.__module__ = f"wgpool.{module}".rstrip(".")
    return function


def operation(translate: Callable[Concatenate[Form, P], Task]) -> Function[P]:
    return public(translate)  # type: ignore[no-any-return]


def typed(function: Callable[Concatenate[Any, P], Any]) -> Function[P]:
    """For a public function that runs its operation by itself."""
    return function


def max_operation(translate: Callable[..., Task]) -> MaxFunction:
    return public(translate)  # type: ignore[no-any-return]


def operation_in(module: str) -> Callable[[Callable[Concatenate[Form, P], Task]], Function[P]]:
    return lambda translate: public(translate, module)


def binary_operation(
    module: str = "",
) -> Callable[[Callable[Concatenate[Form, Form, P], Task]], Function[Concatenate[Any, P]]]:
    return lambda translate: public(translate, module, arrays=2)
