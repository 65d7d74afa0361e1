"""Streams that scale: in the bytes that they read, the chunks that they write, and the memory that they hold."""

import collections
import tempfile

import numpy as np
import pytest

import wgpool
from wgpool import fuse, ndimage, reference

from ..support import needs, noise


class Counting:
    """A chunked store that counts how often each chunk is written, and the elements that are read."""

    def __init__(self, elements, chunks):
        self.elements, self.chunks, self.shape, self.dtype = elements, chunks, elements.shape, elements.dtype
        self.writes, self.read = collections.Counter(), 0

    def __getitem__(self, box):
        self.read += self.elements[box].size
        return self.elements[box]

    def __setitem__(self, box, values):
        self.elements[box] = values
        spans = [range(part.start // n, -(-part.stop // n)) for part, n in zip(box[:-1], self.chunks, strict=True)]
        self.writes.update(
            tuple(span[i] for span, i in zip(spans, at, strict=True)) for at in np.ndindex(*map(len, spans))
        )


@pytest.fixture
def no_file_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["reflect", "constant", "wrap"])
@pytest.mark.parametrize("name", ["uniform_filter", "minimum_filter"])
def test_a_large_box_under_a_small_budget_goes_an_axis_at_a_time(device, no_file_is_left, name, mode):
    x, options = noise((40, 41, 42), np.uint8), {"mode": mode, "cval": 200}
    got = getattr(ndimage, name)(x, 21, **options, memory_budget=400_000, device=device)
    np.testing.assert_array_equal(got, getattr(reference.ndimage, name)(x, 21, **options))
    assert device.stats()["bytes_uploaded"] <= 10 * x.nbytes and device.stats()["peak_bytes"] <= 400_000


def test_a_box_as_large_as_its_array_is_planned_at_once():
    x = np.broadcast_to(np.float32(0), (2000, 2000, 2000))
    calls = wgpool.explain(ndimage.uniform_filter, x, 1501).calls
    assert len(calls) <= 3 and all(call.rereads <= 1.005 for call in calls)


def test_halos_that_add_up_split_a_chain(device, no_file_is_left):
    def chain(x, filters=ndimage):
        for _ in range(8):
            x = filters.median_filter(x, 5) + 1
        return x

    x = noise((90, 90))
    np.testing.assert_array_equal(fuse(chain)(x, memory_budget=60_000, device=device), chain(x, reference.ndimage))
    passes = len(wgpool.explain(fuse(chain), x, memory_budget=60_000, device=device).calls)
    assert 1 < passes <= 8 and device.stats()["bytes_uploaded"] <= 3 * passes * x.nbytes


def test_a_whole_array_statistic_costs_one_more_pass(device):
    store = Counting(noise((400, 500)) + 100, (50, 50))
    got = fuse(lambda x: (x - x.mean()) / x.std())(store, memory_budget=1 << 20, device=device)
    np.testing.assert_allclose(got, (store.elements - store.elements.mean()) / store.elements.std(), atol=1e-4)
    assert store.read == 2 * store.elements.size and device.stats()["peak_bytes"] <= 1 << 20


def test_one_window_larger_than_the_budget_streams():
    x = noise((300, 301), np.uint16)
    assert wgpool.reduce_window(x, "sum", x.shape, memory_budget=100_000).item() == x.sum()


@pytest.mark.parametrize("budget", [60_000, 2_000_000])
def test_each_chunk_of_every_output_is_written_once(budget):
    x = noise((5, 300, 260), np.uint8)
    expected = reference.pyramid(x, (1, 2, 2), 3, "max")
    outs = [Counting(np.zeros_like(level), (4, 30, 48)) for level in expected]
    wgpool.pyramid(x, (1, 2, 2), 3, "max", out=outs, memory_budget=budget)
    outs.append(Counting(np.zeros_like(x), (5, 20, 20)))
    ndimage.maximum_filter(Counting(x, (1, 300, 260)), 3, output=outs[-1], memory_budget=budget)
    for out, want in zip(outs, [*expected, reference.ndimage.maximum_filter(x, 3)], strict=True):
        np.testing.assert_array_equal(out.elements, want)
        assert set(out.writes.values()) == {1}


def test_shards_and_several_stores_of_each_kind(tmp_path):
    zarr, a, b = needs("zarr"), noise((70, 90)), noise((70, 90), np.uint16)
    second = needs("h5py").File(tmp_path / "b.h5", "w").create_dataset("b", data=b, chunks=(16, 16))
    outs = (
        zarr.create_array(tmp_path / "y", shape=a.shape, dtype="f4", chunks=(8, 8), shards=(32, 64)),
        np.memmap(tmp_path / "z", bool, "w+", shape=(35, 45)),
    )

    def chain(a, b, module=wgpool):
        y = module.ndimage.maximum_filter(a * b, 5, mode="wrap") - a
        return y, module.downsample(y, 2, "min") > 100

    fused = fuse(lambda a, b: chain(a, b))
    fused(zarr.create_array(tmp_path / "a", data=a, chunks=(10, 30)), second, out=outs, memory_budget=80_000)
    for out, want in zip(outs, chain(a, b, reference), strict=True):
        np.testing.assert_allclose(out[...], want, 1e-6)


def test_the_budget_counts_the_scratch_of_a_sort(device):
    x = noise((30, 30))
    with wgpool.use_kernels("sort"):
        got = ndimage.median_filter(x, 9, memory_budget=200_000, device=device)
    np.testing.assert_array_equal(got, reference.ndimage.median_filter(x, 9))
    assert device.stats()["peak_bytes"] <= 200_000


def test_a_failure_between_passes_leaves_no_file(no_file_is_left):
    class Failing(Counting):
        def __getitem__(self, box):
            if self.read > self.elements.size // 2:
                raise OSError("the server has gone")
            return super().__getitem__(box)

    with pytest.raises(OSError, match="the server has gone"):
        ndimage.uniform_filter(Failing(noise((40, 41, 42)), (8, 8, 8)), 21, memory_budget=400_000)
