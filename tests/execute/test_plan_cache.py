"""Plans are kept for arguments that cannot change, and within a number of bytes."""

import gc
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import wgpool
from wgpool import ndimage, reference
from wgpool._execute import plans
from wgpool._execute.plans import PlanCache
from wgpool._form import Form
from wgpool._frontend import operation

from ..support import needs, noise


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.setattr(operation, "PLANS", fresh := plans.PlanCache(16))
    return fresh


@pytest.mark.parametrize("kind", ["numpy", "list", "memmap", "zarr", "zarr rows", "dask", "array"])
def test_a_footprint_is_read_afresh_at_each_call(tmp_path, kind):
    x, elements = noise((9, 9)), np.eye(3, dtype=np.uint8)
    if kind == "memmap":
        elements = np.memmap(tmp_path / "elements", np.uint8, "w+", shape=(3, 3))
    elif kind in ("zarr", "dask"):
        elements = needs("zarr").create_array(tmp_path, data=elements)
    elif kind == "zarr rows":
        elements = [needs("zarr").create_array(tmp_path / str(i), data=row) for i, row in enumerate(elements)]
    elif kind == "list":
        elements = elements.tolist()
    elif kind == "array":
        elements = wgpool.to_device(elements)
    footprint = needs("dask.array").from_zarr(elements) if kind == "dask" else elements
    for wanted in np.eye(3, dtype=np.uint8), np.eye(3, dtype=np.uint8)[::-1]:
        if kind == "array":
            wgpool.pad(wanted, 0, out=elements)
        elif isinstance(elements, list):
            for row, values in zip(elements, wanted, strict=True):
                row[:] = values.tolist()
        else:
            elements[...] = wanted
        expected = reference.ndimage.maximum_filter(x, footprint=wanted)
        np.testing.assert_array_equal(ndimage.maximum_filter(x, footprint=footprint), expected)


def test_equal_arguments_of_other_types_are_not_confused():
    x = noise((1, 4, 4))
    wgpool.max_pool2d(x, (2, 2))
    with pytest.raises(TypeError, match="integer"):
        wgpool.max_pool2d(x, (2, 2.0))
    assert [np.signbit(wgpool.pad(x, 1, constant_values=zero)[0, 0, 0]) for zero in (0.0, -0.0)] == [False, True]


def test_a_full_cache_keeps_the_plans_in_use(cache):
    def plan(size):
        return wgpool.max_pool1d._operation.prepare((Form.of((1, size), np.dtype("f4")),), (2,), {})

    often, once = plan(2), plan(3)
    for size in range(4, 100):
        plan(size)
        assert plan(2) is often and min(size - 1, 14) <= len(cache.entries) <= 16
    assert plan(3) is not once


@pytest.mark.parametrize("resident", [False, True])
def test_large_footprints_do_not_pile_up(monkeypatch, resident):
    """This measures all that Python holds, so it also covers the caches of shaders and tiles."""
    monkeypatch.setattr(plans, "MAX_BYTES", 1 << 20)
    x = wgpool.empty((4, 4))

    def plan(seed):
        footprint = noise((300, 300), bool, seed)
        ndimage.maximum_filter(x, footprint=wgpool.to_device(footprint) if resident else footprint).numpy()

    plan(0)
    tracemalloc.start()
    try:
        for seed in range(1, 13):
            plan(seed)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1.5 * plans.MAX_BYTES


def test_a_plan_that_is_too_large_to_keep_pushes_no_other_out(cache, monkeypatch):
    monkeypatch.setattr(plans, "MAX_BYTES", 100_000)
    wgpool.max_pool2d(noise((1, 4, 4)), 2)
    kept = list(cache.entries)
    wgpool.explain(ndimage.maximum_filter, noise((4, 4)), footprint=noise((300, 300), bool))
    assert list(cache.entries) == kept and len(kept) == 1


def test_threads_may_fill_the_cache_at_once():
    class Key:
        """Comparing two lets other threads in, as does collecting one."""

        def __init__(self):
            self.cycle = self

        def __hash__(self):
            return id(self) // 16 % 64

        def __eq__(self, other):
            time.sleep(0)
            return self is other

        def __del__(self):
            time.sleep(0)

    def fill(_):
        for _ in range(500):
            cache.keep(Key(), SimpleNamespace(kept_bytes=int, last_used=0))

    cache, thresholds = PlanCache(40), gc.get_threshold()
    gc.set_threshold(10, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(fill, range(4)))
    finally:
        gc.set_threshold(*thresholds)
    assert 0 < len(cache.entries) <= 44
