"""However `write_ome_zarr` ends, there is the old store or a whole new one, and no part of one that looks whole."""

import errno
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from wgpool import write_ome_zarr

from ..support import needs, posix_only, python
from .test_write import SMALL, Counted, X, assert_pyramid, levels_of, zarr

folder = needs("wgpool._ome_zarr.folder")


@pytest.fixture
def old(tmp_path):
    write_ome_zarr(X, tmp_path / "image.zarr", **SMALL)
    return tmp_path / "image.zarr"


def assert_alone(path, x):
    assert list(path.parent.iterdir()) == [path]
    assert_pyramid(levels_of(path), x)


class Failing(Counted):
    def __init__(self, fail):
        super().__init__(X + 1, (8, 8))
        self.fail = fail

    def __getitem__(self, index):
        if index[0].stop == X.shape[0] and index[1].stop == X.shape[1]:
            self.fail()
        return super().__getitem__(index)


def test_a_store_is_replaced_only_when_asked_and_nothing_else_ever_is(old):
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_ome_zarr(X + 1, old, **SMALL)
    for other in old.parent, old / "zarr.json":
        with pytest.raises(FileExistsError, match="not an OME-Zarr image"):
            write_ome_zarr(X + 1, other, **SMALL, overwrite=True)
    assert_alone(old, X)


@pytest.mark.parametrize("kind", ["group", "array", "plate", "image with a table"])
def test_overwrite_replaces_nothing_but_an_image(tmp_path, kind):
    path = tmp_path / "experiment.zarr"
    if kind == "image with a table":
        write_ome_zarr(X, path, **SMALL)
    group = (
        None if kind == "array" else zarr.open_group(path, attributes={"ome": {"plate": {}}} if kind == "plate" else {})
    )
    raw = group.create_array("raw", data=X) if group is not None else zarr.create_array(path, data=X)
    with pytest.raises(FileExistsError, match="never replaced"):
        write_ome_zarr(raw, path, **SMALL, overwrite=True)
    np.testing.assert_array_equal(raw[...], X)


@pytest.mark.parametrize("wrapper", ["zarr", "dask", "xarray"])
@pytest.mark.parametrize("change", [{"chunks": 16}, {"version": "0.4"}], ids=["other chunks", "other format"])
def test_a_notebook_cell_that_is_run_twice_keeps_the_image(old, wrapper, change):
    x = levels_of(old)[0]
    if wrapper != "zarr":
        x = needs("dask.array").from_zarr(x) + 0
        x = needs("xarray").DataArray(x, dims=["y", "x"]) if wrapper == "xarray" else x
    write_ome_zarr(x, old, **SMALL | change, overwrite=True)
    with pytest.raises(ValueError, match="was deleted or replaced; open it again"):
        write_ome_zarr(x, old, **SMALL | change, overwrite=True)
    np.testing.assert_array_equal(zarr.open_array(old / "0")[...], X)


def test_an_array_without_chunks_does_not_replace_an_image(old, tmp_path_factory):
    x = zarr.create_array(source := tmp_path_factory.mktemp("source"), data=X)
    shutil.rmtree(source / "c")
    with pytest.raises(ValueError, match="whose chunks are gone"):
        write_ome_zarr(x, old, **SMALL, overwrite=True)
    assert_alone(old, X)


def assert_kept_beside(path, error):
    """The new image is whole, and the error says where."""
    (kept,) = path.parent.glob("*.partial")
    assert str(kept) in "".join(error.__notes__)
    assert_pyramid(levels_of(kept), X + 1)
    assert_pyramid(levels_of(path), X)


def test_a_store_that_appears_during_the_run_is_kept_and_so_is_the_new_one(old):
    moved = old.with_name("taken.zarr")
    with pytest.raises(FileExistsError) as caught:
        write_ome_zarr(Failing(lambda: old.rename(moved)), moved, **SMALL)
    assert_kept_beside(moved, caught.value)


@posix_only
def test_a_link_and_the_permissions_are_kept(old, tmp_path_factory):
    link = tmp_path_factory.mktemp("links") / "link.zarr"
    link.symlink_to(old)
    old.chmod(0o750)
    write_ome_zarr(X + 1, link, **SMALL, overwrite=True)
    assert link.is_symlink() and old.stat().st_mode & 0o777 == 0o750
    assert_alone(old, X + 1)


@pytest.mark.parametrize("lazy", [False, True])
def test_the_input_may_live_in_the_store_that_is_replaced(old, lazy):
    x = needs("dask.array").from_zarr(old / "0") if lazy else levels_of(old)[0]
    write_ome_zarr(x, zarr.storage.LocalStore(old), **SMALL, labels={"same": x}, overwrite=True)
    assert_alone(old, X)
    assert_pyramid(levels_of(old / "labels/same"), X, op="mode")


def broken():
    raise OSError("the disk is gone")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("kind", "fail"),
    [(OSError, broken), pytest.param(KeyboardInterrupt, lambda: os.kill(os.getpid(), signal.SIGINT), marks=posix_only)],
)
def test_a_failure_or_ctrl_c_leaves_the_old_store(old, ctrl_c_interrupts, lazy, kind, fail):
    x = needs("dask.array").from_array(Failing(fail), 8, name=False, meta=X[:0, :0]) if lazy else Failing(fail)
    with pytest.raises(kind):
        write_ome_zarr(X + 1, old, **SMALL, labels={"last": x}, overwrite=True)
    assert_alone(old, X)


