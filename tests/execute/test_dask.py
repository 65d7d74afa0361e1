"""Dask arrays, in this process and on a cluster of two worker processes."""

import os
import pickle
import signal
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import ndimage, reference
from wgpool.testing import calls
from wgpool.testing._calls import function

from ..support import examples, needs, noise
from ..tiling.test_streaming import STREAMED

da = needs("dask.array")


@examples(60)
@given(
    st.one_of([calls(name, max_cells=800, layouts=False) for name in [*STREAMED, "global_max_pool", "avg_pool2d"]]),
    st.data(),
)
def test_any_chunking_gives_the_same_result(call, data):
    x = call.args[0]
    cuts = [sorted(data.draw(st.lists(st.integers(0, size), max_size=2))) for size in x.shape]
    if "generic" in call.name:
        # Its derivative is Dask's own arithmetic, which gives chunks of the wrong shape if one is empty.
        cuts = [sorted(set(cut) - {0, size}) for cut, size in zip(cuts, x.shape, strict=True)]
    chunks = tuple(tuple(np.diff([0, *cut, size]).tolist()) for cut, size in zip(cuts, x.shape, strict=True))
    before = wgpool.default_device().stats()["dispatches"]
    lazy = function(call.name)(da.from_array(x, chunks=chunks), *call.args[1:], **call.kwargs)
    assert wgpool.default_device().stats()["dispatches"] == before
    parts = lazy if isinstance(lazy, list | tuple) else [lazy]
    results = [part.compute() for part in parts]
    assert [(part.shape, part.dtype) for part in parts] == [(each.shape, each.dtype) for each in results]
    call.verify(results if isinstance(lazy, list | tuple) else results[0])


def test_a_filter_keeps_the_chunks_and_different_calls_keep_apart():
    x = noise((20, 30))
    lazy = da.from_array(x, chunks=(7, 11))
    low, high = ndimage.minimum_filter(lazy, 4), ndimage.maximum_filter(lazy, 4)
    assert low.chunks == lazy.chunks
    np.testing.assert_array_equal(
        high - low, reference.ndimage.maximum_filter(x, 4) - reference.ndimage.minimum_filter(x, 4)
    )


def test_an_empty_result_allocates_and_reads_nothing():
    def unreadable(block):
        raise AssertionError("a chunk was read")

    huge = da.zeros((1, 10**6, 10**6), chunks=(1, 10**5, 10**5)).map_blocks(unreadable, meta=np.empty((0, 0, 0)))
    tracemalloc.start()
    try:
        result = wgpool.downsample(huge, 2, edge="trim").compute()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.shape == (0, 500_000, 500_000) and peak < 20 << 20


def test_an_empty_input_stays_lazy():
    before = wgpool.default_device().stats()["dispatches"]
    padded = wgpool.pad(da.zeros((0, 5), chunks=2), 1, constant_values=7)
    means = wgpool.global_avg_pool(da.zeros((2, 3, 0), chunks=2))
    assert wgpool.default_device().stats()["dispatches"] == before
    np.testing.assert_array_equal(padded.compute(), np.full((2, 7), 7.0), strict=True)
    np.testing.assert_array_equal(means.compute(), np.full((2, 3), np.nan), strict=True)


def test_indices_count_from_the_start_of_the_whole_plane():
    x = noise((2, 20, 21))
    lazy = wgpool.max_pool2d(da.from_array(x, (1, 7, 8)), 3, 2, 1, return_indices=True)
    np.testing.assert_equal(da.compute(*lazy), wgpool.reference.max_pool2d(x, 3, 2, 1, return_indices=True))


def test_many_thin_chunks_are_merged_in_a_tree():
    x = noise((300, 4), np.int16)
    total = wgpool.fuse(lambda x: x.sum(0))(da.from_array(x, (1, 4)))
    assert max(map(len, total.dask.get_all_dependencies().values())) <= 64
    np.testing.assert_array_equal(total.compute(), x.sum(0))


