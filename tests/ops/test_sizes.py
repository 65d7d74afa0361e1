"""Arrays and windows beyond a binding, a buffer, a grid and the old software driver's loop cap."""

import numpy as np
import pytest

import wgpool
from wgpool import reference
from wgpool.testing import Call, verify_gradient

from ..support import noise, run, shared_device

BINDING = "max-storage-buffer-binding-size"


@pytest.mark.slow
def test_300_mb_pool_under_a_128_mib_binding():
    x = noise((3, 25, 1000, 1001))
    with wgpool.Device(limits={BINDING: 128 << 20}) as device:
        resident = wgpool.max_pool2d(wgpool.to_device(x, device), 2).numpy()
        streamed = wgpool.max_pool2d(x, 2, device=device)
    rows = np.maximum(x[..., 0::2, :1000], x[..., 1::2, :1000])
    np.testing.assert_array_equal(resident, np.maximum(rows[..., 0::2], rows[..., 1::2]))
    np.testing.assert_array_equal(streamed, resident)


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    ("family", "binding"), [("wgsl", 128 << 20), ("glsl", 128 << 20), ("wgsl", 16 << 20), ("glsl", 16 << 20)]
)
def test_global_average_of_one_4096_plane(family, binding):
    x = noise((1, 1, 4096, 4096)) + np.float32(280.1)
    with wgpool.Device(limits={BINDING: binding}) as device, wgpool.use_kernels(family):
        np.testing.assert_allclose(wgpool.global_avg_pool(x, device=device), [[x.mean(dtype=np.float64)]], rtol=1e-6)


@pytest.mark.slow
def test_more_than_65535_workgroups():
    x = noise((1, 1, 4200, 4100), np.float32)
    with wgpool.use_kernels("glsl"):
        np.testing.assert_array_equal(wgpool.max_pool2d(wgpool.to_device(x), 1).numpy(), x)


LONG = {
    "one long window": ("reduce_window", (2, 300_001), "f4", ("mean", 300_000), {}),
    "long windows that hardly overlap": ("reduce_window", (200_000,), "u1", ("sum", 70_000, 60_000, 500), {}),
    "long dilated windows": ("reduce_window", (3, 9000), "i2", ("min", 2000, 2500, 0, 3), {}),
    "a square window": ("avg_pool2d", (1, 1, 330, 310), "f2", (300, 7, 20, True, False), {}),
    "indices of long windows": ("max_pool2d", (1, 2, 300, 300), "f4", (280, 9, 11), {"return_indices": True}),
    "indices of sliding blocks": ("max_pool1d", (2, 5000), "u1", (1501, 2, 700), {"return_indices": True}),
    "a long slide": ("ndimage.uniform_filter1d", (3, 4000), "f4", (2001,), {"mode": "constant", "cval": 2.5}),
    "a long slide down columns": ("ndimage.maximum_filter1d", (2500, 5), "f8", (1100, 0), {"mode": "wrap"}),
    "a long integer slide": ("ndimage.uniform_filter1d", (4000,), "i8", (3000,), {"mode": "mirror"}),
    "a long slide past NaN": ("ndimage.uniform_filter1d", (3000,), "f4", (1500,), {"nan_policy": "omit"}),
    "long adaptive bins": ("adaptive_max_pool2d", (1, 2, 7, 60_001), "f4", ((2, 3),), {"return_indices": True}),
    "many adaptive bins": ("adaptive_avg_pool1d", (1, 100_003), "f4", (70_001,), {}),
    "channels innermost": ("global_avg_pool", (2, 150, 151, 3), "u1", (), {"channels_last": True}),
    "a long row": ("tensor_shift", (2, 300_001), "f2", (5,), {}),
    "wide padding": ("pad", (3, 7), "u1", (((0, 0), (20_000, 9000)), "reflect"), {}),
}


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize("case", LONG)
def test_long_windows(case, kind):
    name, shape, dtype, args, kwargs = LONG[case]
    x = noise(shape, dtype)
    if "nan_policy" in kwargs:
        x[::7] = np.nan
    call = Call(name, (x, *args), kwargs)
    # A sliding window that no binding holds takes thousands of dispatches, so only one case does that.
    roomy = kind == "tiny" and "slide" in case and "NaN" not in case
    call.verify(run(call, wgpool.Device(limits={BINDING: 32768}, features=[]) if roomy else shared_device(kind)))


@pytest.mark.driver
@pytest.mark.parametrize("op", ["median", "mode", "rank"])
def test_ranks_of_large_blocks(op):
    x = noise((300, 290), np.uint16)
    call = Call("downsample", (x, 280, op), {"rank": -2} if op == "rank" else {})
    call.verify(run(call))


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("kind", ["full", "tiny"])
@pytest.mark.parametrize(
    ("name", "shape", "args"),
    [
        ("max_pool1d", (1, 1400), (1100, 1, 200)),
        ("avg_pool1d", (1, 2400), (2100, 2, 300, False, False)),
        ("adaptive_avg_pool2d", (1, 2, 2), ((3, 9000),)),
        ("global_max_pool", (1, 2, 300, 300), ()),
        ("pad", (2, 3), (((0, 0), (7000, 5)), "symmetric")),
    ],
)
def test_gradients_of_long_windows(name, shape, args, kind):
    verify_gradient(Call(name, (noise(shape), *args)), shared_device(kind))


@pytest.mark.driver
def test_a_long_row_shifts_in_glsl():
    x = noise((3, 140_001), np.float16)
    with wgpool.use_kernels("glsl"):
        np.testing.assert_array_equal(wgpool.tensor_shift(x.copy(), 7), reference.tensor_shift(x, 7))


@pytest.mark.parametrize("value", [0.1, 1 / 3, 280.5])
def test_a_mean_of_equal_elements_does_not_drift(value):
    x = np.full((1, 1, 1500, 1500), value, np.float32)
    np.testing.assert_allclose(wgpool.global_avg_pool(x), np.float32(value), rtol=2e-6)


def test_a_mean_of_ones_is_exactly_one():
    for size in 3, 7, 11, 41:
        for family in "wgsl", "glsl":
            with wgpool.use_kernels(family):
                assert (wgpool.avg_pool2d(np.ones((1, 50, 50), np.float32), size, 1) == 1).all()


@pytest.mark.gpu
def test_more_than_2_to_the_32_elements():
    # https://github.com/pytorch/pytorch/issues/52822
    x = np.resize(noise((1_000_003,), np.uint8), (4100, 1024, 1025))
    x[-1, -1, -2] = 255
    array = wgpool.to_device(x)
    pooled = wgpool.max_pool2d(array, 2).numpy()
    for planes in np.s_[:2], np.s_[2040:2050], np.s_[4088:]:
        np.testing.assert_array_equal(pooled[planes], reference.max_pool2d(x[planes], 2))
    assert wgpool.reduce_window(array.reshape(-1), "sum", x.size).numpy()[0] == x.sum(dtype=np.uint64)
    assert wgpool.global_max_pool(array.reshape(1, 1, -1)).numpy()[0, 0] == 255