def test_a_masked_element_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(TypeError, match="masked"):
        write_ome_zarr(Counted(np.ma.masked_equal(X, X[-1, -1]), (8, 8)), tmp_path / "out", **SMALL)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def no_exchange(monkeypatch):
    """As on Windows, or on a file system that cannot swap two folders."""
    monkeypatch.setattr(folder, "_exchanged", lambda one, other: False)
    monkeypatch.setattr(folder, "RENAME_PAUSES", (0, 0))


def refuse_renames(monkeypatch, count):
    rename, left = Path.rename, [PermissionError(errno.EACCES, "Access is denied")] * count

    def busy(path, to):
        if path.suffix == ".partial" and left:
            raise left.pop()
        return rename(path, to)

    monkeypatch.setattr(Path, "rename", busy)


def test_a_refused_rename_is_tried_again(old, monkeypatch, no_exchange):
    refuse_renames(monkeypatch, 2)
    write_ome_zarr(X + 1, old, **SMALL, overwrite=True)
    assert_alone(old, X + 1)


def test_the_old_store_is_put_back_if_the_new_cannot_take_its_place(old, monkeypatch, no_exchange):
    refuse_renames(monkeypatch, 3)
    with pytest.raises(PermissionError) as caught:
        write_ome_zarr(X + 1, old, **SMALL, overwrite=True)
    assert_kept_beside(old, caught.value)


@pytest.mark.skipif(sys.platform != "linux", reason="not every file system elsewhere can swap two folders")
def test_a_replacement_is_one_step(old, monkeypatch):
    monkeypatch.setattr(Path, "rename", lambda path, to: broken())
    write_ome_zarr(X + 1, old, **SMALL, overwrite=True)
    assert_alone(old, X + 1)


@pytest.mark.slow
@posix_only
def test_every_writer_has_stopped_before_the_partial_folder_goes(tmp_path):
    """Each of many chunks fails. A writer that was still running would make its folders again."""
    python(
        f"""
        import contextlib, resource, time, numpy as np, wgpool
        x = np.random.default_rng(0).integers(1, 60000, (1024, 1024), np.uint16)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        for _ in range(20):
            with contextlib.suppress(OSError):
                wgpool.write_ome_zarr(x, {str(tmp_path / "a")!r}, axes="yx", levels=0, chunks=64)
        time.sleep(0.3)
    """,
        PYTHONDONTWRITEBYTECODE="1",
    )
    assert not list(tmp_path.iterdir())


def test_at_each_step_of_the_swap_whatever_has_metadata_is_whole(old, monkeypatch, no_exchange):
    """What is on disk before each step is what a process that was killed there would leave."""
    seen = []

    def watched(step):
        def run(*args, **kwargs):
            folders = [path for path in old.parent.iterdir() if (path / "zarr.json").exists()]
            seen.append({path.suffix: int(levels_of(path)[0][-1, -1] - X[-1, -1]) for path in folders})
            return step(*args, **kwargs)

        return run

    monkeypatch.setattr(Path, "rename", watched(Path.rename))
    monkeypatch.setattr(shutil, "rmtree", watched(shutil.rmtree))
    write_ome_zarr(X + 1, old, **SMALL, overwrite=True)
    assert seen[:3] == [{".zarr": 0, ".partial": 1}, {".replaced": 0, ".partial": 1}, {".zarr": 1}]


@posix_only
def test_a_missing_extra_a_full_disk_and_a_killed_process(old):
    """They share one process, since that takes seconds to start."""
    code = f"""
        import os, resource, signal, sys, numpy as np, wgpool
        write, x, path = wgpool.write_ome_zarr, np.ones((200, 200), "u2"), {str(old)!r}
        options = dict(axes="yx", levels=0, compressors=None, overwrite=True)
        assert not {{"tensorstore", "yaozarrs", "zarr"}} & set(sys.modules)

        sys.modules["tensorstore"] = None
        try:
            write(x, path, **options)
        except ModuleNotFoundError as error:
            print(error)
        del sys.modules["tensorstore"]

        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        try:
            write(x, path, **options)
        except OSError as error:
            print("errno", error.errno, flush=True)

        class Last:
            shape, dtype, chunks, __setitem__ = x.shape, x.dtype, None, None
            def __getitem__(self, index):
                return os._exit(0) if x[index].size else x[index]  # as abrupt as a kill

        write(x, path, **options, chunks=50, labels={{"last": Last()}})
        sys.exit("it was not killed")
    """
    printed = python(code, PYTHONDONTWRITEBYTECODE="1").stdout
    assert "wgpool[ome-zarr]" in printed and f"errno {errno.EFBIG}" in printed
    assert_pyramid(levels_of(old), X)
    (partial,) = old.parent.glob("*.partial")
    assert (partial / "0/c/0/0").exists()
    assert not [path for path in partial.rglob("zarr.json") if "multiscales" in path.read_text()]
    write_ome_zarr(X + 1, old, **SMALL, overwrite=True)
    assert_pyramid(levels_of(old), X + 1)
