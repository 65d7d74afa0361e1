"""Scans, scatters, look-ups and compaction, on arrays that span many workgroups, blocks and tiles."""

import numpy as np
import pytest

import wgpool
from wgpool._frontend.core import compute
from wgpool._primitives.compact import Compact

from ..support import noise, shared_device
from ..ways import assert_like_numpy, run_in

pytestmark = pytest.mark.driver


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((300_001,), 0, "u1"),
        ((3, 20_001), 1, "i8"),
        ((9001, 7), 0, "f4"),
        ((3, 70, 129), 1, "f2"),
        ((5, 8193), 1, "f8"),
    ],
)
def test_long_scans(shape, axis, dtype):
    x = (noise(shape, np.int8) % 5 - (dtype != "u1") * 2).astype(dtype)
    assert_like_numpy("eager", lambda x: (x.cumsum(axis), np.maximum.accumulate(x.cumsum(axis, dtype), axis)), x)


def test_a_long_float_sum_does_not_drift():
    x = np.full(1 << 20, 0.1, np.float32)
    np.testing.assert_allclose(wgpool.to_device(x).cumsum(), x.cumsum(dtype="f8"), 1e-5)


@pytest.mark.parametrize(("bins", "ends"), [(256, (-1, 1)), (7, (0.1, 0.8)), (5000, (-3, 3)), (64, (1000, 1000.1))])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_elements_on_and_beside_the_edges_fall_into_numpys_bins(bins, ends, dtype):
    edges = np.histogram_bin_edges(np.empty(0, dtype), bins, ends)
    hard = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), [np.nan, np.inf, -np.inf, -0.0]]
    x = np.concatenate([*hard, noise(100_003) + ends[0]]).astype(dtype)
    found, _ = np.histogram(wgpool.to_device(x), bins, ends)
    np.testing.assert_array_equal(found, np.histogram(x, edges)[0])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i2", "i8"])
def test_order_statistics_of_long_lines_are_exact(dtype):
    def ranked(x):
        return np.quantile(x, [0, 0.01, 0.5, 1], method="lower"), np.quantile(x, np.arange(9) / 9, 1, method="higher")

    assert_like_numpy(
        "eager", ranked, (noise((3, 40_001)) * 40).astype("i8" if "f" not in dtype else dtype).astype(dtype)
    )


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_masks_of_any_density(share):
    x = np.random.default_rng(0).random((7, 101, 203), np.float32)
    assert_like_numpy("eager", lambda x: (*np.nonzero(x < share), x[x < share], x.T[share > x.T]), x)


def test_indices_beyond_32_bits():
    shape, origin = (1 << 20, 3, (1 << 32) + 5), 3 * ((1 << 32) + 5) * 999 - 2
    found = compute("compact", Compact(16, bytes(8), 3, shape, origin), wgpool.to_device(np.array([1, 0, 1, 1], bool)))
    assert found.T.tolist() == [[998, 2, (1 << 32) + 3], [999, 0, 0], [999, 0, 1]]


@pytest.mark.parametrize("slots", [1, 300, 70_000])
def test_weighted_sums_are_accurate_and_repeat_bit_for_bit(slots):
    rng = np.random.default_rng(0)
    indices, weights = (
        rng.integers(0, slots, 100_000),
        rng.standard_normal(100_000) * 10.0 ** rng.integers(-9, 9, 100_000),
    )
    (found,), order = run_in("eager", np.bincount, indices, weights), rng.permutation(len(indices))
    assert found.tobytes() == run_in("eager", np.bincount, indices[order], weights[order])[0].tobytes()
    assert (abs(found - np.bincount(indices, weights)) <= 1e-14 * np.bincount(indices, abs(weights))).all()


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_large_transposed_and_shifted_views(dtype):
    def job(x):
        return x.T.copy(), x.T.copy() + x.T, x[1:] - x[:-1], x.ravel()[3:] * x.ravel()[:-3], x[::-1, 1:].T + 1

    assert_like_numpy("eager", job, noise((301, 523), np.dtype(dtype).type))


def test_a_table_is_uploaded_once_and_few_are_kept():
    device = shared_device("full")
    x = wgpool.to_device(noise(1000), device)
    for bins in range(1, 300):
        assert np.histogram(x, bins, (-9, 9))[0].numpy().sum() == 1000
    before = device.stats()["submits"]
    np.histogram(x, 299, (-9, 9))
    assert device.stats()["submits"] == before and len(device._runtime.dispatcher.small_buffers.storages) <= 128
