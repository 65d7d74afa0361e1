"""Every function against `wgpool.reference`, in each kernel family, with full and with tiny limits."""

import numpy as np
import pytest
from hypothesis import given, reject, strategies as st

import wgpool
from wgpool.testing import calls, verify_gradient
from wgpool.testing._call import OPERATIONS
from wgpool.testing._calls import ARGUMENTS
from wgpool.testing._fuzz import is_declined, spoil_pool
from wgpool.testing._strategies import families
from wgpool.testing._strategies.maker import FLOATS, installed_dtypes

from ..support import examples, noise, run, shared_device

pytestmark = pytest.mark.driver

DEVICES = pytest.mark.parametrize("kind", ["full", "tiny"])
FAMILIES = sorted({family for name in ARGUMENTS for family in families(name)} - {"auto"})
# These filters only arrange the nodes of others, so the kernels need not be tried again under them.
OWN_KERNELS = [f"ndimage.{name}" for name in ("label", "distance_transform_edt", "affine_transform", "map_coordinates")]
COMPOSED = [name for name in ARGUMENTS if "ndimage" in name and families(name) == ["auto"] and name not in OWN_KERNELS]
DIFFERENTIABLE = [name for name in ARGUMENTS if OPERATIONS[name].differentiable]
# With some families nearly every example compiles a new shader, for a second or more. CI draws others on each driver.
EXAMPLES = {"unrolled": 100, "loop": 70, "glsl": 80, "long_window": 28} | dict.fromkeys(
    ["tile", "slide", "taps", "runs", "deviations"], 14
)


def unless_declined(test):
    try:
        return test()
    except wgpool.WgpoolError as error:
        if not is_declined(error):
            raise
        reject()


@DEVICES
@pytest.mark.parametrize("name", [name for name in ARGUMENTS if name not in COMPOSED])
def test_each_function_agrees_with_the_reference(name, kind):
    # The filters share their kernels, which the test of each family tries further.
    @examples((12 if kind == "full" else 6) // (2 if name.startswith("ndimage") and name not in OWN_KERNELS else 1))
    @given(calls(name))
    def agrees(call):
        unless_declined(lambda: call.verify(run(call, shared_device(kind))))

    agrees()


@pytest.mark.parametrize("name", COMPOSED)
def test_each_composed_filter_agrees_with_the_reference(name):
    @examples(3)
    @given(calls(name, max_cells=500))
    def agrees(call):
        call.verify(run(call))

    agrees()


@pytest.mark.slow
@DEVICES
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_agrees_with_the_reference(family, kind):
    dtypes = ("float32", "float16") if family in ("glsl", "deviations") else None
    drawn = st.one_of([calls(name, dtypes=dtypes) for name in ARGUMENTS if family in families(name)])
    if family == "deviations":
        drawn = drawn.filter(lambda call: call.args[1] in ("std", "var"))

    # An example takes hundreds of dispatches with tiny limits.
    @examples(60 if (family, kind) == ("unrolled", "tiny") else EXAMPLES.get(family, 25))
    @given(drawn)
    def agrees(call):
        unless_declined(lambda: call.verify(run(call, shared_device(kind), family)))

    agrees()


@pytest.mark.slow
@DEVICES
@pytest.mark.parametrize("family", ["auto", "loop", "unrolled"])
def test_gradients_agree_with_the_reference(family, kind):
    names = [name for name in DIFFERENTIABLE if family in families(name)]
    floats = [dtype for dtype in installed_dtypes() if dtype in FLOATS]

    @examples(60 if family == "auto" else 25)
    @given(st.one_of([calls(name, dtypes=floats, max_cells=2000) for name in names]))
    def agrees(call):
        spoil_pool(shared_device(kind))
        with wgpool.use_kernels(family):
            unless_declined(lambda: verify_gradient(call, shared_device(kind)))

    agrees()


@pytest.mark.parametrize("name", [name for name in ARGUMENTS if "glsl" in families(name)])
def test_glsl_and_wgsl_agree(name):
    @examples(8)
    @given(calls(name, dtypes=("float32", "float16")).filter(lambda call: "return_indices" not in call.kwargs))
    def agree(call):
        glsl, wgsl = unless_declined(lambda: run(call, family="glsl")), run(call, family="wgsl")
        call.verify(glsl)
        call.verify(wgsl)
        if "max" in repr(call)[:30] or name == "tensor_shift":
            np.testing.assert_array_equal(glsl, wgsl)

    agree()


DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.mark.slow
@pytest.mark.parametrize("source", DTYPES)
def test_astype_casts_as_numpy_does(source):
    floats = np.array([0, -0.0, 1, 2.5, 100.7, 1e-7, 6e-8, 1e-40, 1 + 2**-11, 1 + 2**-11 + 2**-40, 1 + 2**-24])
    wild = np.array([-1.5, 65519.9, 65520, 1e30, 1e300, np.inf, -np.inf, np.nan])
    integers = np.array([0, 1, -1, 127, 255, 2049, 65520, 2**24 + 1, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)])
    for sink in DTYPES:
        with np.errstate(all="ignore"):
            x = (integers if source[0] != "f" else floats if sink[0] in "iu" else np.append(floats, wild)).astype(
                source
            )
            expected = x.astype(sink)
        np.testing.assert_array_equal(wgpool.to_device(x, shared_device("tiny")).astype(sink).numpy(), expected, sink)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize("family", ["wgsl", "glsl"])
def test_shift_moves_bits_for_every_small_width_and_shift(family, dtype):
    # Includes float16 with an odd shift of 3 or more, where each stored word comes from two loaded ones.
    for row in 1, 2, 7, 8, 13:
        for pad in range(1, min(row, 8) + 1, 1 if family == "glsl" or dtype == "f2" else 3):
            x = np.random.default_rng(row).integers(0, 256, (5, row * np.dtype(dtype).itemsize), np.uint8).view(dtype)
            for width in {row - pad, (row - pad) // 2}:
                with wgpool.use_kernels(family):
                    got = wgpool.tensor_shift(x.copy(), pad, width)
                assert got.tobytes() == wgpool.reference.tensor_shift(x.copy(), pad, width).tobytes()


def test_a_float64_mean_without_float64_rounds_as_numpy_does():
    rng = np.random.default_rng(0)
    x = (
        rng.standard_normal((4000, 2))
        * 10.0 ** rng.integers(-3, 3, (4000, 2))
        * 10.0 ** rng.integers(-320, 300, (4000, 1))
    )
    device = shared_device("tiny")
    np.testing.assert_array_equal(wgpool.reduce_window(x, "sum", 2, device=device)[:, 0], x[:, 0] + x[:, 1])
    thirds = wgpool.avg_pool2d(x[None], 1, divisor_override=3, device=device)
    np.testing.assert_array_equal(thirds[0], x / 3)


def test_the_same_call_gives_the_same_bits():
    x = wgpool.to_device(noise((3, 5, 300, 301)))
    assert len({wgpool.global_avg_pool(x).numpy().tobytes() for _ in range(5)}) == 1


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "wrap"])
def test_the_reference_pads_as_numpy_does(mode):
    for size in 1, 2, 5:
        np.testing.assert_array_equal(
            wgpool.reference.pad(np.arange(size), 23, mode), np.pad(np.arange(size), 23, mode)
        )
