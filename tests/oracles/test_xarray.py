"""The accessor against xarray's own `rolling` and `coarsen`: values, dtypes, coordinates, attributes and names."""

import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st

from ..support import examples, needs

xr = needs("xarray")
needs("dask")
needs("wgpool.xarray")

OPS = "sum", "mean", "min", "max", "count", "var", "std", "median"
# xarray lacks these, but can call numpy on each window. Each leaves out NaN.
DEFINITIONS = {
    "range": lambda x, axis: np.nanmax(x, axis) - np.nanmin(x, axis),
    "rms": lambda x, axis: np.sqrt(np.nanmean(x * x, axis)),
    "quantile": lambda x, axis: np.nanquantile(x, 0.3, axis),
    "mode": lambda x, axis: np.apply_along_axis(commonest, -1, together(x, axis)),
}


def together(x, axes):
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: -len(axes)], -1)


def commonest(elements):
    values, counts = np.unique(elements[~np.isnan(elements)], return_counts=True)
    return values[counts.argmax()] if counts.size else np.nan


@pytest.fixture(autouse=True)
def xarray_reduces_each_window_with_numpy():
    """The running sums of bottleneck and numbagg drift, and they give other dtypes."""
    with xr.set_options(use_bottleneck=False, use_numbagg=False), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # numpy's, about windows of only NaN
        yield


