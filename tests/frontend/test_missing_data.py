"""A hole stays a hole, a valid result never reads as one, and no value is reserved."""

from math import inf, nan

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import wgpool
from wgpool import ndimage, reference
from wgpool.reference._missing import DataError
from wgpool.testing import Call
from wgpool.testing._calls import ARGUMENTS, Drawing
from wgpool.testing._strategies.maker import Options

from ..support import examples, needs, noise, run, shared_device

BOTH = pytest.mark.parametrize("module", [wgpool, reference], ids=["gpu", "numpy"])
LOWEST = np.finfo(np.float32).min
FILTERS = {
    "focal": lambda module, x, **options: module.focal(x, "mean", 9, **options),
    "count": lambda module, x, **options: module.focal(x, "count", 9, **options),
    "gaussian": lambda module, x, **options: module.ndimage.gaussian_filter(x, 2, **options),
    "median": lambda module, x, **options: module.ndimage.median_filter(x, 9, **options),
    "closing": lambda module, x, **options: module.ndimage.grey_closing(x, 9, **options),
    "convolve": lambda module, x, **options: module.ndimage.convolve(x, np.ones((9, 9)), **options),
}


def lake(dtype=np.int16):
    x = noise((20, 24), np.uint8).astype(dtype) + 100
    x[6:12, 8:14] = -9
    return x


@pytest.mark.slow
@BOTH
@pytest.mark.parametrize("name", FILTERS)
def test_a_hole_stays_a_hole_unless_it_is_to_be_filled(module, name):
    x, apply = lake(), FILTERS[name]
    filled = apply(module, x, nodata=-9, fill_missing=True)
    assert (filled > 0).all()
    assert_array_equal(apply(module, x, nodata=-9), np.where(x == -9, -9, filled))
    masked = apply(module, np.ma.masked_equal(x, -9))
    assert_array_equal(masked.mask, x == -9)
    assert_allclose(masked.compressed(), filled[x != -9], 1e-12)
    assert not apply(module, np.ma.masked_equal(x, -9), fill_missing=True).mask.any()


@BOTH
def test_nan_is_a_hole_if_it_is_the_nodata_and_is_filled_if_it_is_only_omitted(module):
    x = np.float32([4, nan, 6])
    assert_array_equal(module.focal(x, "median", 3, nodata=nan), [4, nan, 6])
    assert_array_equal(module.focal(x, "median", 3, nan_policy="omit"), [4, 5, 6])


def test_holes_stay_in_an_array_a_fused_function_a_stream_and_dask():
    x = lake(np.float32)
    want = ndimage.gaussian_filter(x, 1, nodata=-9)
    assert_array_equal(want == -9, x == -9)
    for got in (
        ndimage.gaussian_filter(wgpool.to_device(x), 1, nodata=-9),
        wgpool.fuse(lambda x: ndimage.gaussian_filter(x, 1, nodata=-9))(x),
        ndimage.gaussian_filter(x, 1, nodata=-9, memory_budget=30_000),
        ndimage.gaussian_filter(needs("dask.array").from_array(x, 7), 1, nodata=-9),
    ):
        assert_allclose(np.asarray(got), want, 1e-6)


@pytest.mark.driver
@BOTH
def test_a_rounded_result_steps_aside_from_nodata(module):
    assert [level.tolist() for level in module.pyramid(np.int16([-1, 1, 8, 8]), 2, 2, nodata=0)] == [[1, 8], [4]]
    assert module.downsample(np.int16([-1, 1, 0, 0]), 2, "median", nodata=0).tolist() == [1, 0]
    assert module.ndimage.uniform_filter(np.int8([-2, 1, 1]), 3, nodata=0).tolist() == [-1, 1, 1]
    assert module.ndimage.gaussian_filter(np.int64([-3, 1, 2, 0]), 1, radius=1, nodata=0).tolist() == [-2, 1, 2, 0]
    # No element can be 0.5, but their mean can.
    assert module.focal(np.uint8([0, 1]), "mean", 3, nodata=0.5).tolist() == [np.nextafter(0.5, 1)] * 2
    for dtype in np.float16, np.float32, np.float64:
        least = np.nextafter(dtype(0), dtype(1))
        assert module.focal(np.array([5, 5, 0], dtype), "std", 3, nodata=0).tolist() == [least, least, 0]
        assert module.rolling(np.array([-3, 1], dtype), "mean", 2, nodata=-1).tolist() == [
            -1,
            np.nextafter(dtype(-1), dtype(0)),
        ]
        assert module.ndimage.white_tophat(np.array([5, 5, 0], dtype), 3, nodata=0).tolist() == [least, least, 0]
    assert module.ndimage.uniform_filter(np.complex64([-2, 1, 1]), 3, nodata=0)[1] == np.float32(1e-45)


