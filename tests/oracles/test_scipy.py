"""Against scipy.ndimage where that is right, and against scikit-image and numpy for blocks."""

import inspect
import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given

import wgpool
from wgpool._ops.ndimage import in_scipy
from wgpool.testing import calls

from ..support import EFFORT, ROOT, examples, needs, noise, run

ndimage = needs("scipy.ndimage")


OPERATIONS = [name for name in wgpool.ndimage.__all__ if hasattr(getattr(wgpool.ndimage, name), "_operation")]
RESAMPLING = "shift", "zoom", "rotate", "affine_transform", "map_coordinates", "spline_filter", "spline_filter1d"
DISTANCES = [name for name in OPERATIONS if "distance" in name]
HELPERS = "generate_binary_structure", "iterate_structure"
BOXES = [f"{op}_filter{d}" for op in ("maximum", "minimum", "uniform") for d in ("", "1d")] + ["median_filter"]


def test_the_names_and_signatures_are_scipys():
    assert set(wgpool.ndimage.__all__) == set(ndimage.__all__)
    for name in set(ndimage.__all__) - set(in_scipy.__all__):
        wanted = [each for each in parameters(getattr(ndimage, name)) if each[0] != "kwargs"]
        for module in [wgpool.ndimage] + [wgpool.reference.ndimage] * (name in [*OPERATIONS, *HELPERS]):
            assert parameters(getattr(module, name))[: len(wanted)] == wanted, name


def parameters(function):
    return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]


@pytest.mark.slow
def test_a_share_of_scipys_own_tests_pass():
    command = [sys.executable, "-m", "tests.oracles.scipy_suite", "--share", str(0.02 * EFFORT)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", sorted(set(OPERATIONS) - {*BOXES, *RESAMPLING, *DISTANCES, "label"}))
def test_the_reference_is_scipy_on_finite_data(name):
    """The GPU is held to the reference elsewhere. scipy rounds after each axis, so weighted sums get float64."""
    weighs = hasattr(getattr(wgpool.reference.ndimage, name), "_sums") or "generic" in name
    dtypes = ["float64"] + ["int16", "float32"] * (not weighs) + ["bool"] * ("binary" in name)

    @examples(10)
    @given(calls(f"ndimage.{name}", dtypes=dtypes, finite=True, layouts=False, max_cells=300))
    def agrees(call):
        x, options = call.args[0], {key: value for key, value in call.kwargs.items() if key != "output"}
        args, axes = list(call.args[1:]), options.get("axes", range(x.ndim))
        if x.dtype.kind != "b":
            # scipy's squares overflow, and its integers wrap under heights.
            x = np.clip(x, -1000, 1000)
        if "mask" in options:
            # After its first iteration, scipy reads a mask as int8.
            options["mask"] = options["mask"] != 0
        if "generic" in name:
            args = [ndimage.sobel]
        if name == "gaussian_gradient_magnitude" and np.ndim(args[0]):
            assume(len(axes) == x.ndim)
        windows = [
            each
            for each in [*args, *options.values()]
            if np.ndim(each) == len(axes) and each is not options.get("mask")
        ]
        sizes = [each.shape for each in windows if isinstance(each, np.ndarray) and "1d" not in name]
        if name in ("rank_filter", "percentile_filter"):
            # Upstream bug: on 1-D input a rank ignores the holes of a footprint.
            assume(x.ndim > 1 or "footprint" not in options)
            sizes += args[1:]
        # Upstream bug: its kernels that are not separable misplace borders longer than the axis.
        assume(all(np.all(np.less_equal(each, [x.shape[axis] for axis in axes])) for each in sizes))
        if "structure" in options and x.dtype.kind == "i":
            # scipy drops the fraction of every height but the first.
            options["structure"] = np.trunc(options["structure"])
        ours, theirs = (getattr(module, name)(x, *args, **options) for module in (wgpool.reference.ndimage, ndimage))
        if x.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, 0, 1e-10 * weighs, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)

    agrees()


