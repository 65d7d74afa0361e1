"""slide_pixels.wgsl, which slides boxes over pixels of many channels, against the reference."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool import ndimage, reference
from wgpool.testing import Call

from ...support import examples, noise, run
from .test_packed import MODES, elements

LAST = {"channels_last": True}


def assert_used(device):
    assert "slide_pixels.wgsl" in device._runtime.dispatcher.kernels


@st.composite
def boxes(draw):
    images = draw(st.sampled_from([[], [2]]))
    shape = [*images, draw(st.integers(2, 40)), draw(st.integers(2, 40)), draw(st.sampled_from([8, 16, 36]))]
    dtype = draw(st.sampled_from(["u1", "i1", "i2", "f2", "f4"]))
    size = [1] * len(images) + [draw(st.integers(2, 8)), draw(st.integers(2, 8)), 1]
    origin = [draw(st.sampled_from([0, 0, -(n // 2), (n - 1) // 2])) for n in size]
    name = f"ndimage.{draw(st.sampled_from(['uniform', 'maximum', 'minimum']))}_filter"
    x = noise(shape) if dtype == "f4" else elements(shape, dtype)
    return Call(name, (x, size), {"mode": draw(st.sampled_from(MODES)), "cval": 1, "origin": origin})


def test_boxes_agree_with_the_reference(used_device):
    @examples(24)
    @given(boxes())
    def agrees(call):
        used_device._runtime.dispatcher.kernels.clear()
        call.verify(run(call, used_device, "slide_pixels"))
        assert_used(used_device)

    agrees()


CASES = {
    "small planes in three trips": ("max_pool2d", (2, 20, 20, 16), "bfloat16", (13, 1, 6), LAST),
    "means that count their elements": ("avg_pool2d", (2, 19, 33, 28), "f2", (7, 1, 3, False, False), LAST),
    "no padding": ("lp_pool2d", (1, 12, 13, 16), "f2", (2, (5, 6), 1), LAST),
    "a border that wraps many times": ("ndimage.uniform_filter", (3, 2, 32), "i1", ((15, 7, 1),), {"mode": "wrap"}),
    "a mask": ("ndimage.maximum_filter", (10, 8, 32), "?", ((9, 3, 1),), {"mode": "constant"}),
}
ON_EACH_DRIVER = "means that count their elements", "a mask"


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.driver] * (case in ON_EACH_DRIVER)) for case in CASES]
)
def test_each_regime(used_device, case):
    name, shape, dtype, args, options = CASES[case]
    call = Call(name, (elements(shape, dtype), *args), options)
    call.verify(run(call, used_device, "tuned"))
    assert_used(used_device)


def test_arithmetic_is_folded_in(used_device):
    def ridges(filters, x):
        return filters.maximum_filter(abs(x), (7, 7, 1)).astype("f4") - x

    x = noise((18, 31, 16), "f2")
    with wgpool.use_kernels("tuned"):
        got = wgpool.fuse(lambda x: ridges(ndimage, x))(x, device=used_device)
    np.testing.assert_array_equal(got, ridges(reference.ndimage, x))
    assert_used(used_device)


def test_a_users_reducer_keeps_the_checks_of_its_indices(device):
    lookup = wgpool.Reducer(lift="array(1.0, 2.0, 4.0)[u32(x)]", combine="a + b", identity="0.0")
    x = np.random.default_rng(0).integers(0, 3, (9, 10, 8)).astype("f4")
    with wgpool.use_kernels("tuned"):
        got = wgpool.reduce_window(x, lookup, (6, 6, 1), 1, device=device)
    np.testing.assert_array_equal(got, reference.reduce_window(2**x, "sum", (6, 6, 1), 1))
    assert_used(device)
    assert not any(shader.in_bounds for shader in device._runtime.dispatcher.pipelines)
