"""The kernels and splits that only large calls are given, run on arrays small enough for the reference."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import wgpool
from wgpool.testing import Call, verify_gradient

from ...support import examples, noise, run

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def array(shape, dtype):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind != "f":
        return rng.integers(0, 1 << 16, shape).astype(dtype)
    x = noise(shape, dtype)
    x.flat[x.size // 3] = np.nan
    return x


@st.composite
def image_calls(draw):
    channels = draw(st.sampled_from([[], [3], [3], [2], [4]]))
    shape = [draw(st.integers(1, 50)), draw(st.integers(1, 40) | st.integers(250, 300)), *channels]
    x, whole = array(shape, draw(st.sampled_from(["u1", "i1", "u2", "f2", "f4", "f8"]))), [1] * len(channels)
    if draw(st.integers(0, 3)) == 0:
        factor = draw(st.sampled_from([2, 3, 8]))
        return Call("downsample", (x, [factor, factor, *whole], draw(st.sampled_from(["mean", "max"]))))
    size = [draw(st.sampled_from([1, 2, 3, 5, 9, 20])) for _ in range(2)] + whole
    if draw(st.booleans()):
        return Call("reduce_window", (x, draw(st.sampled_from(["mean", "min"])), size, 1, "same"))
    name = f"ndimage.{draw(st.sampled_from(['maximum', 'uniform']))}_filter"
    return Call(name, (x, size), {"mode": draw(st.sampled_from(MODES)), "cval": 1})


@st.composite
def plane_calls(draw):
    shape = [draw(st.integers(2, 40)), draw(st.integers(2, 20)), draw(st.integers(2, 20))]
    x, op = array(shape, draw(st.sampled_from(["u1", "i2", "f2", "f4", "f8"]))), draw(st.sampled_from(["max", "avg"]))
    window = [draw(st.integers(1, min(side, 9))) for side in shape[1:]]
    if draw(st.booleans()):
        return Call(f"adaptive_{op}_pool2d", (x, window))
    options = {"ceil_mode": draw(st.booleans())} | ({"count_include_pad": draw(st.booleans())} if op == "avg" else {})
    return Call(f"{op}_pool2d", (x, window, draw(st.integers(1, 2)), [n // 2 for n in window]), options)


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("strategy", [image_calls, plane_calls])
def test_the_choice_for_large_calls_agrees_with_the_reference(strategy):
    @examples(30)
    @given(strategy())
    def agrees(call):
        call.verify(run(call, family="tuned"))

    agrees()


CASES = {
    "ragged rows over several strips": ("slide", "ndimage.uniform_filter", (40, 601), "u1", ((7, 12),)),
    "planes side by side": ("slide", "max_pool2d", (37, 9, 43), "f2", (9, 1, 4)),
    "pixels over several strips": ("slide", "ndimage.minimum_filter", (30, 201, 3), "u2", ((9, 9, 1),)),
    "pixels in words": ("unrolled", "downsample", (21, 50, 3), "u1", ((2, 2, 1),)),
    "pixels with a mirrored border": ("unrolled", "ndimage.maximum_filter", (9, 40, 3), "u1", ((3, 3, 1),)),
    "ragged partial maxima": ("long_window", "ndimage.minimum_filter", (130, 131), "i1", (120,)),
    "a last group of planes that is short": ("plane", "avg_pool2d", (23, 13, 13), "f2", (5, 1, 2, False, False)),
    "even bins on small planes": ("plane", "adaptive_avg_pool2d", (9, 15, 12), "f2", (3,)),
    "lanes over rows": ("loop", "adaptive_max_pool2d", (3, 70, 61), "f2", (2,)),
    "lanes over rows and channels": ("loop", "reduce_window", (40, 41, 12), "f4", ("mean", (20, 13, 1))),
    "the widest team": ("loop", "global_avg_pool", (1, 3, 300, 301), "f4", ()),
}


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("case", CASES)
def test_each_regime(used_device, case):
    kernel, name, shape, dtype, args = CASES[case]
    call = Call(name, (array(shape, dtype), *args))
    # These two get narrow elements where packed.wgsl cannot serve, as beside a formula or on Direct3D 12.
    call.verify(run(call, used_device, kernel if kernel in ("slide", "long_window") else "tuned"))
    assert f"{kernel}.wgsl" in used_device._runtime.dispatcher.kernels


@pytest.mark.driver
@pytest.mark.parametrize(
    ("kernel", "name", "shape", "dtype", "args", "options"),
    [
        ("ragged", "avg_pool2d", (9, 11, 13), "f4", (3, 1, 1), {}),
        ("plane", "avg_pool2d", (9, 11, 13), "f2", (5, 1, 2), {"count_include_pad": False}),
        ("spread", "global_avg_pool", (2, 6, 45, 47), "f4", (), {}),
        ("loop", "global_avg_pool", (3, 7, 7, 16), "f2", (), {"channels_last": True}),
    ],
)
def test_the_regimes_of_gradients(used_device, kernel, name, shape, dtype, args, options):
    verify_gradient(Call(name, (noise(shape, dtype), *args), options, tuned=True), used_device)
    assert f"{kernel}.wgsl" in used_device._runtime.dispatcher.kernels


@pytest.mark.parametrize(
    ("function", "shape", "dtype", "args"),
    [
        (wgpool.global_avg_pool, (2, 64, 48, 48, 48), "f4", ()),
        (wgpool.adaptive_avg_pool3d, (12, 64, 28, 28, 28), "f4", (2,)),
        (wgpool.ndimage.maximum_filter, (6000, 6001), "u2", (31,)),
        (wgpool.ndimage.uniform_filter, (4000, 6000, 3), "u1", ((15, 15, 1),)),
        (wgpool.ndimage.minimum_filter, (100, 512, 512), "u2", (5,)),
    ],
)
def test_ordinary_large_calls_take_one_pass(device, function, shape, dtype, args):
    x = wgpool.empty(shape, dtype, device)
    with wgpool.use_kernels("tuned"):
        plan = wgpool.explain(function, x, *args)
    assert [kernel.dispatches for call in plan.calls for kernel in call.kernels] == [1]