@pytest.mark.parametrize("name", ["label", *DISTANCES])
def test_the_references_objects_are_scipys(name):
    @examples(60)
    @given(calls(f"ndimage.{name}", dtypes=["bool", "int16"], layouts=False, max_cells=300))
    def agrees(call):
        x, options = call.args[0] != 0, {key: value for key, value in call.kwargs.items() if key != "dtype"}
        # Without a zero scipy's distances are arbitrary, and so is the choice that its sweeps make between ties.
        assume(name == "label" or not x.all())
        options = {} if name == "distance_transform_cdt" else options
        results = [
            getattr(module, name)(x, *call.args[1:], **options) for module in (wgpool.reference.ndimage, ndimage)
        ]
        for ours, theirs in zip(*(own if isinstance(own, tuple) else [own] for own in results), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-14, strict=True)

    agrees()


@pytest.mark.parametrize("name", RESAMPLING)
def test_the_references_splines_are_scipys(name):
    @examples(100)
    @given(calls(f"ndimage.{name}", dtypes=["float64"], finite=True, layouts=False, max_cells=900))
    def agrees(call):
        x, options = call.args[0].clip(-10, 10), {key: value for key, value in call.kwargs.items() if key != "output"}
        mode, order = options.get("mode", "constant"), options.get("order", 3)
        # scipy pads by just 12 elements, and cuts the start of its recursion short on a short axis.
        is_rough = order > 1 and mode in ("nearest", "grid-constant", "reflect")
        # It also divides by the entries of a matrix that is given as its diagonal.
        assume(
            name != "affine_transform"
            or (len(call.args[3]) == x.ndim and (call.args[1].ndim > 1 or call.args[1].all()))
        )
        assume(not is_rough or min(x.shape) > 5)
        ours, theirs = (
            getattr(module, name)(x, *call.args[1:], **options) for module in (wgpool.reference.ndimage, ndimage)
        )
        if order == 0 or mode in ("constant", "wrap"):
            # The spline jumps at some positions, and scipy's rounding may put one on either side.
            drawn = (
                call.args[1:3]
                if name in ("shift", "affine_transform", "map_coordinates")
                else [0.1] * ("spline" not in name)
            )
            assume(all((np.multiply(each, 1024) % 1 == 0).all() for each in drawn))
        np.testing.assert_allclose(ours, theirs, 0, 2e-2 if is_rough else 1e-10, strict=True)

    agrees()


@pytest.mark.parametrize("module", [wgpool.ndimage, wgpool.reference.ndimage])
def test_the_structures_are_scipys(module):
    for rank, connectivity in itertools.product(range(5), range(-1, 5)):
        ours, theirs = (each.generate_binary_structure(rank, connectivity) for each in (module, ndimage))
        np.testing.assert_array_equal(ours, theirs, strict=True)
    for shape, times in itertools.product([(3,), (3, 3), (2, 5), (4, 1, 3)], range(5)):
        structure = noise(shape, np.uint8, times) % 3
        ours, theirs = (each.iterate_structure(structure, times) for each in (module, ndimage))
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert (
        module.iterate_structure(np.ones((3, 3)), 4, (-1, 1))[1]
        == ndimage.iterate_structure(np.ones((3, 3)), 4, (-1, 1))[1]
    )


COMPLEX = {
    "uniform_filter": ((3,), {"mode": "constant", "cval": 1 - 2j}),
    "correlate": ((np.array([[1, 2j, 0], [1 - 1j, 3, -1]]),), {"mode": "constant", "cval": 1 - 2j}),
    "convolve1d": (([1, 2j, -1, 3],), {"origin": 1}),
    "gaussian_filter": ((0.7, (0, 1)), {}),
    "gaussian_laplace": ((0.7,), {}),
    "gaussian_gradient_magnitude": ((0.7,), {}),
}


@pytest.mark.parametrize("name", COMPLEX)
def test_complex_input(name):
    x, (args, options) = noise((7, 9)) + 1j * noise((7, 9), seed=1), COMPLEX[name]
    expected = getattr(ndimage, name)(x, *args, **options)
    for module in wgpool.ndimage, wgpool.reference.ndimage:
        np.testing.assert_allclose(getattr(module, name)(x, *args, **options), expected, 0, 1e-5, strict=True)


