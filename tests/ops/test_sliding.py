"""`rolling` and `focal`, against numpy over explicit windows and on cases that trip other libraries."""

from math import inf, nan

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import wgpool
from wgpool import focal, reference, rolling
from wgpool.testing import Call

from ..support import examples, needs, noise

pytestmark = pytest.mark.driver

NUMPY = {name: getattr(np, name) for name in ("sum", "mean", "min", "max", "var", "std", "median", "quantile")} | {
    "range": np.ptp,
    "count": lambda elements: np.sum(elements == elements),
    "rms": lambda elements: np.sqrt(np.mean(elements**2)),
    "mode": lambda elements: nan if np.isnan(elements).any() else max(sorted(elements), key=list(elements).count),
}
PADDINGS = {"shrink": "constant", "constant": "constant", "reflect": "symmetric", "mirror": "reflect"}
PADDINGS |= {"nearest": "edge", "wrap": "wrap"}
RING = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def by_numpy(x, op, footprint, mode, nan_policy, min_count, nodata, **own):
    """One window at a time. An infinity stands for what lies beyond a shrinking edge, and "constant" is 2."""
    constant = {"constant_values": inf if mode == "shrink" else 2} if PADDINGS[mode] == "constant" else {}
    padded = np.pad(x.astype(float), [(k // 2, (k - 1) // 2) for k in footprint.shape], PADDINGS[mode], **constant)
    windows, result = np.lib.stride_tricks.sliding_window_view(padded, footprint.shape), np.empty(x.shape)
    for at in np.ndindex(x.shape):
        elements = windows[at][footprint]
        elements = elements[(elements != inf) & (elements != nodata) & ~(np.isnan(elements) & (nan_policy == "omit"))]
        enough = len(elements) >= min_count or (op, min_count) == ("count", 1)
        result[at] = NUMPY[op](elements, **own) if enough else nan if nodata is None else nodata
    return result


@pytest.mark.parametrize(("module", "count"), [(wgpool, 20), (reference, 150)], ids=["gpu", "numpy"])
def test_focal_is_numpy_over_explicit_windows(module, count):
    @examples(count)
    @given(st.sampled_from(list(NUMPY)), st.sampled_from(["shrink", *PADDINGS]), st.integers(0, 9999))
    def agrees(op, mode, seed):
        rng = np.random.default_rng(seed)
        x = rng.integers(-3, 6, rng.integers(5, 9, 2)).astype(rng.choice(["f4", "i2"]))
        if x.dtype.kind == "f":
            x[rng.random(x.shape) < 0.1] = nan
        footprint = rng.random(rng.integers(1, 6, 2)) < rng.choice([0.5, 1])
        footprint.flat[rng.integers(footprint.size)] = True
        options = {"mode": mode, "nan_policy": str(rng.choice(["propagate", "omit"]))}
        options |= {"min_count": rng.choice([1, 1, 3]), "nodata": rng.choice([None, 2, -3])}
        options |= {"q": 0.3} if op == "quantile" else {}
        # A float can say that a window has too few elements, and can step aside from nodata.
        got = module.focal(x, op, footprint=footprint, cval=2, fill_missing=True, dtype=np.float32, **options)
        assert_allclose(got, by_numpy(x, op, footprint, **options), 1e-5, 1e-5)

    agrees()


@pytest.mark.parametrize("op", NUMPY)
def test_results_have_the_stated_dtypes(op):
    of_bytes = {"sum": "u8", "count": "i8"} | dict.fromkeys(["min", "max", "range", "mode"], "u1")
    own = {"q": 0.1} if op == "quantile" else {}
    for function, dtype, wanted in (
        (rolling, "f2", "f2"),
        (rolling, "u1", "f8"),
        (focal, "f2", "i8" if op == "count" else "f2"),
        (focal, "u1", of_bytes.get(op, "f8")),
    ):
        call = Call(function.__name__, (np.zeros((2, 0), dtype), op, 3), own)
        for result in call(function), call.expected():
            assert (result.shape, result.dtype) == ((2, 0), wanted)


def test_a_deviation_forgets_a_spike_once_it_has_left_the_window():
    x = np.array([4e9, 0.25, nan, 1, 3, 3, 3, 3])
    got = rolling(x, "std", 4, min_count=3, ddof=1)
    spiked, after = np.std([4e9, 0.25, 1], ddof=1), np.std([0.25, 1, 3], ddof=1)
    assert_allclose(got, [nan, nan, nan, spiked, after, (4 / 3) ** 0.5, 1, 0], 1e-12)


def test_one_nan_spoils_a_window_unless_min_count_allows_for_it():
    x = np.array([1, 3, nan, 5, 7])
    assert_array_equal(rolling(x, "std", 5), [nan] * 5)
    assert_allclose(rolling(x, "std", 5, min_count=4), [nan] * 4 + [5**0.5], 1e-12)


def test_a_quantile_lies_between_two_elements():
    assert_allclose(rolling(np.array([8.0, 24, 16, 48, 32]), "quantile", 4, q=0.25), [nan] * 3 + [14, 22], 1e-12)
    # 0.5, 1.5 and 2.25 are rounded half to even.
    assert wgpool.downsample(np.uint8([2, 0, 1, 3, 2, 3]), 2, "quantile", q=0.25).tolist() == [0, 2, 2]


@pytest.mark.parametrize("op", ["sum", "min", "range", "std", "rms", "median", "mode"])
def test_whole_windows_need_no_count_of_their_elements(op):
    x = np.float32([1, 2, 4, nan, inf, 1, 2, 2, -inf, inf, nan, 3, 5, 8])
    graph = rolling._operation.graph((x, op, 3), {})
    assert [node.window.axes[0].border for node, _, _ in graph.steps] == ["constant"]
    call = Call("rolling", (x, op, 3))
    call.verify(call(rolling))


def test_a_window_may_be_far_longer_than_its_axis():
    x = np.float32([1, 2, 4])
    assert_array_equal(rolling(x, "sum", 10**8), [nan] * 3)
    assert_array_equal(rolling(x, "sum", 10**8, min_count=1), [1, 3, 7])
    assert_array_equal(focal(x, "median", 10**8), [2, 2, 2])


def test_a_footprint_lies_along_the_axes_as_they_are_listed():
    x, above = np.float32([[1, 2], [3, 4]]), [[1, 0, 0]]
    assert_array_equal(focal(x, "max", footprint=above, axes=(1, 0)), [[nan, nan], [1, 2]])


def test_a_constant_that_integers_cannot_hold_is_kept_in_a_float_result():
    for module in wgpool, reference:
        assert_array_equal(module.focal(np.uint8([1, 2, 6]), "mean", 3, mode="constant", cval=-1.5), [0.5, 3, 6.5 / 3])


def test_a_reducer_is_an_op():
    product = wgpool.Reducer(identity=1, combine="a * b")
    x = np.float32([2, 3, nan, 5, 7])
    assert_array_equal(rolling(x, product, 2), [nan, 6, nan, nan, 35])
    assert_array_equal(focal(x, product, footprint=[1, 0, 1], nan_policy="omit", nodata=7), [3, 2, 15, 7, 7])


def anomalies(module, x):
    spread = module.focal(x, "range", footprint=RING, nodata=0, mode=("shrink", "wrap"))
    return spread - module.rolling(x, "max", 4, 0, center=True)


def test_they_fuse_stream_and_run_on_dask(device):
    x = noise((40, 30), np.uint8).astype(np.float32)
    want, fused = anomalies(reference, x), wgpool.fuse(lambda x: anomalies(wgpool, x))
    assert_array_equal(fused(wgpool.to_device(x)).numpy(), want)
    assert_array_equal(fused(x, device=device, memory_budget=20_000), want)
    assert device.stats()["dispatches"] > 6
    lazy = anomalies(wgpool, needs("dask.array").from_array(x, (15, 20)))
    assert_array_equal(lazy.compute(scheduler="synchronous"), want)


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "error", "message"),
    [
        (rolling, ("rank", 3), {}, ValueError, "op must be one of"),
        (rolling, ("mean", 0), {}, ValueError, "window must be at least 1"),
        (rolling, ("mean", "7D"), {}, TypeError, "window must be an integer"),
        (rolling, ("mean", 3, 2), {}, ValueError, "the array has 2 axes"),
        (rolling, ("mean", 3), {"min_count": 4}, ValueError, "a window has only 3 elements"),
        (rolling, ("mean", 3), {"min_count": -1}, ValueError, "min_count must be at least 0"),
        (rolling, ("mean", 3), {"center": "yes"}, TypeError, "center must be True or False"),
        (rolling, ("mean", 3), {"ddof": 1}, ValueError, "ddof goes with"),
        (rolling, ("mean", 3), {"q": 0.5}, ValueError, "q goes with"),
        (rolling, ("quantile", 3), {}, ValueError, "q goes with"),
        (rolling, ("quantile", 3), {"q": 90}, ValueError, "q must be from 0 to 1"),
        (rolling, ("quantile", 3), {"q": nan}, ValueError, "q must be from 0 to 1"),
        (rolling, ("quantile", 3), {"q": [0.1, 0.9]}, TypeError, "q must be a real number"),
        (focal, ("mean",), {}, ValueError, "either size or footprint"),
        (focal, ("mean", 3), {"footprint": RING}, ValueError, "and not both"),
        (focal, ("mean",), {"footprint": [1, 1]}, ValueError, "spans 2 axes"),
        (focal, ("mean",), {"footprint": 0 * RING}, ValueError, "must have a true element"),
        (focal, ("mean",), {"footprint": [["a"]]}, TypeError, "must hold bools or real numbers"),
        (focal, ("mean", 3), {"mode": "edge"}, ValueError, "mode must be one of"),
        (focal, ("mean", 3), {"mode": ("shrink", "constant")}, ValueError, "beyond a corner"),
        (focal, ("max", 3), {"mode": "constant", "cval": -1}, ValueError, "which uint8 cannot hold"),
        (focal, ("std", 3), {"dtype": "u1"}, TypeError, "dtype must be a float"),
    ],
)
def test_bad_arguments_are_refused(function, args, kwargs, error, message):
    with pytest.raises(error, match=f"{function.__name__}.*{message}"):
        function(np.zeros((4, 4), np.uint8), *args, **kwargs)
