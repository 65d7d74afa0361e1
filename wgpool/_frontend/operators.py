"""numpy's operators and methods, for any class that can compute a function of `Value`s."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._errors import named
from .._form import DType, is_real, is_scalar, supported
from .._ir import Value
from .._primitives.arg_extreme import arg_extreme
from .._primitives.copy import indexing
from .._primitives.copy.complex_views import view_as_real
from .._primitives.copy.nodes import Reorder, reshape, transpose
from .._primitives.map.elementwise import apply
from .._primitives.map.node import as_dtype, cast
from .._primitives.map.promotion import Operand
from .._primitives.window.aggregates import aggregate
from .arguments import flag

T = TypeVar("T", bound="Operators")
Axes: TypeAlias = int | Sequence[int] | None


@dataclass(frozen=True, slots=True)
class Configured:
    """A function with its first arguments given. Unlike a `functools.partial`, equal ones make equal keys."""

    function: Callable[..., Value]
    settings: tuple[Any, ...]

    def __call__(self, *operands: Operand) -> Value:
        return self.function(*self.settings, *operands)


def _with_setting(function: Callable[[Value, Any], Value], setting: Any, x: Value) -> Value:
    return function(x, setting)


def _part(imaginary: bool, x: Value) -> Value:
    if x.dtype.kind != "c":
        return apply("where", False, x, x.dtype.type(0)) if imaginary else transpose(x, tuple(range(x.ndim)))
    return indexing.entry(view_as_real(x), int(imaginary))


def _updated(op: str, x: Value, other: Operand) -> Value:
    """What an in-place operator leaves in `x`."""
    result = apply(op, x, other)
    if result.shape != x.shape:
        raise ValueError(f"the result has shape {result.shape}, so it cannot be written into shape {x.shape}")
    if not np.can_cast(result.dtype, x.dtype, "same_kind"):
        raise TypeError(f"the result is {result.dtype}, which the casting rule 'same_kind' keeps out of {x.dtype}")
    return as_dtype(result, x.dtype)


def _unary(op: str) -> Callable[[T], T]:
    function = Configured(apply, (op,))
    return lambda self: self._compute(op, function, self)


def _binary(op: str, reflected: bool = False) -> Callable[[T, Any], T]:
    function = Configured(apply, (op,))

    def method(self: T, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        return self._compute(op, function, other, self) if reflected else self._compute(op, function, self, other)

    return method


def _in_place(op: str) -> Callable[[T, Any], T]:
    function = Configured(_updated, (op,))

    def method(self: T, other: Any) -> Any:
        result = self._compute(op, function, self, other) if _is_operand(other) else NotImplemented
        return result if result is NotImplemented else self._assign(result)

    return method


def _arithmetic(op: str) -> tuple[Callable[[T, Any], T], ...]:
    """An operator, its reflection and its in-place form."""
    return _binary(op), _binary(op, reflected=True), _in_place(op)


def _comparison(op: str, symbol: str, mirrored: str) -> Callable[[T, Any], T]:
    """Left alone, Python would answer `==` by comparing identities, so what cannot be compared raises."""
    function = Configured(apply, (op,))

    def method(self: T, other: Any) -> Any:
        if _is_operand(other):
            return self._compute(op, function, self, other)
        if hasattr(type(other), "__array__"):
            result = getattr(other, mirrored)(self)
            # A plain bool is not about the elements: it comes from a class that compares whole objects.
            if result is not NotImplemented and not isinstance(result, bool):
                return result
        elif not isinstance(other, numbers.Number | list | tuple | range):
            return NotImplemented  # None or a string, say, which no array equals
        raise TypeError(
            f"an Array does not support `x {symbol} y` for a {type(other).__name__}; "
            f"write `x {symbol} wgpool.to_device(y)` or `x.numpy() {symbol} y`"
        )

    return method


class Operators:
    """A subclass has `shape` and `dtype`, and defines `_compute`.

    An operator takes a scalar or another `Operators`, and leaves any other operand, such as a numpy array, to do the
    work itself.
    """

    __slots__ = ()
    # Between that of numpy's scalars, which so leave an operator to us, and that of its arrays, which do not.
    __array_priority__ = -1.0

    if TYPE_CHECKING:

        @property
        def shape(self) -> tuple[int, ...]: ...
        @property
        def dtype(self) -> DType: ...

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _compute(self, name: str, function: Callable[..., Value], *operands: Any) -> Self:
        """The result of `function` on the operands, of which it takes each array as a `Value`.

        Functions can be hashed, and equal ones compute the same. For an operator whose other operand is of another
        subclass, this may return NotImplemented.
        """
        raise NotImplementedError

    def _assign(self, result: Self) -> Self:
        """Ends an in-place operator, whose result has this shape and dtype. By default only the name is rebound."""
        return result

    __add__, __radd__, __iadd__ = _arithmetic("add")
    __sub__, __rsub__, __isub__ = _arithmetic("subtract")
    __mul__, __rmul__, __imul__ = _arithmetic("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("floor_divide")
    __mod__, __rmod__, __imod__ = _arithmetic("remainder")
    __pow__, __rpow__, __ipow__ = _arithmetic("power")
    __and__, __rand__, __iand__ = _arithmetic("bitwise_and")
    __or__, __ror__, __ior__ = _arithmetic("bitwise_or")
    __xor__, __rxor__, __ixor__ = _arithmetic("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("left_shift")
    __rshift__, __rrshift__, __irshift__ = _arithmetic("right_shift")
    __neg__, __pos__, __abs__, __invert__ = map(_unary, ("negative", "positive", "absolute", "invert"))
    __eq__ = _comparison("equal", "==", "__eq__")  # type: ignore[assignment]
    __ne__ = _comparison("not_equal", "!=", "__ne__")  # type: ignore[assignment]
    __lt__ = _comparison("less", "<", "__gt__")
    __le__ = _comparison("less_equal", "<=", "__ge__")
    __gt__ = _comparison("greater", ">", "__lt__")
    __ge__ = _comparison("greater_equal", ">=", "__le__")
    __hash__ = object.__hash__

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an Array with no axes")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        if not self.shape:
            raise TypeError("iteration over an Array with no axes")
        return map(self.__getitem__, range(self.shape[0]))

    def __getitem__(self, key: Any) -> Self:
        """A copy of what numpy's basic indexing selects."""
        return self._compute("index", Configured(indexing.selected, indexing.selection(key, self.shape)), self)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("the elements of an Array cannot be assigned; use wgpool.where or wgpool.concatenate")

    @property
    def T(self) -> Self:
        """A copy with the axes reversed."""
        return self.transpose()

    def transpose(self, *axes: Axes) -> Self:
        """A copy with the axes permuted, by default reversed. Its elements lie in memory as these do."""
        with named("Array.transpose"):
            order = indexing.permutation(axes, len(self.shape))
        return self._compute("transpose", Configured(_with_setting, (transpose, order)), self)

    @property
    def real(self) -> Self:
        """A copy of the real parts."""
        return self._compute("real", Configured(_part, (False,)), self)

    @property
    def imag(self) -> Self:
        """A copy of the imaginary parts. Those of a real array are zeros."""
        return self._compute("imag", Configured(_part, (True,)), self)

    def copy(self) -> Self:
        """A copy in C order."""
        return self._compute("copy", Reorder(), self)

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy in another dtype, cast on the device as numpy casts. NaN and infinities become the integer 0."""
        with named("Array.astype"):
            sink = supported(dtype)
        return self._compute("astype", Configured(_with_setting, (cast, sink)), self)

    def reshape(self, *shape: int | Sequence[int]) -> Self:
        """The same elements in C order under another shape."""
        with named("Array.reshape"):
            sizes = indexing.new_shape(shape, self.shape)
        return self._compute("reshape", Configured(_with_setting, (reshape, sizes)), self)

    def sum(self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Self:
        """The sum over some axes, by default all. Integers and bools widen to 64 bits."""
        return self._aggregate("sum", axis, keepdims, dtype)

    def mean(self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Self:
        """The mean over some axes, by default all. Integers and bools give float64."""
        return self._aggregate("mean", axis, keepdims, dtype)

    def var(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Self:
        """The squared deviations from the mean, summed and divided by their number less `ddof`."""
        return self._aggregate("var", axis, keepdims, dtype, ddof)

    def std(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Self:
        """The square root of `var`."""
        return self._aggregate("std", axis, keepdims, dtype, ddof)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Self:
        """The least element over some axes, by default all; NaN if there is one."""
        return self._aggregate("min", axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Self:
        """The greatest element over some axes, by default all; NaN if there is one."""
        return self._aggregate("max", axis, keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Self:
        """Whether any element is not zero, over some axes or by default all."""
        return self._aggregate("any", axis, keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Self:
        """Whether no element is zero, over some axes or by default all."""
        return self._aggregate("all", axis, keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Self:
        """The int64 index of the first maximum or NaN along an axis, by default in the flattened array."""
        return self._arg_extreme("argmax", axis, keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Self:
        """The int64 index of the first minimum or NaN along an axis, by default in the flattened array."""
        return self._arg_extreme("argmin", axis, keepdims)

    def _arg_extreme(self, op: str, axis: Any, keepdims: Any) -> Self:
        with named(f"Array.{op}"):
            number = None if axis is None else indexing.axis_number(axis, len(self.shape))
            settings = op == "argmin", number, flag("keepdims", keepdims)
        return self._compute(op, Configured(arg_extreme, settings), self)

    def _aggregate(self, op: str, axis: Axes, keepdims: Any, dtype: DTypeLike | None = None, ddof: Any = 0) -> Self:
        ndim = len(self.shape)
        with named(f"Array.{op}"):
            axes = tuple(range(ndim)) if axis is None else indexing.axis_numbers(axis, ndim)
            if not is_real(ddof):
                raise TypeError(f"ddof must be a number, not {ddof!r}")
            name = None if dtype is None else supported(dtype).name
            settings = op, axes, flag("keepdims", keepdims), name, float(ddof)
        return self._compute(op, Configured(aggregate, settings), self)


def _is_operand(x: Any) -> bool:
    return isinstance(x, Operators) or is_scalar(x)
