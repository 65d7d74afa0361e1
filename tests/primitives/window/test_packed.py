"""packed.wgsl, which slides boxes over elements of one or two bytes, against the reference."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool.testing import Call

from ...support import examples, needs, noise, run

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def elements(shape, dtype):
    """Integers fill their whole range, and floats hold a NaN and an infinity."""
    if dtype in ("f2", "bfloat16"):
        x = noise(shape, needs("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype)
        x.flat[x.size // 3], x.flat[x.size // 2] = np.nan, -np.inf
        return x
    bits = np.random.default_rng(0).integers(0, 1 << 16, shape)
    return bits % 50 == 0 if dtype == "?" else bits.astype(dtype)


@st.composite
def boxes(draw):
    planes, channels = draw(st.sampled_from([[], [3]])), draw(st.sampled_from([[], [], [2], [3]]))
    shape = [*planes, draw(st.integers(2, 30)), draw(st.integers(5, 30) | st.integers(250, 270)), *channels]
    x = elements(shape, draw(st.sampled_from(["u1", "i1", "u2", "i2", "f2"])))
    size = [1] * len(planes) + [draw(st.integers(2, 7)), draw(st.integers(2, 7))] + [1] * len(channels)
    origin = [draw(st.sampled_from([0, 0, -(n // 2), (n - 1) // 2])) for n in size]
    name = f"ndimage.{draw(st.sampled_from(['uniform', 'maximum', 'minimum']))}_filter"
    return Call(name, (x, size), {"mode": draw(st.sampled_from(MODES)), "cval": 1, "origin": origin})


@pytest.mark.slow
def test_boxes_agree_with_the_reference():
    @examples(20)
    @given(boxes())
    def agrees(call):
        call.verify(run(call, family="packed"))

    agrees()


CASES = {
    "ragged rows over several tiles": ("ndimage.uniform_filter", (19, 1101), "u1", ((5, 6),), {}),
    "mirrored planes side by side": ("ndimage.uniform_filter", (9, 10, 37), "i2", ((1, 3, 7),), {"mode": "mirror"}),
    "planes that share their borders": ("max_pool2d", (13, 9, 43), "bfloat16", (5, 1, 2), {}),
    "means that count their elements": ("avg_pool2d", (7, 11, 45), "f2", (5, 1, 2), {"count_include_pad": False}),
    "a tall and wide box of pixels": ("ndimage.maximum_filter", (40, 171, 3), "u1", ((35, 45, 1),), {}),
    "a border from the far side": ("ndimage.uniform_filter", (30, 50), "i1", ((33, 3),), {"mode": "wrap"}),
    "a border that is off centre": ("ndimage.minimum_filter", (9, 50), "u2", (5,), {"origin": 2}),
    "a mask": ("ndimage.maximum_filter", (12, 75), "?", (3,), {"mode": "constant"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_each_regime(case):
    name, shape, dtype, args, options = CASES[case]
    call = Call(name, (elements(shape, dtype), *args), options)
    call.verify(run(call, family="packed"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shape", "dtype", "height"),
    [
        ("maximum", (61, 301), "u1", 32),
        ("uniform", (150, 301), "i2", 32),
        ("maximum", (9, 23, 71), "f2", 24),
        ("uniform", (9, 79, 99), "f2", 40),
        ("uniform", (17, 41, 41), "f2", 48),
        ("minimum", (17, 41, 41), "u2", 48),
    ],
)
def test_the_tall_tiles_that_a_gpu_gets(device, name, shape, dtype, height):
    device._runtime.limits = device._runtime.limits._replace(software=False, registers=256)
    call = Call(f"ndimage.{name}_filter", (elements(shape, dtype), (7, 7)), {"axes": (-2, -1)})
    call.verify(run(call, device, "packed"))
    assert any(f"const HEIGHT = {height}u" in shader.code for shader in device._runtime.dispatcher.pipelines)


@pytest.mark.parametrize(("dtype", "element"), [("u1", 255), ("i1", -128)])
def test_the_tallest_sum_of_bytes_fits_half_a_word(dtype, element):
    call = Call("ndimage.uniform_filter", (np.full((260, 8), element, dtype), (256, 2)))
    assert (run(call, family="packed") == element).all()


@pytest.mark.parametrize(
    ("function", "shape", "dtype", "size"),
    [
        (wgpool.ndimage.maximum_filter, (6000, 6001), "u2", 15),
        (wgpool.ndimage.uniform_filter, (6000, 6001), "u1", 3),
        (wgpool.ndimage.uniform_filter, (4000, 6000, 3), "u1", (101, 101, 1)),
    ],
)
def test_large_images_take_one_packed_pass(device, function, shape, dtype, size):
    with wgpool.use_kernels("tuned"):
        plan = wgpool.explain(function, wgpool.empty(shape, dtype, device), size)
    assert [name for name, _ in plan.shaders] == ["packed.wgsl"]
