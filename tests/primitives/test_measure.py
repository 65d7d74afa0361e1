"""The kernel that reduces by label, against numpy."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import ndimage

from ..support import examples, noise
from ..ways import measured


@pytest.mark.driver
@examples(40)
@given(st.data())
def test_statistics_of_any_dtype_are_numpys(data):
    call = data.draw(
        wgpool.testing.calls("isnan", dtypes=["?", "u1", "i2", "u4", "i8", "u8", "f2", "f4", "f8"], max_cells=900)
    )
    x, way = call.args[0], data.draw(st.sampled_from(["resident", "tiny"]))
    labels = noise(x.shape, data.draw(st.sampled_from(["i4", "u1", "i8"]))) % data.draw(st.sampled_from([1, 3, 40]))
    index, name = np.unique(labels), data.draw(st.sampled_from(["sum", "minimum", "maximum", "median"]))
    found = measured(way, lambda x, labels: getattr(ndimage, name)(x, labels, index), x, labels)
    x = x != 0 if x.dtype == bool else x
    for got, own in zip(found, (x[labels == each] for each in index), strict=True):
        with np.errstate(all="ignore"):
            wide = own.astype(np.longdouble)
            if name != "sum":
                want = {"minimum": np.min, "maximum": np.max}[name](own) if name != "median" else np.median(wide)
                np.testing.assert_allclose(float(got), float(got.dtype.type(want)), 1e-15 * (name == "median"), 1e-320)
            elif abs(wide[np.isfinite(wide)]).sum() < 1e308:
                scale = float(np.nan_to_num(abs(wide).max(), posinf=0))
                np.testing.assert_allclose(got, float(wide.sum()), 1e-15, scale * (1e-13 if x.dtype != "f4" else 1e-12))


@pytest.mark.driver
@pytest.mark.parametrize("way", ["resident", "tiny"])
def test_a_sum_of_float32_is_exact_over_all_exponents(way):
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.uniform(-1, 1, 3000), rng.integers(-149, 128, 3000).astype("i4")).astype("f4")
    labels = rng.integers(0, 3, x.size)
    # All cancel but the least subnormal, a 1 and nothing.
    x, labels = np.concatenate([x, -x[::-1], np.float32([1e-45, 1])]), np.concatenate([labels, labels[::-1], [0, 1]])
    assert measured(way, lambda x, labels: ndimage.sum(x, labels, [0, 1, 2]), x, labels).tolist() == [2.0**-149, 1, 0]