EXACT_COLLISIONS = {
    "range": lambda module, x, **options: module.focal(x, "range", 3, **options),
    "sum": lambda module, x, **options: module.downsample(x * np.int16([1, -1, 1, 1]), 2, "sum", **options),
    "sums of sums": lambda module, x, **options: module.pyramid(x * np.int16([1, 1, -1, -1]), 2, 2, "sum", **options)[
        1
    ],
    "top-hat": lambda module, x, **options: module.ndimage.white_tophat(x, 3, **options),
}


@pytest.mark.driver
@BOTH
@pytest.mark.parametrize("name", EXACT_COLLISIONS)
def test_an_exact_result_that_would_read_as_nodata_raises_and_a_masked_array_holds_it(module, name):
    x = np.int16([5, 5, 5, 5])
    with pytest.raises(ValueError, match="exactly 0, and would read as nodata; pass a masked array"):
        EXACT_COLLISIONS[name](module, x, nodata=0)
    assert EXACT_COLLISIONS[name](module, np.ma.masked_equal(x, 0), nodata=0).tolist()[0] == 0


def test_such_a_result_raises_wherever_it_runs():
    x = np.arange(1, 4001, dtype=np.uint16)
    x[3000:3003] = 7
    resident = wgpool.focal(wgpool.to_device(x), "range", 3, nodata=0)
    for read in (
        resident.numpy,
        lambda: wgpool.focal(x, "range", 3, nodata=0, memory_budget=20_000),
        lambda: wgpool.focal(x, "range", 3, nodata=0, device=shared_device("tiny")),
        lambda: wgpool.focal(np.ma.masked_equal(x, 9), "range", 3, nodata=0, out=np.empty_like(x)),
        lambda: wgpool.fuse(lambda x: wgpool.focal(x, "range", 3, nodata=0).max())(x),
        wgpool.focal(needs("dask.array").from_array(x, 900), "range", 3, nodata=0).compute,
    ):
        with pytest.raises(ValueError, match="would read as nodata"):
            read()


@BOTH
def test_what_a_hole_would_have_given_does_not_count(module):
    assert module.focal(np.uint8([3, 5, 0, 0]), "range", 3, nodata=0).tolist() == [2, 2, 0, 0]


@BOTH
def test_a_masked_level_that_equals_nodata_is_still_in_the_next(module):
    levels = module.pyramid(np.ma.masked_array(np.int16([-1, 1, 8, 8]), False), 2, 2, nodata=0)
    assert [level.tolist() for level in levels] == [[0, 8], [4]]


@BOTH
def test_a_window_with_too_few_elements_never_gives_a_plausible_zero(module):
    x, gappy = np.int16([5, 6, 7]), np.float32([nan, nan, 3, 4])
    for call in (
        lambda: module.focal(x, "min", 3, min_count=3),
        lambda: module.focal(x, "count", 3, min_count=3),
        lambda: module.focal(x, "mode", footprint=[1, 0, 0]),
        lambda: module.focal(x, "max", 3, min_count=3, nodata=nan),
        lambda: module.rolling(x, "sum", 2, dtype=np.int32),
        lambda: module.downsample(gappy, 2, nan_policy="omit", dtype=np.uint8),
        lambda: module.ndimage.median_filter(gappy, 3, output=np.int16, nan_policy="omit"),
        lambda: module.ndimage.gaussian_filter(gappy, 0.2, output=np.int16, nan_policy="omit"),
    ):
        with pytest.raises(ValueError, match="a window has too few elements"):
            call()
    assert module.focal(x, "min", 3, min_count=3, nodata=-1).tolist() == [-1, 5, -1]
    assert module.focal(np.ma.masked_array(x), "min", 3, min_count=3).tolist() == [None, 5, None]
    assert module.focal(x, "min", 3, min_count=2).tolist() == [5, 5, 6]
    assert module.downsample(gappy[1:], 2, nan_policy="omit", dtype=np.uint8).tolist() == [3, 4]


