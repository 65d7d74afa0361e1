"""numpy's element-wise functions, and its ways to join arrays."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import numpy as np

from .._draws import elementwise as draws
from .._draws.maker import Strategy
from .._execute.stream import streaming
from .._form import NDArray, is_scalar
from .._gpu.device import Device
from .._ir import indexing
from .._ir.elementwise import apply
from .._ir.graph import Value
from .._ir.promotion import scalar_as, type_of
from .operation import Operation, Request

P = ParamSpec("P")


def _request(
    arrays: Sequence[Any], kwargs: dict[str, Any], device: Any, out: Any, memory_budget: Any, progress: Any
) -> Request:
    return Request(arrays, (), kwargs, device, out, streaming(memory_budget, progress))


class _Function(Operation):
    """Any operand may be a scalar. The translator is given them all as `operands`, with `...` for each array."""

    signature: inspect.Signature

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        if kwargs or len(args) != len(self.signature.parameters) - 4:
            bound = self.signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        operands = list(args)
        places = [i for i, x in enumerate(operands) if x is not None and not is_scalar(x)]
        if not places:
            # One scalar becomes an array, which is strong. So a strong one is chosen, if there is any.
            places = [next((i for i, x in enumerate(operands) if isinstance(x, np.generic)), 0)]
            scalar = operands[places[0]]
            operands[places[0]] = np.asarray(scalar_as(scalar, type_of(scalar)))
        own = {"operands": tuple(... if i in places else x for i, x in enumerate(operands))}
        options = (kwargs.get(name) for name in ("device", "out", "memory_budget", "progress"))
        return _request([operands[i] for i in places], own, *options)

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.reference()(*_filled_in(kwargs["operands"], arrays))


def _filled_in(operands: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    remaining = iter(arrays)
    return [next(remaining) if x is ... else x for x in operands]


def _function(op: str, strategy: Strategy) -> Callable[[Callable[P, Any]], Callable[P, Any]]:
    """Makes a public function with the signature and the docstring of the decorated one, which is never called."""

    def translate(*arrays: Value, operands: Sequence[Any]) -> Value:
        return apply(op, *_filled_in(operands, arrays))

    def decorate(shown: Callable[P, Any]) -> Any:
        operation = _Function(shown.__name__, translate, strategy)
        operation.signature = inspect.signature(shown)
        return operation.public(shown)

    return decorate


@_function("where", draws.where)
def where(
    condition: Any,
    x: Any,
    y: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """`x` where `condition` is true, and else `y`, as `numpy.where`.

    Like the other element-wise functions, it takes arrays of any kind and scalars, which broadcast and promote as in
    numpy 2. The result is an `Array` if any operand is.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        condition: A cell is true unless it is zero.
        x: The cells to take where it is true.
        y: The cells to take elsewhere.
    """


@_function("clip", draws.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """`minimum(maximum(a, a_min), a_max)`, as `numpy.clip`. Either bound may be None. See `where`."""


@_function("minimum", draws.binary)
def minimum(
    x1: Any,
    x2: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """The lesser of each pair of cells, or NaN if either is. See `where`."""


@_function("maximum", draws.binary)
def maximum(
    x1: Any,
    x2: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """The greater of each pair of cells, or NaN if either is. See `where`."""


@_function("absolute", draws.unary)
def abs(
    x: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """The magnitude of each cell. See `where`."""


@_function("sqrt", draws.unary)
def sqrt(
    x: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """The square root of each cell. Integers give the narrowest float that holds them. See `where`."""


@_function("exp", draws.unary)
def exp(
    x: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """e to the power of each cell, in the dtype that `sqrt` gives. See `where`."""


@_function("log", draws.unary)
def log(
    x: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """The natural logarithm of each cell, in the dtype that `sqrt` gives. See `where`."""


@_function("isnan", draws.unary)
def isnan(
    x: Any,
    /,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """Whether each cell is NaN. See `where`."""


class _Join(Operation):
    """Its arrays come in one sequence."""

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        return _join_request(*args, **kwargs)

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.reference()(arrays, **kwargs)


def _join_request(
    arrays: Any, axis: Any = 0, *, device: Any = None, out: Any = None, memory_budget: Any = None, progress: Any = False
) -> Request:
    if not isinstance(arrays, Sequence) and not getattr(arrays, "shape", ()):
        raise TypeError(f"arrays must be a sequence of arrays, such as a list, not {type(arrays).__name__}")
    if not len(arrays):
        raise ValueError("at least one array is needed")
    return _request(list(arrays), {"axis": axis}, device, out, memory_budget, progress)


def _join(
    join: Callable[[Sequence[Value], Any], Value], strategy: Strategy
) -> Callable[[Callable[P, Any]], Callable[P, Any]]:
    def translate(*values: Value, axis: Any) -> Value:
        return join(values, axis)

    return lambda shown: _Join(shown.__name__, translate, strategy).public(shown)


@_join(indexing.concatenate, draws.concatenate)
def concatenate(
    arrays: Sequence[Any],
    axis: int | None = 0,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """Joins arrays along an axis that they have, or flattened if `axis` is None. See `where`."""


@_join(indexing.stack, draws.stack)
def stack(
    arrays: Sequence[Any],
    axis: int = 0,
    *,
    device: Device | None = None,
    out: Any = None,
    memory_budget: int | None = None,
    progress: bool = False,
) -> Any:
    """Joins arrays of one shape along a new axis. See `where`."""
