"""range, count, var, std and rms, against numpy's own and to the accuracy that docs/semantics.md promises."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import downsample
from wgpool.reference._missing import DataError
from wgpool.testing import Call, calls

from ..support import examples, noise, run, shared_device

pytestmark = pytest.mark.driver

KINDS = pytest.mark.parametrize("kind", ["full", "tiny"])
NUMPY = {
    "range": np.ptp,
    "count": lambda blocks, axis: np.sum(blocks == blocks, axis),
    "var": np.var,
    "std": np.std,
    "rms": lambda blocks, axis: np.sqrt(np.mean(blocks**2, axis)),
}


def by_numpy(op, x, factor, **options):
    blocks = x.astype(np.float64).reshape(len(x) // factor, factor, -1, factor)
    return NUMPY[op](blocks, (1, 3), **options)


@pytest.mark.parametrize("op", NUMPY)
@pytest.mark.parametrize(
    ("dtype", "results"),
    [
        ("f2", {"count": "i8"}),
        ("f4", {"count": "i8"}),
        ("f8", {"count": "i8"}),
        ("u1", {"count": "i8", "var": "f8", "std": "f8"}),
        ("i4", {"range": "i8", "count": "i8", "var": "f8", "std": "f8"}),
    ],
)
def test_each_is_numpys_with_the_stated_dtype(op, dtype, results):
    x = noise((12, 15), dtype)
    want = by_numpy(op, x, 3)
    for got in downsample(x, 3, op), wgpool.reference.downsample(x, 3, op):
        assert got.dtype == results.get(op, dtype)
        tolerance = {"f2": 1e-3, "f4": 1e-5}.get(got.dtype.str[1:], 1e-12)
        np.testing.assert_allclose(got, want if got.dtype.kind == "f" else np.rint(want), tolerance)


@pytest.mark.slow
@KINDS
@pytest.mark.parametrize("op", NUMPY)
def test_each_agrees_with_the_reference_on_hard_values(op, kind):
    @examples(14)
    @given(calls(downsample, max_cells=1500), st.sampled_from([0, 1, 2]))
    def agrees(drawn, ddof):
        options = {name: value for name, value in drawn.kwargs.items() if name not in ("rank", "ddof", "q")}
        options |= {"ddof": ddof} if op in ("var", "std") else {}
        call = Call("downsample", (*drawn.args[:2], op), options, drawn.tuned)
        try:
            call.expected()
        except DataError:  # the data were drawn for another statistic
            with pytest.raises(ValueError, match=r"can hold|too few|NaN|nodata"):
                run(call, shared_device(kind))
        else:
            call.verify(run(call, shared_device(kind)))

    agrees()


@pytest.mark.slow
@KINDS
@pytest.mark.parametrize("factor", [2, 16, 256])
@pytest.mark.parametrize(
    ("dtype", "offset", "spread"),
    [("f4", 1e6, 1), ("f4", -3e37, 1e32), ("f4", 1e-25, 1e-30), ("f8", 1e15, 1), ("f8", 1e-200, 1e-212)],
)
def test_a_deviation_is_right_whatever_the_offset_and_scale(dtype, offset, spread, factor, kind):
    x = (offset + spread * noise((256, 256), np.float64)).astype(dtype)
    want = by_numpy("std", (x - x.dtype.type(offset)) / np.float64(spread), factor) * spread
    got = downsample(x, factor, "std", device=shared_device(kind))
    np.testing.assert_allclose(got, want, 1e-4 if dtype == "f4" else 1e-10)


@pytest.mark.parametrize("family", ["auto", "tuned"])
def test_one_stray_element_does_not_spoil_a_long_window(family):
    x = noise((4, 1 << 20)) + np.float32(5000)
    x[:, 0] = 0, 4000, 1e7, -1e12
    x[:, 1 << 19 :] += 3
    with wgpool.use_kernels(family):
        np.testing.assert_allclose(downsample(x, (1, 1 << 20), "std")[:, 0], x.std(1, np.float64), 1e-5)


@pytest.mark.slow
@KINDS
@pytest.mark.parametrize("value", [np.float32(0.1), np.float32(3e38), np.float64(1 / 3), np.uint16(65535), 2**63 - 1])
def test_a_flat_block_gives_exactly_zero(value, kind):
    for factor in 3, 70:
        assert not downsample(np.full((70, 71), value), factor, "std", device=shared_device(kind)).any()


@KINDS
def test_the_variance_of_timestamps_is_not_lost_to_float64(kind):
    x = 1_700_000_000_000_000_000 + noise((40,), np.int64)
    mean = Fraction(sum(x.tolist()), 40)
    want = float(sum((each - mean) ** 2 for each in x.tolist()) / 39)
    np.testing.assert_allclose(downsample(x, 40, "var", ddof=1, device=shared_device(kind)), [want], 1e-12)


def test_missing_and_infinite_elements_touch_only_their_own_blocks():
    nan, inf = np.nan, np.inf
    x = np.float32([1, 3, nan, 4, nan, nan, inf, 1, inf, inf, 7])
    wanted = {
        "range": ([2, nan, nan, inf, nan, 0], [2, 0, nan, inf, nan, 0]),
        "count": ([2, 1, 0, 2, 2, 1], [2, 1, 0, 2, 2, 1]),
        "std": ([1, nan, nan, nan, nan, 0], [1, 0, nan, nan, nan, 0]),
        "rms": ([5**0.5, nan, nan, inf, inf, 7], [5**0.5, 4, nan, inf, inf, 7]),
    }
    for op, (propagated, omitted) in wanted.items():
        np.testing.assert_allclose(downsample(x, 2, op), propagated, 1e-6, err_msg=op)
        np.testing.assert_allclose(downsample(x, 2, op, nan_policy="omit"), omitted, 1e-6, err_msg=op)
    np.testing.assert_array_equal(downsample(x, 2, "var", ddof=1, nan_policy="omit"), [2, *[nan] * 5])


@KINDS
def test_rms_neither_overflows_nor_vanishes(kind):
    for size in np.float32(3e37), np.float32(1e-30), 1e300, 1e-300:
        got = downsample(np.array([3, -4, 0, 0], type(size)) * size, 4, "rms", device=shared_device(kind))
        np.testing.assert_allclose(got, [2.5 * size], 1e-6 if got.itemsize == 4 else 1e-14)


def test_integer_results_at_the_ends_of_their_dtype():
    ends = np.int8([-128, 127])
    assert downsample(ends, 2, "range").tolist() == [255]
    assert downsample(ends, 2, "range", dtype=np.uint8).tolist() == [255]
    assert downsample(ends, 1, "rms").tolist() == [127, 127]
    assert downsample(np.uint64([2**64 - 1]), 1, "rms").tolist() == [2**64 - 1]
    assert downsample(np.uint8([1, 0, 0, 0, 3, 0, 0, 0]), 4, "rms").tolist() == [0, 2]  # half to even


@pytest.mark.parametrize("op", NUMPY)
def test_each_level_of_a_streamed_pyramid_is_the_statistic_that_it_names(op):
    """A count of counts, say, would not be."""
    x = before = noise((37, 50), np.uint16)
    for number, level in enumerate(wgpool.pyramid(x, 2, 3, op, memory_budget=50_000), 1):
        Call("downsample", (before, 2, op) if op == "rms" else (x, 2**number, op)).verify(level)
        before = level


@pytest.mark.parametrize("module", [wgpool, wgpool.reference])
def test_a_pyramid_of_counts_or_ranges_may_be_deeper_than_its_input(module):
    x = np.float32([0, 1, 10, 11, 5])
    assert [level.tolist() for level in module.pyramid(x, 2, 64, "count")[:4]] == [[2, 2, 1], [4, 1], [5], [5]]
    assert [level.tolist() for level in module.pyramid(x, 2, 3, "range", edge="trim")] == [[1, 1], [11], []]


@pytest.mark.parametrize("budget", [None, 50_000])
def test_each_level_of_a_pyramid_may_have_its_own_factors(budget):
    x, factors = noise((37, 50), np.uint16), [(1, 2), (3, 2)]
    first, second = wgpool.pyramid(x, factors, 2, memory_budget=budget)
    Call("downsample", (x, (1, 2))).verify(first)
    Call("downsample", (first, (3, 2))).verify(second)
    # A flat list is still one factor for each axis.
    assert [level.shape for level in wgpool.pyramid(x, [1, 2], 2)] == [(37, 25), (37, 13)]


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_one_shader_serves_var_and_std_with_any_ddof(dtype):
    x, device = noise((12, 15), dtype), wgpool.default_device()
    downsample(x, 3, "var")
    before = device.stats()["pipelines_created"]
    np.testing.assert_allclose(downsample(x, 3, "std", ddof=2), by_numpy("std", x, 3, ddof=2), 1e-5)
    for ddof in 9, 2**29:
        assert np.isnan(downsample(x, 3, "var", ddof=ddof)).all()
    assert device.stats()["pipelines_created"] == before


def test_bad_options_are_refused():
    x = noise((4, 4))
    with pytest.raises(ValueError, match='ddof goes with op="var" or "std"'):
        downsample(x, 2, "mean", ddof=1)
    with pytest.raises(ValueError, match="ddof must be at least 0"):
        downsample(x, 2, "std", ddof=-1)
    with pytest.raises(TypeError, match="dtype must be a float"):
        downsample(x, 2, "std", dtype=np.uint8)


def test_blocks_span_only_their_axes_and_need_their_min_count():
    x = np.float32([[1, 3, np.nan, 8], [5, 7, 2, 4]])
    assert downsample(x, 2, "max", axes=-1, nan_policy="omit").tolist() == [[3, 8], [7, 4]]
    np.testing.assert_array_equal(
        downsample(x, (2, 1), axes=(1, 0), nan_policy="omit", min_count=2), [[2, np.nan], [6, 3]]
    )
    first, second = wgpool.pyramid(x, 2, 2, "sum", axes=1, nan_policy="omit", min_count=2)
    np.testing.assert_array_equal(first, [[4, np.nan], [12, 6]])
    np.testing.assert_array_equal(second, [[np.nan], [18]])
