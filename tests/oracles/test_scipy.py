"""Against scipy.ndimage where that is right, and against scikit-image and numpy for blocks."""

import numpy as np
import pytest
from hypothesis import assume, given

import wgpool
from wgpool.testing import calls

from ..support import examples, needs, noise, run

ndimage = needs("scipy.ndimage")


@pytest.mark.parametrize("name", wgpool.ndimage.__all__)
def test_scipy_agrees_on_finite_data(name):
    # scipy computes in float64, so it is wrong for large int64; and it truncates an integer mean once an axis.
    dtypes = ["float32", "float64"] + ["uint8", "int16", "int32"] * (name != "uniform_filter")

    @examples(40)
    @given(calls(f"ndimage.{name}", dtypes=dtypes, finite=True, layouts=False, max_cells=1500))
    def agrees(call):
        x, options = call.args[0], call.kwargs
        scale = float(np.abs(x.astype(np.float64)).max())
        # scipy's running sum keeps a residue of huge cells.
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
