"""One call of one function, and the judging of its result."""

import importlib
import operator
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import _api, compat, ndimage  # noqa: F401 (importing these registers their operations)
from .._execute.mode import changed, mode
from .._form import NDArray, kind_of
from .._frontend.operation import OPERATIONS as OPERATIONS
from .._ir import EXACT, SUM
from .._primitives.window.windowed import Windowed
from ..reference._missing import is_nodata
from . import _compare
from ._compare import assert_close, assert_rounded, assert_same, assert_sums, finite_magnitudes, share
from ._literal import literal


def function(name: str) -> Callable[..., Any]:
    return operator.attrgetter(name)(importlib.import_module("wgpool"))  # type: ignore[no-any-return]


def operation_name(fn: Callable[..., Any] | str) -> str | None:
    return next((name for name, own in OPERATIONS.items() if fn in (name, function(name), own.reference())), None)


def name_of(fn: Callable[..., Any] | str) -> str:
    if name := operation_name(fn):
        return name
    raise ValueError(f"wgpool.testing: {fn!r} is none of wgpool's operations: {', '.join(OPERATIONS)}")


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
            if isinstance(want, int):  # a count
                got, want = np.int64(got), np.array(want, np.int64)
            if accuracy != EXACT and _can_be_missing(self):
                got, want = _compare.before_stepping(got, want, self.kwargs.get("nodata"))
            if self.kwargs.get("q") is not None:
                self._verify_quantile(got, want, i)
            elif accuracy == EXACT or (kind_of(want.dtype) != "f" and not accuracy.through_floats):
                assert_same(got, want)
            elif kind_of(want.dtype) != "f":
                assert_rounded(got, want, accuracy.double)
            elif not accuracy.of_magnitudes:
                assert_close(got, want, finite_magnitudes(want), share(accuracy, want), accuracy.flushed)
            else:
                magnitudes, ones = (self._on(values, i) for values in (finite_magnitudes, np.ones_like))
                graph = operation.graph(self.args, self.kwargs)
                taps = [node.window.taps for node, _, _ in graph.steps if isinstance(node, Windowed)]
                elements = max(*(form.size for form in graph.forms), *taps)
                reach = magnitudes.astype(np.longdouble) * elements
                assert_close(got, want, magnitudes, share(accuracy, want), ones, reach)

    def _verify_quantile(self, got: Any, want: NDArray, i: int) -> None:
        """A quantile is a weighted sum of two elements. Their parts above and below 0 keep their order and weights."""
        q, most = self.kwargs["q"], np.finfo(np.float64).max / 2
        above = self._on(lambda x: np.clip(x, 0, most), i, dtype=np.float64)
        below = self._on(lambda x: np.clip(-x, 0, most), i, dtype=np.float64, q=1 - q)
        if kind_of(want.dtype) == "f":
            assert_close(got, want, above + below, share(SUM, want), 1, 0)
            return
        # An integer is rounded from a float, so a quantile that lies next to a half may go either way.
        got, error = _compare.comparable(got, want), SUM.double * (above + below)
        distance = np.abs(got.astype(np.float64) - (above - below))
        _compare.report(got, want, (got == want) | (distance <= 0.5 + error))

    def _on(self, values: Callable[[NDArray], NDArray], i: int, **changes: Any) -> NDArray:
        """The same sums, over other values. Those are never infinite, so an infinity can stand for `nodata`."""
        x, kwargs, nodata = _arrays(self.args)[0], self.kwargs | changes, self.kwargs.get("nodata")
        elements = np.where(is_nodata(x, nodata), np.inf, values(x.astype(np.float64)))
        if "cval" in kwargs:
            kwargs["cval"] = abs(values(np.asarray(kwargs["cval"])).item())
        if nodata is not None:
            kwargs["nodata"] = np.inf
            if "cval" in OPERATIONS[self.name].parameters and self.kwargs.get("cval", 0) == nodata:
                kwargs["cval"] = np.inf
        args = _mapped(self.args, lambda each: elements if each is x else each)
        result = replace(self, args=args, kwargs=kwargs).expected()
        found: NDArray = np.abs(result[i] if isinstance(result, tuple | list) else result)
        return found if nodata is None else finite_magnitudes(found)

    def source(self, function: str | None = None) -> str:
        """Python for this call of `function`, given `import numpy as np`."""
        parts = [*map(literal, self.args), *(f"{name}={literal(value)}" for name, value in self.kwargs.items())]
        return f"{function or 'wgpool.' + self.name}({', '.join(parts)})"

    def __repr__(self) -> str:
        return self.source()


def _can_be_missing(call: Call) -> bool:
    """Whether `nodata` is what a result of the call holds where it is missing, and only there."""
    return call.kwargs.get("min_count") != 0 and not np.ma.isMaskedArray(call.args[0])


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
