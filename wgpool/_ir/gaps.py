"""Missing data: the cells that a window leaves out, and what it gives if too few are left."""

from typing import Any, NamedTuple

from .cells import Cell

# It marks missing cells among 64-bit integers, which have no wider type to offer a spare value. Its digits are those
# of the golden ratio, so no count, label or limit of a type is likely to equal it.
MARKER_64 = 0x1E3779B97F4A7C15


class Gaps(NamedTuple):
    """What lies beyond a "skip" border is always left out."""

    nan: bool = False  # whether NaN is. If not, it counts as a cell, and propagates.
    min_count: int = 1
    nodata: bytes = b""  # cells with these bits are left out, and if it is a float zero, both zeros
    empty: bytes = b""  # the result for fewer cells than `min_count`; by default NaN, or else 0

    def params(self, source: Cell, sink: Cell) -> dict[str, Any]:
        """The members of `GapParams` in common/gaps.wgsl."""
        nodata, sign = int.from_bytes(self.nodata, "little"), 1 << 8 * source.size - 1
        compared = sign - 1 if source.kind == "f" and nodata in (0, sign) else 2 * sign - 1
        empty = int.from_bytes(self.empty, "little") if self.empty or sink.kind != "f" else sink.bits(float("nan"))
        return {
            "nodata": nodata << source.spare,
            "compared": compared << source.spare,
            "empty": empty << sink.spare,
            "min_count": min(self.min_count, 0xFFFFFFFF),
        }
