"""The rows that label, measure, find distances and resample, with their inputs and the checks of their results."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray
from .workload import Workload, random

Shape = tuple[int, ...]
Maker = Callable[[Shape], NDArray]
IMAGE, LARGE, VOLUME = (4096, 4096), (8192, 8192), (256, 512, 512)
MATRIX = np.array([[0.9, 0.2, 0.1], [-0.2, 0.95, 0.05], [-0.1, 0, 1]])
# The checks of a spline read this far around each position.
MARGIN = 20


@lru_cache(maxsize=2)
def blobs(shape: Shape, share: float = 0.4) -> NDArray:
    """Smoothed noise above a level. An image of 8192 x 8192 has about 10,000 objects."""
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    smooth = wgpool.ndimage.gaussian_filter(noise, 8 if len(shape) == 2 else 3)
    return np.asarray(smooth > np.quantile(smooth.ravel()[::61], 1 - share))


def _few_blobs(shape: Shape) -> NDArray:
    return blobs(shape, 0.12)


def _labelled_blobs(shape: Shape) -> NDArray:
    return np.asarray(wgpool.ndimage.label(blobs(shape))[0])


def _noise(shape: Shape, share: float = 0.59) -> NDArray:
    return np.random.default_rng(0).random(shape, np.float32) < share


def _sparse(shape: Shape) -> NDArray:
    return np.asarray(_noise(shape, 0.9999) & _one_zero(shape))


def _spiral(shape: Shape) -> NDArray:
    """Square rings of one element's width, each of which is cut open and led into the next."""
    rows, columns = (np.minimum(own, own[::-1]) for own in map(np.arange, shape))
    mask, corners = np.minimum.outer(rows, columns) % 2 == 0, np.arange(0, min(shape) // 2 - 2, 2)
    mask[corners + 1, corners], mask[corners + 2, corners + 1] = False, True
    return np.asarray(mask)


def _checkerboard(shape: Shape) -> NDArray:
    return np.asarray(np.equal.outer(*(np.arange(size) % 2 for size in shape)))


def _two_labels(shape: Shape) -> NDArray:
    return np.asarray(_checkerboard(shape) + np.int32(1))


def _one_zero(shape: Shape) -> NDArray:
    mask = np.ones(shape, bool)
    mask[shape[0] // 3, shape[1] // 5] = False
    return mask


def _tiles(shape: Shape) -> NDArray:
    rows, columns = (np.arange(size, dtype=np.int32) // 8 for size in shape)
    return np.asarray(np.add.outer(rows * (columns[-1] + 1), columns + 1))


def _some_places(shape: Shape) -> Iterator[Shape]:
    return itertools.product(*([1, size // 3, size // 2 + 1, size - 2] for size in shape))


def _around(x: NDArray, place: Any, reach: int) -> tuple[NDArray, NDArray]:
    """A crop, and the place within it."""
    start = np.clip(np.floor(place).astype(int) - reach, 0, np.array(x.shape) - 1)
    return x[tuple(map(slice, start, start + 2 * reach + 1))], place - start


def _as_in_scipy(row: Workload, arrays: Sequence[NDArray], result: NDArray) -> bool:
    expected = row.bound(import_module("scipy"))(*arrays)
    if isinstance(expected, tuple):
        return np.array_equal(result, expected[0])
    return np.allclose(result, expected, 1e-9, 1e-9)


def _is_nearest(row: Workload, arrays: Sequence[NDArray], result: NDArray) -> bool:
    def nearest(place: Shape) -> Any:
        crop, own = _around(arrays[0], np.array(place), int(result[place]) + 1)
        return np.sqrt(((np.argwhere(~crop) - own) ** 2).sum(1).min(initial=1 << 62))

    return all(np.isclose(nearest(place), result[place], 1e-12) for place in _some_places(result.shape))


def _is_on_spline(row: Workload, arrays: Sequence[NDArray], result: NDArray) -> bool:
    old, new, (cos, sin) = np.array(row.shape) - 1, np.array(result.shape) - 1, (np.sqrt(0.75), 0.5)
    matrix = {"zoom": np.diag(old / new), "rotate": np.array([[cos, sin], [-sin, cos]])}.get(row.short_name, MATRIX)
    offset = (old - matrix @ new) / 2 * (row.short_name == "rotate")

    def sample(place: Shape) -> Any:
        crop, own = _around(arrays[0], matrix @ place + offset, MARGIN)
        return import_module("scipy.ndimage").map_coordinates(crop, own[:, None], order=row.kwargs["order"])[0]

    return all(abs(sample(place) - result[place]) < 1e-4 for place in _some_places(result.shape))


def _arrays(make: Maker, with_values: bool, shape: Shape) -> list[NDArray]:
    return [random(shape, "float32"), make(shape)] if with_values else [make(shape)]


def _of_mask(function: str, name: str, mask: Maker, target: float, shape: Shape = LARGE) -> Workload:
    make, verify = partial(_arrays, mask, False), _as_in_scipy if function == "label" else _is_nearest
    return Workload(name, shape, "bool", f"ndimage.{function}", make=make, verify=verify, target_us=target)


def _sums(name: str, labels: Maker, count: int, target: float) -> Workload:
    make, index = partial(_arrays, labels, True), {"index": np.arange(1, count + 1)}
    return Workload(
        name, LARGE, "float32", "ndimage.sum_labels", (), index, make=make, verify=_as_in_scipy, target_us=target
    )


def _resampling(
    name: str, shape: Shape, function: str, targets: tuple[float, float], **kwargs: Any
) -> Iterator[Workload]:
    for order, target in zip((1, 3), targets, strict=True):
        own = kwargs | {"order": order}
        yield Workload(
            f"{name}-{order}", shape, "float32", f"ndimage.{function}", (), own, verify=_is_on_spline, target_us=target
        )


_label, _edt = partial(_of_mask, "label"), partial(_of_mask, "distance_transform_edt")
ROWS = [
    _label("label-blobs", blobs, 700),
    _label("label-noise", _noise, 2500),
    _label("label-3d", _few_blobs, 1000, VOLUME),
    _sums("sum-labels", _labelled_blobs, 10_000, 600),
    _edt("edt-blobs", blobs, 1600),
    _edt("edt-sparse", _sparse, 2400),
    _edt("edt-3d", blobs, 2500, VOLUME),
    *_resampling("rotate", LARGE, "rotate", (350, 1800), angle=30, reshape=False),
    *_resampling("zoom", IMAGE, "zoom", (160, 500), zoom=2),
    *_resampling("affine-3d", VOLUME, "affine_transform", (450, 4500), matrix=MATRIX),
]
# No input may take more than five times the target of the blobs.
HARD_ROWS = [
    *(
        row(f"{prefix}-{name}", make, target)
        for prefix, row, target in (("label", _label, 3500), ("edt", _edt, 8000))
        for name, make in (("spiral", _spiral), ("checkerboard", _checkerboard), ("one-zero", _one_zero))
    ),
    _sums("sum-one-label", partial(np.ones, dtype=np.int32), 1, 3000),
    _sums("sum-checkerboard", _two_labels, 2, 3000),
    _sums("sum-million-labels", _tiles, 1 << 20, 3000),
]
