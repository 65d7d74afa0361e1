"""What people really pass in: masks, odd integer types, odd bools and things that can only be copied."""

import array
import collections
import ctypes

import numpy as np
import pytest

import wgpool
from wgpool import ndimage, reference

from ..support import needs, noise

GAPPY = np.ma.masked_less(np.float32([[2, 4, 6, 8], [-9999, 6, 6, 8]]), 0)


class Converts:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return self.x


class Slices:
    """Its slices keep the mask, and its conversion drops it."""

    def __init__(self, x):
        self.x, self.shape, self.dtype = x, x.shape, x.dtype

    def __array__(self, dtype=None, copy=None):
        return self.x.data

    def __getitem__(self, box):
        return self.x[box]


class Stored(Slices):
    chunks = None

    def __setitem__(self, box, values):
        self.x[box] = values


def chunked(x):
    """Only the chunks that hide an element are masked arrays, and Dask has not been told that any is."""
    da = needs("dask.array")
    return da.from_array(x, chunks=(1, 4)).map_blocks(lambda part: part if part.mask.any() else part.data, dtype="f4")


@pytest.fixture(
    params=["rows", "nested", "elements", "deque", "converts", "slices", "stored", "dask", "xarray", "netcdf"]
)
def carrier(request, tmp_path):
    """Wraps a masked array in something that is not one."""
    if request.param == "netcdf":
        with needs("netCDF4").Dataset(tmp_path / "x.nc", "w") as file:
            dimensions = file.createDimension("y", 2), file.createDimension("x", 4)
            variable = file.createVariable("t", "f4", dimensions, fill_value=-9999)
            yield lambda x: variable.__setitem__(..., x) or variable
        return
    yield {
        "rows": list,
        "nested": lambda x: ([list(x)],),
        "elements": lambda x: [list(row) for row in x],
        "deque": collections.deque,
        "converts": Converts,
        "slices": Slices,
        "stored": Stored,
        "dask": lambda x: needs("dask.array").ma.masked_array(chunked(x)),
        "xarray": lambda x: needs("xarray").DataArray(chunked(x)),
    }[request.param]


def test_masked_elements_are_left_out_whatever_carries_them(carrier):
    x = carrier(np.ma.masked_array(GAPPY.data, [[0, 0, 1, 1], [1, 0, 1, 1]]))
    if hasattr(x, "dims"):
        # It stays lazy, so as for any Dask array, its chunks must be declared as masked.
        with pytest.raises(TypeError, match="masked"):
            wgpool.downsample(x, 2).compute()
        return
    for got in wgpool.downsample(x, 2), wgpool.pyramid(x, 2, 1)[0]:
        assert (got.compute() if hasattr(got, "compute") else got).ravel().tolist() == [4, None]


def test_masked_elements_are_refused_whatever_carries_them(carrier):
    x = carrier(GAPPY)
    ndim = 4 if isinstance(x, tuple) else 2
    for call in (
        lambda: wgpool.reduce_window(x, "mean", 1),
        lambda: ndimage.gaussian_filter1d(x, 1, order=1),
        lambda: wgpool.to_device(x),
        lambda: ndimage.maximum_filter(noise((5,) * ndim), footprint=x),
    ):
        with pytest.raises(TypeError, match="masked"):
            np.asarray(call())


def test_masked_chunks_that_dask_does_not_know_of_are_refused():
    with pytest.raises(TypeError, match=r"dask\.array\.ma\.masked_array"):
        wgpool.downsample(chunked(GAPPY), 2).compute()


def test_a_carrier_whose_mask_hides_nothing_is_taken(carrier):
    x = carrier(np.ma.masked_array(np.abs(GAPPY.data) % 9, np.zeros(GAPPY.shape, bool)))
    assert np.ravel(np.asarray(wgpool.downsample(x, 2))).tolist() == [3, 7]


def test_masked_elements_are_refused_in_tiles_and_without_an_adapter(monkeypatch):
    with pytest.raises(TypeError, match="masked"):
        wgpool.reduce_window(Stored(GAPPY), "mean", 2, memory_budget=300)
    monkeypatch.setattr("wgpool._execute.call.lacks_adapter", lambda: True)
    with pytest.raises(TypeError, match="masked"):
        wgpool.reduce_window(Stored(GAPPY), "mean", 2)


@pytest.mark.parametrize("x", [GAPPY, list(GAPPY), [[list(GAPPY)]], Converts(GAPPY)])
def test_the_reference_leaves_out_masked_elements_or_refuses_them(x):
    assert reference.downsample(x, 2).ravel().tolist() == [4, 7]
    with pytest.raises(TypeError, match="masked"):
        reference.pad(x, 1)


