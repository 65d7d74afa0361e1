"""One call of one function, and the judging of its result."""

import inspect
import math
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._execute.mode import changed, mode
from .._form import DType, NDArray, kind_of
from .._ir.accuracy import EXACT, SUM, Accuracy
from .._ir.cells import Cell
from .._ir.nodes.windowed import Windowed
from ..reference._gaps import is_nodata
from ..reference.ndimage._sums import Sums
from ._operations import OPERATIONS

# The zeros of an array of up to so many cells are written out in a reproducer.
_MOST_SPELLED = 24
# Source text that needs no import before it.
_BFLOAT16 = "__import__('ml_dtypes').bfloat16"


@dataclass(frozen=True, repr=False)
class Call:
    """Arguments for the wgpool function called `name`. `call(fn)` applies any function to copies of them.

    A call that is `tuned` does so under `use_kernels("tuned")`, unless another family is being forced.
    """

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    tuned: bool = False

    def __call__(self, fn: Callable[..., Any]) -> Any:
        with self._kernels():
            return fn(*_mapped(self.args, _copy), **self.kwargs)

    def _kernels(self) -> AbstractContextManager[None]:
        family = mode.get().family
        return changed(family="tuned" if self.tuned and family == "auto" else family)

    def expected(self) -> Any:
        """The result of `wgpool.reference`."""
        return self(OPERATIONS[self.name].reference())

    def verify(self, result: Any) -> None:
        """Raises AssertionError unless `result` is the expected one: exactly, or for float sums as promised."""
        operation = OPERATIONS[self.name]
        if unrounded := getattr(operation.reference(), "_sums", None):
            assert_sums(result, self(unrounded), np.asarray(self.args[0]).dtype)
            return
        expected = self.expected()
        several, accuracy = isinstance(expected, tuple | list), operation.tolerance(self.args, self.kwargs)
        if several and not (isinstance(result, tuple | list) and len(result) == len(expected)):
            raise AssertionError(f"expected {len(expected)} results, got {type(result).__name__}")
        for i, (got, want) in enumerate(zip(result, expected, strict=True) if several else [(result, expected)]):
            if self.kwargs.get("q") is not None:
                self._verify_quantile(got, want, i)
            elif accuracy == EXACT or (kind_of(want.dtype) != "f" and not accuracy.through_floats):
                assert_same(got, want)
            elif kind_of(want.dtype) != "f":
                _assert_rounded(got, want, accuracy.double)
            elif not accuracy.of_magnitudes:
                assert_close(got, want, finite_magnitudes(want), share(accuracy, want), accuracy.flushed)
            else:
                magnitudes, ones = (self._on(values, i) for values in (finite_magnitudes, np.ones_like))
                graph = operation.graph(self.args, self.kwargs)
                taps = [node.window.taps for node, _, _ in graph.steps if isinstance(node, Windowed)]
                cells = max(*(form.size for form in graph.forms), *taps)
                assert_close(got, want, magnitudes, share(accuracy, want), ones, cells)

    def _verify_quantile(self, got: Any, want: NDArray, i: int) -> None:
        """It is a weighted sum of two cells. Their parts above and below 0 keep their order, and so their weights."""
        q, most = self.kwargs["q"], np.finfo(np.float64).max / 2
        above = self._on(lambda x: np.clip(x, 0, most), i, dtype=np.float64)
        below = self._on(lambda x: np.clip(-x, 0, most), i, dtype=np.float64, q=1 - q)
        if kind_of(want.dtype) == "f":
            assert_close(got, want, above + below, share(SUM, want), 1, 0)
            return
        # An integer is rounded from a float, so a quantile that lies next to a half may go either way.
        got, error = _comparable(got, want), SUM.double * (above + below)
        distance = np.abs(got.astype(np.float64) - (above - below))
        _report(got, want, (got == want) | (distance <= 0.5 + error))

    def _on(self, values: Callable[[NDArray], NDArray], i: int, **changes: Any) -> NDArray:
        """The same sums, over other values. Those are never infinite, so an infinity can stand for `nodata`."""
        x, kwargs, nodata = _arrays(self.args)[0], self.kwargs | changes, self.kwargs.get("nodata")
        cells = np.where(is_nodata(x, nodata), np.inf, values(x.astype(np.float64)))
        if "cval" in kwargs:
            kwargs["cval"] = abs(values(np.asarray(kwargs["cval"])).item())
        if nodata is not None:
            kwargs["nodata"] = np.inf
            if "cval" in OPERATIONS[self.name].parameters and self.kwargs.get("cval", 0) == nodata:
                kwargs["cval"] = np.inf
        args = _mapped(self.args, lambda each: cells if each is x else each)
        result = replace(self, args=args, kwargs=kwargs).expected()
        found: NDArray = np.abs(result[i] if isinstance(result, tuple | list) else result)
        return found if nodata is None else finite_magnitudes(found)

    def source(self, function: str | None = None) -> str:
        """Python for this call of `function`, given `import numpy as np`."""
        parts = [*map(literal, self.args), *(f"{name}={literal(value)}" for name, value in self.kwargs.items())]
        return f"{function or 'wgpool.' + self.name}({', '.join(parts)})"

    def __repr__(self) -> str:
        return self.source()


