"""A fused function gives what the plain one gives, whatever Python it holds."""

import gc
import tempfile
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from wgpool import explain, fuse, ndimage, profile, reference, to_device

from ..support import needs, noise
from ..ways import WAYS, assert_like_numpy

X = noise((30, 40))


def test_it_follows_globals_attributes_and_arrays_that_change():
    class Job:
        gain = 1

        def run(self, x):
            return x * self.gain

    job, least, dark, weights, on_device = Job(), 0, np.ones(40, "f4"), np.float32([0, 1, 0]), to_device(X)
    plain = [job.run, lambda x: x > least, lambda x: x - dark, lambda x: x / weights.mean()]
    plain += [lambda x: ndimage.correlate1d(x, weights), lambda x: x + on_device]
    fused = list(map(fuse, plain))
    for _ in range(2):
        for function, own in zip(fused, plain, strict=True):
            assert_array_equal(function(X), own(X))
        least, dark, job.gain = 1, np.zeros(40, "f4"), 2
        weights *= 2
        on_device += 1


def test_it_draws_new_random_numbers():
    rng, same = np.random.default_rng(0), np.random.default_rng(0)
    noisy = fuse(lambda x: x + rng.normal(size=x.shape))
    for _ in range(2):
        assert_array_equal(noisy(X), X + same.normal(size=X.shape))


@pytest.mark.parametrize("make", [np.copy, to_device])
def test_a_scratch_array_counts_with_the_values_that_it_has_at_each_use(make):
    def blend(x):
        weight, total = make(np.zeros(x.shape, "f4")), 0
        for k in 1, 2, 3:
            weight[:] = k
            total = total + x * weight
        return total

    assert_array_equal(fuse(blend)(np.ones((4, 4), "f4")), np.full((4, 4), 6))


def clipped_mean(x):
    """Python asks for a value in each turn."""
    kept = np.ones_like(x, bool)
    while (now := abs(x - x[kept].mean()) < 2.5 * float(x[kept].std())).sum() != kept.sum():
        kept = now
    return np.where(kept, x, x[kept].mean())


@pytest.mark.parametrize("way", WAYS)
def test_loops_and_branches_on_data(way):
    assert_like_numpy(way, clipped_mean, X.astype("f8") ** 3, rtol=1e-12)


def test_an_input_is_uploaded_once_across_waits(device):
    x = noise((300, 400)) ** 3
    assert_allclose(fuse(clipped_mean)(x, device=device), clipped_mean(x), atol=1e-6)
    stats = device.stats()
    assert stats["bytes_uploaded"] == x.nbytes and x.nbytes < stats["bytes_downloaded"] < 1.1 * x.nbytes


def test_a_call_on_numpy_arrays_joins_the_graph(device):
    flat = noise(X.shape, seed=1)
    found = fuse(lambda x: x - ndimage.maximum_filter(flat, 3))(X, device=device)
    assert_array_equal(found, X - reference.ndimage.maximum_filter(flat, 3))
    assert device.stats()["bytes_downloaded"] == X.nbytes


def test_an_argument_may_be_a_footprint_weights_or_sigmas():
    def job(x, footprint, weights, sigmas):
        return ndimage.gaussian_filter(
            ndimage.correlate(ndimage.median_filter(x, footprint=footprint), weights / 2), sigmas
        )

    for arguments in (np.eye(3) > 0, np.ones((2, 2)), np.ones(2)), (np.eye(3) < 1, np.eye(2), np.array([0.5, 2])):
        assert_allclose(fuse(job)(X, *arguments), job(X, *arguments), atol=1e-6)


@pytest.mark.parametrize("make", [np.copy, to_device])
def test_a_write_to_an_argument_reaches_the_caller(make):
    @fuse
    def add(total, frame, counts):
        total[1:] += frame[1:]
        counts["frames"] += 1
        return total

    total, counts = make(np.zeros_like(X)), {"frames": 0, "last": make(X)}
    assert add(total, make(X), counts) is total
    assert_array_equal(total, np.concatenate([0 * X[:1], X[1:]]))
    assert counts["frames"] == 1 and type(counts["last"]) is type(total)


def test_a_write_that_cannot_land_raises(tmp_path):
    def cleared(x, *others):
        x[0] = 0

    mapped = np.memmap(tmp_path / "x", X.dtype, "w+", shape=X.shape)
    mapped[...] = X
    for x in mapped, np.broadcast_to(X, X.shape), needs("dask.array").from_array(X):
        with pytest.raises(ValueError, match=r"x = x\.copy\(\)"):
            fuse(cleared)(x)
    with pytest.raises(ValueError, match="shares elements"):
        fuse(cleared)(x := X.copy(), x[:2])
    assert_array_equal(mapped, X)
    assert_array_equal(x, X)


