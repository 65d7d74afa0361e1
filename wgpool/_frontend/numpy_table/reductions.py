"""numpy's reductions and running reductions, and their forms that leave out NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._form import DType, is_real, kind_of, supported
from ..._ir import ElementType, Value
from ..._primitives.arg_extreme import arg_extreme
from ..._primitives.check import Check
from ..._primitives.copy.indexing import axis_number, axis_numbers
from ..._primitives.copy.reshaping import reshape
from ..._primitives.map.node import as_dtype
from ..._primitives.scan import scan
from ..._primitives.window.aggregates import aggregate
from ..._primitives.window.statistics import STATISTICS
from ..arguments import flag
from ..core import compute
from ..dispatch import TABLE, implements
from ..symbolic import composed


def reduced_axes(x: Any, axis: Any) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else axis_numbers(axis, x.ndim)


def _aggregate(x: Any, op: str, axis: Any, dtype: Any, keepdims: Any, ddof: Any = 0, omits: bool = False) -> Any:
    if type(ddof) is not int and not is_real(ddof):
        raise TypeError(f"ddof must be a number, not {ddof!r}")
    axes, kept, sink = reduced_axes(x, axis), flag("keepdims", keepdims), None if dtype is None else supported(dtype)
    if omits and kind_of(x.dtype) == "f":
        return _without_nan(x, op=op, axes=axes, keepdims=kept, dtype=sink, ddof=ddof)
    return compute(op, aggregate, x, op=op, axes=axes, keepdims=kept, dtype=sink, ddof=float(ddof))


def _total(op: str, omits: bool) -> Callable[..., Any]:
    return lambda a, axis=None, dtype=None, *, keepdims=False: _aggregate(a, op, axis, dtype, keepdims, 0, omits)


def _spread(op: str, omits: bool) -> Callable[..., Any]:
    return lambda a, axis=None, dtype=None, *, ddof=0, keepdims=False: _aggregate(
        a, op, axis, dtype, keepdims, ddof, omits
    )


def _pick(op: str, omits: bool) -> Callable[..., Any]:
    return lambda a, axis=None, *, keepdims=False: _aggregate(a, op, axis, None, keepdims, 0, omits)


def _place(op: str, omits: bool) -> Callable[..., Any]:
    def function(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        number = None if axis is None else axis_number(axis, a.ndim)
        settings = {"least": op == "argmin", "axis": number, "keepdims": flag("keepdims", keepdims)}
        return _place_without_nan(a, **settings) if omits else compute(op, arg_extreme, a, **settings)

    return function


for _names, _made in ("sum mean", _total), ("var std", _spread), ("min max", _pick), ("argmin argmax", _place):
    TABLE.update(
        {getattr(np, "nan" * omits + op): _made(op, omits) for op in _names.split() for omits in (False, True)}
    )
TABLE.update({np.amin: TABLE[np.min], np.amax: TABLE[np.max], np.any: _pick("any", False), np.all: _pick("all", False)})


@composed
def _without_nan(x: Any, *, op: str, axes: tuple[int, ...], keepdims: bool, dtype: DType | None, ddof: float) -> Any:
    is_number, over = ~np.isnan(x), dict[str, Any](axis=axes, keepdims=True)
    if op in ("min", "max"):
        found = getattr(np.where(is_number, x, np.inf if op == "min" else -np.inf), op)(**over)
        result = np.where(is_number.any(**over), found, np.nan)
    elif op == "sum":
        result = np.where(is_number, x, 0).sum(dtype=dtype, **over)
    else:
        sink = x.dtype if dtype is None else dtype
        if kind_of(sink) != "f":
            raise TypeError(f"dtype must be a float, not {sink}")
        work, count = np.dtype("f8" if 8 in (x.itemsize, sink.itemsize) else "f4"), is_number.sum(**over)
        result = (np.where(is_number, x, 0).sum(dtype=work, **over) / count).astype(work)
        if op != "mean":
            # The mean of the deviations is what the rounding of the first mean lost.
            deviations = np.where(is_number, x - result, 0)
            squares = (deviations**2).sum(**over) - deviations.sum(**over) ** 2 / count
            variance = np.where(count > ddof, np.maximum(squares, 0) / (count - ddof), np.nan)
            result = variance if op == "var" else np.sqrt(variance)
        result = result.astype(sink)
    return result if keepdims else result.squeeze(axes)


def checked(x: Any, is_bad: Any, message: str, error: type[ValueError] = ValueError) -> Any:
    """`x`, which raises when it is read if any of some bools that broadcast to it is true."""
    if isinstance(x, np.ndarray):
        if is_bad.any():
            raise error(message)
        return x
    return compute("check", Check(message, error), x, np.broadcast_to(is_bad, x.shape))


@composed
def _place_without_nan(x: Any, *, least: bool, axis: int | None, keepdims: bool) -> Any:
    find, is_nan = np.argmin if least else np.argmax, np.isnan(x)
    if kind_of(x.dtype) != "f":
        return find(x, axis, keepdims=keepdims)
    found = find(np.where(is_nan, np.inf if least else -np.inf, x), axis, keepdims=keepdims)
    return checked(found, is_nan.all(axis, keepdims=keepdims), "All-NaN slice encountered")


@implements(np.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _range(a, axis=axis, keepdims=keepdims)


@composed
def _range(x: Any, **over: Any) -> Any:
    return x.max(**over) - x.min(**over)


@implements(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _true_count(a, axis=axis, keepdims=keepdims)


@composed
def _true_count(x: Any, **over: Any) -> Any:
    return x.astype(bool, copy=False).sum(**over)


def _running(x: Value, op: str, axis: int | None, dtype: DType | None) -> Value:
    source = ElementType.of(supported(x.dtype))
    if axis is None or not x.ndim:
        x = reshape(x, (x.form.size,))
    if dtype is None:
        dtype = STATISTICS["sum"].result(source).dtype if op == "sum" else x.dtype
    op = "max" if op == "sum" and dtype == np.bool_ else op
    # numpy casts each element first, which for a sum matters only if that can change it.
    x = x if op == "sum" and np.can_cast(x.dtype, dtype) else as_dtype(x, dtype)
    return scan(x, op, axis_number(axis or 0, x.ndim), dtype)


@implements(np.cumsum)
def _cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return compute("cumsum", _running, a, op="sum", axis=axis, dtype=None if dtype is None else supported(dtype))


@implements(np.nancumsum)
def _nancumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return _cumsum(np.where(np.isnan(a), a.dtype.type(0), a), axis, dtype)


def _enter_methods(ufunc: np.ufunc, op: str) -> None:
    @implements((ufunc, "reduce"))
    def reduce(array: Any, axis: Any = 0, dtype: Any = None, *, keepdims: bool = False) -> Any:
        x = array if op == "sum" or dtype is None else array.astype(dtype, copy=False)
        return _aggregate(x, op, axis if x.ndim else None, dtype if op == "sum" else None, keepdims)

    @implements((ufunc, "accumulate"))
    def accumulate(array: Any, axis: int = 0, dtype: Any = None) -> Any:
        sink = None if dtype is None else supported(dtype)
        return compute("accumulate", _running, array, op=op, axis=axis_number(axis, array.ndim), dtype=sink)


_enter_methods(np.add, "sum")
_enter_methods(np.maximum, "max")
_enter_methods(np.minimum, "min")
