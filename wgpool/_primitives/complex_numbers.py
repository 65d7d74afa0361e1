"""Takes a complex array apart into its real and imaginary parts, and puts one together."""

import numpy as np

from .._form import DType
from .._ir.graph import Value
from .copy import indexing
from .copy.complex_views import from_parts, parts
from .map.node import as_dtype


def part_dtype(dtype: DType) -> DType:
    return np.dtype(f"float{4 * dtype.itemsize}")


def split(z: Value) -> tuple[Value, Value]:
    return sides(parts(z))


def sides(pairs: Value) -> tuple[Value, Value]:
    """The two entries of the last axis."""
    return indexing.entry(pairs, 0), indexing.entry(pairs, 1)


def joined(real: Value, imaginary: Value, dtype: DType) -> Value:
    return from_parts(indexing.stack([as_dtype(part, part_dtype(dtype)) for part in (real, imaginary)], -1))
