"""An output that is the input under another name gives the right result, and one that is not costs nothing."""

import contextlib
import mmap
import os
import shutil
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest

import wgpool
from wgpool import ndimage, reference

from ..support import needs, noise

X = noise((24, 26))
# Small enough for several tiles, each of which reads elements that its neighbours write.
BUDGET = 12_000


class Handles:
    """Each public method gives an input that holds `X`, and an output of the same shape."""

    def __init__(self, folder, stack):
        self._folder, self._stack, self._raw = folder, stack, folder / "raw"
        X.tofile(self._raw)

    def _map(self, path, offset=0):
        return np.memmap(path, X.dtype, "r+", offset, X.shape)

    def _zarr(self, store=None, **options):
        store = self._folder / "zarr" if store is None else store
        return needs("zarr").create_array(store, data=X, chunks=(12, 13), **options)

    def _hdf5(self, name="x.h5", mode="a"):
        return self._stack.enter_context(needs("h5py").File(self._folder / name, mode))

    def _fsspec_memory(self):
        self._stack.callback(needs("fsspec").filesystem("memory").rm, self._folder.name, recursive=True)
        return f"memory://{self._folder.name}"


class Shared(Handles):
    def hard_link(self):
        os.link(self._raw, self._folder / "link")
        return self._map(self._raw), self._map(self._folder / "link")

    def views_of_two_maps(self):
        return np.asarray(self._map(self._raw)), np.asarray(memoryview(self._map(self._raw)))[::-1]

    def strided_view_of_a_map(self):
        return np.lib.stride_tricks.as_strided(self._map(self._raw)), self._map(self._raw)

    def plain_mmap(self):
        with open(self._raw, "r+b") as file:
            return [np.frombuffer(mmap.mmap(file.fileno(), 0), X.dtype).reshape(X.shape) for _ in range(2)]

    def shared_memory(self):
        first = SharedMemory(create=True, size=X.nbytes)
        self._stack.callback(first.unlink)
        blocks = first, SharedMemory(first.name)
        for block in blocks:
            self._stack.callback(block.close)
        arrays = [np.ndarray(X.shape, X.dtype, block.buf) for block in blocks]
        arrays[0][...] = X
        return arrays

    def zarr_url_and_path(self):
        stored = self._zarr()
        return needs("zarr").open_array((self._folder / "zarr").as_uri(), mode="r"), stored

    def zarr_group_and_folder(self):
        return self._zarr(name="a/b"), needs("zarr").open_array(self._folder / "zarr/a/b")

    def zarr_wrapped(self):
        zarr, stored = needs("zarr"), self._zarr()
        return zarr.open_array(zarr.storage.WrapperStore(stored.store)), stored

    def zarr_own_wrapper(self):
        zarr, stored = needs("zarr"), self._zarr()
        return zarr.open_array(type("Mine", (zarr.storage.WrapperStore,), {})(stored.store)), stored

    def zarr_one_dict(self):
        elements = {}
        return self._zarr(elements), needs("zarr").open_array(elements)

    def zarr_fsspec_memory(self):
        url = self._fsspec_memory()
        return self._zarr(url, name="a"), needs("zarr").open_array(f"{url}/a")

    def zarr_copy_made_of_links(self):
        stored = self._zarr()
        shutil.copytree(self._folder / "zarr", self._folder / "copy", copy_function=os.link)
        return stored, needs("zarr").open_array(self._folder / "copy")

    def hdf5_opened_twice(self):
        return self._hdf5().create_dataset("x", data=X), self._hdf5()["x"]

    def hdf5_virtual(self):
        h5py, file = needs("h5py"), self._hdf5()
        dataset, layout = file.create_dataset("x", data=X), h5py.VirtualLayout(X.shape, X.dtype)
        layout[...] = h5py.VirtualSource(dataset)
        return file.create_virtual_dataset("virtual", layout), dataset

    def hdf5_external_and_map(self):
        external = [(self._raw, 0, X.nbytes)]
        return self._hdf5().create_dataset("x", X.shape, X.dtype, external=external), self._map(self._raw)

    def own_class_around_numpy(self):
        class Wrapper:
            shape, dtype, chunks = X.shape, X.dtype, None
            elements = X.copy()
            __getitem__, __setitem__ = elements.__getitem__, elements.__setitem__

        return Wrapper(), Wrapper.elements


class Separate(Handles):
    def two_files(self):
        return self._map(self._raw), self._map(shutil.copy(self._raw, self._folder / "copy"))

    def two_parts_of_a_file(self):
        np.stack([X, X]).tofile(self._raw)
        return self._map(self._raw), self._map(self._raw, X.nbytes)

    def numpy_and_zarr(self):
        return X, self._zarr()

    def map_and_zarr(self):
        return self._map(self._raw), self._zarr()

    def zarr_two_folders(self):
        return self._zarr(), self._zarr(self._folder / "other")

    def zarr_one_group(self):
        return self._zarr(name="a"), self._zarr(name="b")

    def zarr_two_dicts(self):
        return self._zarr({}), self._zarr({})

    def zarr_fsspec_memory(self):
        url = self._fsspec_memory()
        return self._zarr(url, name="a"), self._zarr(url, name="b")

    def hdf5_one_file(self):
        file = self._hdf5()
        return file.create_dataset("a", data=X), file.create_dataset("b", data=X)

    def hdf5_and_zarr(self):
        return self._hdf5().create_dataset("x", data=X), self._zarr()


def cases(kind):
    return pytest.mark.parametrize("name", [name for name in vars(kind) if not name.startswith("_")])


@pytest.fixture
def stack():
    with contextlib.ExitStack() as opened:
        yield opened


@cases(Shared)
def test_a_filter_may_write_to_another_handle_of_its_input(tmp_path, stack, name):
    x, out = getattr(Shared(tmp_path, stack), name)()
    assert ndimage.maximum_filter(x, 5, output=out, memory_budget=BUDGET) is out
    np.testing.assert_array_equal(np.array(out[...]), reference.ndimage.maximum_filter(X, 5))


@cases(Shared)
def test_another_handle_as_out_is_refused_or_right(tmp_path, stack, name):
    x, out = getattr(Shared(tmp_path, stack), name)()
    try:
        wgpool.reduce_window(x, "max", (5, 5), 1, 2, out=out, memory_budget=BUDGET)
    except ValueError as error:
        assert "out overlaps the input" in str(error)
        np.testing.assert_array_equal(np.array(x[...]), X)
    else:
        np.testing.assert_array_equal(np.array(out[...]), reference.reduce_window(X, "max", (5, 5), 1, 2))


def test_a_pyramid_reads_all_of_its_input_before_it_writes_over_it(tmp_path, stack):
    x, other = Shared(tmp_path, stack).plain_mmap()
    outs = [other[12:, 13:], np.zeros((6, 7), X.dtype)]
    wgpool.pyramid(x, 2, 2, "max", out=outs, memory_budget=3000)
    for got, want in zip(outs, reference.pyramid(X, 2, 2, "max"), strict=True):
        np.testing.assert_array_equal(got, want)


@cases(Separate)
def test_separate_stores_need_no_temporary_file(tmp_path, stack, monkeypatch, name):
    x, out = getattr(Separate(tmp_path, stack), name)()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    ndimage.maximum_filter(x, 5, output=out, memory_budget=BUDGET)
    np.testing.assert_array_equal(out[...], reference.ndimage.maximum_filter(X, 5))
    np.testing.assert_array_equal(x[...], X)