ODD_CALLS = {
    "a size of 0": ("uniform_filter", {"size": (0, 3)}),
    "a size of 3.0": ("maximum_filter", {"size": 3.0}),
    "a size with a fraction": ("minimum_filter", {"size": np.float32(3.7)}),
    "an origin beside a size of 1": ("grey_dilation", {"size": (1, 4), "origin": 1}),
    "a cval with no axes": ("maximum_filter", {"size": 3, "mode": "constant", "cval": np.array(1.5)}),
    "axes in a set": ("maximum_filter", {"size": 3, "axes": {1}}),
    "no axes": ("gaussian_filter", {"sigma": 1, "axes": ()}),
    "no axes for weights": ("correlate", {"weights": 2.0, "axes": ()}),
    "no axes to add": ("laplace", {"axes": ()}),
    "a sigma of 0": ("gaussian_filter", {"sigma": 0, "output": "f8"}),
    "a dtype that is passed over": ("binary_erosion", {"output": np.uint8, "border_value": 2}),
    "an empty structure": ("binary_erosion", {"structure": np.zeros((3, 3))}),
    "a flat structure": ("grey_erosion", {"structure": np.zeros((2, 3)), "axes": (1, 0)}),
}


@pytest.mark.parametrize("case", ODD_CALLS)
def test_what_scipy_accepts_is_accepted(case):
    x, (name, options) = noise((6, 7)), ODD_CALLS[case]
    expected = getattr(ndimage, name)(x, **options)
    for module in wgpool.ndimage, wgpool.reference.ndimage:
        np.testing.assert_allclose(getattr(module, name)(x, **options), expected, 0, 1e-6, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", BOXES)
def test_scipy_agrees_on_finite_data(name):
    # scipy computes in float64, so it is wrong for large int64; and it truncates an integer mean once an axis.
    dtypes = ["float32", "float64"] + ["uint8", "int16", "int32"] * (name != "uniform_filter")

    @examples(40)
    @given(calls(f"ndimage.{name}", dtypes=dtypes, finite=True, layouts=False, max_cells=1500))
    def agrees(call):
        x, options = call.args[0], call.kwargs
        scale = float(np.abs(x.astype(np.float64)).max())
        # scipy's running sum keeps a residue of huge elements.
        assume("uniform" not in name or scale < 1e30)
        if "median" in name or "footprint" in options:
            # Upstream bug: its kernels that are not separable misplace borders longer than the axis.
            sizes = options["footprint"].shape if "footprint" in options else call.args[1]
            assume(np.all(np.less_equal(sizes, [x.shape[axis] for axis in options.get("axes", range(x.ndim))])))
        # Upstream bug: on 1-D input its median ignores the holes of a footprint.
        assume(not ("median" in name and x.ndim == 1 and "footprint" in options))
        ours, theirs = run(call), call(getattr(ndimage, name))
        # scipy's integer mean can fall just short of a whole number, and is then one too small.
        tolerance = 0 if "uniform" not in name else 1e-5 * (scale + 100) if x.dtype.kind == "f" else 1
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)

    agrees()


@pytest.mark.parametrize("axes", [(2, 0), (2, 0, 1)])
def test_axes_out_of_order(axes):
    x, sizes = noise((6, 7, 8)), (2, 5, 3)[: len(axes)]
    options = {"axes": axes, "origin": (0, -1, 0)[: len(axes)]}
    for name, window in (
        ("maximum", {"size": sizes}),
        ("median", {"size": sizes}),
        ("minimum", {"footprint": noise(sizes) > 0}),
    ):
        ours, theirs = (
            getattr(module, f"{name}_filter")(x, **window, **options) for module in (wgpool.ndimage, ndimage)
        )
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("output", "cval"), [(np.float32, 0), (np.float64, 0.5), (None, -1.5)])
def test_output_dtypes_and_constants_that_the_input_cannot_hold(output, cval):
    x = noise((9, 8), np.uint8) // 4 * 4 + 4
    ours, theirs = (module.uniform_filter1d(x, 4, 0, output, "constant", cval) for module in (wgpool.ndimage, ndimage))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op", ["mean", "sum", "max", "min", "median"])
def test_blocks_are_numpys_nan_reductions(op):
    x = noise((13, 11, 9), np.float64)
    x[x > 0.5] = np.nan
    expected = needs("skimage.measure").block_reduce(x, (3, 1, 2), getattr(np, f"nan{op}"), cval=np.nan)
    np.testing.assert_allclose(wgpool.downsample(x, (3, 1, 2), op, nan_policy="omit"), expected, atol=1e-14)
