"""The rows of scikit-image's functions and of whole jobs. cuCIM and CuPy run the same code, with their own modules."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import wgpool

from .._form import NDArray
from .object_rows import IMAGE, LARGE, Shape, blobs
from .workload import Workload, on_the_cpu, random

# The CPU would take minutes over the whole array, so a row is checked on a corner with this side.
CHECKED_SIDE = 512


def otsu(own: Any, x: Any) -> Any:
    return own.skimage.filters.threshold_otsu(x)


def regionprops(own: Any, labels: Any, x: Any) -> Any:
    names = "label", "area", "bbox", "centroid", "intensity_mean", "intensity_max"
    return own.skimage.measure.regionprops_table(labels, x, properties=names)["intensity_mean"]


def small_objects(own: Any, mask: Any) -> Any:
    return own.skimage.morphology.remove_small_objects(mask, 300)


def resize(own: Any, x: Any) -> Any:
    return own.skimage.transform.resize(x, [size * 3000 // 8192 for size in x.shape])


def sauvola(own: Any, x: Any) -> Any:
    return own.skimage.filters.threshold_sauvola(x, 31)


def canny(own: Any, x: Any) -> Any:
    return own.skimage.feature.canny(x, 2, 0.05, 0.1)


def frangi(own: Any, x: Any) -> Any:
    return own.skimage.filters.frangi(x, sigmas=(1, 2, 4))


def clahe(own: Any, x: Any) -> Any:
    return own.skimage.exposure.equalize_adapthist(x)


def reconstruction(own: Any, x: Any) -> Any:
    return own.skimage.morphology.reconstruction(x - 0.1, x)


def peaks(own: Any, x: Any) -> Any:
    return own.skimage.feature.peak_local_max(x, 5, threshold_abs=0.6)


def watershed(own: Any, heights: Any, markers: Any, mask: Any) -> Any:
    return own.skimage.segmentation.watershed(heights, markers, mask=mask)


def _foreground(own: Any, image: Any) -> Any:
    flat = own.ndimage.white_tophat(own.ndimage.gaussian_filter(image.astype("f4"), 2), 51)
    return own.ndimage.binary_fill_holes(flat > own.skimage.filters.threshold_otsu(flat))


def _table(own: Any, labels: Any, image: Any) -> Any:
    names = "label", "area", "centroid", "intensity_mean"
    return own.skimage.measure.regionprops_table(labels, image, properties=names)["intensity_mean"]


def count(own: Any, image: Any) -> Any:
    return _table(own, own.ndimage.label(_foreground(own, image))[0], image)


def nuclei(own: Any, image: Any) -> Any:
    """It also divides the objects that touch, and gives the labels."""
    depth = own.ndimage.gaussian_filter(own.ndimage.distance_transform_edt(mask := _foreground(own, image)), 1)
    seeds = np.zeros(mask.shape, bool)
    seeds[tuple(own.skimage.feature.peak_local_max(depth, 9, 2, exclude_border=False).T)] = True
    labels = watershed(own, -depth, own.ndimage.label(seeds)[0], mask)
    _table(own, labels := own.skimage.morphology.remove_small_objects(labels, max_size=60), image)
    return labels


def _noise(dtype: str, shape: Shape) -> list[NDArray]:
    return [random(shape, dtype) % 4000]


def _mask(shape: Shape) -> list[NDArray]:
    return [blobs(shape)]


def _labelled(shape: Shape) -> list[NDArray]:
    return [wgpool.ndimage.label(blobs(shape))[0], random(shape, "float32")]


def _photo(shape: Shape) -> list[NDArray]:
    smooth = wgpool.ndimage.gaussian_filter(np.random.default_rng(0).random(shape, np.float32), 3)
    return [(smooth - smooth.min()) / np.ptp(smooth)]


def _basins(shape: Shape) -> list[NDArray]:
    depth = wgpool.ndimage.distance_transform_edt(mask := _photo(shape)[0] > 0.55)
    return [-depth, wgpool.ndimage.label((depth == wgpool.ndimage.maximum_filter(depth, 9)) & mask)[0], mask]


def _cells(shape: Shape) -> list[NDArray]:
    rng = np.random.default_rng(0)
    smooth = wgpool.ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 6)
    bodies = wgpool.ndimage.gaussian_filter((smooth > np.quantile(smooth.ravel()[::61], 0.8)).astype("f4"), 1)
    return [(bodies * 900 + rng.poisson(100, shape)).astype("u2")]


def _as_on_cpu(row: Workload, arrays: Sequence[NDArray], result: NDArray) -> bool:
    """Rounding may tip a comparison here and there, and ties may part a watershed otherwise."""
    corner = [x[:CHECKED_SIDE, :CHECKED_SIDE].copy() for x in arrays]
    with warnings.catch_warnings(action="ignore"):
        found, expected = (np.asarray(row.bound(module)(*corner)) for module in (wgpool, on_the_cpu()))
    return found.shape == expected.shape and bool(np.isclose(found, expected, 1e-3, 1e-3).mean() >= 0.99)


def _row(
    function: Callable[..., Any], make: Any, target: float, shape: Shape = IMAGE, dtype: str = "float32"
) -> Workload:
    name, is_job = function.__name__.replace("_", "-"), make is _cells
    fields = dict[str, Any](eager=not is_job, from_host=is_job, make=make, verify=_as_on_cpu, target_us=target)
    return Workload(name, shape, dtype, function, **fields)


ROWS = [
    _row(otsu, partial(_noise, "uint16"), 500, LARGE, "uint16"),
    _row(regionprops, _labelled, 2000, LARGE),
    _row(small_objects, _mask, 1400, LARGE, "bool"),
    _row(resize, None, 450, LARGE),
    _row(sauvola, _photo, 500),
    _row(canny, _photo, 1200),
    _row(frangi, _photo, 2500),
    _row(clahe, _photo, 2500),
    _row(reconstruction, _photo, 10_000),
    _row(peaks, _photo, 10_000),
    _row(watershed, _basins, 20_000, dtype="float64"),
    _row(count, _cells, 7000, dtype="uint16"),
    _row(nuclei, _cells, 50_000, dtype="uint16"),
]
