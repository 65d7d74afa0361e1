"""The regimes of the kernels for weights, footprints and ranks, on arrays small enough for the reference."""

import contextlib
import itertools

import numpy as np
import pytest

import wgpool
from wgpool import ndimage
from wgpool._plan.lower import lower
from wgpool._primitives.rank.networks import rank_network
from wgpool._program import Limits
from wgpool.testing import Call

from ...support import noise, run, shared_device


def ball(radius, ndim=2):
    return (np.mgrid[(slice(-radius, radius + 1),) * ndim] ** 2).sum(0) <= radius**2


def array(shape, dtype, missing=1):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind != "f":
        return rng.integers(0, 1 << 16, shape).astype(dtype)
    x = noise(shape, dtype)
    x.flat[rng.integers(0, x.size, missing)] = np.nan
    return x


def weights(*shape):
    return np.random.default_rng(1).integers(-4, 5, shape) / 8


OMIT = {"nan_policy": "omit"}
BLOTS = array((30, 101), "u1") > 8
# The kernel, the function, the input and the other arguments.
CASES = {
    "short weights on ragged rows": ("slide", "gaussian_filter", array((33, 301), "u1"), {"sigma": (0.8, 1.4)}),
    "long weights on pixels": ("slide", "gaussian_filter", array((25, 150, 3), "f4"), {"sigma": (5, 4.6, 0)}),
    "a volume, in two passes": (
        "slide",
        "gaussian_filter",
        array((9, 10, 11), "f4"),
        {"sigma": 0.6, "mode": "constant"},
    ),
    "dense weights with zeros": ("taps", "correlate", array((40, 45), "f4"), {"weights": weights(4, 3)}),
    "dense weights in a buffer": ("taps", "correlate", array((20, 21), "i2"), {"weights": weights(3, 140)}),
    "weights along one row": ("taps", "correlate1d", array((1001,), "u1"), {"weights": weights(5) * 8}),
    "a disk over several strips": ("runs", "maximum_filter", array((33, 301), "u2"), {"footprint": ball(3)}),
    "a ball": ("runs", "minimum_filter", array((7, 9, 20), "f4"), {"footprint": ball(2, 3), "mode": "constant"}),
    "a shared network": ("rank_shared", "median_filter", array((21, 30), "f4"), {"size": 5, "mode": "wrap"}),
    "a shared network in a volume": ("rank_shared", "rank_filter", array((5, 6, 7), "i1"), {"rank": 7, "size": 3}),
    "a rank near the least": (
        "loop",
        "rank_filter",
        array((6, 7, 8), "f8"),
        {"rank": 5, "size": 5, "mode": "constant"},
    ),
    "a rank near the greatest": ("runs", "rank_filter", array((9, 30), "i2"), {"rank": -2, "footprint": ball(7)}),
    "a tile's sets, in chunks": ("rank_tile", "median_filter", array((70, 60), "f4", 2500), {"size": 29} | OMIT),
    "a tile's sets, in a volume": ("rank_tile", "median_filter", array((14, 15, 16), "u2"), {"size": 6}),
    "a tile's ranges": ("rank_tile", "rank_filter", array((2, 900), "f8"), {"rank": -9, "size": (1, 201)}),
    "a tile's table": (
        "rank_tile",
        "percentile_filter",
        array((40, 41), "f2"),
        {"percentile": 90, "footprint": ball(8)},
    ),
    "modes that share their sorting": ("rank_shared", "focal", array((21, 30), "u2") % 5, {"op": "mode", "size": 7}),
    "modes of bytes": ("rank_mode", "focal", array((70, 30), "u1"), {"op": "mode", "size": 7}),
    "shared sorting with gaps": ("rank_shared", "median_filter", array((21, 30), "f4", 200), {"size": 5} | OMIT),
    "a Gaussian with gaps": ("slide", "gaussian_filter", array((40, 301), "f4", 9000), {"sigma": 1} | OMIT),
    "a volume of float64 with gaps": (
        "slide",
        "gaussian_filter",
        array((9, 20, 70), "f8", 6000),
        {"sigma": 0.7} | OMIT,
    ),
    "variances of float64": ("deviations", "focal", array((21, 30), "f8") + 1e9, {"op": "std", "size": 5}),
    "bits over several words": ("bit_window", "binary_opening", BLOTS, {"structure": ball(2)}),
    "bits beside a true border": ("bit_window", "binary_erosion", BLOTS, {"iterations": 3, "border_value": 1}),
    "bits in a volume": ("bit_window", "binary_dilation", ~BLOTS.reshape(5, 6, -1), {"origin": (0, 1, -1)}),
    "a run of bits beyond a word": ("bit_window", "binary_closing", ~BLOTS, {"structure": np.ones((1, 41), bool)}),
    "a tile in buffers": ("sort", "median_filter", array((40, 50), "f4", 900), {"size": 67} | OMIT),
}


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("case", CASES)
def test_each_regime(used_device, case):
    kernel, name, x, options = CASES[case]
    call = Call(name if name == "focal" else f"ndimage.{name}", (x,), options)
    call.verify(run(call, used_device, "tuned"))
    # A device may take a simpler kernel if its compiler is slow, or for sums of a float64 that it emulates.
    limits = used_device._runtime.limits
    is_simpler = limits.compile_budget or (
        kernel in ("deviations", "slide") and x.dtype == "f8" and not limits.native_f64
    )
    assert f"{kernel}.wgsl" in used_device._runtime.dispatcher.kernels or is_simpler


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shape", "dtype", "options"),
    [
        ("gaussian_filter", (150, 70), "f4", {"sigma": (1.3, 0.7), "mode": "mirror"}),
        ("gaussian_filter", (3, 5), "f4", {"sigma": 1.3, "mode": "wrap"}),
        ("gaussian_filter", (9, 40, 20), "f4", {"sigma": 0.7, "mode": "constant"} | OMIT),
        ("gaussian_filter1d", (70, 9), "u1", {"sigma": 4.3, "axis": 0, "mode": "constant"}),
        ("uniform_filter", (70, 37, 3), "u1", {"size": (4, 5, 1)}),
        ("minimum_filter", (9, 3, 131), "f2", {"size": (5, 1, 8), "mode": "nearest"}),
        ("maximum_filter", (70, 67), "i2", {"footprint": ball(2), "mode": "constant", "cval": 7}),
        ("correlate", (40, 45), "f8", {"weights": weights(4, 3)}),
    ],
)
def test_the_kernel_of_software_adapters(used_device, name, shape, dtype, options):
    call = Call(f"ndimage.{name}", (array(shape, dtype),), options)
    call.verify(run(call, used_device, "walk"))
    assert set(used_device._runtime.dispatcher.kernels) == {"walk.wgsl"}


