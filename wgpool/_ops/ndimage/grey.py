"""Grey morphology: erosion and dilation, and what is made of the two."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._form import DType
from ..._frontend.arguments import Ints
from ..._ir import Value
from ..._primitives.map.elementwise import apply
from ..._primitives.map.node import as_dtype
from ..._primitives.window.reductions import reads_constant
from ..._primitives.window.weighted import extreme_with_heights
from .convention import chosen_axes, nearest_element, result_dtype, small_array, true_elements
from .flat import neighbourhood, reduced, under
from .omission import Omit
from .record import Modes, scipy_filter


class _StructuringElement:
    """A structuring element, flat or not, with the other arguments that every step of a call shares."""

    def __init__(
        self, input: Value, shape: tuple[Any, Any, Any], output: Any, borders: tuple[Any, ...], omit: Omit
    ) -> None:
        (size, footprint, structure), (mode, cval, origin, axes) = shape, borders
        self.dtype, self.cval, self.heights = result_dtype(input, output), cval, None
        n = len(chosen := chosen_axes(input, axes))
        if structure is not None:
            heights = small_array("structure", structure, n)
            elements = true_elements("footprint", np.ones(heights.shape) if footprint is None else footprint, n)
            if elements.shape != heights.shape or not elements.any():
                raise ValueError(f"footprint must have a true element and the shape of structure, {heights.shape}")
            if heights[elements].any():
                omit.refuse("a structure that is not flat")
                self.heights = np.where(elements, heights, 0).astype(np.float64)
            lay = partial(under, input, chosen, elements, origin, mode)
        elif size is None and footprint is None:
            raise ValueError("size, footprint or structure must be given")
        else:
            lay = partial(neighbourhood, input, chosen, size, footprint, origin, mode)
        self.around = {"min": lay(mirrored=False), "max": lay(mirrored=True)}
        self.missing = omit.missing(input, self.around["min"].taps)

    def eroded(self, x: Value, dtype: DType | None = None) -> Value:
        return self._extreme(x, "min", x.dtype if dtype is None else dtype)

    def dilated(self, x: Value, dtype: DType | None = None) -> Value:
        return self._extreme(x, "max", x.dtype if dtype is None else dtype)

    def _extreme(self, x: Value, op: str, dtype: DType) -> Value:
        around = self.around[op]
        if self.heights is None:
            return reduced(x, op, around, dtype, self.cval, self.missing)
        heights = np.asarray(np.flip(self.heights) if op == "max" else -self.heights)
        elements = np.ones(heights.shape, bool) if around.elements is None else around.elements
        cval = nearest_element(self.cval, x.dtype) if reads_constant(around.windowed) else 0
        return extreme_with_heights(x, op, around.windowed, heights, elements, dtype=dtype, cval=cval)

    def opened(self, x: Value) -> Value:
        return self.dilated(self.eroded(x), self.dtype)

    def closed(self, x: Value) -> Value:
        return self.eroded(self.dilated(x), self.dtype)

    def step(self, op: str, a: Value, b: Value) -> Value:
        return as_dtype(apply(op, a, b), self.dtype)

    def residue(self, a: Value, b: Value) -> Value:
        """What a top-hat leaves. Bools have no subtraction, so it is where they differ."""
        op = "not_equal" if a.dtype.kind == b.dtype.kind == "b" else "subtract"
        return self.step(op, a, b)


def _grey_filter(
    compose: Callable[[Value, _StructuringElement], Value], takes_dtype: bool = True
) -> Callable[..., Any]:
    """Gives a function of the input and the structuring element the signature that all these filters have."""

    @scipy_filter(like=compose, takes_dtype=takes_dtype)
    def translate(
        input: Value,
        size: Ints | None = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Modes = "reflect",
        cval: float = 0.0,
        origin: Ints = 0,
        *,
        axes: Ints | None = None,
        omit: Omit,
    ) -> Value:
        shape, borders = (size, footprint, structure), (mode, cval, origin, axes)
        return compose(input, _StructuringElement(input, shape, output, borders, omit))

    return translate


@_grey_filter
def grey_erosion(input: Value, element: _StructuringElement) -> Value:
    """The least of the elements around each element, each lowered by the height of `structure` there.

    `structure` is an array of heights, shaped as `footprint` is. Without it this is `minimum_filter`, and only then
    can elements be left out. See `maximum_filter` for the other arguments.
    """
    return element.eroded(input, element.dtype)


@_grey_filter
def grey_dilation(input: Value, element: _StructuringElement) -> Value:
    """The greatest of the elements under the mirrored `structure`, each raised by its height. See `grey_erosion`."""
    return element.dilated(input, element.dtype)


@_grey_filter
def grey_opening(input: Value, element: _StructuringElement) -> Value:
    """An erosion and then a dilation, which removes small bright spots. See `grey_erosion`."""
    return element.opened(input)


@_grey_filter
def grey_closing(input: Value, element: _StructuringElement) -> Value:
    """A dilation and then an erosion, which fills small dark spots. See `grey_erosion`."""
    return element.closed(input)


@_grey_filter
def white_tophat(input: Value, element: _StructuringElement) -> Value:
    """The input less its opening: its small bright spots. See `grey_erosion`.

    A missing element has no value to subtract from, so it stays missing even with `fill_missing`.

    Examples:
        >>> ndimage.white_tophat(np.uint8([20, 20, 90, 20, 20]), 3).tolist()
        [0, 0, 70, 0, 0]
    """
    return element.residue(input, element.opened(input))


@_grey_filter
def black_tophat(input: Value, element: _StructuringElement) -> Value:
    """The closing less the input: its small dark spots. See `white_tophat`."""
    return element.residue(element.closed(input), input)


@partial(_grey_filter, takes_dtype=False)
def morphological_gradient(input: Value, element: _StructuringElement) -> Value:
    """The dilation less the erosion. As in scipy, only an array as `output` changes the dtype. See `grey_erosion`."""
    high, low = element.dilated(input), element.eroded(input, element.dtype)
    return element.step("subtract", high, low)


@partial(_grey_filter, takes_dtype=False)
def morphological_laplace(input: Value, element: _StructuringElement) -> Value:
    """The dilation plus the erosion, less twice the input. See `morphological_gradient`."""
    high, low = element.dilated(input), element.eroded(input, element.dtype)
    return element.step("subtract", element.step("subtract", element.step("add", high, low), input), input)
