"""Which elements `nodata=` matches, and what a window of no others gives."""

from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgpool
from wgpool import downsample, reference
from wgpool.testing import Call

from ..support import noise

pytestmark = pytest.mark.driver


def assert_blocks(x, op, wanted, **options):
    for module in wgpool, reference:
        got = module.downsample(x, 2, op, **options)
        assert_array_equal(got, np.array(wanted, got.dtype))


def test_zero_can_be_the_background_of_an_integer_mean():
    got = downsample(np.uint8([[0, 12, 0, 0], [4, 0, 0, 0]]), 2, nodata=0)
    assert (got.tolist(), got.dtype) == ([[8, 0]], np.uint8)


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("?", True),
        ("i2", -32768.0),
        ("u4", np.uint32(2**32 - 1)),
        ("u8", 2**64 - 1),
        ("f2", -9999),
        ("f4", 1e30),
        ("f4", -3.4028235e38),
        ("f4", np.array(0.1)),
        ("f4", inf),
        ("f4", nan),
        ("f8", 1e300),
    ],
)
def test_it_matches_the_elements_that_were_set_to_it(dtype, nodata):
    assert_blocks(np.array([nodata, 0, nodata, nodata], dtype), "mean", [0, nodata], nodata=nodata)


def test_it_matches_no_neighbour_of_its_value():
    top = 2**64 - 1
    assert_blocks(np.uint64([top, top - 1]), "count", [1], nodata=top)
    assert_blocks(np.float32([1e30, np.nextafter(np.float32(1e30), np.float32(0))]), "count", [1], nodata=1e30)
    assert_blocks(np.float32([0.0, -0.0]), "count", [0], nodata=0)


@pytest.mark.parametrize(
    ("x", "nodata"),
    [(np.uint8([255, 0]), value) for value in (-1, 256, 0.5, nan)]
    + [(np.float32([inf, 0]), value) for value in (1e300, 1e-300)],
)
def test_a_value_that_the_input_cannot_hold_matches_no_element(x, nodata):
    assert_blocks(x, "count", [2], nodata=nodata)
    assert_blocks(x, "max", x[:1], nodata=nodata)


def test_a_sum_of_no_elements_gives_it_and_a_count_does_not():
    x = np.float32([-1, -1, -1, 3, nan, -1])
    assert_blocks(x, "sum", [-1, 3, nan], nodata=-1)
    assert_blocks(x, "sum", [-1, 3, -1], nodata=-1, nan_policy="omit")
    assert_blocks(x, "count", [0, 1, 0], nodata=-1)


def test_a_wider_result_holds_the_value_that_was_given():
    assert downsample(np.float32([0.1, 0.1]), 2, nodata=0.1, dtype="f8").tolist() == [0.1]


@pytest.mark.parametrize("nodata", ["-9999", [0], 1j, np.ma.masked])
def test_it_must_be_one_real_number(nodata):
    with pytest.raises(TypeError, match="nodata must be a real number"):
        downsample(np.zeros(2), 2, nodata=nodata)


def test_each_level_of_a_pyramid_comes_from_the_one_before():
    x = np.int16([10, -1, 20, 40, -1, -1, -1, -1])
    assert [level.tolist() for level in wgpool.pyramid(x, 2, 2, nodata=-1)] == [[10, 30, -1, -1], [20, -1]]
    assert downsample(x, 4, nodata=-1).tolist() == [23, -1]
    x, options = noise((9, 10), np.uint8) // 30, {"q": 0.75, "nodata": 0}
    for level in wgpool.pyramid(x, 2, 2, "quantile", **options):
        Call("downsample", (x, 2, "quantile"), options).verify(level)
        x = level


@pytest.mark.parametrize(("dtype", "error"), [("f4", 1e-3), ("i2", 1)])
def test_the_judge_of_quantiles_refuses_a_near_miss_beside_a_huge_nodata_value(dtype, error):
    call = Call("downsample", (np.array([-4, 8, 32000, 20], dtype), 4, "quantile"), {"q": 0.25, "nodata": 32000})
    call.verify(np.array([2], dtype))
    with pytest.raises(AssertionError, match="1 of 1 elements are wrong"):
        call.verify(np.array([2 + error], dtype))
