"""What the xarray accessor does beyond xarray's own results, which tests/oracles/test_xarray.py checks."""

import numpy as np
import pytest

import wgpool
from wgpool import reference

from ..support import needs, noise, python

xr = needs("xarray")
needs("wgpool.xarray")

ELL = np.array([[1, 0], [1, 0], [1, 1]], bool)


@pytest.fixture
def array():
    elements = noise((4, 6, 5))
    elements[1, 2, 3] = np.nan
    return xr.DataArray(elements, {"y": np.arange(6) * 30.0}, ("t", "y", "x"), "air", {"units": "K"})


def dispatches():
    return wgpool.default_device().stats()["dispatches"]


def test_the_plain_functions_do_not_import_xarray():
    python("""
        import sys, wgpool
        wgpool.rolling, wgpool.focal
        assert "xarray" not in sys.modules
    """)


def test_focal_goes_by_dimension_name(array):
    def expected(op, **options):
        return array.copy(data=reference.focal(array.values, op, **options))

    box = array.wgpool.focal("max", x=3, t=2, mode={"x": "wrap"}, nan_policy="omit")
    xr.testing.assert_identical(
        box, expected("max", size=(2, 3), axes=(0, 2), mode=("shrink", "wrap"), nan_policy="omit")
    )
    for footprint in {"footprint": ELL.T, "dims": ("x", "y")}, {"footprint": xr.DataArray(ELL, dims=("y", "x"))}:
        xr.testing.assert_identical(array.wgpool.focal("min", **footprint), expected("min", footprint=ELL, axes=(1, 2)))
    dataset = xr.Dataset({"air": array, "row": array[0, 0].drop_vars("y"), "site": "Oslo"}, attrs={"title": "Air"})
    got = dataset.wgpool.focal("max", {"y": 3, "x": 3}, keep_attrs=False)
    np.testing.assert_array_equal(got.air, expected("max", size=3, axes=(1, 2)))
    np.testing.assert_array_equal(got.row, reference.focal(dataset.row.values, "max", 3))
    assert got.site == "Oslo" and got.attrs == got.air.attrs == {} and dataset.air.attrs == {"units": "K"}


REDUCTIONS = [
    lambda x: x.wgpool.rolling(t=2, y=3, min_periods=1).max(),
    lambda x: x.wgpool.coarsen(y=4, boundary="pad", side="right").max(),
    lambda x: x.wgpool.focal("max", y=3, x=3),
]


@pytest.mark.parametrize("reduce", REDUCTIONS, ids=["rolling", "coarsen", "focal"])
def test_dask_data_is_not_read_until_it_is_computed(array, reduce):
    needs("dask")
    reads, lazy = [], array.chunk(y=2)
    lazy.data = lazy.data.map_blocks(lambda chunk: reads.append(1) or chunk, meta=lazy.data._meta)
    result = reduce(lazy)
    assert not reads
    xr.testing.assert_identical(result.compute(), reduce(array))
    assert len(reads) == 3


@pytest.mark.parametrize("reduce", REDUCTIONS, ids=["rolling", "coarsen", "focal"])
def test_a_variable_in_a_file_is_read_once(array, reduce, tmp_path, monkeypatch):
    needs("netCDF4")
    reads, wrapper = [], xr.backends.netCDF4_.NetCDF4ArrayWrapper
    xr.Dataset({"air": array, "other": ("z", [1, 2])}).to_netcdf(tmp_path / "air.nc")
    with xr.open_dataset(tmp_path / "air.nc", cache=False) as dataset:
        read = wrapper.__getitem__
        monkeypatch.setattr(wrapper, "__getitem__", lambda x, key: reads.append(x.variable_name) or read(x, key))
        result = reduce(dataset)
        assert reads == ["air"]
        assert result.other.values.tolist() == [1, 2]
    xr.testing.assert_identical(result.air, reduce(array))


def test_the_options_of_a_run_reach_the_operation(device):
    array = xr.DataArray(noise((300, 300)), dims=("y", "x"))
    got = array.wgpool.rolling(y=2).max(device=device, memory_budget=300_000)
    xr.testing.assert_identical(got, array.rolling(y=2).max())
    assert device.stats()["dispatches"] > 2


def test_bools_become_floats_where_xarray_would_make_objects():
    mask = xr.DataArray([True, False, True, True, False], dims="t")
    np.testing.assert_array_equal(mask.wgpool.rolling(t=2).median(), [np.nan, 0.5, 0.5, 1, 0.5], strict=True)
    np.testing.assert_array_equal(mask.wgpool.coarsen(t=2, boundary="pad").sum(), [1.0, 2, 0], strict=True)


