"""The device manager: pools, caches, batching and threads."""

import gc
import threading

import numpy as np
import pytest

import wgpool
from wgpool import reference
from wgpool._execute import plans
from wgpool._gpu import batch, caches

from ..support import noise

CREATED = "buffers_created", "bind_groups_created", "pipelines_created"


def chain(x):
    return wgpool.global_avg_pool(wgpool.avg_pool2d(wgpool.max_pool2d(x, 3, 2, 1), 2))


@pytest.mark.slow
@pytest.mark.parametrize("resident", [True, False])
def test_a_warm_chain_creates_nothing(device, resident):
    x = noise((2, 3, 32, 32))
    array = wgpool.to_device(x, device)

    def repeat(times):
        for _ in range(times):
            result = chain(array) if resident else chain(wgpool.to_device(x, device)).numpy()
        return np.asarray(result)

    repeat(5)
    before = device.stats()
    result = repeat(1000)
    after = device.stats()
    assert [after[name] for name in CREATED] == [before[name] for name in CREATED]
    assert after["dispatches"] - before["dispatches"] == 3000
    assert not resident or after["submits"] - before["submits"] < 60
    expected = reference.global_avg_pool(reference.avg_pool2d(reference.max_pool2d(x, 3, 2, 1), 2))
    np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_large_work_is_submitted_without_a_wait(device):
    x = wgpool.empty((1, 5, 1024, 1024), device=device)
    wgpool.max_pool2d(x, 2)
    assert device.stats()["submits"] == 1


def test_a_poll_tells_unfinished_work_from_finished(device):
    x, finished = wgpool.to_device(noise((1, 4, 1024, 1024)), device), []
    for _ in range(3):
        device.synchronize()
        assert device._runtime.calls.finishes_within(0)
        wgpool.ndimage.median_filter(x, (1, 1, 3, 3))
        finished.append(device._runtime.calls.finishes_within(0))
    # Mesa's OpenGL driver runs a dispatch before its submit returns.
    assert not all(finished) or device.adapter.info["backend_type"] == "OpenGL"


@pytest.mark.slow
@pytest.mark.parametrize(
    "call", [(wgpool.max_pool2d, 3, 2, 1), (wgpool.adaptive_avg_pool2d, 5), (wgpool.global_avg_pool,)]
)
def test_changing_shapes_need_few_pipelines(device, call):
    rng = np.random.default_rng(0)
    shapes = {(*rng.integers(1, 5, 2), *rng.integers(3, 200, 2)) for _ in range(210)}
    for shape in list(shapes)[:200]:
        call[0](wgpool.empty(shape, device=device), *call[1:])
    assert device.stats()["pipelines_created"] <= 20


@pytest.mark.parametrize("call", [(wgpool.max_pool2d, 3, 2, 1), (wgpool.global_avg_pool,)])
def test_changing_large_shapes_need_few_shaders(call):
    rng, shaders = np.random.default_rng(0), set()
    for _ in range(100):
        x = np.broadcast_to(np.float32(0), (1, 100, *rng.integers(200, 250, 2)))
        shaders.update(wgpool.explain(call[0], x, *call[1:]).shaders)
    assert len(shaders) <= 20


def test_dropped_arrays_return_to_the_pool_and_trim_empties_it(device):
    x = wgpool.to_device(noise((1, 4, 64, 64)), device)
    y = wgpool.max_pool2d(x, 2)
    held = device.stats()
    assert held["bytes_in_use"] >= x.nbytes + y.nbytes and held["bind_groups_cached"] == 1
    del y
    assert device.stats()["bytes_pooled"] == held["bytes_in_use"] - device.stats()["bytes_in_use"] > 0
    device.trim()
    after = device.stats()
    assert after["bytes_pooled"] == after["bytes_staging"] == after["bind_groups_cached"] == 0
    assert after["peak_bytes"] == held["bytes_in_use"]


