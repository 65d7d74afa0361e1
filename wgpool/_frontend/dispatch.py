"""Sends a call of a numpy function to the table of those that stay on the device, or else downloads its arrays."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._errors import HostOnlyError
from .._form import is_scalar
from .callers import for_caller
from .core import ArrayCore, on_host

F = TypeVar("F", bound=Callable[..., Any])

# What stands for each function, ufunc, or pair of a ufunc and the name of its method. numpy_table/ fills it.
TABLE: dict[Any, Callable[..., Any]] = {}
# The functions whose first argument need not be an array of ours.
_TAKE_ANY: set[Any] = set()


def implements(*functions: Any, takes_any: bool = False) -> Callable[[F], F]:
    """Enters a function in the table. Unless it `takes_any`, its first argument is always an array of ours.

    It need not have `out`. A call with another parameter that it lacks runs on the host, as does one for which it
    raises `HostOnlyError`.
    """

    def enter(function: F) -> F:
        TABLE.update(dict.fromkeys(functions, function))
        _TAKE_ANY.update(functions if takes_any else ())
        return function

    return enter


def call(function: Any, own: ArrayCore, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`own` is one of the arrays among the arguments."""
    if (ours := TABLE.get(function)) is not None:
        out, options, given = kwargs.get("out"), kwargs, args
        if "out" in kwargs:
            options = {name: value for name, value in kwargs.items() if name != "out"}
        try:
            if args and not isinstance(args[0], ArrayCore) and function not in _TAKE_ANY:
                given = own._adopt_operand(np.asarray(args[0]) if is_scalar(args[0]) else args[0]), *args[1:]
            result = ours(*given, **options)
        except HostOnlyError:
            pass
        except TypeError:
            if _accepts(ours, args, options):
                raise
        else:
            return for_caller(result) if out is None else delivered(result, out[0] if type(out) is tuple else out)
    return call_on_host(getattr(*function) if type(function) is tuple else function, args, kwargs)


def _accepts(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def call_on_host(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The downloads are read-only, and so is any view of them that comes back, because a write there would be lost."""
    name = getattr(function, "__name__", "")
    if name == "at" and isinstance(args[0], ArrayCore):  # which heeds no such flag
        raise TypeError(
            "a ufunc's `at` cannot write into an Array; for sums by index, write numpy.bincount(i, weights)"
        )
    args, kwargs = on_host(list(args), writable=False), on_host(kwargs, writable=False)
    try:
        # Any array of ours that is still left lies in a container that numpy will convert.
        direct = hasattr(function, "_implementation") and not any(map(_overrides, [*args, *kwargs.values()]))
        return (function._implementation if direct else function)(*args, **kwargs)  # type: ignore[attr-defined]
    except ValueError as error:
        if "read-only" not in str(error) and "writ" not in str(error):
            raise
        raise TypeError(
            f"numpy's {name} runs on the host here, so it cannot write into an Array ({error}); "
            "let it write into y = x.numpy(), and then assign x[...] = y"
        ) from None


def _overrides(x: Any) -> bool:
    """Whether `x` is or holds another kind of array that takes numpy's functions over, such as Dask's."""
    if type(x) in (list, tuple):
        return any(map(_overrides, x))
    return type(x) is not np.ndarray and hasattr(x, "__array_function__")


def call_ufunc(ufunc: np.ufunc, *operands: Any) -> Any:
    try:
        return for_caller(TABLE[ufunc](*operands))
    except HostOnlyError:
        pass
    return ufunc(*on_host(operands))


def call_ufunc_with(
    ufunc: np.ufunc,
    operands: Sequence[Any],
    out: Sequence[Any] = (),
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    """`out` is empty, or has an array of ours or None for each result."""
    if dtype is not None:
        # numpy says in which dtypes it would compute, and refuses what the rule does not let it cast.
        ufunc(*(x if is_scalar(x) else np.empty(0, _dtype_of(x)) for x in operands), dtype=dtype, casting=casting)
        if np.dtype(dtype) != np.bool_ and ufunc is not np.ldexp:
            operands = [x.astype(dtype) if hasattr(x, "astype") else np.asarray(x, dtype) for x in operands]
    first = next((each for each in out if each is not None), None)
    if first is None:
        return call_ufunc(ufunc, *operands)
    with first._writing():
        found = call_ufunc(ufunc, *operands)
        pairs = zip(found if type(found) is tuple else [found], out, strict=True)
        results = [result if own is None else delivered(result, own, casting, where, True) for result, own in pairs]
    return tuple(results) if ufunc.nout > 1 else results[0]


def _dtype_of(x: Any) -> Any:
    return x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype


def delivered(result: Any, out: Any, casting: Any = "same_kind", where: Any = True, broadcasts: bool = False) -> Any:
    """`out`, once it holds the result."""
    if result.shape != out.shape and not (broadcasts and np.broadcast_shapes(result.shape, out.shape) == out.shape):
        raise ValueError(f"the result has shape {result.shape}, so it cannot be written into shape {out.shape}")
    if result.dtype != out.dtype and not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"the result is {result.dtype}, which the casting rule {casting!r} keeps out of {out.dtype}")
    if not isinstance(out, ArrayCore):
        out[...] = np.asarray(result)
    elif where is True:
        out._assign(result)
    else:
        if _dtype_of(where) != np.bool_:
            raise TypeError(f"where must hold bools, not {_dtype_of(where)}")
        out._assign(np.where(where, result.astype(out.dtype, copy=False), out))  # type: ignore[call-overload]
    return out
