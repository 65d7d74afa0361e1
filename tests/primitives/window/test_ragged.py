"""ragged.wgsl, which takes an array as one long row, against the reference."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool.testing import Call

from ...support import examples, run
from .test_packed import elements


@st.composite
def boxes(draw):
    planes, channels = draw(st.sampled_from([[], [3]])), draw(st.sampled_from([[], [], [3]]))
    shape = [*planes, draw(st.integers(4, 9)), draw(st.integers(20, 45)), *channels]
    x = elements(shape, draw(st.sampled_from(["u1", "i1", "u2", "i2", "f2", "bfloat16"])))
    size = [1] * len(planes) + [draw(st.integers(2, 3)), draw(st.integers(2, 3))] + [1] * len(channels)
    if draw(st.booleans()):
        return Call(f"ndimage.{draw(st.sampled_from(['maximum', 'minimum']))}_filter", (x, size))
    origin = [draw(st.sampled_from([0, -(n // 2), (n - 1) // 2])) for n in size]
    name = f"ndimage.{draw(st.sampled_from(['uniform', 'maximum']))}_filter"
    return Call(name, (x, size), {"mode": "constant", "cval": 1, "origin": origin})


@pytest.mark.slow
def test_boxes_agree_with_the_reference():
    @examples(20)
    @given(boxes())
    def agrees(call):
        call.verify(run(call, family="ragged"))

    agrees()


@pytest.mark.driver
@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("max_pool2d", (7, 41, 41), {}),
        ("avg_pool2d", (7, 4, 13), {}),
        ("avg_pool2d", (7, 5, 43), {"count_include_pad": False}),
    ],
)
def test_pools_of_odd_planes(used_device, name, shape, options):
    call = Call(name, (elements(shape, "f2"), 3, 1, 1), options)
    call.verify(run(call, used_device, "tuned"))
    assert set(used_device._runtime.dispatcher.kernels) == {"ragged.wgsl"}


@pytest.mark.driver
def test_the_first_pass_over_a_volume_hands_on_bytes(used_device):
    call = Call("ndimage.maximum_filter", (elements((9, 21, 23), "u1"), 5))
    call.verify(run(call, used_device, "tuned"))
    assert "ragged.wgsl" in used_device._runtime.dispatcher.kernels


def test_the_last_vector_leaves_what_follows_the_result():
    x, stack = elements((5, 21), "u1"), wgpool.to_device(np.full((2, 5, 21), 7, np.uint8))
    with wgpool.use_kernels("ragged"):
        wgpool.ndimage.maximum_filter(wgpool.to_device(x), 3, output=stack[0])
    np.testing.assert_array_equal(stack, [wgpool.reference.ndimage.maximum_filter(x, 3), np.full_like(x, 7)])
