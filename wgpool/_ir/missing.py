"""Missing data: the elements that a window leaves out, and what it gives if too few are left."""

from typing import Any, NamedTuple

from .element_types import ElementType
from .window import Window


class Missing(NamedTuple):
    """What lies beyond a "skip" border is always left out."""

    nan: bool = False  # whether NaN is. If not, it counts as an element, and propagates.
    min_count: int = 1
    nodata: bytes = b""  # elements with these bits are left out, and if it is a float zero, both zeros
    empty: bytes = b""  # the result for fewer elements than `min_count`; by default NaN, or else 0
    beside: bytes = b""  # if given, it replaces the result of a window that has enough elements but would give `empty`
    # Whether the node has a second input that says what is missing. That of a `Reduce` is a mask, and that of a
    # `Select` has each window's count of the other elements.
    masked: bool = False
    border_masked: bool = False  # whether a `Reduce` with a mask leaves out its constant border

    def leaves_out(self, source: ElementType) -> bool:
        """Whether an element of this type, within the array, may be missing."""
        return bool(self.nodata or self.masked or (self.nan and source.kind == "f"))

    def may_have_too_few(self, source: ElementType, window: Window) -> bool:
        """False if every window is sure to have `min_count` elements."""
        if self.leaves_out(source) or window.has_cut_footprint:
            return self.min_count > 0
        if any(axis.is_cut_by_edge for axis in window.axes):
            return self.min_count > int(not any(axis.has_empty_window for axis in window.axes))
        return self.min_count > (window.taps if window.footprint is None else window.footprint.count(1))

    def params(self, source: ElementType, sink: ElementType) -> dict[str, Any]:
        """The members of `MissingParams` in window/common/missing.wgsl."""
        nodata = int.from_bytes(self.nodata, "little")
        empty = int.from_bytes(self.empty, "little") if self.empty or sink.kind != "f" else sink.bits(float("nan"))
        return {
            "nodata": nodata << source.junk_bits,
            "nodata_bits": _compared_bits(nodata, source),
            "empty": empty << sink.junk_bits,
            "empty_bits": _compared_bits(empty, sink),
            "beside": int.from_bytes(self.beside, "little") << sink.junk_bits,
            "min_count": min(self.min_count, 0xFFFFFFFF),
        }


def _compared_bits(value: int, element: ElementType) -> int:
    """The bits in which an element must agree with this value to equal it: all but the sign of a float zero."""
    sign = 1 << 8 * element.size - 1
    return (sign - 1 if element.kind == "f" and value in (0, sign) else 2 * sign - 1) << element.junk_bits
