"""Sliding variances, and windows too long for a workgroup, on the kernels that large arrays get."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import wgpool
from wgpool import focal, rolling
from wgpool.testing import Call

from ...support import noise, run, shared_device

DISK = (np.mgrid[-4:5, -4:5] ** 2).sum(0) <= 16
RING = DISK & ((np.mgrid[-4:5, -4:5] ** 2).sum(0) > 5)


def on_each_driver(*values):
    return pytest.param(*values, marks=pytest.mark.driver)


def hard_series(steps):
    """One row for each way in which sums of deviations could go wrong."""
    rng, x = np.random.default_rng(0), noise((steps,), np.float64)
    rare = rng.random(steps) < 0.01
    rows = [
        1e6 + x,
        -3e37 + 1e32 * x,
        1e-30 * x,
        np.where(rare, 3e38, x),
        np.where(rare, 4000, 5000 + x / 100),
        np.where(rare, 1e-30 * np.sign(x), 0),
        np.where(rare, x, 0),
        np.where(np.arange(steps) % 300 < 150, 0.1, 3e38),
        np.where(np.arange(steps) % 300 < 150, 0, 10.0 ** rng.integers(-30, 30, steps)),
        1.1 ** (np.arange(steps) % 1500 - 700.0),
        np.where(rng.random(steps) < 0.9, np.nan, 1e6 + x),
        np.where(rare, np.nan, x),
        np.where(np.arange(steps) == 7, np.inf, x),
    ]
    return np.float32(rows)


def deviations(windows, min_count):
    """Of windows along the last axis, without their NaN."""
    elements = np.ma.masked_where(np.isnan(windows), windows.astype(np.float64))
    with np.errstate(invalid="ignore"):
        spread = (elements - elements.max(-1, keepdims=True)).std(-1).filled(np.nan)
    return np.where((elements.count(-1) < min_count) | np.isinf(windows).any(-1), np.nan, spread)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("window", "min_count", "axis"),
    [(20, 20, 1), on_each_driver(101, 1, 1), (101, 101, 0), (700, 700, 1), on_each_driver(700, 2, 0)],
)
def test_a_rolling_deviation_is_right_at_any_offset_and_scale(device, window, min_count, axis):
    x = hard_series(window + 500)
    padded = np.pad(x, [(0, 0), (window - 1, 0)], constant_values=np.nan)
    want = deviations(sliding_window_view(padded, window, 1), min_count)
    with wgpool.use_kernels("deviations"):
        got = rolling(x if axis else x.T.copy(), "std", window, axis, min_count=min_count, device=device)
    assert_allclose(got if axis else got.T, want, 1e-4)


@pytest.mark.parametrize("footprint", [np.ones((3, 3), bool), on_each_driver(DISK), RING], ids=["box", "disk", "ring"])
def test_a_focal_deviation_is_right_at_any_offset_and_scale(footprint):
    x = hard_series(20 * 37).reshape(-1, 20, 37)
    padded = np.pad(x, [(0, 0), *[(k // 2, k // 2) for k in footprint.shape]], constant_values=np.nan)
    want = deviations(sliding_window_view(padded, footprint.shape, (1, 2))[..., footprint], 1)
    with wgpool.use_kernels("deviations"):
        got = focal(x, "std", footprint=footprint, axes=(1, 2), nan_policy="omit", device=shared_device("full"))
    assert_allclose(got, want, 1e-4)


# The kernel, the function, the input's shape and dtype, and the other arguments.
CASES = {
    "halves in odd rows": ("deviations", "rolling", (3, 301), "f2", ("var", 9), {"ddof": 1, "nodata": 0.5}),
    "pixels": ("deviations", "focal", (9, 50, 3), "f2", ("std", (5, 4)), {"axes": (0, 1), "mode": "wrap"}),
    "a footprint along a row": ("deviations", "focal", (70,), "f4", ("std",), {"footprint": [1, 0, 1, 1, 1]}),
    "a mirrored middle": ("long_window", "ndimage.maximum_filter1d", (3, 900), "u1", (1601,), {}),
    "a middle down columns": ("long_window", "rolling", (1500, 5), "f4", ("mean", 1001, 0), {"min_count": 3}),
    "wide workgroups": ("long_window", "ndimage.uniform_filter1d", (250, 32), "f4", (101, 0), {"mode": "mirror"}),
    "a middle of partial sums": ("long_window", "focal", (40, 45), "i2", ("sum", 900), {"mode": "constant", "cval": 3}),
}


ON_EACH_DRIVER = "halves in odd rows", "a mirrored middle", "wide workgroups"


@pytest.mark.slow
@pytest.mark.parametrize("case", [on_each_driver(case) if case in ON_EACH_DRIVER else case for case in CASES])
def test_each_regime(case):
    kernel, name, shape, dtype, args, options = CASES[case]
    call = Call(name, (noise(shape, dtype), *args), options)
    call.verify(run(call, family=kernel))


def test_arithmetic_folds_into_a_deviation():
    def scores(module, x):
        return x / module.rolling(x * 2, "std", 12)

    x = noise((5, 200))
    with wgpool.use_kernels("deviations"):
        assert_allclose(wgpool.fuse(lambda x: scores(wgpool, x))(x), scores(wgpool.reference, x), 1e-4)


def test_a_nan_in_the_middle_of_a_long_window_touches_no_other():
    x = np.ones(9000, np.float32)
    x[4000] = np.nan
    spoiled = (np.arange(9000) < 2999) | ((np.arange(9000) >= 4000) & (np.arange(9000) < 7000))
    with wgpool.use_kernels("long_window"):
        assert_array_equal(rolling(x, "sum", 3000), np.where(spoiled, np.nan, 3000))