def test_an_array_in_a_garbage_cycle_leaves_its_buffer_usable(device):
    cycle = [wgpool.to_device(noise((1, 8, 8)), device)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    x = noise((1, 8, 8), seed=1)
    np.testing.assert_array_equal(wgpool.max_pool2d(x, 2, device=device), reference.max_pool2d(x, 2))
    assert device.stats()["buffers_reused"] > 0


def test_an_upload_does_not_overtake_pending_work_on_its_recycled_buffer(device):
    inputs = [noise((1, 16, 16), seed=seed) for seed in range(8)]
    results = [wgpool.max_pool2d(wgpool.to_device(x, device), 2) for x in inputs]
    for x, result in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(result.numpy(), reference.max_pool2d(x, 2))


def test_caches_are_bounded_and_evicted_entries_stay_usable(monkeypatch):
    monkeypatch.setattr(caches, "MAX_PIPELINES", 2)
    monkeypatch.setattr(caches, "MAX_BIND_GROUPS", 3)
    monkeypatch.setattr(batch, "PARAMS_BUFFER_BYTES", 16384)
    with wgpool.Device() as device:
        inputs = [noise((1, 9 + i, 9), ["f4", "u1", "i2"][i // 10]) for i in range(30)]
        results = [wgpool.max_pool2d(x, 2) for x in [wgpool.to_device(x, device) for x in inputs]]
        assert (device.stats()["pipelines_cached"], device.stats()["bind_groups_cached"]) == (2, 3)
        for x, result in zip(inputs, results, strict=True):
            np.testing.assert_array_equal(result.numpy(), reference.max_pool2d(x, 2))


@pytest.mark.driver
def test_eight_threads_share_a_device(device):
    wrong = []

    def work(seed):
        try:
            for i in range(25):
                x = noise((2, 8 + seed, 20 + 300 * (i % 5 == 0), 64), seed=seed * 100 + i)
                y = (
                    wgpool.max_pool2d(wgpool.to_device(x, device), 2)
                    if i % 2
                    else wgpool.max_pool2d(x, 2, device=device)
                )
                np.testing.assert_array_equal(np.asarray(y), reference.max_pool2d(x, 2))
                if i % 10 == seed:
                    device.trim()
        except BaseException as error:
            wrong.append(error)

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong and device.stats()["bytes_in_use"] == 0


def test_use_kernels_holds_in_its_own_thread_only():
    x, seen = noise((1, 8, 8)), []
    with wgpool.use_kernels("glsl"):
        thread = threading.Thread(target=lambda: seen.append(wgpool.explain(wgpool.max_pool2d, x, 2)))
        thread.start()
        thread.join()
        assert "pool2d.comp" in wgpool.explain(wgpool.max_pool2d, x, 2)
        with pytest.raises(wgpool.WgpoolError, match=r"max_pool2d.*'glsl' kernels cannot serve"):
            wgpool.max_pool2d(x.astype(np.int32), 2)
    assert "pool2d.comp" not in seen[0]


def test_explain_runs_nothing(device):
    text = wgpool.explain(wgpool.global_avg_pool, np.broadcast_to(np.float32(1), (1, 1, 2048, 2048)), device=device)
    assert all(word in text for word in ("global_avg_pool", "loop.wgsl", "2 dispatches", "16.78 MB"))
    assert "@compute" not in text and all("@compute" in code for _, code in text.shaders)
    assert device.stats()["dispatches"] == device.stats()["buffers_created"] == 0
    assert len(wgpool.explain(chain, noise((1, 2, 16, 16))).calls) == 3


def test_adapters_are_chosen_by_name(monkeypatch):
    best = wgpool.adapters()[0]
    assert best.info["backend_type"] == "Vulkan" or all(a.info["backend_type"] != "Vulkan" for a in wgpool.adapters())
    assert wgpool.Device(best.summary.upper()).adapter is best
    monkeypatch.setenv("WGPOOL_ADAPTER", "no such card")
    with pytest.raises(wgpool.WgpoolError, match="WGPOOL_ADAPTER='no such card' matches none"):
        wgpool.Device()


@pytest.mark.slow
def test_memory_levels_off_over_many_calls_of_mixed_shapes():
    rng, cap = np.random.default_rng(0), 1 << 20
    with wgpool.Device(pool_bytes=cap) as device:
        for _ in range(3000):
            wgpool.max_pool2d(wgpool.empty((2, *rng.integers(2, 120, 2)), device=device), 2)
        stats = device.stats()
    assert stats["bytes_in_use"] == 0 and stats["bytes_pooled"] <= cap and stats["peak_bytes"] < 2 * cap
    assert len(plans.PLANS.entries) <= plans.MAX_PLANS
