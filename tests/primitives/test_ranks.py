"""The sliding histogram of bytes, and how each kernel for ranks tells a NaN from an element that is left out."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool.testing import Call

from ..support import examples, needs, run


def disk(radius):
    return (np.mgrid[-radius : radius + 1, -radius : radius + 1] ** 2).sum(0) <= radius**2


def classes(shape, count, dtype="u1"):
    return np.random.default_rng(0).integers(0, count, shape).astype(dtype)


@st.composite
def windows_of_bytes(draw):
    shape = draw(st.sampled_from([(150,), (70, 9), (3, 40), (35, 6, 3), (2, 50, 5)]))
    x = classes(shape, draw(st.sampled_from([3, 40, 256])), draw(st.sampled_from(["u1", "i1", "?"])))
    box = [draw(st.integers(3 if axis == 0 else 1, 20 if len(shape) < 3 else 4)) for axis in range(len(shape))]
    footprint = np.random.default_rng(draw(st.integers(0, 9))).random(box) < draw(st.sampled_from([1, 0.6]))
    footprint[tuple(side // 2 for side in box)] = footprint.flat[0] = footprint.flat[-1] = True
    options = {"footprint": footprint} | ({"nodata": 1} if x.dtype != bool and draw(st.booleans()) else {})
    return Call("focal", (x, "mode"), options)


@pytest.mark.slow
def test_sliding_histograms_agree_with_the_reference():
    @examples(30)
    @given(windows_of_bytes())
    def agrees(call):
        call.verify(run(call, family="mode"))

    agrees()


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    "options",
    # Counts of 63 and 255 just fit their bins, and one more takes wider ones.
    [{"footprint": disk(3), "nodata": 2}, {"size": (7, 9)}, {"size": 8}, {"size": (15, 17)}, {"size": 16}],
)
def test_a_histogram_counts_a_window_of_one_value(used_device, options):
    x = classes((150, 24), 256)
    x[20:50], x[60:90], x[100:130] = 0, 255, 2
    call = Call("focal", (x, "mode"), options)
    call.verify(run(call, used_device, "tuned"))
    assert "rank_mode.wgsl" in used_device._runtime.dispatcher.kernels or used_device._runtime.limits.compile_budget


@pytest.mark.slow
@pytest.mark.parametrize(
    "dtype", [*(pytest.param(each, marks=pytest.mark.driver) for each in ("f4", "f8", "f2")), "bfloat16"]
)
@pytest.mark.parametrize("family", ["network", "search", "sort", "tile", "shared"])
def test_a_nan_spoils_its_windows_and_a_missing_element_does_not(family, dtype):
    x = classes((12, 13), 6, needs("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype)
    x[2, 3], x[9, 9] = np.nan, -np.nan
    options = {"footprint": disk(1), "min_count": 3}
    expected = wgpool.reference.focal(x, "median", nodata=0, **options)
    with wgpool.use_kernels(family):
        np.testing.assert_array_equal(
            wgpool.focal(x, "median", nodata=0, **options).astype(float), expected.astype(float)
        )
        masked = wgpool.focal(np.ma.masked_array(x, x == 0), "median", **options)
    np.testing.assert_array_equal(masked.astype(float).filled(0), expected.astype(float))
    assert 4 <= np.isnan(expected).sum() <= 10