def assert_same(got: Any, want: NDArray) -> None:
    got = _comparable(got, want)
    _report(got, want, (got == want) | ((got != got) & (want != want)))


def share(accuracy: Accuracy, want: NDArray) -> float:
    return accuracy.double if want.itemsize == 8 else accuracy.single


def _assert_rounded(got: Any, want: NDArray, tolerance: float) -> None:
    """Integers that were rounded from a float64. Only the squares of large ones do not fit that exactly."""
    got, size = _comparable(got, want), np.abs(want.astype(np.float64))
    error = np.asarray(np.abs(got.astype(object) - want.astype(object)), np.float64)
    _report(got, want, error <= np.where(size > 1 << 20, np.ceil(tolerance * size), 0))


def assert_sums(got: Any, sums: Sums, source: DType) -> None:
    """A weighted filter: within a share of each window's sum of |weight x cell|, and then rounded once."""
    with np.errstate(all="ignore"):
        want = sums.rounded()
    got = _comparable(got, want)
    if kind_of(want.dtype) in "fc":
        for part in (np.real, np.imag)[: 1 + (want.dtype.kind == "c")]:
            # A pass may overflow although the weights of the next would have brought its sums back.
            room = math.ceil(2 / min(sums.gain or 1, 1))
            assert_close(part(got), part(want), sums.magnitudes, share(SUM, part(want)), sums.gain, room)
    elif kind_of(sums.values.dtype) != "f":
        assert_same(got, want)
    else:
        # Only integers of up to 16 bits may be summed in float32.
        single = source.kind != "f" and source.itemsize <= 2
        error = sums.magnitudes * (SUM.single if single else SUM.double)
        _assert_rounded_within(got, want, sums, error, 0.5 if sums.nearest else 2.0**-12 if single else 2.0**-20)


def _assert_rounded_within(got: NDArray, want: NDArray, sums: Sums, error: NDArray, nudge: float) -> None:
    """Each integer is what some sum within `error` of the true one gives, if it is nudged from 0 and truncated."""
    right = np.array(got == want)
    for at in map(tuple, np.argwhere(~right & np.isfinite(sums.values))):
        ends = [sums.values[at] + side * error[at] for side in (-1, 1)]
        # A sum that is to be truncated need not be nudged.
        ends = [end + np.copysign(each, end) for end in ends for each in (nudge, nudge * sums.nearest)]
        low, high = int(min(ends)), int(max(ends))
        if want.dtype.kind == "b":
            right[at] = (low, high) != (0, 0) if got[at] else low <= 0 <= high
        else:
            right[at] = (int(got[at]) - low) % (1 << 8 * want.itemsize) <= high - low
    _report(got, want, right)