@BOTH
@pytest.mark.parametrize("op", ["mean", "median", "range"])
def test_nan_never_becomes_a_plausible_integer(module, op):
    x = np.float32([nan, 2, -1, -1])
    for options in {}, {"nodata": -1}:
        with pytest.raises(ValueError, match="a window holds NaN, which int16 cannot"):
            module.downsample(x, 2, op, dtype=np.int16, **options)
    assert module.downsample(x[1:], 1, op, dtype=np.int16, nodata=-1).tolist() == [2 * (op != "range"), -1, -1]


@pytest.mark.slow
@examples(120)
@given(st.data(), st.sampled_from(["focal", "rolling", "downsample", "pyramid", "ndimage.morphological_laplace"]))
def test_a_call_raises_for_its_data_exactly_where_its_reference_does(data, name):
    options = Options(tuple(map(np.dtype, ["i1", "u2", "i8"])), 30, False, False)
    call = Call(name, *ARGUMENTS[name](Drawing(data.draw, options)))
    try:
        call.expected()
    except DataError as error:
        with pytest.raises(ValueError, match=str(error)[:12]):
            run(call)
    else:
        call.verify(run(call))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [pytest.param(np.int64, marks=pytest.mark.driver), np.uint64, np.int32])
@pytest.mark.parametrize("family", ["auto", "search", "sort", "tile"])
def test_no_integer_is_reserved_in_a_rank(dtype, family):
    info = np.iinfo(dtype)
    values = np.array([info.max, info.max - 1, info.min, min(2177342782468422677, info.max), 7], dtype)
    x = values[noise((9, 11), int) % 5]
    masked, ring = np.ma.masked_array(x, noise(x.shape, bool, 1)), [[1, 1, 1], [1, 0, 1], [0, 1, 1]]
    for op in ["median"] + ["mode"] * (family != "tile"):
        for source, options in (x, {}), (masked, {"min_count": 2}), (masked, {"mode": "constant", "cval": 7}):
            want = reference.focal(source, op, footprint=ring, dtype=dtype, **options)
            for device in shared_device("full"), shared_device("tiny"):
                with wgpool.use_kernels(family if device is shared_device("full") else "auto"):
                    got = wgpool.focal(source, op, footprint=ring, dtype=dtype, device=device, **options)
                assert got.tolist() == want.tolist()


def test_counted_ranks_stream_and_keep_their_memory_order():
    x = np.ma.masked_array(np.asfortranarray(noise((30, 40), np.int64) % 4), noise((30, 40), bool, 1))
    for options in {}, {"memory_budget": 60_000}:
        assert (
            wgpool.downsample(x, (2, 3), "mode", **options).tolist() == reference.downsample(x, (2, 3), "mode").tolist()
        )


@pytest.mark.driver
@pytest.mark.parametrize("value", [2177342782468422677, 2**63 - 1, -(2**63)])
def test_no_64_bit_value_is_reserved_for_a_mask(value):
    x = np.ma.masked_array(np.int64([value, 4, value, value]), [0, 1, 0, 0])
    for op in "mean", "max", "min", "mode":
        assert [level.tolist() for level in wgpool.pyramid(x, 2, 2, op)] == [[value, value], [value]]


@BOTH
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("typed", [-3.40282e38, -3.402823e38, -3.4028235e38])
def test_a_nodata_that_was_typed_to_six_digits_matches_the_lowest_float32(module, dtype, typed):
    x = np.array([LOWEST, 5, typed, 7, LOWEST, LOWEST], dtype)
    assert module.downsample(x, 2, nodata=typed).tolist() == [5, 7, dtype(typed)]
    assert module.downsample(-x, 2, nodata=-typed).tolist() == [-5, -7, -dtype(typed)]


