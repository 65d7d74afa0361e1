"""Faults that wgpu would turn into an abort, a hang or a wrong number."""

import gc
import signal
import threading

import numpy as np
import pytest
import wgpu

import wgpool
from wgpool import reference

from ..support import noise, posix_only, python, shared_device

X = noise((2, 8, 8))
pytestmark = pytest.mark.usefixtures("ctrl_c_interrupts")


def assert_usable(device):
    for x in X, noise((2, 400, 400)):
        np.testing.assert_array_equal(wgpool.max_pool2d(x, 2, device=device), reference.max_pool2d(x, 2))


@pytest.mark.driver
@pytest.mark.parametrize("waits_before", [0, 1])
def test_ctrl_c_in_a_wait(device, monkeypatch, waits_before):
    """The interrupt comes while wgpu wakes its polling thread, which it must be allowed to finish."""
    poller, handler, finished = device.wgpu_device._poller, signal.getsignal(signal.SIGINT), []
    get_token, batch = poller.get_token, device._runtime.batch
    # Polling would end each wait before the thread is needed.
    monkeypatch.setattr(batch._calls, "finishes_within", lambda seconds: False)

    def interrupted():
        if len(finished) == waits_before:
            signal.raise_signal(signal.SIGINT)
        finished.append(True)
        return get_token()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(poller, "get_token", interrupted)
        for _ in range(2):
            wgpool.max_pool2d(wgpool.to_device(noise((2, 400, 400)), device), 2)
            device.synchronize()
    assert len(finished) == waits_before + 1 and signal.getsignal(signal.SIGINT) is handler
    assert_usable(device)


def pooled(device):
    wgpool.max_pool2d(X, 2, device=device)


def profiled(device):
    with wgpool.profile(device):
        pooled(device)


def filled(device):
    wgpool.ndimage.binary_fill_holes(np.eye(9, dtype=bool), device=device)


def textured(device):
    wgpool.to_device(noise((1, 4, 4, 4)), device).to_texture()


@pytest.mark.parametrize(
    ("method", "call", "options"),
    [
        ("create_buffer", pooled, {}),
        ("create_buffer", filled, {"size": 4}),
        ("create_bind_group", pooled, {}),
        ("create_query_set", profiled, {}),
        ("create_texture", textured, {}),
    ],
)
def test_ctrl_c_waits_until_wgpu_has_handed_over_what_it_made(device, monkeypatch, method, call, options):
    """Nothing could ever free an object that wgpu made and Python did not receive."""
    if call is profiled and "timestamp-query" not in device.wgpu_device.features:
        pytest.skip("this adapter has no timestamps")
    create, received = getattr(device.wgpu_device, method), []

    def interrupted(**given):
        made = create(**given)
        if options.items() <= given.items():
            signal.raise_signal(signal.SIGINT)
            received.append(made)
        return made

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(device.wgpu_device, method, interrupted)
        call(device)
    assert len(received) == 1
    assert_usable(device)


