"""How an array lies in memory, on the host or on a device."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ._errors import HostOnlyError

T = TypeVar("T")
NDArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]

MAX_RANK = 32
FLOAT_NAMES = "float16, bfloat16, float32 or float64"

# C has several integer types of one size. numpy's dtypes for them are equal, so each finds the one that is named
# here. Zarr and PyTorch refuse the others, such as `longlong` on Linux.
_INTEGERS = "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"
_NAMES = "bool", *_INTEGERS, "float16", "float32", "float64", "complex64", "complex128"
_DTYPES = {np.dtype(name): np.dtype(name) for name in _NAMES}
_DTYPES |= {dtype.newbyteorder(): dtype for dtype in _DTYPES}
_SCALARS = int, float, complex, np.number, np.bool_


def supported(dtype: Any, complex: bool = False) -> DType:
    """`dtype` in native byte order, with numpy's ordinary scalar type. A complex one passes only if asked for."""
    native = _DTYPES.get(dtype := _named(dtype))
    if native is None and _is_bfloat16(dtype):
        native = np.dtype(dtype.type)
    if native is None:
        raise HostOnlyError(f"dtype {dtype} is not supported; use bool, an integer type, {FLOAT_NAMES}")
    if not complex and native.kind == "c":
        raise HostOnlyError(f"dtype {dtype} is not supported here; use real numbers, such as x.real and x.imag")
    return native


def kind_of(dtype: DType) -> str:
    """numpy's letter for the kind of a dtype, but "f" for bfloat16 too, which numpy takes for raw bytes."""
    return "f" if _is_bfloat16(dtype) else dtype.kind


def float_dtype(dtype: DType) -> DType:
    """The dtype of a mean or a deviation: floats keep theirs, and the others give float64."""
    return dtype if kind_of(dtype) == "f" else np.dtype(np.float64)


def is_scalar(x: Any) -> bool:
    """Whether `x` is one number, of Python's, numpy's or ml_dtypes'."""
    return isinstance(x, _SCALARS) or (isinstance(x, np.generic) and _is_bfloat16(x.dtype))


def is_real(x: Any) -> bool:
    """Whether `x` is a `numbers.Real`, or a bfloat16, which ml_dtypes does not register as one."""
    return isinstance(x, numbers.Real) or (isinstance(x, np.generic) and _is_bfloat16(x.dtype))


def _is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


def _named(dtype: Any) -> DType:
    """numpy knows the name "bfloat16" only once ml_dtypes has been imported."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError("dtype bfloat16 needs the package ml_dtypes: pip install 'wgpool[bfloat16]'") from None
        dtype = ml_dtypes.bfloat16
    found: DType = np.dtype(dtype)
    return found


class Form(NamedTuple):
    """A dense array whose axes lie in memory in `order`, outermost first."""

    shape: tuple[int, ...]
    dtype: DType
    order: tuple[int, ...]

    @staticmethod
    def of(shape: Sequence[int], dtype: DType, order: Sequence[int] | None = None) -> "Form":
        """C order, unless `order` is given and makes a difference."""
        long = [axis for axis in order or () if shape[axis] != 1]
        if order is None or long == sorted(long) or 0 in shape:
            order = range(len(shape))
        return Form(tuple(shape), dtype, tuple(order))

    @staticmethod
    def of_host(x: NDArray) -> "Form":
        """The memory order of `x` is kept if it is dense in that order."""
        dtype = supported(x.dtype, complex=True)
        if x.flags.c_contiguous:
            return Form(x.shape, dtype, tuple(range(x.ndim)))
        order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
        return Form.of(x.shape, dtype, order if x.transpose(order).flags.c_contiguous else None)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def in_c_order(self) -> bool:
        return self.order == tuple(range(self.ndim))

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        laid = dense_strides(self.laid_out(self.shape))
        return tuple(laid[self.order.index(axis)] for axis in range(self.ndim))

    def laid_out(self, per_axis: Sequence[T]) -> tuple[T, ...]:
        """Something given for each axis, rearranged into memory order."""
        return tuple(per_axis[axis] for axis in self.order)

    def lies_like(self, other: "Form") -> bool:
        """Whether an array of the same shape has its elements in the same places."""
        return self.order == other.order or all(
            a == b or n == 1 for a, b, n in zip(self.strides, other.strides, self.shape, strict=True)
        )

    def blocks(self, axes: Sequence[int], elements: int) -> dict[int, int]:
        """The length along each of these axes of a block of at most so many elements, which is long in memory."""
        lengths = {}
        for i in reversed(self.order):
            if i in axes:
                lengths[i] = max(1, min(self.shape[i], elements))
                elements //= lengths[i]
        return lengths

    def empty(self) -> NDArray:
        if self.in_c_order:
            return np.empty(self.shape, self.dtype)
        return np.empty(self.laid_out(self.shape), self.dtype).transpose(np.argsort(self.order))


def checked_shape(shape: Any, least: int = 0) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape)) if np.iterable(shape) else (operator.index(shape),)
    except TypeError:
        raise TypeError(f"shape must be an integer or a sequence of integers, not {shape!r}") from None
    if min(sizes, default=0) < least or len(sizes) > MAX_RANK:
        raise ValueError(f"shape must have at most {MAX_RANK} sizes, none negative, but is {sizes}")
    return sizes


def cubic_blocks(shape: Sequence[int], most: int, grain: Sequence[int] | None = None) -> tuple[int, ...]:
    """A block of at most so many elements with a small surface. Its sides are those of `grain` times powers of two."""
    sides = list(map(min, grain or [1] * len(shape), shape))
    while math.prod(sides) > max(most, 1):
        sides[sides.index(max(sides))] = (max(sides) + 1) // 2
    while short := [i for i in reversed(range(len(shape))) if sides[i] < shape[i]]:
        i = min(short, key=sides.__getitem__)
        if math.prod(sides) // sides[i] * min(2 * sides[i], shape[i]) > most:
            break
        sides[i] = min(2 * sides[i], shape[i])
    return tuple(sides)


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)
