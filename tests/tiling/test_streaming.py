"""Arrays larger than memory: tiles with halos, from and to memory maps, Zarr and HDF5."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import ndimage, reference
from wgpool.testing import Call, calls
from wgpool.testing._calls import ARGUMENTS

from ..support import examples, needs, noise, python, run

FIXED_POINTS = "ndimage.binary_fill_holes", "ndimage.binary_propagation"
STREAMED = [
    name
    for name in ARGUMENTS
    if name.startswith(("ndimage", "downsample", "pyramid", "reduce_window", "rolling", "focal"))
    and name not in FIXED_POINTS
]
KINDS = "memmap", "zarr", "hdf5"


@pytest.fixture
def store(tmp_path):
    def make(kind, name, values):
        if kind == "memmap":
            stored = np.memmap(tmp_path / name, values.dtype, "w+", shape=values.shape)
        elif kind == "zarr":
            stored = needs("zarr").create_array(
                tmp_path / name, shape=values.shape, dtype=values.dtype, chunks=(7,) * values.ndim
            )
        else:
            stored = needs("h5py").File(tmp_path / name, "w").create_dataset("x", values.shape, values.dtype)
        stored[...] = values
        return stored

    return make


@examples(60)
@given(st.one_of([calls(name, max_cells=3000) for name in STREAMED]), st.sampled_from([4, 12]))
def test_tiles_give_the_same_result(call, parts):
    budget = max(call.args[0].size * 100 // parts, 1000)
    while True:
        try:
            return call.verify(run(Call(call.name, call.args, call.kwargs | {"memory_budget": budget})))
        except ValueError as error:
            assert "one window needs" in str(error)
            budget *= 2


@pytest.mark.slow
@pytest.mark.parametrize("sink", KINDS)
@pytest.mark.parametrize("source", KINDS)
def test_from_any_store_to_any_other(store, device, source, sink):
    x = noise((20, 23, 25), np.uint16)
    stored, out = store(source, "in", x), store(sink, "out", np.zeros_like(x))
    options = {"mode": ("wrap", "mirror", "reflect")}
    assert ndimage.maximum_filter(stored, 3, output=out, **options, device=device, memory_budget=100_000) is out
    np.testing.assert_array_equal(out[...], reference.ndimage.maximum_filter(x, 3, **options))
    assert device.stats()["dispatches"] > 3 and device.stats()["peak_bytes"] < 100_000
    np.testing.assert_array_equal(wgpool.downsample(stored, 2), reference.downsample(x, 2))


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 30_000, 1000])
def test_a_pyramid_uploads_its_input_once(store, device, budget):
    x = noise((33, 20, 21), np.uint16)
    expected = reference.pyramid(x, 2, 3)
    outs = [store("zarr", str(i), np.zeros_like(level)) for i, level in enumerate(expected)]
    levels = wgpool.pyramid(store("memmap", "in", x), 2, 3, out=outs, device=device, memory_budget=budget)
    for level, out, want in zip(levels, outs, expected, strict=True):
        assert level is out
        np.testing.assert_array_equal(out[...], want)
    # A budget too small for a block of the last level reads the small levels back.
    assert device.stats()["bytes_uploaded"] == x.nbytes + (budget == 1000) * (expected[0].nbytes + expected[1].nbytes)


def test_large_arrays_stream_by_themselves_with_their_indices(monkeypatch):
    monkeypatch.setattr("wgpool._execute.routes.LEAST_BYTES", 1000)
    monkeypatch.setattr("wgpool._execute.routes.WHOLE_ROOM", 1000)
    monkeypatch.setattr("wgpool._execute.stream.DEFAULT_BUDGET", 200_000)
    monkeypatch.setattr("wgpool._frontend.operation.SMALL_BYTES", 4096)
    x = np.asfortranarray(noise((2, 3, 70, 50)))
    assert wgpool.explain(wgpool.max_pool2d, x, 3).calls[0].route == "tiles"
    for call in (
        Call("max_pool2d", (x, 3, 2, 1), {"return_indices": True}),
        Call("compat.onnx.run", ("MaxPool", [x]), {"kernel_shape": [3, 2], "outputs": 2, "storage_order": 1}),
        Call("adaptive_max_pool2d", (x, 9, True)),
        Call("global_avg_pool", (x,)),
        Call("pad", (x, 2, "wrap")),
    ):
        call.verify(run(call))


@pytest.mark.parametrize("kind", ["numpy", "array", *KINDS])
def test_output_may_be_the_input(store, kind):
    x = noise((30, 31))
    given = x.copy() if kind == "numpy" else wgpool.to_device(x) if kind == "array" else store(kind, "x", x)
    assert ndimage.minimum_filter(given, 5, output=given, memory_budget=20_000) is given
    np.testing.assert_array_equal(np.asarray(given), reference.ndimage.minimum_filter(x, 5))


def test_explaining_a_filter_in_place_changes_nothing():
    x = noise((30, 31))
    wgpool.explain(ndimage.minimum_filter, x, 5, output=x)
    np.testing.assert_array_equal(x, noise((30, 31)))


class Failing:
    """A store whose fourth read fails."""

    def __init__(self, x, error):
        self.x, self.error, self.reads = x, error, 0
        self.shape, self.dtype, self.chunks = x.shape, x.dtype, None

    def __getitem__(self, box):
        self.reads += 1
        if self.reads == 4:
            raise self.error
        return self.x[box]

    def __setitem__(self, box, values):
        self.x[box] = values


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_run_raises_and_leaves_its_input_alone(device, error):
    x = noise((60, 60))
    source = Failing(x.copy(), error)
    with pytest.raises(error):
        ndimage.maximum_filter(source, 3, output=source, device=device, memory_budget=20_000)
    np.testing.assert_array_equal(source.x, x)
    np.testing.assert_array_equal(ndimage.maximum_filter(x, 3, device=device), reference.ndimage.maximum_filter(x, 3))


def test_a_store_opened_twice_still_overlaps_itself(store, tmp_path):
    stored = store("zarr", "x", noise((8, 8)))
    with pytest.raises(ValueError, match="overlaps"):
        wgpool.downsample(stored, 1, out=needs("zarr").open_array(tmp_path / "x"))


def test_progress_only_on_request(capsys):
    needs("tqdm")
    wgpool.downsample(noise((60, 60)), 2, memory_budget=20_000)
    assert capsys.readouterr().err == ""
    wgpool.downsample(noise((60, 60)), 2, memory_budget=20_000, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("function", [wgpool.downsample, wgpool.fuse(lambda x, n: x / n if x.max() > 0 else x)])
def test_progress_on_the_device_and_on_dask(capsys, function):
    needs("tqdm")
    expected = function(x := noise((60, 60)), 2)
    np.testing.assert_array_equal(function(wgpool.to_device(x), 2, progress=True).numpy(), expected)
    assert " 1/1 " in capsys.readouterr().err
    lazy = function(needs("dask.array").from_array(x, 20), 2, progress=True)
    for _ in range(2):
        capsys.readouterr()
        np.testing.assert_array_equal(lazy.compute(), expected)
        assert " 9/9 " in capsys.readouterr().err


def test_import_is_quiet_and_a_missing_extra_is_named():
    done = python("""
        import sys, numpy as np, pytest, wgpool
        optional = {"dask", "torch", "hypothesis", "tqdm", "matplotlib", "ml_dtypes"}
        assert not {"wgpu", "jinja2", *optional} & set(sys.modules)
        sys.modules.update(dict.fromkeys(["tqdm", "torch", "hypothesis"]))
        for extra in "torch", "testing":
            with pytest.raises(ImportError, match=rf"wgpool\\[{extra}\\]"):
                getattr(wgpool, extra)
        with pytest.raises(ImportError, match=r"wgpool\\[progress\\]"):
            wgpool.downsample(np.ones(4), 2, progress=True)
    """)
    assert done.stdout == done.stderr == ""
