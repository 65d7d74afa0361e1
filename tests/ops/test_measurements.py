"""Measurements by label against scipy and numpy, for every kind of array."""

import math

import numpy as np
import pytest

import wgpool
from wgpool import ndimage

from ..support import needs, noise, python
from ..ways import measured

scipy = needs("scipy.ndimage")

NUMBERS = "sum_labels", "mean", "variance", "standard_deviation", "minimum", "maximum", "median"
POINTS = "minimum_position", "maximum_position", "center_of_mass"
WAYS = "numpy", "resident", "tiny", "fused", "streamed", "dask"


def zones(shape=(90, 110), dtype="f4"):
    """Each value occurs once, so no position is tied."""
    values = np.random.default_rng(0).permutation(math.prod(shape)).reshape(shape)
    return (values / 8 - 99).astype(dtype), scipy.label(scipy.uniform_filter(noise(shape), 5) > 0.05)[0]


@pytest.mark.driver
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", NUMBERS + POINTS)
def test_each_measurement_is_scipys(name, way):
    x, labels = zones()
    index = np.arange(labels.max(), 0, -1)
    found = measured(way, lambda *arrays, **options: getattr(ndimage, name)(*arrays, index, **options), x, labels)
    expected = getattr(scipy, name)(x, labels, index)
    assert type(found) is (needs("dask.array").Array if way == "dask" else type(expected))
    np.testing.assert_allclose(found, expected, 1e-12, 1e-12, strict=True)


@pytest.mark.parametrize("name", [*NUMBERS, *POINTS, "extrema"])
def test_each_kind_of_index(name):
    x, labels = zones((12, 15), "f8")
    for arguments in (), (labels,), (labels, 2), (labels, [2, 1, 2]), (labels * 10**8, [10**8]), (labels / 2, [0.5, 1]):
        found, expected = (getattr(module, name)(x, *arguments) for module in (ndimage, scipy))
        assert type(found) is type(expected)
        for got, want in zip(found, expected, strict=True) if name == "extrema" else [(found, expected)]:
            np.testing.assert_allclose(got, want, 1e-12, strict=True)


def test_integer_sums_are_exact():
    x = np.int64([2**62, 1, -(2**62), 2**53 + 1, 2])
    assert ndimage.sum_labels(x, [1, 1, 1, 2, 2], [1, 2])[0] == 1
    assert ndimage.sum_labels(x, [1, 1, 1, 2, 2], 2).item() == 2**53 + 3


def test_float_sums_have_the_same_bits_in_every_way():
    x, labels = noise((90, 110)) * np.float32(10) ** (noise((90, 110), "i1", 1) % 9), noise((90, 110), "u1") % 3
    sums = (measured(way, lambda *arrays, **own: ndimage.sum(*arrays, [0, 1, 2], **own), x, labels) for way in WAYS)
    assert len({np.asarray(each).tobytes() for each in sums}) == 1


def test_a_label_is_not_lost_beside_a_far_greater_one():
    found = ndimage.sum_labels(np.float32([3e38, 3e38, 1e-30, 2e-30]), [1, 1, 2, 2], [1, 2])
    np.testing.assert_allclose(found, [6e38, 3e-30], 1e-7)


def test_a_variance_survives_a_large_offset():
    x, labels = noise((20, 20)) + np.float32(1e6), noise((20, 20), "u1") % 2
    found = measured("dask", lambda *arrays: ndimage.variance(*arrays, [0, 1]), x, labels)
    np.testing.assert_allclose(found, [x[labels == k].var(dtype=float) for k in (0, 1)], 1e-9)


def test_labels_broadcast_and_may_be_the_last_of_their_dtype():
    x, labels = noise((4, 6), "f8"), np.uint8([255, 0, 255, 254, 254, 0])
    expected = [np.median(x[:, labels == k]) for k in (255, 254)]
    assert ndimage.median(x, labels, [255, 254]).tolist() == expected
    assert ndimage.mean(x, labels, [[256], [-1]]).shape == (2, 1)


def test_a_label_with_no_element():
    x, labels = np.int16([5, 7, 9]), [1, 1, 2]
    assert [getattr(ndimage, name)(x, labels, [3, 1])[0] for name in ("sum", "minimum", "median")] == [0, 0, 0]
    assert np.isnan([ndimage.mean(x, labels, 3), ndimage.median(x, labels, 3)]).all()
    assert ndimage.sum(x, labels, []).shape == (0,) and ndimage.sum(x, np.float32(labels), [1.5]) == [0]
    with pytest.raises(ValueError, match="no element has that label"):
        ndimage.maximum(x, labels, 3)


def test_of_equal_extremes_the_first_is_found():
    assert ndimage.extrema(np.uint8([[3, 1, 9], [9, 1, 3]]).T.copy().T) == (1, 9, (0, 1), (0, 2))


@pytest.mark.parametrize("kind", ["nodata", "masked", "nan", "dask", "raster"])
def test_missing_elements_are_left_out(kind, tmp_path):
    x, labels, options = np.float32([[1, -9, 3, 4], [-9, -9, 8, 2]]), np.int8([[1, 1, 1, 3], [2, 2, 3, 3]]), {}
    if kind == "raster":
        rasterio, place = needs("rasterio"), {"transform": (2, 0, 0, 0, -2, 0), "width": 4, "height": 2, "count": 1}
        with rasterio.open(tmp_path / "x.tif", "w", dtype="float32", nodata=-9, **place) as written:
            written.write(x, 1)
        x = rasterio.open(tmp_path / "x.tif")
    elif kind in ("masked", "dask"):
        x = (
            np.ma.masked_equal(x, -9)
            if kind == "masked"
            else needs("dask.array").ma.masked_equal(needs("dask.array").from_array(x, 2), -9)
        )
    else:
        x, options = (x, {"nodata": -9}) if kind == "nodata" else (np.where(x < 0, np.nan, x), {"nan_policy": "omit"})
    expected = {"sum": [4, 0, 14], "mean": [2, np.nan, 14 / 3], "minimum": [1, np.nan, 2], "median": [2, np.nan, 4]}
    for name, values in (expected | {"maximum_position": [(0, 2), (-1, -1), (1, 2)]}).items():
        np.testing.assert_allclose(getattr(ndimage, name)(x, labels, [1, 2, 3], **options), values, err_msg=name)


