"""What a fused function is given in place of an array: something that records what is done to it."""

import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from .._execute.operands import operand
from .._form import DType
from .._ir import Value
from .._primitives.copy import indexing
from .._primitives.map import elementwise
from .operators import Operators

MAX_OPERATIONS = 4096


class Trace:
    """One run of a fused function."""

    def __init__(self) -> None:
        self.is_open, self.operations = True, 0
        # Arrays that the function found by itself, as in a closure. They are further inputs of its graph.
        self.captured: dict[int, tuple[Any, Value]] = {}

    def value(self, x: Any) -> Value:
        if not self.is_open or (isinstance(x, Traced) and x._trace is not self):
            raise TypeError("this array is from another call of a fused function; return it from there, and pass it in")
        if isinstance(x, Traced):
            return x._value
        if id(x) not in self.captured:
            self.captured[id(x)] = x, Value.input(operand(x)[1])
        return self.captured[id(x)][1]

    def apply(self, function: Callable[..., Any], operands: Sequence[Any]) -> list["Traced"]:
        """Calls a function of `Value`s. Scalars stay as they are."""
        self.operations += 1
        if self.operations > MAX_OPERATIONS:
            raise ValueError(f"a fused function may have at most {MAX_OPERATIONS:,} operations; fuse a part of it")
        values = (x if x is None or isinstance(x, numbers.Number | np.generic) else self.value(x) for x in operands)
        found = function(*values)
        return [Traced(self, value) for value in ([found] if isinstance(found, Value) else found)]


def trace_of(operands: Sequence[Any]) -> Trace | None:
    return next((x._trace for x in operands if type(x) is Traced), None)


def _needs_elements(what: str, instead: str) -> TypeError:
    reason = "needs an array's elements, but a fused function is traced before they are known"
    return TypeError(f"{what} {reason}; {instead}")


class Traced(Operators):
    """It has a shape and a dtype, and the operators and methods of an `Array`, but no elements."""

    __slots__ = ("_trace", "_value")

    def __init__(self, trace: Trace, value: Value) -> None:
        self._trace, self._value = trace, value

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    def _compute(self, name: str, function: Callable[..., Value], *operands: Any) -> "Traced":
        return self._trace.apply(function, operands)[0]

    def _assign(self, result: "Traced") -> "Traced":
        """Every name for this array sees the change, as with an `Array`. The caller's own array does not."""
        self._value = result._value
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> "Traced":
        name = ufunc.__name__
        if method != "__call__" or name not in elementwise.OPERATIONS:
            called = name if method == "__call__" else f"{name}.{method}"
            known = ", ".join(sorted(elementwise.OPERATIONS))
            raise TypeError(f"numpy.{called} cannot be fused; call it on the result. These can: {known}")
        if options:
            raise TypeError(
                f"numpy.{name} takes no {', '.join(options)} in a fused function; write y = numpy.{name}(...)"
            )
        return self._compute(name, partial(elementwise.apply, name), *operands)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in NUMPY_FUNCTIONS:
            names = ", ".join(sorted(each.__name__ for each in NUMPY_FUNCTIONS))
            raise TypeError(f"numpy.{function.__name__} cannot be fused; call it on the result. These can: {names}")
        return NUMPY_FUNCTIONS[function](*args, **kwargs)

    def __bool__(self) -> NoReturn:
        raise _needs_elements("a branch", "write wgpool.where(condition, a, b), and & | ~ for `and`, `or` and `not`")

    def _number(self) -> NoReturn:
        raise _needs_elements(
            "a Python number", "keep it as an array, as in x - x.mean(), or compute it before the call"
        )

    __float__ = __int__ = __index__ = __complex__ = item = _number

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _needs_elements(
            "this call",
            "use wgpool's functions, or return the array and go on outside. "
            "Pass a footprint as a list, or make it inside the function",
        )

    numpy = __array__

    def __repr__(self) -> str:
        return f"<traced array {self.shape} {self.dtype}>"


def _method(name: str) -> Callable[..., Any]:
    return lambda a, *args, **kwargs: getattr(a, name)(*args, **kwargs)


def _traced(function: Callable[..., Value], *operands: Any) -> Traced:
    trace = trace_of(operands)
    assert trace
    return trace.apply(function, operands)[0]


def _where(condition: Any, *choices: Any) -> Traced:
    if len(choices) != 2:
        raise _needs_elements("numpy.where of one argument", "return the mask, and find its indices outside")
    return _traced(partial(elementwise.apply, "where"), condition, *choices)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Traced:
    bounds = min if a_min is None else a_min, max if a_max is None else a_max
    return _traced(partial(elementwise.apply, "clip"), a, *bounds)


def _join(join: Callable[[Sequence[Value], Any], Value]) -> Callable[..., Traced]:
    return lambda arrays, axis=0: _traced(lambda *values: join(values, axis), *arrays)


NUMPY_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): _method(name) for name in ("sum", "mean", "min", "max", "var", "std", "any", "all", "copy")},
    np.argmin: _method("argmin"),
    np.argmax: _method("argmax"),
    np.amin: _method("min"),
    np.amax: _method("max"),
    np.transpose: lambda a, axes=None: a.T if axes is None else a.transpose(axes),
    np.reshape: lambda a, shape: a.reshape(shape),
    np.where: _where,
    np.clip: _clip,
    np.concatenate: _join(indexing.concatenate),
    np.stack: _join(indexing.stack),
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
}
