"""The kernels that only large gradients are given, run on arrays small enough for the reference."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool.testing._fuzz import spoil_pool

from ...support import examples, needs, shared_device

LAST = {"channels_last": True}
# Whole rows and columns of these windows lie in the padding and pick nothing. Their four taps fill a field of bits.
EMPTY_WINDOWS = "max", (4, 4), 1, ((5, 4), (4, 6))
CASES = {
    "bands of rows": ("route", "max_pool2d", (2, 131, 16), "bfloat16", (3, 1, 1), {}),
    "no padding, channels last": ("route", "max_pool2d", (2, 9, 11, 6), "f4", ((5, 2), 1), LAST),
    "rows that start within a word": ("route", "max_pool2d", (3, 7, 13), "f2", ((2, 3), 1, 1), {}),
    "a wide window": ("route", "max_pool2d", (2, 12, 12), "f2", ((5, 7), 1, 2), {}),
    "a large window": ("route", "max_pool2d", (3, 20, 20), "f4", (13, 1, 6), {}),
    "a large window, channels last": ("route", "max_pool2d", (2, 15, 14, 4), "f2", ((7, 9), 1, (3, 4)), LAST),
    "a large window on odd rows, in bands": ("route", "max_pool2d", (1, 140, 15), "bfloat16", ((9, 7), 1, 3), {}),
    "a tall window in a volume": ("route", "max_pool3d", (2, 4, 11, 6), "f4", ((2, 7, 2), 1, (1, 3, 0)), {}),
    "large empty windows": ("route", "reduce_window", (2, 11, 12), "f4", ("max", (8, 8), 1, ((9, 8), (8, 10))), {}),
    "a volume": ("route", "max_pool3d", (2, 4, 5, 7), "f4", ((3, 2, 2), 1, (1, 0, 1)), {}),
    "empty windows": ("route", "reduce_window", (3, 9, 10), "f4", EMPTY_WINDOWS, {}),
    "global maxima": ("spread", "global_max_pool", (3, 23, 7, 7), "f2", (), {}),
    "blocks that leave a margin": ("spread", "avg_pool2d", (4, 45, 47), "f2", (7,), {}),
    "adaptive maxima": ("spread", "adaptive_max_pool2d", (5, 45, 65), "f4", (6,), {}),
    "adaptive means, channels last": ("spread_pixels", "adaptive_avg_pool2d", (2, 17, 90, 8), "f2", ((3, 7),), LAST),
    "adaptive maxima, channels last": ("spread_pixels", "adaptive_max_pool2d", (2, 9, 47, 6), "f4", ((2, 5),), LAST),
}
ON_EACH_DRIVER = (
    "rows that start within a word",
    "a large window, channels last",
    "global maxima",
    "adaptive means, channels last",
)


def verify(device, kernel, name, shape, dtype, args, options):
    """The elements have many ties. One gradient is infinite, and must reach no element but its own."""
    rng, function = np.random.default_rng(0), getattr(wgpool, name)
    dtype = needs("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
    x = rng.integers(0, 20, shape).astype(dtype)
    y, backward = wgpool.vjp(function, x, *args, **options, device=device)
    grad = rng.integers(1, 9, y.shape).astype(dtype)
    grad.flat[grad.size // 2] = np.inf
    spoil_pool(device)
    with wgpool.use_kernels("tuned"):
        got = backward(grad)
    assert f"{kernel}.wgsl" in device._runtime.dispatcher.kernels
    want = wgpool.reference.vjp(function, x, *args, **options)[1](grad)
    np.testing.assert_allclose(got.astype("f4"), want.astype("f4"), 1e-3 if "avg" in name else 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.driver] * (case in ON_EACH_DRIVER)) for case in CASES]
)
def test_each_regime(device, case):
    verify(device, *CASES[case])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_stride_1_maxima_of_any_size(kind):
    device, sides = shared_device(kind), st.integers(2, 15)

    @examples(16)
    @given(st.tuples(sides, sides), st.sampled_from([(), (3,), (4,)]), st.sampled_from(["f2", "f4"]), st.data())
    def agrees(window, channels, dtype, data):
        padding = [data.draw(st.integers(0, side // 2)) for side in window]
        shape = 2, *(side + data.draw(st.integers(2, 9)) for side in window), *channels
        device._runtime.dispatcher.kernels.clear()
        verify(device, "route", "max_pool2d", shape, dtype, (window, 1, padding), LAST if channels else {})

    agrees()


@pytest.mark.parametrize(
    ("kernel", "name", "shape", "args"),
    [("route", "max_pool2d", (1, 7, 700), (3, 1, 1)), ("spread", "adaptive_max_pool2d", (1, 70, 61), ((5, 3),))],
)
def test_a_gradient_beyond_one_binding(kernel, name, shape, args):
    device = shared_device("tiny")
    device._runtime.dispatcher.kernels.clear()
    verify(device, kernel, name, shape, "f4", args, {})
