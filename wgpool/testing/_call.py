"""One call of one function, and the judging of its result."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import reference
from .._form import NDArray

# What wgpool promises for a sum, as a share of the magnitudes in its window.
TOLERANCES = {2: 1e-5, 4: 1e-5, 8: 1e-13}
# A power and a root each cost a few roundings more.
NORM_TOLERANCES = {2: 2e-5, 4: 2e-5, 8: 1e-12}


@dataclass(frozen=True, repr=False)
class Call:
    """Arguments for the wgpool function called `name`. `call(fn)` applies any function to copies of them."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)

    def __call__(self, fn: Callable[..., Any]) -> Any:
        return fn(*_mapped(self.args, _copy), **self.kwargs)

    def expected(self) -> Any:
        """The result of `wgpool.reference`."""
        return self(operator.attrgetter(self.name)(reference))

    def verify(self, result: Any) -> None:
        """Raises AssertionError unless `result` is the expected one: exactly, or for float sums as promised."""
        expected = self.expected()
        several = isinstance(expected, tuple | list)
        if several and not (isinstance(result, tuple | list) and len(result) == len(expected)):
            raise AssertionError(f"expected {len(expected)} results, got {type(result).__name__}")
        for i, (got, want) in enumerate(zip(result, expected, strict=True) if several else [(result, expected)]):
            if want.dtype.kind != "f" or not self._adds():
                assert_same(got, want)
            elif "lp" in self._what():
                assert_close(got, want, finite_magnitudes(want), NORM_TOLERANCES[want.itemsize])
            else:
                magnitudes, ones = (self._on(values, i) for values in (finite_magnitudes, np.ones_like))
                cells = max(x.size for x in _arrays(self.args))
                if "uniform" in self.name:  # its window may be larger than the array
                    cells = max(cells, int(np.max(self.args[1:2] or self.kwargs.get("size", 3))) ** self.args[0].ndim)
                assert_close(got, want, magnitudes, TOLERANCES[want.itemsize], ones, cells)

    def _what(self) -> str:
        words = [each for each in (*self.args, self.kwargs.get("op")) if isinstance(each, str)]
        return " ".join([self.name, *words, "avg" * self.kwargs.get("pooling_type", 0)]).lower()

    def _adds(self) -> bool:
        default_mean = self.name in ("downsample", "pyramid") and " " not in self._what().strip()
        return default_mean or bool(re.search(r"avg|average|mean|sum|lp|uniform|_back| median", self._what()))

    def _on(self, values: Callable[[NDArray], NDArray], i: int) -> NDArray:
        """The same sums, over other values."""
        x = _arrays(self.args)[0]
        args = _mapped(self.args, lambda each: values(each.astype(np.float64)) if each is x else each)
        kwargs = {name: abs(value) if name == "cval" else value for name, value in self.kwargs.items()}
        result = replace(self, args=args, kwargs=kwargs).expected()
        return np.abs(result[i] if isinstance(result, tuple | list) else result)  # type: ignore[no-any-return]

    def source(self, function: str | None = None) -> str:
        """Python for this call of `function`, given `import numpy as np`."""
        parts = [*map(_literal, self.args), *(f"{name}={_literal(value)}" for name, value in self.kwargs.items())]
        return f"{function or 'wgpool.' + self.name}({', '.join(parts)})"

    def __repr__(self) -> str:
        return self.source()


def assert_same(got: Any, want: NDArray) -> None:
    got = _comparable(got, want)
    _report(got, want, (got == want) | ((got != got) & (want != want)))


def assert_close(got: Any, want: NDArray, magnitudes: Any, tolerance: float, ones: Any = 0, cells: int = 1) -> None:
    """Within `tolerance` of `magnitudes`, which leave out NaN and infinities, plus one rounding for float16.

    `ones` is the result for an input of ones: each cell may be flushed to zero if it is subnormal.
    `cells` is at least the size of a window, whose magnitudes may overflow the accumulator.
    """
    got, work = _comparable(got, want), np.finfo(np.float64 if want.itemsize == 8 else np.float32)
    with np.errstate(all="ignore"):
        found, wanted, magnitudes = (np.asarray(each, np.longdouble) for each in (got, want, magnitudes))
        allowed = tolerance * magnitudes + work.tiny * (2 + np.nan_to_num(np.asarray(ones, np.longdouble)))
        if want.itemsize == 2:
            allowed += np.spacing(np.minimum(np.abs(want), np.float16(60000)))
            # Rounding may end on either side of the overflow threshold.
            found, wanted = (
                np.where(magnitudes > 65500, np.clip(each, -65536, 65536), each) for each in (found, wanted)
            )
        right = (got == want) | (np.isnan(got) & np.isnan(want))
        right |= np.isfinite(wanted) & np.isfinite(found) & (np.abs(found - wanted) <= allowed)
        right |= ~np.isfinite(got) & (magnitudes * cells > work.max)
    _report(got, want, right)


def finite_magnitudes(x: NDArray) -> NDArray:
    return np.where(np.isfinite(x), np.abs(x), 0)


def _comparable(got: Any, want: NDArray) -> NDArray:
    found: NDArray = np.asarray(got)
    if found.shape != want.shape or found.dtype.newbyteorder("=") != want.dtype.newbyteorder("="):
        raise AssertionError(f"expected {want.dtype} of shape {want.shape}, got {found.dtype} of shape {found.shape}")
    return found


def _report(got: NDArray, want: NDArray, right: Any) -> None:
    if not np.all(right):
        at = tuple(map(int, np.unravel_index(np.argmin(right), want.shape)))
        wrong = want.size - np.count_nonzero(right)
        raise AssertionError(f"{wrong} of {want.size} cells are wrong; at {at} expected {want[at]!s}, got {got[at]!s}")


def _mapped(value: Any, change: Callable[[NDArray], Any]) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(_mapped(each, change) for each in value)
    return change(value) if isinstance(value, np.ndarray) else value


def _arrays(args: Any) -> list[NDArray]:
    found: list[NDArray] = []
    _mapped(args, found.append)
    return found


def _copy(x: NDArray) -> NDArray:
    """A copy with the same strides."""
    if not isinstance(x.base, np.ndarray) or not x.size or not x.base.flags.c_contiguous:
        return x.copy("K")
    return np.ndarray(x.shape, x.dtype, x.base.copy(), x.ctypes.data - x.base.ctypes.data, x.strides)


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if not isinstance(value, np.ndarray):
        return re.sub(r"\b(nan|inf)\b", r"np.\1", repr(value))
    if value.dtype.kind == "b" and value.view(np.uint8).max(initial=0) > 1:
        return f"{_literal(value.view(np.uint8))}.view(bool)"
    order = sorted(range(value.ndim), key=lambda axis: -abs(value.strides[axis]))
    if value.flags.c_contiguous or not value.transpose(order).flags.c_contiguous:
        order = list(range(value.ndim))
    laid = value.transpose(order)
    dtype = repr(value.dtype.name if value.dtype.isnative else value.dtype.str)
    if value.size and len(set(map(repr, value.ravel().tolist()))) == 1:
        text = f"np.full({laid.shape}, {_literal(value.flat[0].item())}, {dtype})"
    else:
        text = f"np.array({_literal(laid.tolist())}, {dtype})" if value.size else f"np.zeros({laid.shape}, {dtype})"
    return text if order == sorted(order) else f"{text}.transpose({np.argsort(order).tolist()})"
