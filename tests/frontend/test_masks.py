"""Masked arrays, whatever carries them, and `nodata` in the filters."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import ndimage, reference
from wgpool._form import kind_of
from wgpool.testing._call import OPERATIONS
from wgpool.testing._calls import calls

from ..support import examples, needs, noise, run

DTYPES = (
    "bool",
    "uint8",
    "int8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
)
# Each takes a masked array whose last axis holds the elements of a window.
STATISTICS = {
    "sum": lambda elements: elements.sum(-1),
    "mean": lambda elements: elements.mean(-1),
    "min": lambda elements: elements.min(-1),
    "max": lambda elements: elements.max(-1),
    "range": lambda elements: elements.max(-1) - elements.min(-1),
    "std": lambda elements: elements.std(-1),
    "rms": lambda elements: np.ma.sqrt((elements**2).mean(-1)),
    "median": lambda elements: np.ma.median(elements, -1),
}


def gappy(shape, dtype="float32", share=0.5, seed=0):
    """What lies under the mask would show in any window that took it in."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    elements = rng.integers(-50 * (kind_of(dtype) in "if"), 2 if dtype.kind == "b" else 50, shape).astype(dtype)
    mask = rng.random(shape) < share
    elements[mask] = np.nan if kind_of(dtype) in "fc" else True if dtype.kind == "b" else np.iinfo(dtype).max
    return np.ma.masked_array(elements, mask)


def assert_alike(got, want, rtol=1e-6, atol=0):
    assert isinstance(got, np.ma.MaskedArray)
    np.testing.assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(want))
    one = np.ones(1)  # which makes a float64 or a complex128 of any element
    np.testing.assert_allclose(got.compressed() * one, np.ma.compressed(want) * one, rtol, atol)


def windows(x, size, stride, pads):
    """The elements of each window of a plane along a last axis. What lies beyond the edge is masked."""
    sides = np.pad(x.filled(0).astype(np.float64), pads), np.pad(x.mask, pads, constant_values=True)
    views = (np.lib.stride_tricks.sliding_window_view(side, size)[::stride, ::stride] for side in sides)
    return np.ma.masked_array(*(view.reshape(*view.shape[:2], -1) for view in views))


