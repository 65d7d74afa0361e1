"""Element types, as shaders see them."""

from typing import NamedTuple

import numpy as np

from .._form import DType


class Cell(NamedTuple):
    kind: str  # numpy's: b, u, i or f
    size: int  # bytes; 16 for the accumulators of 64-bit integer means

    @staticmethod
    def of(dtype: DType) -> "Cell":
        return Cell(dtype.kind, dtype.itemsize)

    @property
    def code(self) -> str:
        return f"{self.kind}{self.size}"

    @property
    def words(self) -> int:
        return max(1, self.size // 4)

    @property
    def wgsl(self) -> str:
        return "u32" if self.words == 1 else f"vec{self.words}<u32>"

    @property
    def spare(self) -> int:
        """The junk bits below a narrow cell, which shaders hold in the high end of a word."""
        return max(0, 32 - 8 * self.size)

    @property
    def mantissa(self) -> int:
        return {2: 10, 4: 23, 8: 52}[self.size]

    @property
    def exponent(self) -> int:
        return 8 * self.size - 1 - self.mantissa

    def literal(self, bits: int) -> str:
        """WGSL for the cell with these bits."""
        words = [f"{(bits << self.spare >> 32 * i) & 0xFFFFFFFF:#x}u" for i in range(self.words)]
        return words[0] if self.words == 1 else f"{self.wgsl}({', '.join(words)})"

    def encode(self, value: float) -> bytes:
        """`value` as shaders hold it, padded to 16 bytes."""
        if self.kind == "f":
            with np.errstate(over="ignore"):
                bits = int.from_bytes(np.array(value, f"<f{self.size}").tobytes(), "little")
        else:
            bits = int(value) % (1 << 8 * self.size)
        return (bits << self.spare).to_bytes(16, "little")


U32, I64, F32, F64 = Cell("u", 4), Cell("i", 8), Cell("f", 4), Cell("f", 8)


def accumulator(source: Cell, sink: Cell, taps: int, divides: bool) -> Cell:
    """The narrowest type in which a sum of `taps` cells is exact or, for floats, accurate enough."""
    if "f" in (source.kind, sink.kind):
        # A float cast to an integer must be right to the unit.
        wide = F64 in (source, sink) or (source.kind == "f" and sink.kind != "f")
        return F64 if wide else F32
    bits = 8 * source.size + taps.bit_length()
    size = 4 if bits < 32 else 8 if bits < 64 or not divides else 16
    return Cell("i" if source.kind == "i" else "u", size)
