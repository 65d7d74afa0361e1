"""Valid arguments for spline filters and resampling."""

from typing import Any

import numpy as np

from ..._form import NDArray, kind_of
from ..._primitives.resample.positions import BORDERS
from .maker import Arguments, Maker, given, short


def _elements(m: Maker, order: int, least_rank: int = 1) -> NDArray:
    """Sums are finite and well within their dtype. Elements that are only moved may be anything."""
    x = m.array(m.shape(max(m.pick(2, 1, 3), least_rank)), tame=bool(order))
    if order and kind_of(x.dtype) == "f":
        x[~np.isfinite(x)] = 5
    elif order and x.dtype.kind in "iu" and x.itemsize == 8:
        x >>= 24
    return x


def _spline(m: Maker, least_rank: int = 1) -> tuple[NDArray, dict[str, Any]]:
    x = _elements(m, order := m.pick(1, 0, 3, 3, 2, 4, 5), least_rank)
    # A bool is true where the spline reaches 1, which rounding may decide.
    outputs = (
        ("float32", "float64")
        if x.dtype == bool and order
        else (None, None, None, "float64", *["float32"] * bool(order))
    )
    mode, prefilter = m.pick(*BORDERS), order < 2 or not m.sometimes(4)
    cval = m.pick(0, 1, *[-2.5] * (kind_of(x.dtype) == "f")) if "constant" in mode else 0
    return x, given(
        output=(m.pick(*outputs), None),
        order=(order, 3),
        mode=(mode, "constant"),
        cval=(cval, 0),
        prefilter=(prefilter, True),
    )


def _number(m: Maker, reach: int) -> float:
    return float(m.integer(-reach * (parts := m.pick(1, 2, 4, 7, 1000)), reach * parts) / parts)


def spline_filter(m: Maker, along_one: bool = False) -> Arguments:
    x = _elements(m, order := m.pick(3, 2, 4, 5))
    options = given(output=(m.pick("float64", "float32"), "float64"), mode=(m.pick(*BORDERS), "mirror"))
    return (x, order, *[m.integer(-1, x.ndim - 1)] * along_one), options


def shift(m: Maker) -> Arguments:
    x, options = _spline(m)
    return (x, short([_number(m, m.pick(2, 3 * size)) for size in x.shape])), options


def zoom(m: Maker) -> Arguments:
    x, options = _spline(m)
    has_grid = options.get("mode") not in (None, "wrap") and m.sometimes()
    return (x, short([m.pick(2, 1, 0.5, 1.3, 0.75, 0.31) for _ in x.shape])), options | given(
        grid_mode=(has_grid, False)
    )


def rotate(m: Maker) -> Arguments:
    x, options = _spline(m, 2)
    axes = m.permutation(x.ndim)[:2]
    # A long thin array would need a large square.
    reshape = max(x.shape) ** 2 * x.size < 100 * m.options.max_elements and not m.sometimes()
    return (x, m.pick(30, 90, 45, -7.3, 180, 200)), options | given(axes=(axes, (1, 0)), reshape=(reshape, True))


def affine_transform(m: Maker) -> Arguments:
    x, options = _spline(m)
    shape = m.shape(m.pick(x.ndim, x.ndim, 1, 2, 3))
    if len(shape) == x.ndim and m.sometimes(3):
        matrix = np.array([_number(m, 2) for _ in shape])
    else:
        matrix = np.array([[_number(m, 1) * (not m.sometimes(3)) for _ in shape] for _ in x.shape])
    return (x, matrix, tuple(_number(m, size) for size in x.shape), tuple(shape)), options


def map_coordinates(m: Maker) -> Arguments:
    (x, options), shape = _spline(m), m.shape(m.pick(1, 2))
    shares = np.random.default_rng(m.integer(0, 99)).uniform(-0.2, 1.2, (*shape, x.ndim)) * m.pick(1, 1, 5)
    parts = m.pick(1024, 2, 1)
    positions = np.moveaxis(np.rint(shares * x.shape * parts) / parts, -1, 0)
    return (x, positions.astype(m.pick("f4", "f8", "i4"))), options
