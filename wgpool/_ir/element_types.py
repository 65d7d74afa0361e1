"""The table of element types."""

from typing import NamedTuple

import numpy as np

from .._form import DType


class ElementType(NamedTuple):
    """An element type. Shaders hold its bits in 32-bit words, and one narrower than a word in the word's high end."""

    name: str  # numpy's, or ml_dtypes'
    kind: str  # b, u, i, f or c
    size: int  # in bytes
    mantissa: int = 0  # these are the bits of a float, or of each part of a complex number
    exponent: int = 0

    @staticmethod
    def of(dtype: DType) -> "ElementType":
        return ELEMENT_TYPES[dtype.name]

    @property
    def dtype(self) -> DType:
        return np.dtype(self.name)

    @property
    def words(self) -> int:
        return max(1, self.size // 4)

    @property
    def wgsl(self) -> str:
        return "u32" if self.words == 1 else f"vec{self.words}<u32>"

    @property
    def junk_bits(self) -> int:
        """The bits below a narrow element in its word, which hold junk."""
        return max(0, 32 - 8 * self.size)

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest integer or bool."""
        bits = 1 if self.kind == "b" else 8 * self.size - (self.kind == "i")
        return -1 << bits if self.kind == "i" else 0, (1 << bits) - 1

    @property
    def infinity(self) -> int:
        """The bits of a float's positive infinity."""
        return (1 << self.exponent) - 1 << self.mantissa

    @property
    def epsilon(self) -> float:
        """The step from 1 to the next float."""
        return 2.0**-self.mantissa

    @property
    def least_normal(self) -> float:
        return 2.0 ** (2 - (1 << self.exponent - 1))

    @property
    def greatest(self) -> float:
        """The greatest finite float."""
        return (2 - self.epsilon) * (2 / self.least_normal)

    def literal(self, bits: int) -> str:
        """WGSL for the element with these bits."""
        words = [f"{(bits << self.junk_bits >> 32 * i) & 0xFFFFFFFF:#x}u" for i in range(self.words)]
        return words[0] if self.words == 1 else f"{self.wgsl}({', '.join(words)})"

    def bits(self, value: float) -> int:
        """The bits of the nearest float of this type."""
        with np.errstate(over="ignore"):
            return int(np.array(value, self.name).view(f"u{self.size}"))


def integer(size: int, signed: bool = False) -> ElementType:
    """Besides numpy's sizes there is one of 16 bytes, for accumulators."""
    return ElementType(f"{'int' if signed else 'uint'}{8 * size}", "i" if signed else "u", size)


ELEMENT_TYPES = {
    element.name: element
    for element in (
        ElementType("bool", "b", 1),
        *(integer(size, signed) for size in (1, 2, 4, 8) for signed in (False, True)),
        ElementType("float16", "f", 2, 10, 5),
        ElementType("bfloat16", "f", 2, 7, 8),
        ElementType("float32", "f", 4, 23, 8),
        ElementType("float64", "f", 8, 52, 11),
        ElementType("complex64", "c", 8, 23, 8),
        ElementType("complex128", "c", 16, 52, 11),
    )
}
U32, U64, I32, I64 = ELEMENT_TYPES["uint32"], ELEMENT_TYPES["uint64"], ELEMENT_TYPES["int32"], ELEMENT_TYPES["int64"]
F16, BF16, F32, F64 = (ELEMENT_TYPES[name] for name in ("float16", "bfloat16", "float32", "float64"))


def sum_type(source: ElementType, sink: ElementType, taps: int = 1, divides: bool = True) -> ElementType:
    """The narrowest type in which a sum of `taps` elements is exact or, for floats, accurate enough."""
    if "f" in (source.kind, sink.kind):
        # A float that is cast to an integer must be right to the unit.
        wide = F64 in (source, sink) or (source.kind == "f" and sink.kind != "f")
        return F64 if wide else F32
    bits = 8 * source.size + taps.bit_length()
    return integer(4 if bits < 32 else 8 if bits < 64 or not divides else 16, source.kind == "i")