@pytest.mark.parametrize("software", [False, True])
def test_a_software_adapter_has_its_own_choice(software):
    graph = ndimage.gaussian_filter._operation.graph((wgpool.empty((2000, 2000), "f4"), 2), {})
    (step,) = lower(graph, Limits(software=software)).steps
    assert step.dispatch.shader.name == ("walk.wgsl" if software else "slide.wgsl")


@pytest.mark.parametrize("name", ["maximum_filter", "correlate"])
def test_a_window_larger_than_a_binding_is_taken_in_halves(name):
    options = {"footprint": ball(19)} if name == "maximum_filter" else {"weights": weights(39, 39)}
    call = Call(f"ndimage.{name}", (array((40, 40), "f4", 0),), options | {"mode": "constant", "cval": 1})
    call.verify(run(call, shared_device("tiny")))


@pytest.mark.parametrize("taps", [10_001, 70_001])
def test_the_rounding_of_a_long_weighted_sum_does_not_pile_up(taps):
    got = ndimage.correlate1d(np.full(8, 0.1, np.float32), np.full(taps, 0.3))
    np.testing.assert_allclose(got, taps * 0.3 * float(np.float32(0.1)), rtol=1e-5)


@pytest.mark.driver
@pytest.mark.parametrize("family", ["auto", "tuned"])
@pytest.mark.parametrize("sigma", [0.8, 5])
def test_a_gaussian_stays_in_range_and_a_nan_stays_in_its_windows(family, sigma):
    for low, high in (0.1, 0.7), (-3e38, -1e-3):
        x = np.where(np.arange(120) < 60, low, high).astype(np.float32) * np.ones((50, 1), np.float32)
        with wgpool.use_kernels(family):
            smooth = ndimage.gaussian_filter(x, sigma)
            assert (smooth.min(), smooth.max()) == (x.min(), x.max())
            x[24, 57] = np.nan
            call = Call("ndimage.gaussian_filter", (x, sigma))
            call.verify(call(ndimage.gaussian_filter))


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    ("dtype", "sigma", "features"), [("f4", 2, None), ("f4", 5, None), ("f8", 1, None), ("f8", 1, [])]
)
def test_a_gaussian_stays_in_range_beside_the_windows_of_a_nan(dtype, sigma, features):
    with contextlib.closing(wgpool.Device(features=features)) as device, wgpool.use_kernels("tuned"):
        for level in np.array([0.1, 0.7, -1 / 3, 1e-3, 0.9], dtype):
            x = np.full((70, 90), level)
            x[31, 43] = np.copysign(np.nan, level)
            smooth = ndimage.gaussian_filter(x, sigma, device=device)
            x[31 - 4 * sigma : 32 + 4 * sigma, 43 - 4 * sigma : 44 + 4 * sigma] = np.nan
            np.testing.assert_array_equal(smooth, x)


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("family", ["auto", "tuned"])
@pytest.mark.parametrize(
    ("shape", "dtype", "sigma"), [((9, 20, 70), "f4", 2), ((9, 20, 70), "f8", 0.7), ((30, 80), "f8", 3)]
)
def test_a_gaussian_that_omits_elements_stays_in_range_from_pass_to_pass(family, shape, dtype, sigma):
    # Levels that differ only in their low bits tell whether all of each end of the range is kept.
    level = np.dtype(dtype).type(-0.1)
    x = np.random.default_rng(0).choice([0, 0, level, np.nextafter(level, level + level)], shape).astype(dtype)
    with wgpool.use_kernels(family):
        smooth = ndimage.gaussian_filter(x, sigma, mode="constant", nodata=0)
    assert np.isin(smooth, x).all()
    np.testing.assert_array_equal(smooth == 0, x == 0)


