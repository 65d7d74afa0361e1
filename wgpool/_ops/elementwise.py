"""numpy's element-wise functions, and its ways to join arrays."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._form import is_scalar
from .._frontend.operation import Arguments, Operation, operation
from .._ir import Value
from .._primitives.copy import indexing
from .._primitives.map.elementwise import apply
from .._primitives.map.promotion import Operand, scalar_as, type_of


class _Elementwise(Operation):
    """Any operand may be a scalar. The scalars stay among the arguments, where `...` stands for each array."""

    def plain_arguments(self) -> int:
        return 0

    def arrays_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        if kwargs or len(args) != len(self.parameters):
            bound = inspect.signature(self.translate).bind(*args, **kwargs)
            bound.apply_defaults()
            args = bound.args
        operands = list(args)
        places = [i for i, x in enumerate(operands) if x is not None and not is_scalar(x)]
        if not places:
            # One scalar must become an array. A numpy scalar is preferred, since like an array it keeps its dtype
            # in type promotion, where a Python number takes that of the other operands.
            places = [next((i for i, x in enumerate(operands) if isinstance(x, np.generic)), 0)]
            scalar = operands[places[0]]
            operands[places[0]] = np.asarray(scalar_as(scalar, type_of(scalar)))
        return [operands[i] for i in places], tuple(... if i in places else x for i, x in enumerate(operands)), {}

    def call(self, function: Any, arrays: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        remaining = iter(arrays)
        return function(*(next(remaining) if x is ... else x for x in args))


@operation(kind=_Elementwise)
def where(condition: Operand, x: Operand, y: Operand, /) -> Value:
    """`x` where `condition` is true, and else `y`, as `numpy.where`.

    Like the other element-wise functions, it takes arrays of any kind and scalars, which broadcast and promote as in
    numpy 2. The result is an `Array` if any operand is.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        condition: An element is true unless it is zero.
        x: The elements to take where it is true.
        y: The elements to take elsewhere.
    """
    return apply("where", condition, x, y)


@operation(kind=_Elementwise)
def clip(a: Operand, a_min: Operand | None = None, a_max: Operand | None = None) -> Value:
    """`minimum(maximum(a, a_min), a_max)`, as `numpy.clip`. Either bound may be None. See `where`."""
    return apply("clip", a, a_min, a_max)


@operation(kind=_Elementwise)
def minimum(x1: Operand, x2: Operand, /) -> Value:
    """The lesser of each pair of elements, or NaN if either is. See `where`."""
    return apply("minimum", x1, x2)


@operation(kind=_Elementwise)
def maximum(x1: Operand, x2: Operand, /) -> Value:
    """The greater of each pair of elements, or NaN if either is. See `where`."""
    return apply("maximum", x1, x2)


@operation(kind=_Elementwise)
def abs(x: Operand, /) -> Value:
    """The magnitude of each element. See `where`."""
    return apply("absolute", x)


@operation(kind=_Elementwise)
def sqrt(x: Operand, /) -> Value:
    """The square root of each element. Integers give the narrowest float that holds them. See `where`."""
    return apply("sqrt", x)


@operation(kind=_Elementwise)
def exp(x: Operand, /) -> Value:
    """e to the power of each element, in the dtype that `sqrt` gives. See `where`."""
    return apply("exp", x)


@operation(kind=_Elementwise)
def log(x: Operand, /) -> Value:
    """The natural logarithm of each element, in the dtype that `sqrt` gives. See `where`."""
    return apply("log", x)


@operation(kind=_Elementwise)
def isnan(x: Operand, /) -> Value:
    """Whether each element is NaN. See `where`."""
    return apply("isnan", x)


class _Join(Operation):
    """Its arrays come in one sequence."""

    def plain_arguments(self) -> int:
        return 0

    def arrays_apart(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        (arrays,), args, kwargs = super().arrays_apart(args, kwargs)
        if not isinstance(arrays, Sequence) and not getattr(arrays, "shape", ()):
            raise TypeError(f"arrays must be a sequence of arrays, such as a list, not {type(arrays).__name__}")
        if not len(arrays):
            raise ValueError("at least one array is needed")
        return list(arrays), args, kwargs

    def call(self, function: Any, arrays: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return function(arrays, *args, **kwargs)


@operation(kind=_Join)
def concatenate(arrays: Sequence[Value], axis: int | None = 0) -> Value:
    """Joins arrays along an axis that they have, or flattened if `axis` is None. See `where`."""
    return indexing.concatenate(arrays, axis)


@operation(kind=_Join)
def stack(arrays: Sequence[Value], axis: int = 0) -> Value:
    """Joins arrays of one shape along a new axis. See `where`."""
    return indexing.stack(arrays, axis)
