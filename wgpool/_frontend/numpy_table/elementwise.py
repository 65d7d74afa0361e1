"""numpy's element-wise functions that are not ufuncs, and those that copy or fill an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import HostOnlyError
from ..._form import DType, checked_shape, is_scalar, kind_of, supported
from ..._ir import ElementType, Value
from ..._primitives.copy.nodes import Reorder, in_order
from ..._primitives.map.elementwise import filled
from ..._primitives.map.node import cast
from ..arguments import choice, integer
from ..core import ArrayCore, compute, leader_of
from ..dispatch import delivered, implements
from ..symbolic import composed
from .ufuncs import SHADER


def memory_order(x: Any, order: str | None) -> tuple[int, ...]:
    """The axes, outermost first, for one of numpy's letters."""
    forward = tuple(range(x.ndim))
    letter = choice("order", (order or "K").upper(), "KACF")
    if letter == "K":
        return x._form.order  # type: ignore[no-any-return]
    return forward[::-1] if letter == "F" or (letter == "A" and x.flags.fnc) else forward


def _copied(x: Value, dtype: DType, order: tuple[int, ...]) -> Value:
    return Reorder(order)(x) if dtype == x.dtype else in_order(cast(x, supported(dtype)), order)


@implements(np.copy)
def _copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    result = compute("copy", _copied, a, dtype=a.dtype, order=memory_order(a, order))
    result._is_scalar = a._is_scalar
    return result


@implements(np.ndarray.astype)
def _astype(x: Any, dtype: Any, order: str, casting: Any, subok: bool, copy: bool) -> Any:
    sink, axes = supported(dtype, complex=True), memory_order(x, order)
    if casting != "unsafe" and not np.can_cast(x.dtype, sink, casting):
        raise TypeError(f"the casting rule {casting!r} does not let {x.dtype} become {sink}")
    if not copy and sink == x.dtype and (order == "K" or (axes == x._form.order and not x._view)):
        return x
    result = compute("astype", _copied, x, dtype=sink, order=axes)
    result._is_scalar = x._is_scalar
    return result


@implements(*filter(None, [getattr(np, "astype", None)]))
def _astype_function(x: Any, dtype: Any, /, *, copy: bool = True) -> Any:
    return x.astype(dtype, copy=copy)


@implements(np.copyto, takes_any=True)
def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, ArrayCore):
        raise HostOnlyError
    with dst._writing():
        source = dst._adopt(np.asarray(src, np.result_type(dst.dtype, src)) if is_scalar(src) else src)
        delivered(source, dst, casting, where, broadcasts=True)


def _filled(x: Value, element: bytes, dtype: DType, order: tuple[int, ...]) -> Value:
    return in_order(filled(x, np.frombuffer(element, dtype)[0]), order)


@implements(np.full_like)
def _full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Any:
    sink, sizes = supported(a.dtype if dtype is None else dtype), a.shape if shape is None else checked_shape(shape)
    if not isinstance(fill_value, ArrayCore):
        fill_value = np.full(np.shape(fill_value), fill_value, sink)
    if sizes == a.shape and isinstance(fill_value, np.ndarray) and not fill_value.ndim:
        result = compute("fill", _filled, a, element=fill_value.tobytes(), dtype=sink, order=memory_order(a, order))
    else:
        spread = leader_of([a, fill_value])._adopt(fill_value)._broadcast(sizes)
        axes = memory_order(a if len(sizes) == a.ndim else spread, order)
        result = compute("fill", _copied, spread, dtype=sink, order=axes)
    result._is_scalar = False
    return result


@implements(np.zeros_like, np.empty_like)
def _zeros_like(a: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> Any:
    return _full_like(a, 0, dtype, order, subok, shape)


@implements(np.ones_like)
def _ones_like(a: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> Any:
    return _full_like(a, 1, dtype, order, subok, shape)


@implements(np.where, takes_any=True)
def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) == 1:
        raise ValueError("either both or neither of x and y should be given")
    return SHADER["where"](condition, *choices) if choices else np.nonzero(condition)


@implements(np.clip, takes_any=True)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    result = SHADER["clip"](a, min if a_min is None else a_min, max if a_max is None else a_max)
    return result if out is None else delivered(result, out)


@implements(np.select, takes_any=True)
def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("the lists of conditions and of choices must have one length, and not be empty")
    return _first_chosen(default, *condlist, *choicelist)


@composed
def _first_chosen(default: Any, *lists: Any) -> Any:
    conditions, choices = lists[: len(lists) // 2], lists[len(lists) // 2 :]
    if any(np.result_type(condition).kind != "b" for condition in conditions):
        raise TypeError("each condition must hold bools")
    dtype = np.result_type(default, *choices)
    result, *values = (x.astype(dtype) if isinstance(x, ArrayCore) else dtype.type(x) for x in (default, *choices))  # type: ignore[attr-defined]
    for condition, value in reversed(list(zip(conditions, values, strict=True))):
        result = np.where(condition, value, result)
    return result


@implements(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    return _rounded(a, decimals=integer("decimals", decimals))


@composed
def _rounded(x: Any, *, decimals: int) -> Any:
    if x.dtype.kind in "iu" and decimals >= 0:
        return x
    scale = 10.0 ** min(abs(decimals), 308)
    whole = np.rint(x) if not decimals else np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale
    return whole.astype(x.dtype) if x.dtype.kind in "iu" else whole


@implements(np.nan_to_num)
def _nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = _finite(x, nan, posinf, neginf)
    return result if copy or x._is_scalar else delivered(result, x)


@composed
def _finite(x: Any, nan: Any, high: Any, low: Any) -> Any:
    if kind_of(supported(x.dtype)) != "f":
        return x
    greatest = ElementType.of(x.dtype).greatest
    infinite = np.where(x > 0, greatest if high is None else high, -greatest if low is None else low)
    return np.where(np.isfinite(x), x, np.where(np.isnan(x), nan, infinite).astype(x.dtype))