def assert_close(got: Any, want: NDArray, magnitudes: Any, tolerance: float, ones: Any = 0, cells: int = 1) -> None:
    """Within `tolerance` of `magnitudes`, which leave out NaN and infinities, plus one rounding for a float of 16 bits.

    `ones` is the result for an input of ones: each cell may be flushed to zero if it is subnormal.
    `cells` is at least the size of a window, whose magnitudes may overflow the accumulator.
    """
    got, work = _comparable(got, want), np.finfo(np.float64 if want.itemsize == 8 else np.float32)
    with np.errstate(all="ignore"):
        found, wanted, magnitudes = (np.asarray(each, np.longdouble) for each in (got, want, magnitudes))
        allowed = tolerance * magnitudes + work.tiny * (2 + np.nan_to_num(np.asarray(ones, np.longdouble)))
        if want.itemsize == 2:
            cell = Cell.of(want.dtype)
            sizes = np.clip(np.abs(wanted), cell.least_normal, cell.greatest)
            allowed += np.ldexp(cell.epsilon / 2, np.frexp(sizes)[1])
            # Rounding may end on either side of the overflow threshold, so infinity counts as the next step.
            beyond = 4 / cell.least_normal
            found, wanted = (
                np.where(magnitudes >= cell.greatest, np.clip(each, -beyond, beyond), each) for each in (found, wanted)
            )
        right = (got == want) | (np.isnan(got) & np.isnan(want))
        right |= np.isfinite(wanted) & np.isfinite(found) & (np.abs(found - wanted) <= allowed)
        right |= ~np.isfinite(got) & (magnitudes * cells > work.max)
    _report(got, want, right)


def finite_magnitudes(x: NDArray) -> NDArray:
    return np.where(np.isfinite(x), np.abs(x), np.zeros((), np.real(x).dtype))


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
    if type(x) is not np.ndarray or not isinstance(x.base, np.ndarray) or not x.size or not x.base.flags.c_contiguous:
        return x.copy("K")
    return np.ndarray(x.shape, x.dtype, x.base.copy(), x.ctypes.data - x.base.ctypes.data, x.strides)


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if inspect.isfunction(value):
        return f"{value.__module__}.{value.__qualname__}"
    if not isinstance(value, np.ndarray):
        return re.sub(r"\b(nan|inf)\b", r"np.\1", repr(value))
    if value.dtype.kind == "b" and value.view(np.uint8).max(initial=0) > 1:
        return f"{literal(value.view(np.uint8))}.view(bool)"
    order = sorted(range(value.ndim), key=lambda axis: -abs(value.strides[axis]))
    if value.flags.c_contiguous or not value.transpose(order).flags.c_contiguous:
        order = list(range(value.ndim))
    laid = value.transpose(order)
    dtype = repr(value.dtype.name if value.dtype.isnative else value.dtype.str)
    if value.dtype.name == "bfloat16":
        if not value.dtype.isnative:
            return f"{literal(value.astype(value.dtype.type))}.astype(np.dtype({_BFLOAT16}).newbyteorder())"
        dtype = _BFLOAT16
    if value.size and len(set(map(repr, value.ravel().tolist()))) == 1:
        text = f"np.full({laid.shape}, {literal(value.flat[0].item())}, {dtype})"
    elif value.size > _MOST_SPELLED and (padded := _as_padded(laid)):
        text = padded
    else:
        text = f"np.array({literal(laid.tolist())}, {dtype})" if value.size else f"np.zeros({laid.shape}, {dtype})"
    return text if order == sorted(order) else f"{text}.transpose({np.argsort(order).tolist()})"


def _as_padded(x: NDArray) -> str | None:
    """Python for an array whose cells lie within a wide margin of zeros."""
    places = np.nonzero((x != 0) | np.signbit(x.real))
    box = tuple(slice(int(each.min()), int(each.max()) + 1) for each in places)
    if 2 * x[box].size > x.size:
        return None
    widths = [(cut.start, size - cut.stop) for cut, size in zip(box, x.shape, strict=True)]
    return f"np.pad({literal(x[box].copy())}, {widths})"
