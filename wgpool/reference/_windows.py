"""Windows as explicit tables of elements, and the reductions over them."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

NDArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]
R = TypeVar("R")


class Windows(NamedTuple):
    """Along one axis. Row j of `elements` lists the elements of window j, with -1 for a tap that is skipped."""

    elements: NDArray
    divisors: NDArray


Table: TypeAlias = Mapping[int, Windows]
# `vjp` listens here, and each reduction adds the function that gives its gradient.
tape: ContextVar[list[Callable[[NDArray], NDArray]] | None] = ContextVar("tape", default=None)


def record(backward: Callable[[NDArray], NDArray]) -> None:
    if (steps := tape.get()) is not None:
        steps.append(backward)


def definition(function: Callable[..., R]) -> Callable[..., R]:
    """Adds `out`, and lets the keywords that only concern a device pass."""

    @functools.wraps(function)
    def defined(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        for name in "device", "memory_budget", "progress":
            kwargs.pop(name, None)
        with np.errstate(all="ignore"):
            result = function(*args, **kwargs)
        if out is None:
            return result
        for sink, values in zip(out, result, strict=True) if isinstance(result, tuple | list) else [(out, result)]:
            sink[...] = values
        return out

    defined.__dict__["__signature__"] = inspect.signature(function)
    return defined


def array(x: Any) -> NDArray:
    """`x` with an ordinary dtype, and with 1 in the byte of each true bool."""
    elements = np.asarray(_without_mask(x))
    if elements.dtype.kind == "b":
        return np.asarray(elements.view(np.uint8) != 0)
    dtype = ordinary(elements.dtype)
    # The view is needed because `astype` does nothing between two names for one type.
    return elements.astype(dtype, copy=False).view(dtype)


def _without_mask(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return [item if isinstance(item, int | float) else _without_mask(item) for item in x]
    elements = np.asanyarray(x)
    if np.any(getattr(elements, "mask", False)):
        raise TypeError("masked elements cannot be left out here; fill them first")
    return elements


def ordinary(dtype: Any) -> np.dtype[Any]:
    """`dtype` in native byte order, and as `int64` and not, say, as C's `longlong`."""
    dtype = np.dtype(dtype).newbyteorder("=")
    return np.dtype(dtype.name) if dtype.kind in "iu" else dtype  # type: ignore[no-any-return]


def kind_of(dtype: Any) -> str:
    """numpy's letter for the kind of a dtype, but "f" for ml_dtypes' bfloat16 too."""
    return "f" if np.dtype(dtype).name == "bfloat16" else np.dtype(dtype).kind


def lowest(dtype: np.dtype[Any]) -> NDArray:
    """The least finite float. Its bits are one less than those of -inf."""
    bits = np.array([-np.inf], dtype).view(f"u{dtype.itemsize}")
    return np.asarray(bits - np.ones_like(bits)).view(dtype).reshape(())


def sum_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Integer sums have 64 bits, also where numpy's own have 32."""
    return dtype if kind_of(dtype) == "f" else np.dtype(np.uint64 if dtype.kind == "u" else np.int64)


def each(value: Any, n: int) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | range) or np.ndim(value) else [value]
    return values * n if len(values) == 1 else values


def sliding(
    size: int, count: int, window: int, stride: int, low: int, dilation: int = 1, counted: range | None = None
) -> Windows:
    """Each divisor is the number of taps whose position is in `counted`, by default the real elements."""
    at = np.arange(count, dtype=np.int64)[:, None] * stride - low + np.arange(window, dtype=np.int64) * dilation
    counted = range(size) if counted is None else counted
    return Windows(np.where((at >= 0) & (at < size), at, -1), ((at >= counted.start) & (at < counted.stop)).sum(1))