@posix_only
def test_ctrl_c_at_any_moment_of_a_stream(device):
    x = noise((40, 300, 300))
    wgpool.downsample(x, 2, "max", device=device, memory_budget=4 << 20)
    for delay in 0.001, 0.005, 0.02, 0.05:
        timer = threading.Timer(delay, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            for _ in range(1000):
                wgpool.downsample(x, 2, "max", device=device, memory_budget=4 << 20)
        timer.join()
        assert_usable(device)


def test_out_of_memory_empties_the_pool_then_retries_then_raises(device, monkeypatch):
    create = device.wgpu_device.create_buffer

    def scarce(*, size, usage):
        stats = device._runtime.counters
        if size + stats.bytes_in_use + stats.bytes_pooled > 3 << 20:
            raise wgpu.GPUValidationError("Not enough memory left.")
        return create(size=size, usage=usage)

    monkeypatch.setattr(device.wgpu_device, "create_buffer", scarce)
    wgpool.empty(2 << 20, np.uint8, device)
    assert device.stats()["bytes_pooled"] == 2 << 20
    held = wgpool.empty(3 << 19, np.uint8, device)
    assert device.stats()["bytes_pooled"] == 0
    with pytest.raises(MemoryError, match="no room") as caught:
        wgpool.pad(held, (0, 1 << 19))
    assert isinstance(caught.value, wgpool.OutOfMemoryError)
    del held, caught
    monkeypatch.undo()
    assert_usable(device)


def test_a_closed_device(device):
    array = wgpool.max_pool2d(wgpool.to_device(X, device), 2)
    device.close()
    for use in (
        array.numpy,
        device.synchronize,
        lambda: wgpool.max_pool2d(array, 2),
        lambda: wgpool.to_device(X, device),
    ):
        with pytest.raises(wgpool.WgpoolError, match="closed"):
            use()


def test_an_array_of_another_device(device):
    array = wgpool.to_device(X, shared_device("tiny"))
    for options in {"device": device}, {"out": wgpool.empty((2, 4, 4), device=device)}:
        with pytest.raises(ValueError, match="another device"):
            wgpool.max_pool2d(array, 2, **options)
    np.testing.assert_array_equal(wgpool.to_device(array, device).numpy(), X)


def test_garbage_collection_in_the_middle_of_calls():
    thresholds = gc.get_threshold()
    with wgpool.Device(pool_bytes=0) as device:
        assert_usable(device)
        gc.set_threshold(1, 1, 10**6)
        try:
            for _ in range(40):
                cycle = [wgpool.to_device(X, device)]
                cycle += [cycle, result := wgpool.max_pool2d(cycle[0], 2)]
                del cycle
                np.testing.assert_array_equal(result.numpy(), reference.max_pool2d(X, 2))
        finally:
            gc.set_threshold(*thresholds)


@pytest.mark.slow
@pytest.mark.driver
def test_a_lost_device_and_exit_with_work_in_flight():
    python("""
        import numpy as np, pytest, wgpool
        x = np.ones((1, 512, 512), np.float32)
        for use in wgpool.Array.numpy, lambda array: wgpool.avg_pool2d(array, 3).numpy():
            array = wgpool.max_pool2d(wgpool.to_device(x), 2)
            array.device.wgpu_device.destroy()
            for _ in range(2):
                with pytest.raises(wgpool.WgpoolError, match="lost"):
                    use(array)
            assert wgpool.max_pool2d(x, 2).all() and wgpool.default_device() is not array.device
        array = wgpool.to_device(x)
        results = [wgpool.max_pool2d(array, 5, 1) for _ in range(100)]
    """)


@pytest.mark.slow
@pytest.mark.driver
@posix_only
def test_use_after_fork_raises_and_the_child_can_exit():
    python(
        """
        import os, sys, numpy as np, pytest, wgpool
        x = np.ones((1, 4, 4), np.float32)
        array = wgpool.max_pool2d(wgpool.to_device(x), 2)
        array.numpy()
        if not (child := os.fork()):
            for use in array.numpy, wgpool.Device, lambda: wgpool.max_pool2d(x, 2):
                with pytest.raises(wgpool.WgpoolError, match="spawn"):
                    use()
            del array
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        assert array.numpy().all()
    """,
        timeout=60,
    )


def test_with_no_adapter_numpy_calls_use_the_reference_after_one_warning():
    python(
        """
        import warnings, numpy as np, pytest, wgpool
        x = np.arange(16.0).reshape(1, 1, 4, 4)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert wgpool.max_pool2d(x, 2).tolist() == [[[[5, 7], [13, 15]]]]
            assert wgpool.vjp(wgpool.max_pool2d, x, 2)[1](np.ones((1, 1, 2, 2))).sum() == 4
            assert wgpool.pyramid(x, 2, 2, "max")[1] == 15
            assert wgpool.ndimage.maximum_filter(x, 9, output=x.copy()).min() == 15
            assert wgpool.ndimage.binary_dilation(x == 5, mask=x < 6).sum() == 3
            assert wgpool.ndimage.generic_laplace(x, lambda x, axis, *rest: x * axis, axes=(2, 3)).max() == 75
            assert wgpool.compat.onnx.run("GlobalMaxPool", [x])[0] == 15
            assert wgpool.tensor_shift(x, 1)[0, 0, 1, 1] == 4
        (warning,) = caught
        assert warning.category is wgpool.NoAdapterWarning and "mesa-vulkan-drivers" in str(warning.message)
        assert warning.filename == "<string>"
        with pytest.raises(ValueError, match="kernel_size"):
            wgpool.max_pool2d(x, 0)
        with pytest.raises(wgpool.WgpoolError, match="no GPU adapter"):
            wgpool.to_device(x)
        """,
        VK_DRIVER_FILES="none",
        VK_ICD_FILENAMES="none",
        __EGL_VENDOR_LIBRARY_FILENAMES="none",
    )
