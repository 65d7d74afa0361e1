"""pandas' and xarray's objects keep their labels, and stay lazy."""

from math import nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgpool
from wgpool import ndimage, reference

from ..support import needs, noise

pd, xr = needs("pandas"), needs("xarray")
needs("wgpool.xarray")
FRAME = pd.DataFrame({"a": [1.0, 2, 3], "b": [10.0, 20, 30]}, pd.date_range("2020", periods=3))
CUBE = xr.DataArray(noise((6, 4)), {"time": np.arange(6) * 10}, ("time", "x"), "air", {"units": "K"})


def test_rolling_runs_down_the_rows_of_a_frame_unless_it_is_told_otherwise():
    for got in (
        wgpool.rolling(FRAME, "mean", 2),
        wgpool.rolling(FRAME, "mean", 2, None),
        wgpool.rolling(x=FRAME, op="mean", window=2),
    ):
        pd.testing.assert_frame_equal(got, FRAME.rolling(2).mean())
    assert_array_equal(reference.rolling(FRAME, "mean", 2), FRAME.rolling(2).mean())
    for got in wgpool.rolling(FRAME, "mean", 2, -1), wgpool.rolling(FRAME, "mean", 2, axis=1):
        pd.testing.assert_frame_equal(got, FRAME.T.rolling(2).mean().T)
    pd.testing.assert_series_equal(wgpool.rolling(FRAME.a, "max", 2), FRAME.a.rolling(2).max())


def test_nullable_columns_roll_as_in_pandas():
    frame = pd.DataFrame({"a": [1, 3, None, 7], "b": [0.5, 1.5, 2.5, None]}).convert_dtypes()
    pd.testing.assert_frame_equal(wgpool.rolling(frame, "mean", 2), frame.rolling(2).mean())
    whole = pd.DataFrame({"a": [2**60 + 1, 3], "b": [5, 7]}).convert_dtypes()
    assert wgpool.downsample(whole, 2, "max").tolist() == [[2**60 + 1]]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: wgpool.rolling(x, "mean", 3, axis=0),
        lambda x: ndimage.gaussian_filter(x, 1),
        lambda x: ndimage.generic_laplace(x, ndimage.sobel),
        lambda x: ndimage.binary_dilation(x > 0, mask=x > -1),
        lambda x: wgpool.where(x > 0, x, 0),
    ],
)
def test_a_result_of_the_same_shape_has_the_labels_and_stays_lazy(call):
    want = call(CUBE.values)
    got = call(CUBE)
    assert (got.name, got.dims) == ("air", CUBE.dims) and got.indexes["time"].equals(CUBE.indexes["time"])
    assert_array_equal(got, want)
    frame = call(CUBE.to_pandas())
    assert frame.index.equals(CUBE.indexes["time"])
    assert_array_equal(frame, call(CUBE.to_pandas().to_numpy()))

    reads, lazy = [], CUBE.chunk(time=2)
    lazy.data = lazy.data.map_blocks(lambda chunk: reads.append(1) or chunk, meta=lazy.data._meta)
    found = call(lazy)
    assert isinstance(found.data, needs("dask.array").Array) and not reads
    xr.testing.assert_allclose(found, got)


def test_a_result_of_another_shape_is_plain_and_stays_lazy():
    assert type(wgpool.downsample(CUBE, 2)) is type(wgpool.downsample(FRAME, 2)) is np.ndarray
    assert isinstance(wgpool.downsample(CUBE.chunk(time=2), 2), needs("dask.array").Array)


def test_attributes_are_kept_and_the_packing_is_not():
    packed = CUBE.copy()
    packed.encoding = {"dtype": "int16", "scale_factor": 0.1}
    got = wgpool.focal(packed, "sum", 3)
    assert (got.attrs, got.encoding, packed.encoding["dtype"]) == ({"units": "K"}, {}, "int16")


def test_an_out_is_returned_as_it_is():
    out = np.empty(CUBE.shape, CUBE.dtype)
    assert wgpool.focal(CUBE, "max", 3, out=out) is out


def test_inputs_whose_labels_differ_are_refused():
    square = CUBE[:4]
    for one, other in (FRAME, FRAME[::-1]), (FRAME, FRAME[["b", "a"]]), (square, square.T):
        with pytest.raises(ValueError, match="different labels"):
            wgpool.maximum(one, other)
    xr.testing.assert_equal(
        wgpool.maximum(CUBE, CUBE[0].drop_vars("time")), np.maximum(CUBE, CUBE[0].drop_vars("time"))
    )


def test_the_accessor_passes_ddof_and_min_count_on_to_xarray():
    x = xr.DataArray(pd.array([1, 2, 3, 10], "Int64"), dims="t")
    assert_array_equal(np.asarray(x.wgpool.coarsen(t=2).var(ddof=1), float), [0.5, 24.5])
    gappy = xr.DataArray(np.array([1, nan, 3, 10], object), dims="t")
    assert_array_equal(np.asarray(gappy.wgpool.coarsen(t=2).sum(min_count=2), float), [nan, 13])


def test_the_accessor_keeps_units_or_refuses_them():
    units = needs("pint").UnitRegistry(force_ndarray_like=True)
    lengths, heat = (xr.DataArray(units.Quantity(np.float64([1, 3, 5, 9]), unit), dims="x") for unit in ("km", "degC"))
    for op, values, unit in ("mean", [2, 7], "km"), ("sum", [4, 14], "km"), ("var", [1, 4], "km**2"):
        got = getattr(lengths.wgpool.coarsen(x=2), op)().data
        assert (got.magnitude.tolist(), got.units) == (values, units.Unit(unit))
    assert type(lengths.wgpool.rolling(x=2).count().data) is np.ndarray
    assert heat.wgpool.focal("range", x=3).data.units == units.delta_degC
    with pytest.raises(TypeError, match=r"(?i)offset unit"):
        heat.wgpool.coarsen(x=2).sum()
    with pytest.raises(TypeError, match="units of a Reducer's result"):
        lengths.astype("f4").wgpool.focal(wgpool.Reducer(identity=1, combine="a * b"), x=3)
    with pytest.raises(TypeError, match="units of a Quantity would be lost"):
        xr.DataArray(np.ones(4) * needs("astropy.units").km, dims="x").wgpool.coarsen(x=2).mean()


def test_coarsen_takes_nodata():
    x = xr.DataArray(np.int16([4, -9, -9, -9, -20000, 20000]), dims="x")
    blocks = x.wgpool.coarsen(x=2, nodata=-9)
    for op, want in {"mean": [4, -9, 0], "sum": [4, -9, 0], "range": [0, -9, 40000], "count": [1, 0, 2]}.items():
        assert getattr(blocks, op)().values.tolist() == want
        assert getattr(x.chunk(x=3).wgpool.coarsen(x=2), op)(nodata=-9).values.tolist() == want
    assert blocks.max(skipna=False).values.tolist() == [-9, -9, 20000]
    with pytest.raises(ValueError, match="nodata does not apply to any"):
        blocks.any()