@examples(36)
@given(
    st.sampled_from(["downsample", "rolling", "focal"]),
    st.sampled_from(list(STATISTICS)),
    st.sampled_from(DTYPES),
    st.tuples(st.integers(1, 9), st.integers(1, 9)),
    st.integers(2, 3),
    st.integers(1, 2),
    st.sampled_from([0.5, 0.9, 0.1]),
)
def test_statistics_agree_with_numpy_ma_over_explicit_windows(name, op, dtype, shape, k, min_count, share):
    x = gappy(shape, dtype, share)
    if name == "downsample":
        args, options, min_count = (k, op), {}, 1
        elements = windows(x, (k, k), k, [(0, -n % k) for n in shape])
    elif name == "rolling":
        args, options = (op, k), {"min_count": min_count}
        elements = windows(x, (1, k), 1, [(0, 0), (k - 1, 0)])
    else:
        args, options = (op, k), {"min_count": min_count, "fill_missing": True}
        elements = windows(x, (k, k), 1, (k // 2, (k - 1) // 2))
    want = np.ma.masked_array(STATISTICS[op](elements), elements.count(-1) < min_count)
    for module in wgpool, reference:
        got = getattr(module, name)(x, *args, **options)
        assert got.dtype == getattr(reference, name)(x.filled(0), *args).dtype
        rounded = want if got.dtype.kind == "f" else np.ma.round(want)
        assert_alike(got, rounded, 1e-3 if got.dtype == np.float16 else 1e-5)


def masking(call, share, seed):
    """The call on a masked array, or None if it cannot leave elements out."""
    (x, *others), kwargs = call.args, call.kwargs
    is_signed = call.name.startswith(("ndimage.correlate", "ndimage.convolve")) and others[0].min() <= 0
    if np.any(kwargs.get("order", 0)) or "structure" in kwargs or is_signed:
        return None
    # Small whole numbers make the order of a sum unimportant. Where the draw has NaN, that stays.
    elements = gappy(x.shape, x.dtype.newbyteorder("="), share, seed)
    if kind_of(x.dtype) == "f":
        elements.data[np.isnan(x)] = np.nan
    return replace(call, args=(elements, *others))


TAKERS = [name for name, operation in OPERATIONS.items() if "nodata" in operation.parameters]


@examples(25)
@given(st.data(), st.sampled_from(TAKERS), st.sampled_from([0.5, 0.9, 0.1]), st.integers(0, 9))
def test_every_function_with_nodata_agrees_with_its_reference(data, name, share, seed):
    call = masking(data.draw(calls(name, max_cells=60)), share, seed)
    if call is None:
        return
    call = replace(call, tuned=False)
    got, want = run(call), call.expected()
    for own, expected in zip(got, want, strict=True) if name == "pyramid" else [(got, want)]:
        assert own.dtype == expected.dtype
        # A weighted mean of integers that falls on a half may round either way.
        is_weighted = any(word in name for word in ("gaussian", "correlate", "convolve"))
        rtol, slack = {"float16": (1e-3, 0.04), "bfloat16": (2**-7, 5e-4)}.get(own.dtype.name, (1e-5, 5e-4))
        assert_alike(own, expected, rtol, 1 if is_weighted and kind_of(own.dtype) != "f" else slack)


@pytest.mark.parametrize("dtype", DTYPES)
def test_no_value_of_a_dtype_is_given_up(dtype):
    kind = np.dtype(dtype).kind
    info = None if kind == "b" else np.finfo(dtype) if kind == "f" else np.iinfo(dtype)
    low, high = (info.min, info.max) if info else (False, True)
    x = np.ma.masked_array(np.array([low, high, high, low, 1, 1], dtype), [0, 1, 0, 1, 1, 1])
    got = wgpool.downsample(x, 2)
    assert (got.dtype, got.tolist()) == (x.dtype, [low, high, None])


def test_nan_is_a_element_unless_it_is_omitted():
    every_nan = np.arange(0x7C01, 0x8000, dtype=np.uint16).view(np.float16)
    x = np.ma.masked_array(np.stack([every_nan, np.ones_like(every_nan)], -1), False)
    assert np.isnan(wgpool.downsample(x, (1, 2), "max").filled(0)).all()
    x = np.ma.masked_array(np.float32([np.nan, 7, 3, 7, 7, 7]), [0, 1, 0, 1, 1, 1])
    np.testing.assert_equal(wgpool.downsample(x, 2, "median").tolist(), [np.nan, 3, None])
    assert wgpool.downsample(x, 2, "median", nan_policy="omit").tolist() == [None, 3, None]
    assert wgpool.downsample(x, 2, "count").tolist() == [0, 1, 0]


def test_a_deviation_of_narrow_signed_integers_takes_their_whole_range():
    x = np.ma.masked_array(np.int16([-32768, 32767, 5, 0]), [0, 0, 1, 0])
    got = wgpool.focal(x, "std", 3, mode="constant", cval=-7, fill_missing=True)
    assert_alike(got, [np.std(elements) for elements in ([-7, -32768, 32767], [-32768, 32767], [32767, 0], [0, -7])])


@pytest.mark.parametrize("module", [wgpool, reference])
def test_a_mask_and_nodata_both_leave_elements_out(module):
    x = np.ma.masked_array(np.uint8([9, 200, 0, 4, 0, 200]), [0, 1, 0, 0, 0, 1])
    got = module.downsample(x, 2, nodata=0)
    assert (got.tolist(), got.data.tolist()) == ([9, 4, None], [9, 4, 0])
    # No element can hold this one, so it only fills the result.
    assert module.focal(x, "mean", 1, nodata=-1).data.tolist() == [9, -1, 0, 4, 0, -1]
    assert module.focal(x, "max", 1, nodata=-1).tolist() == [9, None, 0, 4, 0, None]


def test_the_fill_value_is_kept():
    x = np.ma.masked_equal(np.int16([3, -9, -9, -9]), -9)
    assert wgpool.downsample(x, 2).filled().tolist() == [3, -9]
    assert wgpool.downsample(x, 2, nodata=0).filled().tolist() == [3, 0]
    assert wgpool.downsample(x, 2, dtype=np.uint8).fill_value == np.ma.zeros(1, np.uint8).fill_value


def test_out_gets_the_mask_or_the_nodata():
    x = np.ma.masked_array(np.float32([2, 5, 5, 5, 6, 8]), [0, 1, 1, 1, 0, 0])
    for out in np.ma.zeros(3, "f4"), np.ma.masked_all(3, "f4"):
        assert wgpool.downsample(x, 2, out=out) is out
        assert out.tolist() == [2, None, 7]
    assert wgpool.downsample(x.data, 2, out=out).tolist() == [3.5, 5, 7]
    for out in np.zeros(3, "f4"), wgpool.to_device(np.zeros(3, "f4")), needs("zarr").zeros(3, dtype="f4"):
        with pytest.raises(TypeError, match="out has no mask"):
            wgpool.downsample(x, 2, out=out)
        assert not np.asarray(out).any()
        assert np.asarray(wgpool.downsample(x, 2, out=out, nodata=-1)).tolist() == [2, -1, 7]
    outs = [np.ma.zeros(3, "f4"), np.ma.zeros(2, "f4")]
    assert [level.tolist() for level in wgpool.pyramid(x, 2, 2, out=outs)] == [[2, None, 7], [2, 7]]
    with pytest.raises(ValueError, match="sequence of 2 arrays"):
        wgpool.pyramid(x, 2, 2, out=outs[:1])
    with pytest.raises(ValueError, match="overlaps"):
        wgpool.focal(x, "max", 3, out=x)
    assert ndimage.maximum_filter(x, 3, output=x, fill_missing=True) is x
    assert x.tolist() == [2, 2, None, 6, 8, 8]


def test_what_cannot_leave_elements_out_refuses_them_and_takes_a_mask_that_hides_none():
    x = gappy((1, 4, 4))
    whole = np.ma.masked_array(x.filled(1), False)
    for call in (
        lambda x: wgpool.max_pool2d(x, 2),
        lambda x: wgpool.to_device(x).numpy(),
        lambda x: ndimage.gaussian_filter1d(x, 0.3, order=1),
        lambda x: ndimage.grey_erosion(x, structure=[[[1, 2]]]),
        wgpool.fuse(lambda x: wgpool.downsample(x, 2)),
    ):
        with pytest.raises(TypeError, match="masked elements cannot be left out"):
            call(x)
        got = call(whole)
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, call(whole.data))


def test_explain_shows_a_masked_call():
    assert "mean" in str(wgpool.explain(wgpool.downsample, gappy((4, 4)), 2))


def test_without_an_adapter_the_results_are_the_same(monkeypatch):
    x = gappy((6, 8), share=0.8)
    cases = (
        lambda: wgpool.downsample(list(x), 2),
        lambda: wgpool.pyramid(x, 2, 2)[1],
        lambda: wgpool.downsample(x, 2, out=np.ma.zeros((3, 4), "f4")),
        lambda: np.ma.masked_equal(wgpool.downsample(x, 2, nodata=99, out=np.zeros((3, 4), "f4")), 99),
        lambda: ndimage.white_tophat(x, 3),
    )
    wanted = [call() for call in cases]
    monkeypatch.setattr("wgpool._execute.call.lacks_adapter", lambda: True)
    for call, want in zip(cases, wanted, strict=True):
        assert_alike(call(), want)


class Watched:
    """A netCDF variable that notes the size of each read."""

    def __init__(self, variable):
        self.variable, self.reads = variable, []

    def __getattr__(self, name):
        return getattr(self.variable, name)

    def __getitem__(self, box):
        self.reads.append((elements := self.variable[box]).size)
        return elements


@pytest.fixture
def variable(tmp_path):
    """It is packed, so its slices are float32 although its dtype is int16."""
    with needs("netCDF4").Dataset(tmp_path / "x.nc", "w") as file:
        dimensions = file.createDimension("y", 96), file.createDimension("x", 128)
        found = file.createVariable("t", "i2", dimensions, fill_value=-9999, chunksizes=(16, 32))
        found.scale_factor = np.float32(0.5)
        yield found


def test_a_netcdf_variable_is_read_once_and_a_tile_at_a_time(variable):
    variable[:] = gappy(variable.shape, "int16", 0.8)
    x, watched = variable[:], Watched(variable)
    levels = wgpool.pyramid(watched, 2, 2, memory_budget=200_000)
    assert sum(watched.reads) == x.size and max(watched.reads) <= x.size // 4
    for got, want in zip(levels, reference.pyramid(x, 2, 2), strict=True):
        assert_alike(got, want, atol=1e-5)
    want = reference.focal(x, "max", 3, mode="wrap")
    for source in x, variable:
        assert_alike(wgpool.focal(source, "max", 3, mode="wrap", memory_budget=400_000), want)
    with pytest.raises(TypeError, match="out has no mask"):
        wgpool.downsample(variable, 2, out=np.zeros((48, 64), "f4"), memory_budget=200_000)


@pytest.mark.parametrize("options", [{}, {"memory_budget": 400_000}])
def test_a_netcdf_variable_whose_mask_hides_nothing_is_a_plain_array(tmp_path, options):
    x = noise((8, 8))
    x[:2, :2] = np.nan
    with needs("netCDF4").Dataset(tmp_path / "x.nc", "w") as file:
        variable = file.createVariable("t", "f4", (file.createDimension("y", 8), file.createDimension("x", 8)))
        variable[:] = x
        for call in (
            lambda x: wgpool.downsample(x, 2, "sum", nan_policy="omit", **options),
            lambda x: wgpool.downsample(x, 2, nan_policy="omit", **options),
            lambda x: wgpool.downsample(x, 2, out=np.zeros((4, 4), "f4"), **options),
            lambda x: ndimage.gaussian_filter1d(x, 0.3, order=1, **options),
        ):
            got = call(variable)
            assert type(got) is np.ndarray
            np.testing.assert_allclose(got, call(x), 1e-6)


def test_dask_stays_lazy_and_gives_masked_chunks():
    da, x, computed = needs("dask.array"), gappy((8, 12), "int16", 0.8), []

    def noted(chunk):
        computed.append(chunk.size)
        return chunk

    lazy = da.from_array(x, chunks=(4, 12)).map_blocks(noted, meta=x[:0, :0])
    results = [*wgpool.pyramid(lazy, 2, 2), ndimage.maximum_filter(lazy, 3)]
    assert not computed and all(isinstance(each._meta, np.ma.MaskedArray) for each in results)
    wanted = [*reference.pyramid(x, 2, 2), reference.ndimage.maximum_filter(x, 3)]
    for got, want in zip(da.compute(*results, scheduler="sync"), wanted, strict=True):
        assert_alike(got, want)
    assert sum(computed) == x.size


def raster(path, elements, nodata):
    """A new GeoTIFF, open for reading and writing."""
    rasterio, (height, width) = needs("rasterio"), elements.shape
    where = rasterio.transform.from_origin(0, height, 30, 30)
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, transform=where, dtype=elements.dtype, nodata=nodata
    ) as file:
        file.write(elements, 1)
    return rasterio.open(path, "r+")


