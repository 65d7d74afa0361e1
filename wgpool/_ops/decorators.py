"""Decorators that make a public function of a translator, and tell type checkers what it returns."""

from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload

from .._array import Array
from .._draws.maker import Strategy
from .._form import NDArray
from .._ir.graph import Value
from .arguments import Ints
from .operation import Operation

P = ParamSpec("P")
A = TypeVar("A", Array, NDArray)


class Function(Protocol[P]):
    """An `Array` gives an `Array`, and a numpy array a numpy array."""

    __name__: str

    @overload
    def __call__(self, x: Array, /, *args: P.args, **kwargs: P.kwargs) -> Array: ...  # type: ignore[overload-overlap, unused-ignore]
    @overload
    def __call__(self, x: NDArray, /, *args: P.args, **kwargs: P.kwargs) -> NDArray: ...
    @overload
    def __call__(self, x: object, /, *args: P.args, **kwargs: P.kwargs) -> Any: ...


class ListFunction(Protocol[P]):
    """The same, but a list of them."""

    __name__: str

    @overload
    def __call__(self, x: Array, *args: P.args, **kwargs: P.kwargs) -> list[Array]: ...  # type: ignore[overload-overlap, unused-ignore]
    @overload
    def __call__(self, x: NDArray, *args: P.args, **kwargs: P.kwargs) -> list[NDArray]: ...
    @overload
    def __call__(self, x: object, *args: P.args, **kwargs: P.kwargs) -> list[Any]: ...


class MaxFunction(Protocol):
    """The same, but with `return_indices=True` a pair of them."""

    __name__: str

    @overload
    def __call__(self, input: A, *args: Ints | None, return_indices: Literal[True], **kwargs: Any) -> tuple[A, A]: ...
    @overload
    def __call__(self, input: A, *args: Ints | None, return_indices: Literal[False] = False, **kwargs: Any) -> A: ...
    @overload
    def __call__(self, input: object, *args: Any, **kwargs: Any) -> Any: ...


def _decorator(strategy: Strategy, module: str = "", kind: type[Operation] = Operation, **fields: Any) -> Any:
    return lambda translate: kind(f"{module}.{translate.__name__}".lstrip("."), translate, strategy, **fields).public()


def operation(strategy: Strategy, **fields: Any) -> Callable[[Callable[Concatenate[Value, P], Any]], Function[P]]:
    """`fields` are those of `Operation`, the `module` under `wgpool` if there is one, and any subclass as `kind`."""
    return _decorator(strategy, **fields)  # type: ignore[no-any-return]


def binary_operation(
    strategy: Strategy, **fields: Any
) -> Callable[[Callable[Concatenate[Value, Value, P], Any]], Function[Concatenate[Any, P]]]:
    return _decorator(strategy, operands=2, **fields)  # type: ignore[no-any-return]


def list_operation(
    strategy: Strategy, **fields: Any
) -> Callable[[Callable[Concatenate[Value, P], Any]], ListFunction[P]]:
    return _decorator(strategy, listed=True, **fields)  # type: ignore[no-any-return]


def max_operation(strategy: Strategy, **fields: Any) -> Callable[[Callable[..., Any]], MaxFunction]:
    return _decorator(strategy, **fields)  # type: ignore[no-any-return]
