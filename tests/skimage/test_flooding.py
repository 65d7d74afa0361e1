"""Reconstruction, the watershed and whole jobs."""

import numpy as np
import pytest

import wgpool
from wgpool.testing._fuzz import spoil_pool

from ..support import needs, shared_device, spiral
from .test_functions import both, picture

scipy = needs("scipy.ndimage")
watershed, theirs = both("segmentation.watershed")


def scattered(shape, count, seed=0):
    markers = np.zeros(shape, np.int32)
    markers.flat[np.random.default_rng(seed).choice(markers.size, count, replace=False)] = np.arange(1, count + 1)
    return markers


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("shape", [(2500,), (100, 130), (20, 25, 40)])
def test_reconstruction_is_scikit_images(shape, dtype):
    mask, other = (picture("grey", shape, seed, dtype) for seed in (0, 1))
    lopsided = np.random.default_rng(0).random((3,) * len(shape)) < 0.7
    for seed, options in (
        (np.minimum(mask, other), {}),
        (np.maximum(mask, other), {"method": "erosion", "footprint": lopsided}),
    ):
        found, expected = (function(seed, mask, **options) for function in both("morphology.reconstruction"))
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("has_lines", [False, True])
@pytest.mark.parametrize(
    ("shape", "connectivity", "dtype"),
    [((110, 140), 1, "f8"), ((70, 90), 2, "f4"), ((18, 25, 30), 1, "f8"), ((12, 13, 20), 3, "f8")],
)
def test_without_ties_the_watershed_is_scikit_images(shape, connectivity, dtype, has_lines):
    x, markers, mask = picture("float", shape, 0, dtype), scattered(shape, 30), picture("float", shape, 1) > 0.25
    spoil_pool(device := shared_device("full"))
    found = watershed(x, markers, connectivity, mask=mask, device=device)
    np.testing.assert_array_equal(found, theirs(x, markers, connectivity, mask=mask), strict=True)
    if has_lines:
        lined = watershed(x, markers, connectivity, mask=mask, watershed_line=True)
        assert (lined == found)[lined > 0].all()
        # With 26 neighbours, scikit-image's lines take gigabytes.
        assert (
            connectivity == 3
            or (lined == theirs(x, markers, connectivity, mask=mask, watershed_line=True)).mean() > 0.99
        )
        beside = scipy.maximum_filter(lined, footprint=scipy.generate_binary_structure(len(shape), connectivity))
        assert (beside == lined)[(lined > 0) & ~scipy.binary_dilation(markers, np.ones((3,) * len(shape)))].all()


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(300, 400), (25, 30, 40)])
def test_with_ties_it_is_on_99_percent_of_the_foreground(shape):
    mask = scipy.gaussian_filter(picture("float", shape, 0), 3) > 0.47
    depth = scipy.distance_transform_edt(mask)
    markers = scipy.label(mask & (depth == scipy.maximum_filter(depth, 7)))[0]
    for x in -depth, (-depth).astype("i2"):
        found = watershed(x, markers, mask=mask)
        assert (found == theirs(x, markers, mask=mask))[mask].mean() >= 0.99
        np.testing.assert_array_equal(watershed(x, markers, mask=mask), found)


def test_a_flat_image_is_shared_by_distance():
    markers = scattered((90, 100), 12)
    steps, found = (
        scipy.distance_transform_cdt(markers == 0, "taxicab"),
        watershed(np.zeros(markers.shape, "u1"), markers),
    )
    places = np.argwhere(markers)[np.argsort(markers[markers > 0])][found - 1]
    np.testing.assert_array_equal(abs(places - np.moveaxis(np.indices(markers.shape), 0, -1)).sum(-1), steps)


def test_a_flood_follows_a_long_spiral():
    seed, free = spiral(100)
    np.testing.assert_array_equal(watershed(np.zeros(free.shape, "f4"), seed.astype("u1"), mask=free), free)


def test_no_value_is_reserved():
    x = np.uint64([0, 2**64 - 1, 2**64 - 1, 2**64 - 2, 2**64 - 1])
    assert watershed(x, np.int64([-1, 0, 0, 0, 2**40])).tolist() == [-1, -1, -1, 2**40, 2**40]
    assert watershed([0, 1, 0], np.int64([2**40, 0, 2**41]), watershed_line=True).tolist() == [2**40, 0, 2**41]


def test_nan_and_bad_arguments_are_refused():
    x, reconstruction = np.float32([[0, np.nan, 1]]), wgpool.skimage.morphology.reconstruction
    for words, call in (
        ("NaN", lambda: watershed(x, [[1, 0, 2]])),
        ("NaN", lambda: reconstruction(x, x)),
        ("markers must have the image's shape", lambda: watershed(x, [1, 2])),
        ("may be above the mask", lambda: reconstruction(np.ones(3), np.zeros(3))),
    ):
        with pytest.raises(ValueError, match=words):
            call()
    with pytest.raises(wgpool.WgpoolError, match="too large for one binding"):
        watershed(np.zeros((99, 99)), 4, device=shared_device("tiny"))


def nuclei(ndi, ski, image):
    smooth = ndi.white_tophat(ndi.gaussian_filter(image.astype("f4"), 2), 81)
    mask = ndi.binary_fill_holes(smooth > ski.filters.threshold_otsu(smooth))
    depth = ndi.gaussian_filter(ndi.distance_transform_edt(mask), 1)
    seeds = np.zeros(mask.shape, bool)
    seeds[tuple(ski.feature.peak_local_max(depth, 9, 2, exclude_border=False).T)] = True
    labels = ski.morphology.remove_small_objects(
        ski.segmentation.watershed(-depth, ndi.label(seeds)[0], mask=mask), max_size=60
    )
    return labels, ski.measure.regionprops_table(labels, image, ["area", "centroid", "intensity_mean"])


@pytest.mark.parametrize("way", ["numpy", "resident", "fused"])
def test_a_whole_job_gives_the_same_table(way):
    def job(image):
        return nuclei(wgpool.ndimage, wgpool.skimage, image)

    image = needs("skimage.data").coins()
    expected, columns = nuclei(scipy, needs("skimage"), image)
    with wgpool.profile() as profile:
        labels, table = (wgpool.fuse(job) if way == "fused" else job)(
            wgpool.to_device(image) if way == "resident" else image
        )
    assert (np.asarray(labels) == expected).mean() > 0.999 and not profile.on_cpu
    for name, column in columns.items():
        np.testing.assert_allclose(table[name], column, 0.02)
    large = [(each.direction, each.nbytes) for each in profile.transfers if each.nbytes >= image.size]
    assert way != "fused" or large == [("upload", image.size), ("upload", image.size), ("download", labels.nbytes)]
