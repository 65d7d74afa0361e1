"""However `write_ome_zarr` ends, there is the old store or a whole new one, and no part of one that looks whole."""

import errno
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from wgpool import write_ome_zarr

from .support import needs, posix_only, python
from .test_ome_zarr import SMALL, Counted, X, assert_pyramid, levels_of, zarr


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
        with pytest.raises(FileExistsError, match="not a Zarr store"):
            write_ome_zarr(X + 1, other, **SMALL, overwrite=True)
    assert_alone(old, X)


def test_a_store_that_appears_during_the_run_is_kept(old):
    moved = old.with_name("taken.zarr")
    with pytest.raises(FileExistsError):
        write_ome_zarr(Failing(lambda: old.rename(moved)), moved, **SMALL)
    assert_alone(moved, X)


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


def test_a_masked_cell_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(TypeError, match="masked"):
        write_ome_zarr(Counted(np.ma.masked_equal(X, X[-1, -1]), (8, 8)), tmp_path / "out", **SMALL)
    assert not list(tmp_path.iterdir())


def test_the_old_store_is_put_back_if_the_new_cannot_take_its_place(old, monkeypatch):
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda path, to: broken() if path.suffix == ".partial" else rename(path, to))
    with pytest.raises(OSError, match="the disk is gone"):
        write_ome_zarr(X + 1, old, **SMALL, overwrite=True)
    assert_alone(old, X)


def test_at_each_step_of_the_swap_whatever_has_metadata_is_whole(old, monkeypatch):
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
                os._exit(0)  # as abrupt as a kill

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
