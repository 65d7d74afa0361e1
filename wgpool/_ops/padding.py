"""Operations that move elements and reduce nothing."""

from typing import Any, Literal

from .._frontend.arguments import integer
from .._frontend.operation import operation
from .._frontend.padding import pad_in_mode
from .._ir import Value
from .._primitives.shift import Shift


@operation(in_place=True)
def tensor_shift(x: Value, pad_x: int, width: int | None = None) -> Value:
    """Moves each row `pad_x` elements to the right, in place, zeroes the elements it leaves, and returns `x`.

    `help(wgpool)` describes the keywords that operations share.

    Args:
        x: A writable numpy array or an `Array`. Rows run along its last axis. Elements move as bits.
        pad_x: How far to move.
        width: How many elements of each row move; by default all that fit. Elements past `width + pad_x` stay.
    """
    if not x.ndim:
        raise ValueError("x must have at least one axis")
    row, pad = x.shape[-1], integer("pad_x", pad_x, 0, None)
    elements = max(row - pad, 0) if width is None else integer("width", width, 0, None)
    if elements + pad > row:
        raise ValueError(
            f"pad_x {pad} and width {elements} need rows of {elements + pad} elements, but x has shape {x.shape}"
        )
    return Shift(pad, elements)(x)


@operation(differentiable=True)
def pad(
    x: Value,
    pad_width: Any,
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    constant_values: Any = 0,
) -> Value:
    """Pads as `numpy.pad` does in these five modes. A negative width crops, before any padding."""
    return pad_in_mode(x, pad_width, mode, constant_values)
