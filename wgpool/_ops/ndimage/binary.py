"""Binary morphology. An element is true if it is not 0."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._form import NDArray, supported
from ..._frontend.arguments import Ints, integer, real_number
from ..._frontend.nodata import is_nodata
from ..._ir import Axis, Value
from ..._primitives.bit_windows import BitWindow
from ..._primitives.fixed_point import fixed_point
from ..._primitives.label.nodes import connected_to
from ..._primitives.map.elementwise import apply
from ..._primitives.map.node import as_dtype
from ..._primitives.window.reductions import window_over
from .convention import chosen_axes, true_elements
from .flat import Neighbourhood, reduced, under
from .labels import earlier_neighbours
from .record import MaskedFilter, scipy_filter
from .structures import generate_binary_structure

# Each iteration is a node of the graph.
MAX_ITERATIONS = 1024
MAX_BOX_TAPS = 1024
# Steps are joined into one window of up to this many elements, since each dispatch costs the host.
MAX_JOINED_TAPS = 256
BOOL = np.dtype(bool)

_binary = partial(scipy_filter, takes_dtype=False)


def _structure(name: str, structure: Any, n: int) -> NDArray:
    return generate_binary_structure(n, 1) if structure is None else true_elements(name, structure, n)


def _truth(x: Value) -> Value:
    supported(x.dtype)
    return x if x.dtype == BOOL else apply("not_equal", x, 0)


def _result(x: Value, output: Any) -> Value:
    return x if output is None else as_dtype(x, supported(output))


def _step(x: Value, around: Neighbourhood, grows: bool, border: bool) -> Value:
    """Whether any element of each window is true if it `grows`, and else whether all are."""
    if not around.taps:
        return apply("logical_and", x, False) if grows else apply("logical_or", x, True)
    window = window_over(x, around.windowed, fill=around.fill(border, BOOL), footprint=around.footprint)
    # A long box is better taken an axis at a time, as reductions take it.
    is_long = around.elements is None and window.taps > MAX_BOX_TAPS
    return reduced(x, "max" if grows else "min", around, BOOL, border) if is_long else BitWindow(window, grows)(x)


def _holds_its_origin(around: Neighbourhood) -> bool:
    """If so, an element changes at most once, however often the step is repeated."""
    origin = tuple(-around.windowed[i].first for i in sorted(around.windowed))
    return around.elements is None or bool(around.elements[origin])


def _repeated_box(box: Neighbourhood, times: int) -> Neighbourhood:
    """The one box that does the work of `times` steps. It need reach no further than just beyond the array."""
    windowed = {}
    for i, axis in box.windowed.items():
        low, high = (min(reach * times, axis.size) for reach in (-axis.first, axis.last - 1))
        windowed[i] = Axis.sliding(axis.size, axis.size, low + 1 + high, low=low, border=axis.border)
    return Neighbourhood(windowed)


def _repeated_cross(around: Neighbourhood, times: int) -> Neighbourhood | None:
    """The diamond that does the work of `times` steps, if the structure is the default one and that is small."""
    count, sides = len(around.windowed), {(axis.first, axis.last) for axis in around.windowed.values()}
    is_cross = sides == {(-1, 2)} and np.array_equal(around.elements, generate_binary_structure(count, 1))  # type: ignore[arg-type]
    if not is_cross or (2 * times + 1) ** count > MAX_JOINED_TAPS:
        return None
    windowed = {i: replace(axis, first=-times, last=times + 1) for i, axis in around.windowed.items()}
    return Neighbourhood(windowed, abs(np.indices([2 * times + 1] * count) - times).sum(0) <= times)


def _morphed(
    x: Value, grows: bool, structure: Any, iterations: Any, mask: Any, border: Any, origin: Any, axes: Any
) -> Value:
    """A dilation if it `grows`, and else an erosion."""
    chosen, times = chosen_axes(x, axes), integer("iterations", iterations, most=None)
    around = under(x, chosen, _structure("structure", structure, len(chosen)), origin, "constant", mirrored=grows)
    if mask is not None and mask.shape != x.shape:
        raise ValueError(f"mask has shape {mask.shape}, but the input has {x.shape}")
    x, mask, border = _truth(x), None if mask is None else _truth(mask), bool(real_number("border_value", border))
    if not around.taps or not x.form.size:
        times = 1
    elif mask is None and around.elements is None and times != 1:
        around, times = _repeated_box(around, times if times > 0 else x.form.size), 1
    elif times < 1 or (times > MAX_ITERATIONS and times >= x.form.size and _holds_its_origin(around)):
        return _settled(x, mask, around, grows, border)
    elif times > MAX_ITERATIONS:
        raise ValueError(
            f"iterations is {times:,}, above the limit of {MAX_ITERATIONS:,}; pass 0 to repeat until nothing changes"
        )
    elif mask is None and (joined := _repeated_cross(around, times)):
        around, times = joined, 1
    for _ in range(times):
        x = _masked_step(around, grows, border, x, mask)
    return x


def _masked_step(around: Neighbourhood, grows: bool, border: bool, x: Value, mask: Value | None = None) -> Value:
    stepped = _step(x, around, grows, border)
    return stepped if mask is None else apply("where", mask, stepped, x)


def _settled(x: Value, mask: Value | None, around: Neighbourhood, grows: bool, border: bool) -> Value:
    """Where the steps end. Under a structure that `label` could take, a change spreads to its whole object."""
    axes, sides = sorted(around.windowed), [(axis.first, axis.last) for _, axis in sorted(around.windowed.items())]
    if _holds_its_origin(around) and set(sides) <= {(-1, 2), (0, 1)}:
        elements = (
            np.ones([stop - start for start, stop in sides], bool) if around.elements is None else around.elements
        )
        if np.array_equal(elements, np.flip(elements)):
            seeds, free = _step(x, around, grows, border), mask or apply("logical_or", x, True)
            seeds = seeds if grows else apply("logical_not", seeds)
            return apply("where", connected_to(seeds, free, earlier_neighbours(elements, axes, x.ndim)), grows, x)
    return fixed_point(partial(_masked_step, around, grows, border), x, *filter(None, [mask]))


def _one_way(morph: Callable[..., Value]) -> Callable[..., Any]:
    """Gives a function of the input and the settings of `_morphed` the signature of `binary_erosion`."""

    @_binary(morph, kind=MaskedFilter)
    def translate(
        input: Value,
        structure: Any = None,
        iterations: int = 1,
        mask: Any = None,
        output: Any = None,
        border_value: int = 0,
        origin: Ints = 0,
        brute_force: bool = False,
        *,
        axes: Ints | None = None,
    ) -> Value:
        return _result(morph(input, structure, iterations, mask, border_value, origin, axes), output)

    return translate


def _there_and_back(morph: Callable[..., Value]) -> Callable[..., Any]:
    """Gives a function of the input and the settings of `_morphed` the signature of `binary_opening`."""

    @_binary(morph, kind=MaskedFilter)
    def translate(
        input: Value,
        structure: Any = None,
        iterations: int = 1,
        output: Any = None,
        origin: Ints = 0,
        mask: Any = None,
        border_value: int = 0,
        brute_force: bool = False,
        *,
        axes: Ints | None = None,
    ) -> Value:
        return _result(morph(input, structure, iterations, mask, border_value, origin, axes), output)

    return translate


@_one_way
def binary_erosion(x: Value, *settings: Any) -> Value:
    """Keeps the elements around which every true element of `structure` finds a true element.

    See `maximum_filter` for the other arguments.

    Args:
        structure: By default an element and its two neighbours along each of `axes`.
        iterations: How often to repeat it. Below 1, until nothing changes; such a call streams only if `structure` is
            symmetric, holds its centre, and has at most 3 elements along each axis.
        mask: An array of the input's shape. Only its true elements may change.
        output: An array to fill and return. Without one the result is bool.
        border_value: Whether the elements beyond the edge are true.
        brute_force: It is accepted, and changes nothing.
    """
    return _morphed(x, False, *settings)


@_one_way
def binary_dilation(x: Value, *settings: Any) -> Value:
    """Sets the elements that `structure` covers when it is put on each true element. See `binary_erosion`.

    Examples:
        >>> ndimage.binary_dilation(np.array([False, True, False, False])).tolist()
        [True, True, True, False]
    """
    return _morphed(x, True, *settings)


@_there_and_back
def binary_opening(x: Value, *settings: Any) -> Value:
    """`iterations` erosions and then as many dilations, which removes small shapes. See `binary_erosion`."""
    return _morphed(_morphed(x, False, *settings), True, *settings)


@_there_and_back
def binary_closing(x: Value, *settings: Any) -> Value:
    """`iterations` dilations and then as many erosions, which fills small gaps. See `binary_erosion`."""
    return _morphed(_morphed(x, True, *settings), False, *settings)


@_binary()
def binary_hit_or_miss(
    input: Value,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Ints = 0,
    origin2: Ints | None = None,
    *,
    axes: Ints | None = None,
) -> Value:
    """Finds where `structure1` lies wholly on true elements, and `structure2` wholly on false ones.

    By default `structure2` is the false elements of `structure1`, and `origin2` is `origin1`. See `binary_erosion`.
    """
    x, chosen = _truth(input), chosen_axes(input, axes)
    hits = _structure("structure1", structure1, len(chosen))
    misses = np.asarray(~hits) if structure2 is None else true_elements("structure2", structure2, len(chosen))
    lay = partial(under, x, chosen, mode="constant", mirrored=False)
    all_hit = _step(x, lay(hits, origin1), grows=False, border=False)
    any_met = _step(x, lay(misses, origin1 if origin2 is None else origin2), grows=True, border=False)
    return _result(apply("greater", all_hit, any_met), output)


@_binary(kind=MaskedFilter)
def binary_propagation(
    input: Value,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
) -> Value:
    """Dilates within `mask` until nothing changes. See `binary_erosion`."""
    return _result(_morphed(input, True, structure, 0, mask, border_value, origin, axes), output)


@_binary(takes_complex=True)
def binary_fill_holes(
    input: Value, structure: Any = None, output: Any = None, origin: Ints = 0, *, axes: Ints | None = None
) -> Value:
    """Sets the false elements that no path of false elements joins to the edge.

    `structure` holds the steps that a path may take. See `binary_erosion`.
    """
    x = apply("logical_not", is_nodata(input, 0)) if input.dtype.kind == "c" else input
    nothing, background = apply("logical_and", x, False), apply("logical_not", x)
    outside = _morphed(nothing, True, structure, 0, background, True, origin, axes)
    return _result(apply("logical_not", outside), output)