def test_what_dask_cannot_do_is_a_type_error():
    lazy = da.zeros((1, 4, 4))
    for call in (
        lambda: wgpool.tensor_shift(lazy, 1),
        lambda: wgpool.downsample(lazy, 2, device=wgpool.default_device()),
        lambda: wgpool.vjp(wgpool.max_pool2d, lazy, 2),
    ):
        with pytest.raises(TypeError, match="Dask"):
            call()


@pytest.mark.slow
def test_a_cluster_survives_a_worker_that_is_killed_part_way(tmp_path):
    distributed = needs("distributed")
    x, marker = noise((64, 60), np.uint16), str(tmp_path / "killed")

    def die_once(block, block_id=None):
        if block_id == (2, 1) and not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    smooth = ndimage.median_filter(da.from_array(x, chunks=(13, 25)), 3, mode="wrap")
    lazy = wgpool.pyramid(smooth.map_blocks(die_once, meta=smooth._meta), 2, 2)[-1]
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        got = lazy.compute()
    assert os.path.exists(marker)
    np.testing.assert_array_equal(got, reference.pyramid(reference.ndimage.median_filter(x, 3, mode="wrap"), 2, 2)[-1])


def test_a_users_reducer_in_a_pyramid_that_omits_nan():
    x, product = np.exp(noise((9, 14)) / 20), wgpool.Reducer(identity=1, combine="a * b")
    x[::2, ::3] = x[:2, :2] = np.nan
    lazy = wgpool.pyramid(da.from_array(x, 5), 2, 2, product, nan_policy="omit")
    for got, want in zip(lazy, reference.pyramid(x, 2, 2, np.prod, nan_policy="omit"), strict=True):
        np.testing.assert_allclose(got.compute(), want, 1e-5)


def test_a_fused_chain_is_one_task_and_one_exchange_of_halos_for_each_chunk():
    def chain(x, y, filters=ndimage):
        return x - filters.maximum_filter(filters.minimum_filter(x + y, 3, mode="wrap"), 3)

    x, y = noise((60, 80)), noise((80,), seed=1)
    lazy = wgpool.fuse(chain)(source := da.from_array(x, 20), y)
    assert lazy.chunks == source.chunks and len(lazy.dask.layers[lazy.name]) <= 2 * source.npartitions + 1
    np.testing.assert_array_equal(lazy.compute(), chain(x, y, reference.ndimage))


@pytest.mark.parametrize("mode", ["reflect", "wrap", "constant"])
@pytest.mark.parametrize(("chunk", "tasks_each"), [(300, 2), (150, 1)])
def test_halos_are_cut_out_of_large_chunks_and_small_chunks_go_whole(chunk, tasks_each, mode):
    x = noise((600, 600))
    lazy = wgpool.ndimage.maximum_filter(da.from_array(x, chunk), (5, 4), mode=mode)
    assert len(lazy.dask.layers[lazy.name]) == tasks_each * lazy.npartitions
    np.testing.assert_array_equal(lazy.compute(), reference.ndimage.maximum_filter(x, (5, 4), mode=mode))


def test_a_statistic_on_dask_never_joins_the_chunks(monkeypatch):
    x, device = noise((300, 300)) + 5, wgpool.Device()
    monkeypatch.setattr("wgpool._gpu.device._default", device)
    got = wgpool.fuse(lambda x: x - x.mean())(da.from_array(x, 50)).compute(scheduler="synchronous")
    np.testing.assert_allclose(got, x - x.mean(), atol=1e-5)
    assert 0 < device.stats()["peak_bytes"] < x.nbytes / 4


def test_a_tasks_size_does_not_grow_with_the_chunks():
    def size(chunks):
        y = ndimage.maximum_filter(da.zeros(100 * chunks, chunks=100, dtype="f4"), 3)
        return len(pickle.dumps(y.dask[y.name, 1]))

    assert size(1000) < 1.1 * size(10)