def test_an_array_that_outlives_its_call_keeps_its_elements():
    kept, x = [], X.copy()
    fuse(lambda x: kept.append(x + 1))(x)
    x[...] = 0
    assert_array_equal(kept[0], X + 1)
    assert_array_equal(fuse(lambda y: y * kept[0][0])(X), X * (X[0] + 1))


def test_any_result_comes_back_as_it_is():
    found = fuse(lambda x: {"peak": x.max(), "count": int((x > 0).sum()), "name": "plate", "nothing": None})(X)
    assert found == {"peak": X.max(), "count": (X > 0).sum(), "name": "plate", "nothing": None}
    assert type(found["peak"]) is np.float32


def test_other_functions_download_within_it():
    assert_array_equal(fuse(lambda x: np.sort(x + 1, 0) - x)(X), np.sort(X + 1, 0) - X)
    assert_array_equal(fuse(lambda x: np.max([x, -x], axis=0))(X), abs(X))


def test_a_dropped_function_leaves_nothing_alive(device):
    class Job:
        def __init__(self):
            self.data, self.run = to_device(X, device), fuse(self.step)

        def step(self, x):
            return x + self.data

    (job := Job()).run(X)
    job = weakref.ref(job)
    gc.collect()
    assert job() is None and device.stats()["bytes_in_use"] == 0


def test_threads_record_apart():
    scaled = fuse(lambda x, gain: x * gain if x.max() > 0 else x)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(scaled, [X] * 20, range(20))), [X * gain for gain in range(20)])


def test_each_wait_costs_a_stream_about_one_pass_and_leaves_no_file(device, tmp_path, monkeypatch):
    def stretched(x):
        for _ in range(8):
            x = abs(x - float(x.max()))
        return x

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    x = noise((300, 400))
    assert_array_equal(fuse(stretched)(x, memory_budget=200_000, device=device), stretched(x))
    gc.collect()
    # Two of the passes only keep what the later ones start from.
    assert device.stats()["bytes_uploaded"] < 11.5 * x.nbytes and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_long_chain_of_filters_streams_with_bounded_traffic(device):
    def deconvolved(x):
        guess = seen = x.astype("f4")
        for _ in range(10):
            guess = guess * ndimage.correlate(seen / (ndimage.convolve(guess, psf) + 1e-6), psf)
        return guess

    x, psf = noise((32, 96, 96), np.uint16), abs(noise((5, 5, 5))) / 100
    assert_allclose(fuse(deconvolved)(x, memory_budget=4 << 20, device=device), fuse(deconvolved)(x), 1e-4)
    # Twenty passes with no halo, each of ten bytes for an element, would move this much.
    assert device.stats()["bytes_uploaded"] < 100 * x.nbytes


@pytest.mark.parametrize("step", [lambda x: x - x.mean(), lambda x: x + np.roll(x, -1, 0)])
def test_a_dask_graph_grows_with_the_chain_and_not_with_its_square(step):
    def tasks(steps):
        def chain(x):
            for _ in range(steps):
                x = step(x)
            return x

        return len(fuse(chain)(needs("dask.array").zeros((400, 400), chunks=100, dtype="f4")).dask)

    assert tasks(60) < 4 * tasks(20)


def test_a_step_whose_other_result_was_waited_for_is_not_run_again():
    def last_object(x):
        labels, count = ndimage.label(x)
        return labels == int(count)

    with profile() as report:
        assert fuse(last_object)(np.array([1, 0, 1])).tolist() == [False, False, True]
    assert sum("label_paint" in each.kernel for each in report.dispatches) == 1


def test_branches_of_arithmetic_that_meet_again_are_one_kernel():
    def spread(a, b, c, d):
        sums = [a * k + b * c - d / k for k in range(1, 5)]
        return np.where(sums[0] > sums[1], sums[2] * sums[0], sums[3] - sums[1]) + sums[2] * sums[3] + a * b * c * d

    arrays = [to_device(np.full(9, k, "f4")) for k in range(4)]
    assert len(explain(fuse(spread), *arrays).kernels) == 1
    np.testing.assert_allclose(fuse(spread)(*arrays), spread(*map(np.asarray, arrays)), 1e-6)