def test_blocks_of_a_masked_read_average_the_valid_elements_and_an_empty_one_stays_masked(tmp_path):
    with raster(tmp_path / "x.tif", np.int16([[7, -32768, -32768, -32768], [13, 40, -32768, -32768]]), -32768) as file:
        got = wgpool.downsample(file.read(1, masked=True), 2)
    assert (got.dtype, got.tolist(), got.fill_value) == (np.int16, [[20, None]], -32768)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_overviews_agree_with_gdal(tmp_path, dtype):
    rasterio, elements = needs("rasterio"), (gappy((64, 96), dtype, 0.6) + 1000).filled(-9999).astype(dtype)
    elements[8:30, 40:70] = -9999
    with raster(path := tmp_path / "x.tif", elements, -9999) as file:
        file.build_overviews([2, 4, 8], rasterio.enums.Resampling.average)
        x = file.read(1, masked=True)
    levels = zip(wgpool.pyramid(x, 2, 3), wgpool.pyramid(elements, 2, 3, nodata=-9999), strict=True)
    for i, (masked, plain) in enumerate(levels):
        with rasterio.open(path, overview_level=i) as overview:
            # GDAL rounds a half up, and wgpool to the even integer.
            assert_alike(masked, overview.read(1, masked=True), atol=dtype == "int16")
        assert masked.mask.any()
        np.testing.assert_allclose(plain, masked.filled(), 1e-6)


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
def test_a_box_mean_leaves_out_a_huge_nodata(module):
    x = np.float32([1, 3, 1e30, 7, 1e30, 1e30, 1e30])
    options = {"nodata": 1e30, "fill_missing": True}
    np.testing.assert_allclose(module.uniform_filter(x, 3, **options), [5 / 3, 2, 5, 7, 7, 1e30, 1e30], 1e-6)
    got = module.uniform_filter(x, 3, mode="constant", cval=1e30, min_count=2, **options)
    np.testing.assert_allclose(got, [2, 2, 5, 1e30, 1e30, 1e30, 1e30], 1e-6)


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
def test_a_gaussian_divides_by_the_weight_of_the_elements_that_are_left(module):
    smooth, x = needs("scipy.ndimage").gaussian_filter, gappy((12, 14), "uint8", 0.9)
    total, weight = (smooth(each * 1.0, 0.5, mode="constant") for each in (x.filled(0), ~x.mask))
    want = np.ma.masked_array(total, weight == 0) / weight
    options = {"sigma": 0.5, "mode": "constant", "output": np.float32, "fill_missing": True}
    assert_alike(np.ma.masked_equal(module.gaussian_filter(x.filled(255), cval=255, nodata=255, **options), 255), want)
    assert_alike(module.gaussian_filter(x, cval=-1, nodata=-1, **options), want)


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("grey_opening", [2, 3, 3, 3, 3, None, None, 5, 5, 5]),
        ("white_tophat", [0, 6, 0, None, None, None, None, None, None, 0]),
        ("black_tophat", [7, 0, 0, None, None, None, None, None, None, 0]),
        ("morphological_gradient", [7, 7, 6, 0, None, None, None, None, 0, 0]),
        ("morphological_laplace", [7, -7, 6, None, None, None, None, None, None, 0]),
    ],
)
def test_compounds_are_missing_where_they_have_no_answer(module, name, want):
    x = np.ma.masked_equal(np.int8([2, 9, 3, -99, -99, -99, -99, -99, -99, 5]), -99)
    kept = [None if hole else each for hole, each in zip(x.mask, want, strict=True)]
    for options, expected in ({"fill_missing": True}, want), ({}, kept):
        assert getattr(module, name)(x, 3, **options).tolist() == expected
        assert np.ma.masked_equal(getattr(module, name)(x.data, 3, nodata=-99, **options), -99).tolist() == expected