@pytest.mark.parametrize("module", [wgpool, reference])
@pytest.mark.parametrize("code", ["q", "Q", "l", "L", "i", "I", ">q"])
def test_integer_results_have_the_ordinary_scalar_types(module, code):
    x = np.arange(16).astype(code).reshape(1, 4, 4)
    same, wide = np.dtype(x.dtype.name).type, np.int64 if x.dtype.kind == "i" else np.uint64
    values, indices = module.max_pool2d(x, 2, return_indices=True)
    for result, expected in (
        (values, same),
        (indices, np.int64),
        (module.pad(x, 1), same),
        (module.downsample(x, 2, "mode"), same),
        (module.downsample(x, 2, "sum"), wide),
        (module.downsample(x, 2, dtype=np.longlong), np.int64),
        (module.reduce_window(x, "sum", 2), wide),
        (module.ndimage.maximum_filter(x, 3, output=np.ulonglong), np.uint64),
    ):
        assert result.dtype.type is expected


def test_zarr_and_pytorch_take_64_bit_results():
    for x in np.array([3, 3, 5, 5], np.longlong), np.array([3, 3, 5, 5], np.ulonglong):
        for y in wgpool.downsample(x, 2, "mode"), wgpool.downsample(wgpool.to_device(x), 2, "max").numpy():
            assert needs("zarr").create_array({}, data=y)[:].tolist() == [3, 5]
            assert needs("torch").from_numpy(y).tolist() == [3, 5]


def test_the_reference_has_64_bit_indices_where_the_default_integer_has_32(monkeypatch):
    """As on Windows with numpy 1.26."""

    def narrow(function):
        def made(*args, **kwargs):
            result = function(*args, **kwargs)
            asked = any(each is np.int64 or isinstance(each, np.dtype) for each in (*args, *kwargs.values()))
            return result.astype(np.int32) if result.dtype == np.int64 and not asked else result

        return made

    for name in "arange", "full", "array":
        monkeypatch.setattr(np, name, narrow(getattr(np, name)))
    assert np.arange(3).dtype == np.int32
    for x in noise((1, 4, 4)), noise((0, 1, 4, 4)):
        assert reference.max_pool2d(x, 2, return_indices=True)[1].dtype == np.int64
        assert reference.adaptive_max_pool2d(x, 3, return_indices=True)[1].dtype == np.int64


def test_the_reference_takes_any_byte_but_zero_as_true():
    raw = np.random.default_rng(0).choice(np.uint8([0, 0, 1, 2, 128, 255]), (1, 8, 9))
    for call in (
        *(lambda x, op=op: reference.downsample(x, 3, op) for op in ("sum", "mean", "min", "max", "median", "mode")),
        lambda x: reference.max_pool2d(x, 2, return_indices=True)[1],
        lambda x: reference.pad(x, 1),
        lambda x: reference.ndimage.median_filter(x, 3),
        lambda x: reference.ndimage.uniform_filter(x, 3, output=np.float32),
    ):
        assert call(raw.view(bool)).tobytes() == call(raw != 0).tobytes()


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
def test_a_footprint_is_true_whatever_its_bytes(module):
    x, raw = noise((9, 9)), np.uint8([[255, 0, 2], [0, 128, 0], [1, 0, 255]])
    expected = reference.ndimage.median_filter(x, footprint=raw != 0)
    np.testing.assert_array_equal(module.median_filter(x, footprint=raw.view(bool)), expected)


def test_shift_refuses_what_it_can_only_copy():
    x = noise((3, 4))
    mixed = needs("pandas").DataFrame({"a": [1, 2], "b": [3.0, 4.0]})

    class Copies:
        def __array__(self, dtype=None, copy=None):
            return x.copy().T  # a view, but of a copy

    for given in mixed, x.tolist(), Copies(), needs("zarr").create_array({}, data=x):
        with pytest.raises(TypeError, match=r"tensor_shift: .*can only be copied"):
            wgpool.tensor_shift(given, 1)


def test_shift_changes_what_numpy_can_view():
    for given in (
        array.array("f", [1, 2, 3]),
        (ctypes.c_float * 3 * 1)((1, 2, 3)),
        needs("xarray").DataArray(np.float32([1, 2, 3])),
        needs("torch").tensor([1.0, 2, 3]),
    ):
        assert wgpool.tensor_shift(given, 1) is given
        assert np.asarray(given).ravel().tolist() == [0, 1, 2]
