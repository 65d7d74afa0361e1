"""The attributes and methods of an ndarray. Most hand themselves to numpy's function of the same name."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .._execute.views import whole
from .._form import supported
from .._primitives.copy.views import Bitcast
from .dispatch import TABLE, call, call_on_host
from .operators import Operators

Axes: TypeAlias = int | Sequence[int] | None


def _as_function(function: Any) -> Callable[..., Any]:
    def method(self: "NumpyLike", *args: Any, **kwargs: Any) -> Any:
        return call(function, self, (self, *args), kwargs)

    method.__name__, method.__doc__ = function.__name__, f"As `numpy.{function.__name__}`."
    return method


def _on_host(name: str) -> Callable[..., Any]:
    def method(self: "NumpyLike", *args: Any, **kwargs: Any) -> Any:
        return call_on_host(getattr(np.ndarray, name), (self[...], *args), kwargs)

    method.__name__, method.__doc__ = name, f"As `numpy.ndarray.{name}`, on a download."
    return method


class NumpyLike(Operators):
    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._form.nbytes

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return tuple(stride * self.itemsize for stride in (self._view or whole(self._form)).placed.strides)

    @property
    def flags(self) -> Any:
        """numpy's flags for such strides, to be read."""
        writable = not self._view or self._view.is_writable
        return np.lib.stride_tricks.as_strided(np.empty(0, self.dtype), self.shape, self.strides, False, writable).flags

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def real(self) -> Self:
        """A view of the real parts."""
        return TABLE[np.real](self)  # type: ignore[no-any-return]

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts. Those of a real array are zeros."""
        return TABLE[np.imag](self)  # type: ignore[no-any-return]

    @property
    def flat(self) -> Any:
        """numpy's iterator over a download, which cannot be assigned to."""
        return call_on_host(np.asarray, [self], {}).flat

    def item(self, *index: Any) -> Any:
        """One element as a Python number: the only one, that at a flat index, or that at an index for each axis."""
        key = index[0] if len(index) == 1 else index
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        if not index:
            return self.numpy().item()
        if not isinstance(key, tuple):
            key = np.unravel_index(range(self.size)[key], self.shape)
        if len(key) != self.ndim:
            raise ValueError("incorrect number of indices for array")
        return self[(*map(operator.index, key), ...)].item()

    def transpose(self, *axes: Axes) -> Self:
        """A view with the axes permuted, by default reversed."""
        return self._call(np.transpose, axes[0] if len(axes) == 1 else axes or None)

    def reshape(self, *shape: int | Sequence[int], order: str = "C", copy: bool | None = None) -> Self:
        """The same elements under another shape: a view if their strides allow it, and else a copy."""
        return TABLE[np.reshape](self, shape[0] if len(shape) == 1 else shape, order, copy=copy)  # type: ignore[no-any-return]

    def flatten(self, order: str = "C") -> Self:
        """A copy with one axis."""
        return self.copy(order).ravel(order)

    def ravel(self, order: str = "C") -> Self:
        """The elements along one axis: a view if they are contiguous in that order, and else a copy."""
        return self._call(np.ravel, order)

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """The same memory, as elements of another dtype. If they have another size, it is a read-only download."""
        sink = self.dtype if dtype is None else supported(dtype, complex=True)
        if sink.itemsize != self.itemsize:
            return call_on_host(np.ndarray.view, (self[...], sink), {})  # type: ignore[no-any-return]
        return self._viewed(Bitcast(sink))

    def copy(self, order: str = "C") -> Self:
        return self._call(np.copy, order)

    def astype(
        self, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Self:
        """The elements in another dtype, cast as numpy casts. NaN and infinities become the integer 0."""
        return self._call(np.ndarray.astype, dtype, order, casting, subok, copy)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, axis: int = -1, **options: Any) -> None:
        """Sorts a download, and writes that back."""
        self[...] = np.sort(self, axis, **options)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Self:
        return self._call(np.clip, min, max, out=out)

    def sum(self, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, **options: Any) -> Self:
        """The sum over some axes, by default all. Integers and bools widen to 64 bits."""
        return self._call(np.sum, axis, dtype, out=out, **options)

    def mean(self, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, **options: Any) -> Self:
        """The mean over some axes, by default all. Integers and bools give float64."""
        return self._call(np.mean, axis, dtype, out=out, **options)

    def var(self, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, **options: Any) -> Self:
        """The squared deviations from the mean, summed and divided by their number less `ddof`."""
        return self._call(np.var, axis, dtype, out=out, **options)

    def std(self, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, **options: Any) -> Self:
        """The square root of `var`."""
        return self._call(np.std, axis, dtype, out=out, **options)

    def min(self, axis: Axes = None, out: Any = None, **options: Any) -> Self:
        """The least element over some axes, by default all; NaN if there is one."""
        return self._call(np.min, axis, out=out, **options)

    def max(self, axis: Axes = None, out: Any = None, **options: Any) -> Self:
        """The greatest element over some axes, by default all; NaN if there is one."""
        return self._call(np.max, axis, out=out, **options)

    def any(self, axis: Axes = None, out: Any = None, **options: Any) -> Self:
        """Whether any element is not zero, over some axes or by default all."""
        return self._call(np.any, axis, out=out, **options)

    def all(self, axis: Axes = None, out: Any = None, **options: Any) -> Self:
        """Whether no element is zero, over some axes or by default all."""
        return self._call(np.all, axis, out=out, **options)

    def argmax(self, axis: int | None = None, out: Any = None, **options: Any) -> Self:
        """The int64 index of the first maximum or NaN along an axis, by default in the flattened array."""
        return self._call(np.argmax, axis, out=out, **options)

    def argmin(self, axis: int | None = None, out: Any = None, **options: Any) -> Self:
        """The int64 index of the first minimum or NaN along an axis, by default in the flattened array."""
        return self._call(np.argmin, axis, out=out, **options)

    def _call(self, function: Any, *args: Any, **kwargs: Any) -> Self:
        return call(function, self, (self, *args), kwargs)  # type: ignore[no-any-return]

    def conj(self) -> Self:
        return np.conjugate(self) if self.dtype.kind == "c" else self  # type: ignore[return-value]

    conjugate = conj
    cumsum, nonzero, repeat, round = map(_as_function, (np.cumsum, np.nonzero, np.repeat, np.round))
    searchsorted, squeeze, swapaxes, take = map(_as_function, (np.searchsorted, np.squeeze, np.swapaxes, np.take))
    argsort, cumprod, diagonal, dot, prod = map(_on_host, ("argsort", "cumprod", "diagonal", "dot", "prod"))
    tobytes, tolist, trace = map(_on_host, ("tobytes", "tolist", "trace"))
