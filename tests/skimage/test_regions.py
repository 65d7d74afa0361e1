"""The properties of regions against scikit-image's."""

import numpy as np
import pytest

import wgpool

from ..support import needs
from .test_functions import both, picture

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
NAMES = needs("wgpool.skimage.measure._columns").NAMES


def assert_same_tables(found, expected):
    assert list(found) == list(expected)
    for name, column in expected.items():
        assert found[name].dtype == column.dtype, name
        np.testing.assert_allclose(found[name], column, 1e-6, 1e-9 * abs(column).max(initial=1) + 1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("shape", "spacing", "kind"), [((50, 60), None, "grey"), ((40, 45), (2, 0.5), "rgb"), ((12, 14, 16), 1.5, "grey")]
)
def test_each_column_is_scikit_images(shape, spacing, kind):
    labels, image = picture("labels", shape, 3) * 2, picture(kind, shape, 4, "u1")
    # An orientation jumps by half a turn.
    names = [name for name in NAMES if len(shape) == 2 or name not in ("eccentricity", "orientation")]
    found, expected = (
        function(labels, image, names, spacing=spacing) for function in both("measure.regionprops_table")
    )
    for table in (found, expected) if len(shape) == 2 else ():
        table["orientation"] = np.sin(2 * table["orientation"]) * table["eccentricity"] ** 2
    assert_same_tables(found, expected)


def test_other_properties_and_old_names_come_from_the_crops():
    def brightest(mask, intensities):
        return intensities[mask].max()

    labels, image = picture("labels", (50, 60), 3), picture("grey", (50, 60), 4)
    arguments = ["solidity", "mean_intensity", "perimeter", "moments_hu"]
    ours, theirs = both("measure.regionprops_table")
    expected = theirs(labels, image, arguments, extra_properties=[brightest])
    assert_same_tables(ours(wgpool.to_device(labels), image, arguments, extra_properties=[brightest]), expected)


def test_regions_share_one_computation_and_download_no_image():
    labels = picture("labels", (200, 300), 0)
    regions = wgpool.skimage.measure.regionprops(wgpool.to_device(labels))
    with wgpool.profile() as profile:
        found = [(region.label, region.area, region.bbox, region.slice, region["centroid"]) for region in regions]
    assert len(profile.transfers) == 1 and profile.transfers[0].nbytes < labels.size
    assert found == [(r.label, r.area, r.bbox, r.slice, r.centroid) for r in both("measure.regionprops")[1](labels)]


def test_a_table_streams_and_takes_dask_and_sparse_labels():
    labels, image, names = (
        picture("labels", (90, 110), 0),
        picture("grey", (90, 110), 1, "f4"),
        ["label", "centroid", "intensity_max"],
    )
    ours, theirs = both("measure.regionprops_table")
    expected = theirs(labels, image, names)
    assert_same_tables(ours(labels, image, names, memory_budget=200_000), expected)
    assert_same_tables(ours(needs("dask.array").from_array(labels, 40), image, names), expected)
    assert_same_tables(ours(labels.astype("i8") << 40, image, names), expected | {"label": expected["label"] << 40})


def test_a_table_without_regions_has_its_columns():
    table = wgpool.skimage.measure.regionprops_table(np.zeros((4, 5), "u1"), properties=["bbox", "perimeter"])
    assert len(table) == 5 and not any(map(len, table.values()))
