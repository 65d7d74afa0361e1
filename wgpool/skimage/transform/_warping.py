"""Geometric transforms. scikit-image's matrices take a column and then a row."""

import math
from typing import Any

import numpy as np
from skimage.transform import ProjectiveTransform, warp_coords

from ... import ndimage
from ..._frontend import by_label
from ..._frontend.arguments import choice
from ..._frontend.symbolic import composed
from ..._primitives.resample.nodes import CUBIC_CONVOLUTION
from .._calls import on_gpu
from .._shared import BORDERS, as_float, is_float, require_axes
from ._resizing import clipped, order_for


def _matrix_of(inverse_map: Any) -> Any:
    """None unless the map is a projective one of the plane."""
    if getattr(inverse_map, "shape", None) == (3, 3):
        return np.asarray(inverse_map, float)
    is_projective = isinstance(inverse_map, ProjectiveTransform) and inverse_map.params.shape == (3, 3)
    return inverse_map.params if is_projective else None


@composed
def _projected(like: Any, *, matrix: list[list[float]]) -> Any:
    rows, columns = (by_label.indices_along(i, like, float) for i in range(2))
    down, right, depth = (a * rows + (b * columns + c) for a, b, c in matrix)
    return np.stack([down / depth, right / depth])


@on_gpu
def warp(
    image: Any,
    inverse_map: Any,
    map_args: dict[str, Any] | None = None,
    output_shape: Any = None,
    order: int | None = None,
    mode: str = "constant",
    cval: float = 0.0,
    clip: bool = True,
    preserve_range: bool = False,
) -> Any:
    """Gives each element the image's value at the place that a map gives. See `resize`.

    Args:
        inverse_map: A 3x3 matrix, a transform of scikit-image's, or an array of coordinates. A function of (column,
            row) pairs is called on the host. As in scikit-image, order 3 is cubic convolution for a matrix, and else a
            spline.
    """
    if not image.size:
        raise ValueError(f"an image of shape {image.shape} has no element to sample")
    order, matrix, shape = (
        order_for(image, order),
        _matrix_of(inverse_map),
        image.shape if output_shape is None else output_shape,
    )
    if np.any(np.abs(np.rint(shape) - shape) > 1e-3):
        raise ValueError(f"output_shape must hold whole numbers, but is {output_shape}")
    x, shape = (
        as_float(image, preserve_range) if order or is_float(image) else image,
        np.rint(shape).astype(int).tolist(),
    )
    options = dict[str, Any](order=order, mode=BORDERS[choice("mode", mode, BORDERS)], cval=cval)
    if matrix is None and hasattr(inverse_map, "shape"):
        result = ndimage.map_coordinates(x, inverse_map, **options)
        return clipped(result, x, mode, cval) if clip and order else result
    require_axes(x, 2, 3)
    planes = list(np.moveaxis(x, -1, 0)) if x.ndim == 3 else [x]
    if matrix is None or map_args:
        coordinates = warp_coords(lambda points: inverse_map(points, **map_args or {}), shape[:2])
    else:
        by_rows, options["prefilter"] = matrix[np.ix_([1, 0, 2], [1, 0, 2])], CUBIC_CONVOLUTION if order == 3 else True
        is_affine = by_rows[2].tolist() == [0, 0, 1]
        coordinates = (
            None if is_affine else _projected(np.broadcast_to(planes[0][0, 0], shape[:2]), matrix=by_rows.tolist())
        )
    if coordinates is None:
        planes = [ndimage.affine_transform(plane, by_rows, 0, shape[:2], **options) for plane in planes]
    else:
        planes = [ndimage.map_coordinates(plane, coordinates, **options) for plane in planes]
    result = np.stack(planes, -1) if x.ndim == 3 else planes[0]
    return clipped(result, x, mode, cval) if clip and order else result


@on_gpu
def rotate(
    image: Any,
    angle: float,
    resize: bool = False,
    center: Any = None,
    order: int | None = None,
    mode: str = "constant",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
) -> Any:
    """Turns counterclockwise by so many degrees, about a (column, row). With `resize` no corner is cut off."""
    require_axes(image, 2, 3)
    last, cos, sin = np.array(image.shape[1::-1]) - 1, math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn, centre, shape = np.array([[cos, -sin], [sin, cos]]), last / 2 if center is None else np.asarray(center), None
    start = centre - turn @ centre
    if resize:
        corners = (last * [[0, 0], [0, 1], [1, 0], [1, 1]] - start) @ turn
        start, shape = start + turn @ corners.min(0), np.rint(np.ptp(corners, axis=0) + 1)[::-1]
    matrix = np.vstack([np.column_stack([turn, start]), [0, 0, 1]])
    return warp(image, matrix, None, shape, order, mode, cval, clip, preserve_range)
