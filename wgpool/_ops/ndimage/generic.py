"""The filters that take their derivatives from a caller's function of whole arrays."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._execute.operands import operand
from ..._form import DType, NDArray
from ..._frontend.arguments import Ints
from ..._frontend.core import ArrayCore
from ..._frontend.operation import Operation, Request
from ..._frontend.symbolic import Symbolic
from ..._ir import Value
from ..._store import as_store
from .complex_input import any_dtype
from .convention import chosen_axes, each
from .record import Filter, Modes, scipy_filter, scipys_errors
from .sums import converted, magnitude, total

Join = Callable[[Sequence[Value], DType], Value]


def _derivatives(x: Any, like: Value, *arguments: Any) -> tuple[list[Any], DType]:
    """Calls the function on `x` for each axis. `like` has the shape and the dtype of `x`."""
    function, output, mode, cval, extra_arguments, extra_keywords, axes = arguments
    if not callable(function):
        raise TypeError(f"the derivative must be a function, not {function!r}")
    with scipys_errors():
        chosen, dtype = chosen_axes(like, axes), any_dtype(like, output)
        modes = each("mode", mode, len(chosen))
    found = [
        function(x, axis, dtype, own_mode, cval, *extra_arguments, **(extra_keywords or {}))
        for axis, own_mode in zip(chosen, modes, strict=True)
    ]
    if any(term is None for term in found):
        raise TypeError("the derivative must return its result; the output that it is given is a dtype")
    return found, dtype


def _joined(join: Join, terms: Sequence[Value], shape: tuple[int, ...], dtype: DType) -> Value:
    for term in terms:
        if term.shape != shape:
            raise ValueError(f"the derivative gave shape {term.shape} for an input of shape {shape}")
        if term.dtype.kind == "c" and dtype.kind != "c":
            raise TypeError(f"the derivative gave {term.dtype} where {dtype} was asked for")
    return join([term if term.dtype == dtype else converted(term, dtype) for term in terms], dtype)


def _traced(join: Join, input: Value, *arguments: Any) -> Value:
    """The whole call as one graph. The function is given a stand-in without elements."""
    found, dtype = _derivatives(x := Symbolic(input), input, *arguments)
    terms = [x._adopt(term).value for term in found]
    return _joined(join, terms, input.shape, dtype) if terms else converted(input, dtype)


class _Joining(Filter):
    """The last step alone. Its arrays are the derivatives, and it is not a public operation."""

    def define(self, arrays: Sequence[NDArray], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.reference()(arrays[0], lambda x, axis, *_: arrays[axis], kwargs["dtype"], axes=range(len(arrays)))


@dataclass(eq=False)
class _Generic(Filter):
    """Gives the function the caller's own array, unless that must stream. Only then is the function traced."""

    takes_complex: bool = True
    join: Join = total

    def __post_init__(self) -> None:
        super().__post_init__()

        def translate(*terms: Value, shape: tuple[int, ...], dtype: DType) -> Value:
            return _joined(self.join, terms, shape, dtype)

        self._joining: Operation = _Joining(self.name, translate, takes_complex=True)
        self._signature = inspect.signature(self.translate)

    def run(self, *fields: Any, **named: Any) -> list[Any]:
        (x,), args, kwargs, device, out, stream = request = Request(*fields, **named)
        if not (as_store(x) or isinstance(x, np.memmap) or (stream and stream.budget)):
            x, form = (x, x._form) if isinstance(x, ArrayCore) else operand(x)
            bound = self._signature.bind(x, *args, **kwargs)
            bound.apply_defaults()
            terms, dtype = _derivatives(x, Value.input(form), *bound.args[1:], bound.kwargs["axes"])
            if terms:
                return self._joining.run(terms, (), {"shape": form.shape, "dtype": dtype}, device, out, stream)
        return super().run(*request)


@scipy_filter(kind=_Generic, join=total)
def generic_laplace(
    input: Value,
    derivative2: Callable[..., Any],
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Ints | None = None,
) -> Value:
    """The sum of the second derivatives that a function gives along each of `axes`. See `maximum_filter`.

    It is called as `derivative2(input, axis, dtype, mode, cval, *extra_arguments, **extra_keywords)`, and returns
    an array. It is given the kind of array that you pass, so for a numpy array it may be any numpy code. For a memory
    map or a store, or with a `memory_budget`, it is given a stand-in that cannot give its elements.
    """
    return _traced(total, input, derivative2, output, mode, cval, extra_arguments, extra_keywords, axes)


@scipy_filter(kind=_Generic, join=magnitude)
def generic_gradient_magnitude(
    input: Value,
    derivative: Callable[..., Any],
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Ints | None = None,
) -> Value:
    """The length of the vector of first derivatives that a function gives, such as `sobel`. See `generic_laplace`."""
    return _traced(magnitude, input, derivative, output, mode, cval, extra_arguments, extra_keywords, axes)
