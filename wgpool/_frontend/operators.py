"""Python's operators, and the protocols by which numpy hands its functions to our arrays."""

import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._errors import WgpoolError
from .._form import NDArray, is_scalar
from .._labelled import is_labelled, is_xarray
from .._store import as_store
from .callers import for_caller, refuse_as_output, refuse_shuffle
from .core import ArrayCore
from .dispatch import TABLE, call, call_on_host, call_ufunc, call_ufunc_with

T = TypeVar("T", bound="Operators")

# numpy's functions that need no elements.
_LEFT_ALONE = {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj}
_UFUNC_OPTIONS = {"out", "where", "dtype", "casting"}
# An array of up to this many elements prints them.
MAX_PRINTED = 1000


def _is_operand(x: Any) -> bool:
    """Otherwise the operator is left to `x`. A labelled array then keeps its labels."""
    if isinstance(x, (ArrayCore, np.ndarray, list, tuple, range)) or is_scalar(x):
        return True
    if is_labelled(x) or getattr(x, "__array_ufunc__", True) is None:
        return False
    return isinstance(x, numbers.Number) or hasattr(x, "__array__") or as_store(x) is not None


def _unary(ufunc: np.ufunc) -> Callable[[T], T]:
    return lambda self: call_ufunc(ufunc, self)


def _binary(ufunc: np.ufunc) -> Callable[[T, Any], T]:
    return lambda self, other: call_ufunc(ufunc, self, other) if _is_operand(other) else NotImplemented


def _arithmetic(ufunc: np.ufunc) -> tuple[Callable[[T, Any], T], ...]:
    """An operator, its reflection and its in-place form."""

    def reflected(self: T, other: Any) -> Any:
        return call_ufunc(ufunc, other, self) if _is_operand(other) else NotImplemented

    def in_place(self: T, other: Any) -> Any:
        if self._is_scalar or self._rebinds or not (_is_operand(other) or is_labelled(other)):
            return NotImplemented
        return call_ufunc_with(ufunc, (self, other), (self,))

    return _binary(ufunc), reflected, in_place


class Operators(ArrayCore):
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        outs = options.get("out", ())
        if not outs and any(map(is_xarray, operands)):
            return NotImplemented
        if method != "__call__":
            return call((ufunc, method), self, operands, options)
        if ufunc in TABLE and options.keys() <= _UFUNC_OPTIONS and all(isinstance(x, ArrayCore | None) for x in outs):
            return call_ufunc_with(ufunc, operands, **options)
        return call_on_host(ufunc, operands, options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return (
            function._implementation(*args, **kwargs) if function in _LEFT_ALONE else call(function, self, args, kwargs)
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        if copy is False:
            raise ValueError("an Array is on its device, so numpy cannot view it without a copy")
        refuse_as_output(self)
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    __add__, __radd__, __iadd__ = _arithmetic(np.add)
    __sub__, __rsub__, __isub__ = _arithmetic(np.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(np.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(np.remainder)
    __pow__, __rpow__, __ipow__ = _arithmetic(np.power)
    __and__, __rand__, __iand__ = _arithmetic(np.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _arithmetic(np.right_shift)
    __divmod__, __rdivmod__ = _arithmetic(np.divmod)[:2]
    __neg__, __pos__, __abs__, __invert__ = map(_unary, (np.negative, np.positive, np.absolute, np.invert))
    __eq__, __ne__ = map(_binary, (np.equal, np.not_equal))  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_binary, (np.less, np.less_equal, np.greater, np.greater_equal))
    __hash__ = object.__hash__

    def __matmul__(self, other: Any) -> Any:
        return np.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return np.matmul(other, self)

    def __imatmul__(self, other: Any) -> Self:
        self._assign(self @ other)
        return self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an Array with no axes")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        if not self.shape:
            raise TypeError("iteration over an Array with no axes")
        return map(self.__getitem__, range(self.shape[0]))

    def __getitem__(self, key: Any) -> Self:
        """As in numpy: slices give a view, and masks and arrays of indices a copy."""
        return for_caller(TABLE[operator.getitem](self, key))  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._is_scalar:
            raise TypeError("this Array is a scalar, so it cannot be assigned to")
        refuse_shuffle(key, value)
        with self._writing():
            TABLE[operator.setitem](self, key, value)

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an Array of {self.size} elements is ambiguous; use x.any() or x.all()"
            )
        return bool(self.numpy().item())

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an Array of {self.size} elements cannot be converted to a Python number")
        return self.numpy().item()

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only an integer Array with no axes can be converted to an index")
        return int(self)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number()) if digits is None else np.round(self, digits)

    def __copy__(self) -> Self:
        return np.copy(self)  # type: ignore[return-value]

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Array cannot be pickled; use .numpy()")

    def __format__(self, spec: str) -> str:
        """With a format such as `.2f`, an array of one element is written as its number."""
        return format(self._number(), spec) if spec else str(self)

    def _summary(self) -> str:
        return f"<wgpool.Array {self.shape} {self.dtype}>"

    def _printed(self, show: Callable[[NDArray], str]) -> str:
        try:
            return show(self.numpy()) if self.size <= MAX_PRINTED else self._summary()
        except (WgpoolError, ValueError):  # it has no elements, or they are lost or bad
            return self._summary()

    def __str__(self) -> str:
        return self._printed(str)

    def __repr__(self) -> str:
        def show(x: NDArray) -> str:
            return f"wgpool.Array({np.array2string(x, separator=', ', prefix='wgpool.Array(')}, dtype={x.dtype})"

        return self._printed(show) if self.size else self._summary()