def cube(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    elements = rng.integers(0 if np.dtype(dtype).kind == "u" else -9, 10, shape).astype(dtype)
    if elements.dtype.kind == "f":
        elements = np.where(rng.random(shape) < rng.choice([0.05, 0.6]), np.nan, elements / 4)
    coords = {
        "t": ("t", np.datetime64("2020-01-01", "ns") + np.arange(shape[0]) * np.timedelta64(6, "h"), {"axis": "T"}),
        "y": ("y", np.arange(shape[1]) * -30, {"units": "m"}),
        "lat": (("y", "x"), rng.integers(0, 360, shape[1:]) / 4, {"units": "degrees_north"}),
        "height": ((), 2.0, {"units": "m"}),
    }
    return xr.DataArray(elements, coords, ("t", "y", "x"), attrs={"units": "K"})


@st.composite
def objects(draw):
    """A `DataArray` or a `Dataset`, and the same data, perhaps in Dask."""
    shape = draw(st.tuples(*[st.integers(1, 7)] * 3))
    array = cube(shape, draw(st.sampled_from(["f4", "f4", "f8", "u1", "i2", "i4", "i8"])), draw(st.integers(0, 99)))
    array = array.transpose(*draw(st.permutations(array.dims)))
    obj = draw(st.sampled_from([array, array.rename("air"), None]))
    if obj is None:
        others = {"ground": array.isel(t=0, drop=True), "crs": ((), 4326, {"name": "WGS 84"})}
        obj = xr.Dataset({"air": array, **others}, attrs={"title": "A cube"})
    return obj, obj.chunk({dim: draw(st.integers(2, 5)) for dim in obj.dims}) if draw(st.booleans()) else obj


def for_each_dim(values):
    return values | st.fixed_dictionaries(dict.fromkeys("tyx", values))


WINDOWS = st.dictionaries(st.sampled_from("tyx"), st.sampled_from([2, 3, 1, 4, 8]), min_size=1)


def check(got, expected, source):
    """`got` came from `source`, and is lazy where that is."""
    assert type(got) is type(expected) and list(got.coords) == list(expected.coords)
    if isinstance(expected, xr.Dataset):
        assert got.attrs == expected.attrs and list(got) == list(expected)
        for name in expected:
            check(got[name], expected[name], source[name])
        return
    assert got.dtype == expected.dtype and (got.chunks is None) == (source.chunks is None)
    assert [each.dtype for each in got.coords.values()] == [each.dtype for each in expected.coords.values()]
    got = got.compute(scheduler="synchronous")
    # The elements are small multiples of a quarter, so what is left is the rounding of a few divisions.
    tolerance = 1e-5 if got.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(got.values, expected.values, tolerance, tolerance, strict=True)
    xr.testing.assert_identical(got.copy(data=expected.values), expected)


def draw_options(data, op):
    options = {"keep_attrs": data.draw(st.sampled_from([None, True, False]))}
    if op not in ("count", "any", "all") and (skipna := data.draw(st.sampled_from([None, True, False]))) is not None:
        options["skipna"] = skipna
    return options


@pytest.mark.slow
@examples(15)
@given(st.sampled_from(OPS), objects(), WINDOWS, st.none() | st.integers(1, 5), for_each_dim(st.booleans()), st.data())
def test_rolling_is_xarrays(op, pair, windows, min_periods, center, data):
    (obj, source), options = pair, draw_options(data, op)
    if op in ("var", "std"):
        options["ddof"] = data.draw(st.integers(0, 1))
    if op == "count":
        # xarray's own masks a Dataset's other variables, and with keep_attrs=False strips the coordinates too.
        obj, source, options = *(each["air"] if isinstance(each, xr.Dataset) else each for each in pair), {}
    expected = getattr(obj.rolling(windows, min_periods, center), op)(**options)
    check(getattr(source.wgpool.rolling(windows, min_periods, center), op)(**options), expected, source)


@pytest.mark.slow
@examples(15)
@given(
    st.sampled_from([*OPS, "any", "all"]),
    objects(),
    WINDOWS,
    for_each_dim(st.sampled_from(["pad", "trim"])),
    for_each_dim(st.sampled_from(["right", "left"])),
    st.sampled_from(["mean", "max", {"lat": "min", "t": "min"}]),
    st.data(),
)
def test_coarsen_is_xarrays(op, pair, windows, boundary, side, coord_func, data):
    (obj, source), options = pair, draw_options(data, op)
    # xarray cannot reduce an axis of no blocks.
    windows = {dim: min(size, obj.sizes[dim]) if boundary != "pad" else size for dim, size in windows.items()}
    if all(obj.sizes[dim] % size == 0 for dim, size in windows.items()):
        boundary = "exact"
    got = getattr(source.wgpool.coarsen(windows, boundary, side, coord_func), op)(**options)
    theirs = obj.coarsen(windows, boundary, side, dict(coord_func) if isinstance(coord_func, dict) else coord_func)
    if "skipna" not in options:
        check(got, getattr(theirs, op)(**options), source)
        return

    # The blocks of this release of xarray refuse `skipna`, although they document it. Its arrays take it.
    def each_block(elements, axis):
        return getattr(xr.DataArray(elements), op)(axis=axis, skipna=options["skipna"]).data

    check(got, theirs.reduce(each_block, options["keep_attrs"]), source)


@pytest.mark.parametrize("op", [*OPS, "any", "all", *DEFINITIONS])
def test_each_statistic_of_a_cube(op):
    array, args = cube((6, 5, 7), "i2" if op in ("min", "range", "mode") else "f4"), [0.3] * (op == "quantile")
    calls = (
        lambda x: x.coarsen(t=4, x=2, boundary="pad", side="right"),
        lambda x: x.rolling(t=3, x=2, min_periods=2, center={"t": True}),
    )
    for windows in calls[:1] if op in ("any", "all") else calls:
        if op in DEFINITIONS:
            expected = windows(array.astype("f8")).reduce(DEFINITIONS[op]).astype("f4")
        else:
            expected = getattr(windows(array), op)()
        check(getattr(windows(array.wgpool), op)(*args), expected, array)


def test_blocks_take_ddof_and_min_count():
    array = cube((6, 5, 4), "f8", seed=1)
    blocks = array.coarsen(t=3, x=2).construct(t=("t", "in_t"), x=("x", "in_x"))
    ours = array.wgpool.coarsen(t=3, x=2)
    np.testing.assert_allclose(ours.std(ddof=1), blocks.std(["in_t", "in_x"], ddof=1), 1e-12)
    expected = blocks.sum(["in_t", "in_x"], min_count=3)
    assert expected.isnull().any() and expected.notnull().any()
    np.testing.assert_array_equal(ours.sum(min_count=3), expected)


def test_variables_without_numbers_are_treated_as_xarray_treats_them():
    array = cube((6, 2, 2), "f4")
    names = xr.DataArray(list("abcdef"), dims="t", attrs={"kind": "names"})
    times = xr.Dataset({"air": array, "seen": array.t.variable.to_base_variable(), "site": "Oslo"})
    for dataset, reduce in (
        (times, lambda x: x.coarsen(t=4, boundary="pad").mean()),
        (times.assign(name=names), lambda x: x.coarsen(t=2, side="right").max()),
        (times.assign(name=names), lambda x: x.rolling(x=2).min()),
        (times.drop_vars("site").assign(name=names), lambda x: x.rolling(t=2).count()),
    ):
        xr.testing.assert_allclose(got := reduce(dataset.wgpool), expected := reduce(dataset))
        assert [(x.dtype, x.attrs) for x in got.values()] == [(x.dtype, x.attrs) for x in expected.values()]
    for each in names, names.wgpool:
        with pytest.raises(TypeError):
            each.coarsen(t=2).mean()


def test_coordinates_follow_xarray_in_the_corners():
    array = cube((6, 4, 2), "f4")
    stacked = array.stack(place=["y", "x"])
    for obj, reduce in (
        (array.y.astype("f4"), lambda x: x.coarsen(y=2).sum()),
        (array, lambda x: x.coarsen(y=2, coord_func=np.min).max()),
        (stacked, lambda x: x.rolling(t=2).max()),
        (stacked, lambda x: x.coarsen(t=2).max()),
        (array.isel(x=slice(0)), lambda x: x.rolling(t=2).sum()),
    ):
        xr.testing.assert_identical(got := reduce(obj.wgpool), expected := reduce(obj))
        assert {k: type(v) for k, v in got.xindexes.items()} == {k: type(v) for k, v in expected.xindexes.items()}
    with xr.set_options(keep_attrs=False):
        assert array.wgpool.rolling(t=2).max().attrs == array.rolling(t=2).max().attrs == {}
