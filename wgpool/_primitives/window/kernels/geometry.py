"""What window/common/geometry.wgsl is told of each axis: some of it is compiled in, and the rest is parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...._form import dense_strides
from ...._ir import PERIODIC, Axis, ElementType
from ...._program import ceil_div


class AxisVariant(NamedTuple):
    """Which of an axis's features a shader has code for."""

    border: str = "skip"
    many_periods: bool = False  # whether a periodic border reaches more than one length of the axis beyond it
    edge: str = "straight"  # the function that finds its windows
    dilated: bool = False
    parted: bool = False
    backward: bool = False
    counted: str = ""  # how elements are counted, if they are: in its "own" windows, or in "plain" or "general" others

    @staticmethod
    def of(axis: Axis, general: bool = False, beyond: int = 0) -> "AxisVariant":
        """A `general` variant serves many more axes, a little more slowly.

        `beyond` is how far past the last window a kernel needs to be given real elements, and not junk.
        """
        edge = "straight" if axis.den == 1 else "short" if (axis.count + 1) * axis.den <= 1 << 16 else "sloped"
        if not (other := axis.counted):
            counted = ""
        elif general or other.dilation > 1:
            counted = "general"
        elif axis.border == "skip" and _reach(other) == _reach(axis):
            counted = "own"
        else:
            counted = "general" if other.den > 1 else "plain"
        many_periods = axis.border in PERIODIC and (general or max(axis.overhang) + beyond >= axis.size)
        edge, dilated = "sloped" if general else edge, general or axis.dilation > 1
        tracked = axis.forward_first is not None
        return AxisVariant(axis.border, many_periods, edge, dilated, axis.span > 0, tracked, counted)


def _edge(num: int, offset: int, den: int) -> dict[str, int]:
    step, rest = divmod(num, den)
    base, phase = divmod(offset, den)
    exact = {"step": step, "base": base, "rest": rest, "phase": phase, "ratio": (rest << 32) // den, "den": den}
    return exact | {"short_rest": ceil_div(rest << 16, den), "short_phase": ceil_div(phase << 16, den)}


def _reach(axis: Axis) -> dict[str, Any]:
    start, stop = (_edge(axis.num, offset, axis.den) for offset in (axis.first, axis.last))
    return {"start": start, "stop": stop, "size": axis.size, "dilation": axis.dilation}


def axis_params(axes: Sequence[Axis], items: Sequence[int] | None = None) -> list[dict[str, Any]]:
    """`items` are the units of work along each axis, if those are not its outputs."""
    strides = dense_strides([axis.size for axis in axes])
    return [
        {
            "reach": (reach := _reach(axis)),
            "counted": _reach(axis.counted) if axis.counted else reach,
            "forward_first": _edge(axis.den, axis.forward_first or 0, max(axis.num, 1)),
            "count": axis.outputs,
            "stride": strides[i],
            "items": items[i] if items else axis.outputs,
            "parts": axis.parts,
            "span": axis.span,
            "offset_unit": axis.offset_unit,
            "offset_mask": axis.offset_mask,
            "forward_dilation": axis.forward_dilation,
        }
        for i, axis in enumerate(axes)
    ]


def fill_bits(fill: bytes, element: ElementType) -> int:
    """A constant border's element, as shaders hold it."""
    return int.from_bytes(fill, "little") << element.junk_bits
