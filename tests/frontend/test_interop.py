"""Working inside another wgpu program."""

import numpy as np
import pytest

import wgpool
from wgpool import Array, reference

from ..support import noise

pytestmark = pytest.mark.driver


@pytest.fixture(scope="module")
def gpu():
    return wgpool.default_device().adapter.request_device_sync()


@pytest.mark.parametrize("usage", ["STORAGE", "STORAGE|COPY_DST"])
@pytest.mark.parametrize(("dtype", "width"), [("f4", 8), ("f4", 7), ("f2", 7), ("u1", 7)])
def test_buffers_in_and_out_without_the_host(gpu, usage, dtype, width):
    device, x = wgpool.Device.from_wgpu(gpu), noise((3, 6, width), dtype)
    expected = reference.max_pool2d(x, 2)
    source = gpu.create_buffer_with_data(data=x, usage=usage.replace("DST", "DST|COPY_SRC"))
    sink = gpu.create_buffer_with_data(data=b"\xab" * (expected.nbytes // 4 * 4 + 8), usage=f"{usage}|COPY_SRC")
    array = Array.from_buffer(source, x.shape, dtype, device=device)
    wgpool.max_pool2d(array, 2, out=Array.from_buffer(sink, expected.shape, dtype, device=device))
    # No synchronize: the call has submitted. What lies past the array is as it was.
    assert bytes(gpu.queue.read_buffer(sink)) == expected.tobytes().ljust(sink.size, b"\xab")
    assert device.stats()["bytes_uploaded"] == device.stats()["bytes_downloaded"] == 0
    np.testing.assert_array_equal(wgpool.tensor_shift(array, 3).numpy(), reference.tensor_shift(x, 3))
    del array
    device.close()
    assert len(gpu.queue.read_buffer(sink)) == sink.size


def test_an_exported_buffer_is_in_c_order_and_never_returns_to_the_pool(device):
    x = np.asfortranarray(noise((3, 6, 8)))
    y = wgpool.max_pool2d(wgpool.to_device(x, device), 2)
    buffer, expected = y.buffer, reference.max_pool2d(x, 2)
    assert y.buffer is buffer and y.strides == (48, 16, 4) and device.stats()["bytes_in_use"] == 0
    del y
    for _ in range(3):
        wgpool.max_pool2d(x + 1, 2, device=device)
    assert bytes(device.wgpu_device.queue.read_buffer(buffer, 0, expected.nbytes)) == expected.tobytes()


def test_an_array_of_several_buffers_has_no_one_buffer():
    with wgpool.Device(limits={"max-buffer-size": 4096}) as device, pytest.raises(wgpool.WgpoolError, match="several"):
        _ = wgpool.empty(5000, device=device).buffer


@pytest.mark.parametrize("exported", [False, True])
def test_a_destroyed_buffer_raises(device, exported):
    array = wgpool.to_device(noise((1, 4, 4)), device)
    if not exported:
        buffer = device.wgpu_device.create_buffer(size=64, usage="STORAGE|COPY_SRC")
        array = Array.from_buffer(buffer, (1, 4, 4), "f4", device=device)
    wgpool.max_pool2d(array, 2)
    array.buffer.destroy()
    for use in array.numpy, lambda: wgpool.max_pool2d(array, 2), lambda: wgpool.pad(noise((1, 4, 4)), 0, out=array):
        with pytest.raises(wgpool.WgpoolError, match="destroyed"):
            use()
    assert wgpool.max_pool2d(np.ones((1, 2, 2)), 2, device=device) == 1


def test_unusable_buffers_are_refused(gpu, device):
    own = device.wgpu_device
    for buffer, words in [
        (own.create_buffer(size=64, usage="STORAGE", mapped_at_creation=True), "mapped"),
        (gpu.create_buffer(size=64, usage="STORAGE"), "another wgpu device"),
        (own.create_buffer(size=64, usage="COPY_SRC"), "STORAGE"),
        (own.create_buffer(size=60, usage="STORAGE"), "needs 64"),
    ]:
        with pytest.raises((ValueError, wgpool.WgpoolError), match=words):
            Array.from_buffer(buffer, 16, "f4", device=device)


@pytest.mark.parametrize(("dtype", "channels"), [("f4", 4), ("f2", 4), ("f4", 1), ("u1", 2), ("i2", 1)])
def test_textures_round_trip(used_device, dtype, channels):
    x = noise((3, 5, 7, channels), dtype)
    texture = wgpool.to_device(x, used_device).to_texture()
    assert (texture.size, texture.dimension) == ((7, 5, 3), "3d")
    np.testing.assert_array_equal(Array.from_texture(texture, device=used_device).numpy(), x)
    assert wgpool.to_device(x[::-1], used_device).to_texture(texture) is texture
    np.testing.assert_array_equal(Array.from_texture(texture, device=used_device).numpy(), x[::-1])


def test_a_texture_that_the_caller_filled(gpu):
    device, x = wgpool.Device.from_wgpu(gpu), noise((1, 5, 7, 4), np.uint8)
    texture = gpu.create_texture(size=(7, 5, 1), format="rgba8unorm", usage="COPY_SRC|COPY_DST")
    gpu.queue.write_texture({"texture": texture}, x, {"bytes_per_row": 28}, (7, 5, 1))
    np.testing.assert_array_equal(Array.from_texture(texture, device=device).numpy(), x)
    texture.destroy()
    with pytest.raises(wgpool.WgpoolError, match="destroyed"):
        Array.from_texture(texture, device=device)


@pytest.mark.parametrize("family", ["wgsl", "glsl"])
@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("plane", [(1, 9), (13, 11)])
def test_global_pooling_of_an_image(used_device, family, dtype, plane):
    x = noise((3, *plane, 4), dtype)
    x[1, 0, 2, 3] = np.nan
    texture = wgpool.to_device(x, used_device).to_texture()
    for pooling_type, expected in (0, x.max((1, 2))), (1, x.mean((1, 2), dtype=np.float64)):
        with wgpool.use_kernels(family):
            result = wgpool.compat.ncnn.global_pool_image(texture, pooling_type, device=used_device)
        assert result.size == (3, 1, 1)
        got = Array.from_texture(result, device=used_device).numpy()[0, 0]
        np.testing.assert_allclose(got, expected, atol=1e-6 if dtype == "f4" else 1e-3)