def test_a_count_leaves_alone_the_variables_without_the_dimension():
    dataset = xr.Dataset({"rain": ("t", [1, np.nan, 3, 4]), "depth": ("z", [0, 5])})
    got = dataset.wgpool.rolling(t=2).count()
    xr.testing.assert_identical(got, dataset.assign(rain=("t", [np.nan, np.nan, np.nan, 2])))


def test_blocks_longer_than_the_dimension_are_trimmed_to_none(array):
    assert array.wgpool.coarsen(t=5, boundary="trim", side="right").mean().sizes == {"t": 0, "y": 6, "x": 5}


def test_with_no_adapter_numpy_gives_the_same(array, monkeypatch):
    calls = [
        *REDUCTIONS,
        lambda x: x.wgpool.rolling(t=2, x=2).count(),
        lambda x: x.wgpool.coarsen(x=2, boundary="trim", side="right").quantile(0.25),
        lambda x: (x > 1).wgpool.coarsen(x=2, boundary="pad").any(),
    ]
    expected, before = [call(array) for call in calls], dispatches()
    monkeypatch.setattr("wgpool._execute.call.lacks_adapter", lambda: True)
    monkeypatch.setattr("wgpool._frontend.operation.has_usable_adapter", lambda: False)
    for call, each in zip(calls, expected, strict=True):
        xr.testing.assert_allclose(got := call(array), each)
        assert got.dtype == each.dtype
    assert dispatches() == before


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.rolling(t=2).prod, AttributeError, r"xarray's own, as in array.rolling\(...\).prod"),
        (lambda x: x.coarsen(t=2).construct, AttributeError, "xarray's own"),
        (lambda x: x.rolling_exp, AttributeError, "xarray's own"),
        (lambda x: x.rolling(t=2).avg, AttributeError, "no attribute 'avg'"),
        (lambda x: list(x.rolling(t=2)), TypeError, "xarray's own"),
        (lambda x: x.rolling(), ValueError, "at least one dimension"),
        (lambda x: x.rolling(3), TypeError, "must map dimensions to sizes"),
        (lambda x: x.rolling({"t": 2}, y=2), ValueError, "not both"),
        (lambda x: x.rolling(time=2), KeyError, "no dimension 'time'"),
        (lambda x: x.rolling(t=0), ValueError, "the window along 't' must be at least 1"),
        (lambda x: x.rolling(t=2, min_periods=0), ValueError, "min_periods"),
        (lambda x: x.rolling(t=2).mean(dim="t"), TypeError, "no argument 'dim'"),
        (lambda x: x.rolling(t=2).quantile(30), ValueError, "from 0 to 1"),
        (lambda x: x.rolling(t=2).std(ddof=-1), ValueError, "ddof"),
        (lambda x: x.rolling(x=2).mean(), TypeError, "the variable 'wave': dtype complex128"),
        (lambda x: x.rolling(y=2).mode(), TypeError, "the variable 'name': this needs numbers"),
        (lambda x: x.coarsen(time=2), ValueError, "no dimension 'time'"),
        (lambda x: x.coarsen(y=4), ValueError, "do not fit 'y' of length 6"),
        (lambda x: x.coarsen(y=2, boundary="wrap"), ValueError, "boundary must be one of"),
        (lambda x: x.coarsen(y=2, side="top"), ValueError, "side must be one of"),
        (lambda x: x.focal("mean"), ValueError, "either sizes"),
        (lambda x: x.focal("mean", t=3, footprint=ELL), ValueError, "either sizes"),
        (lambda x: x.focal("mean", footprint=ELL), ValueError, "each of the footprint's 2 axes"),
        (lambda x: x.focal("mean", t=3, mode=["wrap"]), TypeError, "a mapping"),
        (lambda x: x.focal("mean", t=3, mode={"lon": "wrap"}), ValueError, "no dimension 'lon'"),
        (lambda x: x.focal("mean", footprint=ELL, dims=("t", "x")), ValueError, r"'wave': it has only \['x'\]"),
        (lambda x: x.focal("average", t=3), ValueError, "op must be one of"),
    ],
)
def test_bad_calls_are_refused_before_any_variable_is_reduced(array, call, error, message):
    dataset = xr.Dataset({"air": array, "wave": ("x", np.ones(5, complex)), "name": ("y", list("abcdef"))})
    before = dispatches()
    with pytest.raises(error, match=message):
        call(dataset.wgpool)
    assert dispatches() == before
