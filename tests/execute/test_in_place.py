"""Whatever stops a call that writes over its input, the caller keeps the input or the result."""

import errno
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap

import numpy as np
import pytest

import wgpool
from wgpool import ndimage, reference
from wgpool._execute import overwrite, temporary_file
from wgpool.testing._fuzz import TINY_LIMITS

from ..support import ROOT, needs, noise, posix_only

X = noise((60, 70))
RESULT = reference.ndimage.maximum_filter(X, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty temporary directory. Ctrl-C raises too, which it does not by default in a background job."""
    path = tmp_path / "temporary"
    path.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield path
    signal.signal(signal.SIGINT, handler)


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def fail():
    raise OSError("the store is gone")


class Store:
    """Holds a copy of `X`, and calls `event` just before one of its reads or writes."""

    shape, dtype, chunks = X.shape, X.dtype, (10, 10)

    def __init__(self, event=None, read=0, write=0):
        self.elements, self.event, self.reads_left, self.writes_left = X.copy(), event, read, write

    def __getitem__(self, box):
        self.reads_left -= 1
        if not self.reads_left:
            self.event()
        return self.elements[box]

    def __setitem__(self, box, values):
        self.writes_left -= 1
        if not self.writes_left:
            self.event()
        self.elements[box] = values


def filter_in_place(x):
    return ndimage.maximum_filter(x, 3, output=x, memory_budget=8000)


@pytest.mark.parametrize(("event", "error"), [(press_ctrl_c, KeyboardInterrupt), (fail, OSError)])
def test_stopping_before_the_copy_back_leaves_the_input(folder, event, error):
    store = Store(event, read=3)
    with pytest.raises(error):
        filter_in_place(store)
    np.testing.assert_array_equal(store.elements, X)
    assert not os.listdir(folder)


@pytest.mark.parametrize("write", [1, 2, 3])
def test_ctrl_c_waits_for_the_copy_back(folder, write):
    store = Store(press_ctrl_c, write=write)
    with pytest.raises(KeyboardInterrupt, match="holds the whole result"):
        filter_in_place(store)
    np.testing.assert_array_equal(store.elements, RESULT)
    assert not os.listdir(folder)


@pytest.mark.parametrize("also_ctrl_c", [False, True])
def test_a_store_that_fails_in_the_copy_back_leaves_the_result_in_a_named_file(also_ctrl_c):
    store = Store(lambda: (also_ctrl_c and press_ctrl_c(), fail()), write=2)
    with pytest.raises(KeyboardInterrupt if also_ctrl_c else OSError) as caught:
        filter_in_place(store)
    path = re.search(r"kept in (.+\.npy)", caught.value.__notes__[0])[1]
    np.testing.assert_array_equal(np.load(path), RESULT)


def test_the_copy_back_writes_each_chunk_once(tmp_path):
    zarr, written = needs("zarr"), []

    class Counting(zarr.storage.LocalStore):
        async def set(self, key, value):
            written.append(key)
            await super().set(key, value)

    stored = zarr.create_array(Counting(tmp_path / "x"), data=X, chunks=(25, 30))
    written.clear()
    filter_in_place(stored)
    np.testing.assert_array_equal(stored[...], RESULT)
    assert len(written) == len(set(written)) == 9


@pytest.mark.parametrize("room", [0, 5000])
def test_a_full_temporary_directory_raises_and_leaves_the_input(folder, monkeypatch, room):
    class Full:
        """A file that takes so many bytes. It has no `fileno`, since a memory map of it could only crash."""

        def __init__(self, file):
            self.write, self.seek, self.tell, self.close = file.write, file.seek, file.tell, file.close
            self.readinto = file.readinto

        def flush(self):
            if self.tell() > room:
                raise OSError(errno.ENOSPC, "No space left on device")

    fdopen, store = os.fdopen, Store()
    monkeypatch.setattr(os, "fdopen", lambda *args: Full(fdopen(*args)))
    with pytest.raises(OSError, match=r"(?s)No space.*The input is unchanged.*TMPDIR"):
        filter_in_place(store)
    np.testing.assert_array_equal(store.elements, X)
    assert not os.listdir(folder)


def test_the_temporary_file_is_closed_before_it_is_deleted(folder, monkeypatch):
    """Windows refuses to delete a file that is open."""
    fdopen, remove, files, closed = os.fdopen, os.remove, [], []
    monkeypatch.setattr(os, "fdopen", lambda *args: files.append(fdopen(*args)) or files[-1])
    monkeypatch.setattr(os, "remove", lambda path: (closed.append(files[0].closed), remove(path)))
    np.testing.assert_array_equal(filter_in_place(Store()).elements, RESULT)
    assert closed == [True] and not os.listdir(folder)


@pytest.mark.parametrize("shape", [(), (0, 3), (50,), (9, 11), (5, 6, 7)])
def test_the_temporary_file_keeps_boxes_of_any_shape(monkeypatch, shape):
    monkeypatch.setattr(temporary_file, "MAX_SPAN_BYTES", 64)
    rng, expected = np.random.default_rng(0), np.asarray(noise(shape, np.int16))
    file = temporary_file.TemporaryArray(shape, expected.dtype)
    file[...] = expected
    for seed in range(30):
        box, other = ((*(slice(*sorted(rng.integers(0, n + 1, 2))) for n in shape), ...) for _ in range(2))
        file[box] = expected[box] = noise(expected[box].shape, np.int16, seed)
        np.testing.assert_array_equal(file[other], expected[other])
    with pytest.raises((ValueError, EOFError)):
        np.load(file.path)  # it is not whole yet
    file.finish()
    file.close(keep=True)
    np.testing.assert_array_equal(np.load(file.path), expected)


def after_each_call(monkeypatch, owner, name, event):
    function = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: (function(*args, **kwargs), event())[0])


@pytest.mark.parametrize("shape", [(3, 40_000), (4000, 30)], ids=["long rows", "many rows"])
def test_ctrl_c_does_not_shift_half_of_an_array(monkeypatch, shape):
    x = noise(shape)
    with wgpool.Device(limits=TINY_LIMITS, features=[]) as device:
        array = wgpool.to_device(x, device)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            after_each_call(patch, type(device._runtime.dispatcher), "_record", press_ctrl_c)
            wgpool.tensor_shift(array, 3)
        assert device.stats()["dispatches"] > 1
        np.testing.assert_array_equal(array.numpy(), reference.tensor_shift(x, 3))


def test_ctrl_c_does_not_filter_half_of_an_array(monkeypatch):
    array = wgpool.to_device(X)
    copy_into = overwrite.copy_into
    monkeypatch.setattr(overwrite, "copy_into", lambda *args: (press_ctrl_c(), copy_into(*args)))
    with pytest.raises(KeyboardInterrupt):
        ndimage.maximum_filter(array, 3, output=array)
    np.testing.assert_array_equal(array.numpy(), RESULT)


def test_a_shift_whose_download_stops_leaves_the_host_array(monkeypatch):
    def download_half(runtime, storage, sink, threads):
        sink[:30] = 0
        press_ctrl_c()

    x = X.copy()
    monkeypatch.setattr("wgpool._gpu.transfer.download", download_half)
    with pytest.raises(KeyboardInterrupt):
        wgpool.tensor_shift(x, 3)
    np.testing.assert_array_equal(x, X)


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("store", ["zarr", "h5py", "cached", "killed"])
def test_after_a_signal_during_the_copy_back_the_whole_result_is_there(folder, tmp_path, store):
    """SIGTERM waits for the copy. After SIGKILL, or if a store cannot be flushed, the result is in a file."""
    np.save(tmp_path / "x.npy", X)
    needs({"h5py": "h5py"}.get(store, "zarr"))
    number = signal.SIGKILL if store == "killed" else signal.SIGTERM
    code = f"""
        import os, numpy as np, wgpool._store
        from wgpool import ndimage
        x = np.load("x.npy")
        if {store == "h5py"}:
            import h5py
            out = h5py.File("x.h5", "w").create_dataset("x", data=x, chunks=(10, 10))
        elif {store == "cached"}:
            class Cached:
                shape, dtype, __getitem__, __setitem__ = x.shape, x.dtype, x.__getitem__, x.__setitem__
            out = Cached()
        else:
            import zarr
            out = zarr.create_array("x.zarr", data=x, chunks=(10, 10))
        write = wgpool._store.Store._write
        wgpool._store.Store._write = lambda *args: (write(*args), os.kill(os.getpid(), {int(number)}))
        ndimage.maximum_filter(out, 3, output=out, memory_budget=8000)
    """
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(ROOT)}
    assert (
        subprocess.run([sys.executable, "-c", textwrap.dedent(code)], cwd=tmp_path, env=environment).returncode
        == -number
    )
    kept = list(folder.glob("wgpool-result-*.npy"))
    assert len(kept) == (store in ("cached", "killed"))
    if kept:
        found = np.load(kept[0])
    else:
        found = (
            needs("zarr").open(tmp_path / "x.zarr") if store == "zarr" else needs("h5py").File(tmp_path / "x.h5")["x"]
        )
    np.testing.assert_array_equal(found[...], RESULT)
