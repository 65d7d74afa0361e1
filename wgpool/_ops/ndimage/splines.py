"""The coefficients of the B-spline through an array's elements.

The exact filter is recursive, but its response dies away quickly. So it is a correlation here, which streams, and which
keeps a NaN within its neighbourhood.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._form import DType, NDArray
from ..._frontend.arguments import choice, integer
from ..._ir import Axis, Value
from ..._primitives.resample.nodes import spline_terms
from ..._primitives.resample.positions import BORDERS
from .complex_input import any_dtype
from .convention import one_axis
from .record import scipy_filter
from .sums import converted, weighted

# For each order, how far the response reaches before it is lost in the rounding of float32, and in that of float64.
RADII = {2: (10, 21), 3: (13, 29), 4: (18, 38), 5: (22, 46)}
MODES = *BORDERS, "grid-mirror"


def spline_order(order: Any, least: int = 0) -> int:
    if not least <= (number := integer("order", order)) <= 5:
        raise ValueError(f"order must be from {least} to 5, but is {number}")
    return number


def spline_mode(mode: Any) -> str:
    return str(choice("mode", mode, MODES)).replace("grid-mirror", "reflect")


def radius_for(order: int, dtype: DType) -> int:
    return RADII[order][dtype.kind in "iub" or dtype in (np.float64, np.complex128)]


@functools.cache
def _response(order: int, radius: int) -> NDArray:
    """The inverse of the spline's own samples: a column of the inverse of their matrix, far from its ends."""
    samples = [np.polyval(weight, 0 if order % 2 else 0.5) for weight in spline_terms(order)]
    matrix = sum(weight * np.eye(4 * radius + 1, k=k) for k, weight in enumerate(samples, -(order // 2)))
    half = np.linalg.solve(matrix, np.eye(4 * radius + 1)[2 * radius])[2 * radius : 3 * radius + 1]
    response = np.concatenate([half[:0:-1], half])
    return np.asarray(response / response.sum())


def coefficients(
    x: Value, axes: Sequence[int], order: int, border: str, dtype: DType, cval: Any = 0, margin: int = 0
) -> Value:
    """With a `margin`, they go on for so many elements beyond each end of those axes."""
    if not axes or not x.form.size:
        return converted(x, dtype)
    radius, windowed = radius_for(order, dtype), {}
    for i in axes:
        size, own = x.shape[i], "edge" if x.shape[i] == 1 and border != "constant" else border
        windowed[i] = Axis.sliding(size, size + 2 * margin, 2 * radius + 1, low=radius + margin, border=own)
    return weighted(x, windowed, dict.fromkeys(axes, _response(order, radius)), dtype, cval)


def _filtered(x: Value, axes: Sequence[int], order: int, output: Any, mode: Any) -> Value:
    """As in scipy, "nearest" reflects here, and "grid-constant" mirrors."""
    border = BORDERS[{"nearest": "reflect", "grid-constant": "mirror"}.get(mode := spline_mode(mode), mode)]
    return coefficients(x, axes if order > 1 else [], order, border, any_dtype(x, output))


@scipy_filter(takes_complex=True)
def spline_filter(input: Value, order: int = 3, output: Any = np.float64, mode: str = "mirror") -> Value:
    """The coefficients of the spline through the elements. The resampling functions take them with `prefilter=False`.

    Args:
        order: Of the spline, from 2 to 5.
        output: The dtype of the result, or an array to fill and return.
        mode: How the array goes on beyond its edges. See `affine_transform`.
    """
    return _filtered(input, range(input.ndim), spline_order(order, 2), output, mode)


@scipy_filter(takes_complex=True)
def spline_filter1d(
    input: Value, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Value:
    """`spline_filter` along one axis. Orders 0 and 1 leave the elements as they are."""
    return _filtered(input, [one_axis(input, axis)] if spline_order(order) > 1 else [], order, output, mode)
