"""What viewers need of an image from `write_ome_zarr`: dtypes that they open, the older version, names and axes."""

import numpy as np
import pytest

from wgpool import reference, write_ome_zarr

from ..support import needs, noise, posix_only
from .test_write import NUCLEI, SMALL, VOLUME, X, assert_labelled, assert_pyramid, attributes, levels_of, zarr

OPTIONS = {"axes": "czyx", "labels": {"nuclei": NUCLEI}, "levels": 2, "chunks": 8, "scale": (1, 1, 0.5, 0.5)}


@pytest.mark.parametrize("lazy", [False, True])
def test_bools_and_int64_labels_are_stored_unsigned(tmp_path, lazy):
    convert = (lambda x: needs("dask.array").from_array(x, 8)) if lazy else np.asarray
    labels = X.astype(np.int64) << 40
    write_ome_zarr(convert(X > 50), tmp_path / "a", labels={"big": convert(labels)}, **SMALL)
    assert_pyramid(levels_of(tmp_path / "a"), np.uint8(X > 50))
    assert_pyramid(levels_of(tmp_path / "a/labels/big"), labels.astype(np.uint64), op="mode")
    with pytest.raises(ValueError, match="a label is -1, but 64-bit labels are stored unsigned; cast them to int32"):
        write_ome_zarr(X, tmp_path / "b", labels={"noise": convert(np.where(X > 50, -1, np.int64(1)))}, **SMALL)


@pytest.mark.slow
@pytest.mark.parametrize("compressors", ["auto", None, zarr.codecs.ZstdCodec(level=2), zarr.codecs.GzipCodec()])
def test_version_0_4_is_valid_and_other_libraries_read_it(tmp_path, compressors):
    write_ome_zarr(
        VOLUME, path := tmp_path / "a", version="0.4", channels=["a", "b"], compressors=compressors, **OPTIONS
    )
    assert (path / "0/0/0/0/0").is_file() and not list(path.rglob("zarr.json"))
    read = needs("ngff_zarr").from_ngff_zarr
    images = (read(each, validate=True, version="0.4").images for each in (path, path / "labels/nuclei"))
    assert_labelled(*([level.data.compute() for level in levels] for levels in images))
    image = needs("ome_zarr_models.v04").Image.from_zarr(zarr.open_group(path, mode="r"))
    assert image.labels.attributes.labels == ["nuclei"]
    write_ome_zarr(zarr.open_array(path / "0"), path, overwrite=True, **OPTIONS)
    np.testing.assert_array_equal(levels_of(path)[0], VOLUME)


def test_channels_have_names_and_a_range_that_shows_their_data(tmp_path):
    x = VOLUME * np.uint16([1, 20]).reshape(2, 1, 1, 1)
    write_ome_zarr(x, tmp_path, channels=("DAPI", '<b>"GFP"'), **OPTIONS)
    needs("ngff_zarr").validate(attributes(tmp_path), "0.5", "image", strict=True)
    node = next(needs("ome_zarr.reader").Reader(needs("ome_zarr.io").parse_url(tmp_path))())
    last = reference.pyramid(x, [(1, 1, 2, 2), (1, 2, 2, 2)], 2)[-1]
    assert node.metadata["channel_names"] == ["DAPI", '<b>"GFP"']
    assert node.metadata["contrast_limits"] == [[each.min(), each.max()] for each in last]


def test_a_lone_channel_of_nothing_but_nan_still_has_a_range(tmp_path):
    write_ome_zarr(np.full((4, 4), np.nan, np.float32), tmp_path, axes="YX", channels=["empty"])
    (channel,) = attributes(tmp_path)["ome"]["omero"]["channels"]
    assert (channel["window"]["start"], channel["window"]["end"]) == (0, 1)


@pytest.mark.parametrize("axes", [None, "cyx", "CYX"])
def test_a_data_array_is_transposed_to_the_axes_that_it_names(tmp_path, axes):
    xr, x = needs("xarray"), noise((2, 5, 7), np.uint8)
    image, labels = xr.DataArray(x.T, dims=("x", "Y", "band")), xr.DataArray(x[0].T, dims=("x", "y"))
    write_ome_zarr(image, tmp_path, axes=axes, labels={"first": labels})
    np.testing.assert_array_equal(levels_of(tmp_path)[0], x)
    np.testing.assert_array_equal(levels_of(tmp_path / "labels/first")[0], x[0])
    assert levels_of(tmp_path)[0].metadata.dimension_names == ("c", "y", "x")


def test_other_dimensions_are_taken_in_order_unless_one_contradicts_the_axes(tmp_path):
    xr = needs("xarray")
    for number, dims in enumerate([("lat", "lon"), ("row", "x")]):
        write_ome_zarr(xr.DataArray(X, dims=dims), tmp_path / str(number), axes="yx")
        np.testing.assert_array_equal(levels_of(tmp_path / str(number))[0], X)
    for dims in ("x", "row"), ("z", "x"):
        with pytest.raises(ValueError, match="but axes is 'yx'; rename or transpose"):
            write_ome_zarr(xr.DataArray(X, dims=dims), tmp_path / "refused", axes="yx")


@posix_only
def test_a_backslash_is_a_letter_like_any_other(tmp_path):
    write_ome_zarr(X, tmp_path / "a\\b" / "c\\d", **SMALL)
    assert [each.name for each in tmp_path.iterdir()] == ["a\\b"]
    assert_pyramid(levels_of((tmp_path / "a\\b" / "c\\d").rename(tmp_path / "plain")), X)
