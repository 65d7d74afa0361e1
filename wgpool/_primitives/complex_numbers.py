"""Takes a complex array apart into its real and imaginary parts, and puts one together."""

import numpy as np

from .._form import DType
from .._ir import Value
from .copy import indexing
from .copy.complex_views import view_as_complex, view_as_real
from .map.node import as_dtype


def part_dtype(dtype: DType) -> DType:
    return np.dtype(f"float{4 * dtype.itemsize}")


def split(z: Value) -> tuple[Value, Value]:
    return sides(view_as_real(z))


def sides(pairs: Value) -> tuple[Value, Value]:
    """The two entries of the last axis."""
    return indexing.entry(pairs, 0), indexing.entry(pairs, 1)


def joined(real: Value, imaginary: Value, dtype: DType) -> Value:
    return view_as_complex(indexing.stack([as_dtype(part, part_dtype(dtype)) for part in (real, imaginary)], -1))