def bins(size: int, count: int) -> Windows:
    starts = np.array([j * size // count for j in range(count)], np.int64)
    stops = np.array([-(-(j + 1) * size // count) for j in range(count)], np.int64)
    at = starts[:, None] + np.arange(max(stops - starts, default=1))
    return Windows(np.where(at < stops[:, None], at, -1), stops - starts)


def pad_mode(name: str) -> str:
    """numpy's name for one of scipy's modes."""
    renamed = {"reflect": "symmetric", "nearest": "edge", "mirror": "reflect", "grid-mirror": "symmetric"}
    return renamed.get(name, name.removeprefix("grid-"))


def bordered(size: int, low: int, high: int, mode: str) -> NDArray:
    """The element that each place of a padded axis holds, in one of `numpy.pad`'s modes, or -1 for a constant.

    `numpy.pad` itself goes wrong before version 2 when a mirror is much longer than its axis.
    """
    at, elements = np.arange(-low, size + high, dtype=np.int64), np.arange(size, dtype=np.int64)
    if mode == "constant" or not size:
        return np.where((at >= 0) & (at < size), at, -1)
    if mode == "edge":
        return np.clip(at, 0, size - 1)
    back = {"wrap": elements[:0], "symmetric": elements[::-1], "reflect": elements[-2:0:-1]}[mode]
    period = np.concatenate([elements, back])
    return np.take(period, at % len(period))


def taken(x: NDArray, axis: int, elements: NDArray, outside: Any) -> NDArray:
    """`x` at `elements` along `axis`, with `outside` for each -1."""
    beyond = np.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), outside, x.dtype)
    return np.take(np.concatenate([x, beyond], axis) if (elements < 0).any() else x, elements, axis)


def fold(x: NDArray, table: Table, ufunc: np.ufunc, identity: Any) -> NDArray:
    for axis, (elements, _) in table.items():
        # A few taps at a time, so that overlapping windows do not multiply the memory.
        step = max(1, x.shape[axis] // max(len(elements), 1))
        total = np.full((*x.shape[:axis], len(elements), *x.shape[axis + 1 :]), identity, x.dtype)
        for tap in range(0, elements.shape[1], step):
            ufunc(total, ufunc.reduce(taken(x, axis, elements[:, tap : tap + step], identity), axis + 1), out=total)
        x = total
    return x


def worst(dtype: np.dtype[Any], op: str) -> Any:
    if dtype.kind == "b":
        return op == "min"
    low, high = (-np.inf, np.inf) if kind_of(dtype) == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low if op == "max" else high


def extreme(x: NDArray, table: Table, op: str) -> NDArray:
    if tape.get() is not None:
        record(lambda grad: routed(grad, locate(x, table, op), x.shape))
    return fold(x.copy(), table, np.maximum if op == "max" else np.minimum, worst(x.dtype, op))


def wide(x: NDArray, taps: int = 1 << 30) -> NDArray:
    """`x` in a type whose sums are exact, or as good as."""
    if kind_of(x.dtype) == "f":
        return x.astype(np.longdouble if x.itemsize == 8 else np.float64)
    return x.astype(np.int64 if x.itemsize < 8 and taps <= 1 << 30 else object)


def divisors(table: Table, ndim: int) -> NDArray:
    shaped = (np.expand_dims(w.divisors, [i for i in range(ndim) if i != axis]) for axis, w in table.items())
    return functools.reduce(np.multiply, shaped, np.ones((1,) * ndim, np.int64))


def total(x: NDArray, table: Table) -> NDArray:
    """The sums, in a wide type."""
    record(lambda grad: spread(grad, table, x.shape))
    return fold(wide(x), table, np.add, 0)


def narrowed(values: Any, dtype: Any) -> NDArray:
    """Integers wrap."""
    values = np.asarray(values)
    return np.asarray(values % (1 << 64), np.uint64).astype(dtype) if values.dtype == object else values.astype(dtype)


def quotient(sums: NDArray, by: Any, dtype: Any, rounding: str = "even") -> NDArray:
    if kind_of(dtype) == "f":
        return np.asarray(sums.astype(np.longdouble) / by).astype(dtype)
    if kind_of(sums.dtype) == "f":
        return np.asarray((np.rint if rounding == "even" else np.trunc)(sums / by)).astype(dtype)
    by = np.asarray(by).astype(sums.dtype)
    whole, rest = np.abs(sums) // np.abs(by), np.abs(sums) % np.abs(by)
    up = (2 * rest + whole % 2 > np.abs(by)) * (rounding == "even")
    return narrowed(np.asarray((whole + up) * np.sign(sums) * np.sign(by), sums.dtype), dtype)


def mean(x: NDArray, table: Table, divisor: int | None = None, dtype: Any = None) -> NDArray:
    sums, by = total(x, table), divisors(table, x.ndim) if divisor is None else divisor
    record(lambda grad: grad / by)
    return quotient(sums, by, dtype or x.dtype)


def squeezed(x: NDArray, axes: Iterable[int]) -> NDArray:
    record(lambda grad: grad.reshape(x.shape))
    return x.squeeze(tuple(axes))


def gathered(x: NDArray, table: Table, outside: Any) -> NDArray:
    """Each window's taps, in C order, along a new last axis."""
    taps = 1
    for done, axis in enumerate(sorted(table)):
        x = np.moveaxis(taken(x, axis, table[axis].elements, outside), axis + 1, -1)
        taps *= x.shape[-1]
        x = x.reshape(*x.shape[:-2], taps) if done else x
    return x if table else x[..., None]


def locate(x: NDArray, table: Table, op: str) -> NDArray:
    """The flat index in `x` of each window's last NaN, else of its first best element, else -1."""
    places = gathered(np.arange(x.size, dtype=np.int64).reshape(x.shape), table, -1)
    if not x.size or not places.size:
        return np.full(places.shape[:-1], -1, np.int64)
    values = gathered(x, table, worst(x.dtype, op))
    best = (values == getattr(values, op)(-1, keepdims=True)) & (places >= 0)
    nans = values != values
    tap = np.where(nans.any(-1), nans.shape[-1] - 1 - nans[..., ::-1].argmax(-1), best.argmax(-1))
    return np.take_along_axis(places, tap[..., None], -1)[..., 0]


def routed(grad: NDArray, places: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Adds each gradient at its flat index, unless that is -1."""
    sums = np.zeros(int(np.prod(shape)) + 1, grad.dtype)
    np.add.at(sums, places.ravel(), grad.ravel())
    return sums[:-1].reshape(shape)


def spread(grad: NDArray, table: Table, shape: tuple[int, ...]) -> NDArray:
    """Adds each window's gradient to all of its elements."""
    for axis, (elements, _) in table.items():
        grad = np.moveaxis(grad, axis, 0)
        sums = np.zeros((shape[axis] + 1, *grad.shape[1:]), grad.dtype)
        np.add.at(sums, elements, grad[:, None])
        grad = np.moveaxis(sums[:-1], 0, axis)
    return grad


def elements_and_mask(x: NDArray, table: Table) -> tuple[NDArray, NDArray]:
    """Each window's taps along a new last axis, and which of them are real elements."""
    return gathered(x, table, 0), gathered(np.ones(x.shape, bool), table, False)


def op_name(op: Any) -> str:
    if not isinstance(op, str):
        raise TypeError(
            f"numpy cannot run {op!r}; it needs a GPU adapter, or a function of one window's elements in its place"
        )
    return op