@pytest.mark.driver
@pytest.mark.parametrize("family", ["auto", "tuned"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_mean_beside_the_lowest_float_is_finite(dtype, family):
    lowest = np.finfo(dtype).min
    x = np.ones((12, 40), dtype)
    x[:, 20:] = lowest
    for name, args in (
        ("downsample", ((3, 8),)),
        ("downsample", ((1, 2), "median")),
        ("focal", ("mean", 5)),
        ("rolling", ("mean", 7)),
        ("ndimage.uniform_filter", (3,)),
    ):
        got = run(call := Call(name, (x, *args)), family=family)
        assert not np.isinf(got).any()
        assert_allclose(got, call.expected(), 1e-5)
    assert wgpool.downsample(np.array([-inf, lowest, lowest, lowest / 2], dtype), 2, "median")[1] == pytest.approx(
        0.75 * float(lowest)
    )


@BOTH
def test_a_range_never_wraps(module):
    for dtype, wider in ("i1", "i2"), ("i2", "i4"), ("i4", "i8"), ("u8", "u8"):
        info = np.iinfo(dtype)
        got = module.focal(np.array([info.min, info.max], dtype), "range", 3)
        assert (got.tolist(), got.dtype) == ([info.max - info.min] * 2, wider)
    assert module.downsample(np.int64([-(2**62), 2**62 - 1, -1, -1]), 2, "range", nodata=-1).tolist() == [2**63 - 1, -1]
    for x, dtype in (np.int64([-(2**62), 2**62]), None), (np.int16([0, 256]), "u1"), (np.float32([0, 4e4]), "i2"):
        with pytest.raises(ValueError, match=r"a range is more than \w+ can hold"):
            module.downsample(x, 2, "range", dtype=dtype)


@pytest.mark.parametrize("module", [ndimage, reference.ndimage], ids=["gpu", "numpy"])
@pytest.mark.parametrize("name", ["correlate", "convolve", "correlate1d", "convolve1d"])
def test_weights_leave_out_missing_elements_as_a_gaussian_does(module, name):
    ours, theirs = getattr(module, name), getattr(needs("scipy.ndimage"), name)
    x, gone = noise(40, np.float64), noise(40, int) < 30
    for weights in np.float64([1, 2, 4, 0.5]), np.float64([3, 0, 0, 1]):
        with np.errstate(invalid="ignore"):
            want = theirs(np.where(gone, 0, x), weights) / theirs(1.0 * ~gone, weights) * weights.sum()
        assert_allclose(ours(np.where(gone, nan, x), weights, nan_policy="omit"), want, 1e-12)
        assert_allclose(ours(np.ma.masked_array(x, gone), weights).filled(nan), np.where(gone, nan, want), 1e-12)
    whole = noise(40, np.int32) * 10**5
    assert_array_equal(ours(whole, [1, 2, 4], nodata=-1), theirs(whole, [1, 2, 4]))


@pytest.mark.parametrize("weights", [[-1, 0, 1], [0, 0], [1j, 1], [1, inf]])
def test_weights_that_cannot_be_normalised_refuse_to_leave_anything_out(weights):
    for options in {"nodata": 0}, {"nan_policy": "omit"}:
        with pytest.raises(ValueError, match="do not apply to weights that are complex, negative"):
            ndimage.correlate(noise(8), weights, **options)
    with pytest.raises(TypeError, match="masked"):
        ndimage.correlate(np.ma.masked_less(noise(8), 0), weights)


def test_weights_in_a_footprint_are_refused():
    x = np.float32([0, 0, 8, 0, 0])
    for weights in [0.25, 0.5, 0.25], [1, 2, 1], [2, 2, 2], [1, nan, 1], np.uint8([255, 1, 255]):
        with pytest.raises(ValueError, match="footprint holds weights"):
            wgpool.focal(x, "sum", footprint=weights)
    for footprint in [1.0, 0.0, 1.0], np.uint8([255, 0, 255]):
        assert wgpool.focal(x, "sum", footprint=footprint).tolist() == [0, 8, 0, 8, 0]