@pytest.mark.driver
def test_a_gaussian_that_omits_elements_does_not_overflow_between_its_axes():
    x = np.float32([[np.finfo(np.float32).max, 2]])
    for sigma in np.linspace(0.4, 0.6, 9).tolist():
        call = Call("ndimage.gaussian_filter", (x, sigma), OMIT)
        call.verify(run(call))


@pytest.mark.parametrize(("shape", "tile"), [((3, 3), (2, 4)), ((5, 4), (2, 4)), ((3, 3, 3), (1, 2, 4)), ((13,), (8,))])
def test_a_shared_network_picks_every_rank(shape, tile):
    rng = np.random.default_rng(0)
    for keep in 1, 0.6:
        taps = tuple(at for at in itertools.product(*map(range, shape)) if rng.random() < keep)
        for rank in range(len(taps)):
            network = rank_network(taps, tile, rank)
            elements = dict(zip(network.elements, rng.random((len(network.elements), 300)), strict=True))
            values = dict(enumerate(elements.values()))
            for value, high, a, b in network.steps:
                values[value] = (np.maximum if high else np.minimum)(values[a], values[b])
            for corner, result in zip(np.ndindex(tile), network.results, strict=True):
                window = [elements[tuple(at)] for at in np.add(taps, corner).tolist()]
                np.testing.assert_array_equal(values[result], np.sort(window, axis=0)[rank])


@pytest.mark.parametrize("options", [{"size": 101}, {"size": 301}, {"footprint": ball(60)}])
def test_a_large_median_of_a_large_image_takes_few_dispatches(options):
    x = wgpool.empty((2048, 2048), "f4")
    graph = ndimage.median_filter._operation.graph((x,), options)
    assert len(lower(graph, Limits()).steps) < 2000