def test_integers_without_a_valid_element_are_masked_and_masked_labels_are_none():
    x, labels = np.uint8([0, 0, 4, 6]), np.ma.masked_array([1, 1, 2, 2], [0, 0, 0, 1])
    assert ndimage.maximum(x, labels, [1, 2], nodata=0).tolist() == [None, 4]
    assert ndimage.find_objects(labels) == [(slice(0, 2),), (slice(2, 3),)]


@pytest.mark.parametrize("way", WAYS)
def test_histograms_are_scipys(way):
    x, labels = zones()
    found = measured(
        way, lambda x, labels, **own: ndimage.histogram(x, -50, 700.1, 7, labels, [2, 999, 1], **own), x, labels
    )
    expected = scipy.histogram(x, -50, 700.1, 7, labels, [2, 999, 1])
    assert [np.asarray(found[i]).tolist() for i in (0, 2)] == [expected[i].tolist() for i in (0, 2)]
    assert way == "dask" or found[1] is None


def test_a_histogram_compares_with_its_own_edges():
    x = np.float32([0.1, 0.5, 1])
    assert ndimage.histogram(x, np.nextafter(float(x[0]), 1), 1, 2).tolist() == [1, 1]


@pytest.mark.parametrize("way", WAYS)
def test_boxes_and_indices_are_scipys(way):
    labels = zones((9, 30, 40))[1]
    labels[labels == 2] = 0
    assert measured(way, ndimage.find_objects, labels) == scipy.find_objects(labels)
    few = (labels % 7 * 1000 - 2000).astype("i2")
    found = measured(way, lambda x, **own: ndimage.value_indices(x, ignore_value=-2000, **own), few)
    expected = scipy.value_indices(few, ignore_value=-2000)
    assert list(found) == list(expected) and all(np.array_equal(found[key], expected[key]) for key in expected)


def test_boxes_and_indices_of_nothing():
    zeros = np.zeros((3, 4), int)
    assert (
        ndimage.find_objects(zeros) == ndimage.find_objects(zeros[:0]) == []
        and ndimage.find_objects(zeros, 2) == [None] * 2
    )
    assert ndimage.value_indices(zeros, ignore_value=0) == ndimage.value_indices(zeros[:0]) == {}


def test_nothing_of_the_images_size_is_downloaded():
    x, labels = map(wgpool.to_device, zones((200, 300)))
    with wgpool.profile() as profile:
        ndimage.extrema(x, labels, range(1, 50)), ndimage.median(x, labels, range(1, 50)), ndimage.find_objects(labels)
    assert 0 < sum(each.nbytes for each in profile.transfers) < x.size


def test_bad_arguments_are_refused():
    x, xarray = noise((3, 3)), needs("xarray")
    for error, words, call in (
        (ValueError, "mean: shape mismatch", lambda: ndimage.mean(x, np.ones(4, int), 1)),
        (TypeError, "mean: index must hold", lambda: ndimage.mean(x, x, ["a"])),
        (TypeError, "mean: unexpected keyword argument 'no_data'", lambda: ndimage.mean(x, no_data=1)),
        (TypeError, "complex", lambda: ndimage.mean(x * 1j)),
        (ValueError, "in order", lambda: ndimage.histogram(x, 1, 0, 3)),
        (TypeError, "must hold integers", lambda: ndimage.find_objects(x)),
        (ValueError, "different labels", lambda: ndimage.sum(*(xarray.DataArray(x, dims=[*d]) for d in ("xy", "yx")))),
    ):
        with pytest.raises(error, match=words):
            call()


def test_the_other_names_are_scipys_own():
    x, out = noise((5, 6)), wgpool.empty((5, 6))
    with wgpool.profile() as profile:
        assert ndimage.generic_filter(wgpool.to_device(x), np.ptp, 3, None, out) is out
    np.testing.assert_array_equal(out, scipy.generic_filter(x, np.ptp, 3))
    assert "scipy.ndimage.generic_filter on the CPU" in repr(profile) and len(profile.on_cpu) == 1


def test_without_an_adapter_numpy_measures():
    python(
        f"""
        import numpy as np, scipy.ndimage, wgpool
        from wgpool._execute import call
        call.has_usable_adapter = lambda: False
        x = np.random.default_rng(0).random((20, 30))
        labels = scipy.ndimage.label(x > 0.5)[0]
        for name in {NUMBERS + POINTS}:
            found, expected = (getattr(own, name)(x, labels, [3, 1]) for own in (wgpool.ndimage, scipy.ndimage))
            np.testing.assert_allclose(found, expected, atol=1e-14)
        assert wgpool.ndimage.find_objects(labels) == scipy.ndimage.find_objects(labels)
        assert wgpool.ndimage.histogram(x, 0, 1, 1, labels) == [(labels > 0).sum()]
        assert len(wgpool.ndimage.value_indices(labels)) == labels.max() + 1
        assert not wgpool.default_device().stats()["dispatches"]
        """
    )