@pytest.mark.parametrize("module", [ndimage, reference.ndimage])
def test_complex_elements_are_left_out_whole(module):
    z, want = np.complex64([2j, 0, 4, 0, 0, 0]), [2j, 2 + 1j, 4, 4, None, None]
    fills = {"fill_missing": True}
    assert module.uniform_filter(np.ma.masked_equal(z, 0), 3, **fills).tolist() == want
    assert module.uniform_filter(z, 3, mode="constant", nodata=0, **fills).tolist() == [each or 0 for each in want]
    got = module.gaussian_filter(np.ma.masked_equal(z, 4), 1, radius=1, nodata=0, **fills)
    assert_alike(got, np.ma.masked_equal([2j, 2j, 0, 0, 0, 0], 0))
    assert module.uniform_filter(z, 3, nodata=0).tolist() == [2j, 0, 4, 0, 0, 0]


def test_filters_refuse_a_nodata_that_they_cannot_honour():
    x = noise((4, 4), np.uint8)
    for error, message, call in (
        (ValueError, "do not apply to a derivative", lambda: ndimage.gaussian_filter(x, 1, order=1, nodata=0)),
        (ValueError, "not flat", lambda: ndimage.grey_erosion(x, structure=[[1, 2]], nodata=0)),
        (ValueError, "int8 cannot hold", lambda: ndimage.median_filter(x, 3, output="i1", nodata=200)),
        (TypeError, "nodata must be a real number", lambda: ndimage.median_filter(np.ma.array(x), 3, nodata="0")),
    ):
        with pytest.raises(error, match=message):
            call()
