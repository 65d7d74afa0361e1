"""The two halves of common/geometry.wgsl's input: what is compiled in, and the uniform block."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from ..._form import dense_strides
from ..._program import ceil_div
from ..axis import PERIODIC, Axis
from ..passes import Pass


class AxisVariant(NamedTuple):
    """Which of an axis's features a shader has code for."""

    border: str = "skip"
    far: bool = False
    edge: str = "straight"  # the function that finds its windows
    dilated: bool = False
    parted: bool = False
    backward: bool = False
    tally: str = ""

    @staticmethod
    def of(axis: Axis, general: bool = False) -> "AxisVariant":
        """A `general` variant serves many more axes, a little more slowly."""
        edge = "straight" if axis.den == 1 else "short" if (axis.count + 1) * axis.den <= 1 << 16 else "sloped"
        if not (tally := axis.tally):
            counted = ""
        elif general or tally.dilation > 1:
            counted = "general"
        elif axis.border == "skip" and _reach(tally) == _reach(axis):
            counted = "own"
        else:
            counted = "general" if tally.den > 1 else "plain"
        return AxisVariant(
            axis.border,
            axis.border in PERIODIC and (general or max(axis.overhang) >= axis.size),
            "sloped" if general else edge,
            general or axis.dilation > 1,
            axis.span > 0,
            axis.anchor is not None,
            counted,
        )


def words(*values: int) -> bytes:
    """Signed or unsigned 32-bit integers."""
    return struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values))


def _edge(num: int, offset: int, den: int) -> tuple[int, ...]:
    step, rest = divmod(num, den)
    base, phase = divmod(offset, den)
    return step, base, rest, phase, (rest << 32) // den, den, ceil_div(rest << 16, den), ceil_div(phase << 16, den)


def _reach(axis: Axis) -> tuple[int, ...]:
    start, stop = (_edge(axis.num, offset, axis.den) for offset in (axis.first, axis.last))
    return *start, *stop, axis.size, axis.dilation, 0, 0


def _exponent(step: Pass, power: float) -> bytes:
    """`power` in the working type, whether it is an integer, and whether an odd one."""
    if step.rule.work.kind != "f":
        return bytes(16)
    # The weight of |x| is x's sign, which the planner asks for as an odd power of zero.
    odd = power % 2 == 1 or (power == 0 and step.rule.zero_at_zero and step.rule.absolute)
    return step.rule.work.encode(power)[:8] + words(power % 1 == 0, odd)


def pack(
    step: Pass,
    items: int,
    per_axis: Sequence[int] | None = None,
    extra: Sequence[int] = (),
    anchors: Sequence[tuple[int, ...]] | None = None,
) -> bytes:
    """`items` units of work in all, and `per_axis` of them along each axis."""
    rule = step.rule
    block = [
        words(items, min(step.min_count, 0xFFFFFFFF), step.fill_count, step.divisor, step.divisor >> 32),
        rule.work.encode(step.gain)[:8],
        rule.source.encode(step.fill),
        _exponent(step, step.power),
        _exponent(step, 1 / step.power if rule.rooted else 1),
        words(*extra).ljust(16, b"\0"),
    ]
    strides = dense_strides([axis.size for axis in step.axes])
    for i, axis in enumerate(step.axes):
        anchor = anchors[i] if anchors else _edge(axis.den, axis.anchor or 0, max(axis.num, 1))
        count = per_axis[i] if per_axis else axis.outputs
        fields = axis.outputs, strides[i], count, axis.parts, axis.span, axis.weight, axis.field, axis.sieve
        block.append(words(*_reach(axis), *_reach(axis.tally or axis), *anchor, *fields))
    return b"".join(block)
