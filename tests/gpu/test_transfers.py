"""Arrays on their way to and from a device: in chunks, straight into shared memory, and overlapped with kernels."""

import gc
import threading

import numpy as np
import pytest
import wgpu

import wgpool
from wgpool import _threads, ndimage, reference
from wgpool._execute import pages, plans, routes, strips
from wgpool._form import Form
from wgpool._frontend import operation
from wgpool._gpu import adapters, copiers, direct, native, staging, transfer
from wgpool._ir.graph import Graph

from ..support import ctrl_c_at_line, noise, posix_only, python
from .test_manager import refusing

pytestmark = [pytest.mark.driver, pytest.mark.usefixtures("ctrl_c_interrupts")]
X = noise((96, 70))
FILTERED = reference.ndimage.maximum_filter(X, 3)
LAYOUTS = {
    "dense": lambda x: x,
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1],
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
}


@pytest.fixture(autouse=True)
def small_arrays_count_as_large(monkeypatch):
    for module, name, value in (
        (operation, "SMALL_BYTES", 256),
        (transfer, "SMALL_BYTES", 256),
        (staging, "LEAST_CHUNK_BYTES", 4096),
        (staging, "MOST_CHUNK_BYTES", 4096),
        (direct, "WINDOW_BYTES", 16384),
        (strips, "STRIP_BYTES", 4096),
        (pages, "LEAST_BYTES", 4096),
        (routes, "LEAST_BYTES", 4096),
        (_threads, "cores", lambda: 4),
    ):
        monkeypatch.setattr(module, name, value)


def opened(way, **options):
    if way == "staged":
        return wgpool.Device(features=[], **options)
    adapter = wgpool.default_device().adapter
    if adapters.MAPPABLE not in adapter.features or not adapters.shares_memory(adapter):
        pytest.skip("this adapter does not share the host's memory")
    return wgpool.Device(**options)


@pytest.fixture
def staged():
    with opened("staged") as device:
        yield device


@pytest.fixture(params=["staged", "direct"])
def either(request):
    with opened(request.param) as device:
        yield device


def filtered(device, x=X, **options):
    return ndimage.maximum_filter(x, 3, device=device, **options)


@pytest.mark.slow
@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("way", ["staged", "direct"])
def test_a_round_trip_keeps_any_layout_across_several_buffers(monkeypatch, way, public):
    if public:
        monkeypatch.setattr(native, "KNOWN_VERSION", ())
    with opened(way, limits={"max-buffer-size": 12_032, "max-storage-buffer-binding-size": 12_032}) as device:
        for layout in LAYOUTS.values():
            for dtype in "u1", "f2", "f8":
                array = wgpool.to_device(x := layout(noise((7, 61, 67), dtype)), device)
                np.testing.assert_array_equal(array.numpy(), x)
                np.testing.assert_array_equal(array.astype(dtype).numpy(), x)


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_is_uploaded_once_and_filtered_into_any_other(either, layout):
    x = layout(X)
    for mode, out in zip(["reflect", "wrap", "constant", "nearest", "mirror"], LAYOUTS.values(), strict=True):
        before, out = either.stats(), out(np.zeros_like(X))
        assert filtered(either, x, mode=mode, output=out) is out
        np.testing.assert_array_equal(out, reference.ndimage.maximum_filter(x, 3, mode=mode))
        for counter in "bytes_uploaded", "bytes_downloaded":
            assert either.stats()[counter] - before[counter] == x.nbytes
    assert filtered(either).flags.owndata


def test_strips_serve_several_results_and_memory_maps(staged, tmp_path):
    x = np.memmap(tmp_path / "x", "u1", "w+", shape=(2, 3, 130, 61))
    x[...] = noise(x.shape, "u1")
    for name, args, options in ("pyramid", ((1, 1, 2, 2), 3), {}), ("max_pool2d", (3, 2), {"return_indices": True}):
        before = staged.stats()
        results = getattr(wgpool, name)(x, *args, **options, device=staged)
        for found, expected in zip(results, getattr(reference, name)(x, *args, **options), strict=True):
            np.testing.assert_array_equal(found, expected)
        assert staged.stats()["bytes_uploaded"] - before["bytes_uploaded"] == x.nbytes
        assert staged.stats()["dispatches"] - before["dispatches"] >= strips.LEAST_STRIPS


def test_strips_wait_for_each_of_several_inputs(staged):
    translate, xs = ndimage.maximum_filter._operation.translate, [X, noise(X.shape, "u1")]
    prepared = plans.prepare(Graph.trace(lambda a, b: [translate(a, 3), translate(b, 9)], *map(Form.of_host, xs)))
    route = strips.Strips.of(prepared, staged)
    for found, x, size in zip(routes.follow("", route, xs, []), xs, (3, 9), strict=True):
        np.testing.assert_array_equal(found, reference.ndimage.maximum_filter(x, size))


def test_the_first_strip_starts_before_the_last_chunk_is_copied(staged, monkeypatch):
    started, start, copy, in_time = threading.Event(), strips._Strip.start, copiers._copy, []

    def held_back(array, offset, *rest):
        if np.shares_memory(array, X) and offset + 4096 >= X.nbytes:
            in_time.append(started.wait(60))
        copy(array, offset, *rest)

    monkeypatch.setattr(copiers, "_copy", held_back)
    monkeypatch.setattr(strips._Strip, "start", lambda *args: (started.set(), start(*args))[1])
    np.testing.assert_array_equal(filtered(staged), FILTERED)
    assert in_time == [True]


def test_a_repeated_call_plans_nothing_and_its_strips_are_counted(staged, monkeypatch):
    x = noise((97, 71))
    filtered(staged, x)
    prepared = max(plans.PLANS.entries.values(), key=lambda each: each.last_used)
    assert prepared.host_bytes > strips.MOST_STRIPS * plans.ENTRY_BYTES
    monkeypatch.setattr(strips, "strips", None)
    monkeypatch.setattr(plans, "lower", None)
    np.testing.assert_array_equal(filtered(staged, x), reference.ndimage.maximum_filter(x, 3))


def test_explain_and_profile_tell_what_runs(either):
    (plan,) = wgpool.explain(ndimage.maximum_filter, X, 3, device=either).calls
    assert either.stats()["buffers_created"] == 0
    filtered(either)
    planned = sum(kernel.dispatches for kernel in plan.kernels)
    assert planned == either.stats()["dispatches"]
    with wgpool.profile(either) as report:
        np.testing.assert_array_equal(filtered(either), FILTERED)
    assert len(report.dispatches) == planned and sum(each.nbytes for each in report.transfers) == 2 * X.nbytes


def test_a_call_streams_when_the_device_has_no_room_for_its_input(either, monkeypatch):
    create, x = either.wgpu_device.create_buffer, noise((300, 200))

    def scarce(*, size, usage):
        if size >= x.nbytes:
            raise wgpu.GPUValidationError("Not enough memory left.")
        return create(size=size, usage=usage)

    monkeypatch.setattr(either.wgpu_device, "create_buffer", scarce)
    monkeypatch.setattr("wgpool._execute.stream.DEFAULT_BUDGET", x.nbytes)
    np.testing.assert_array_equal(filtered(either, x), reference.ndimage.maximum_filter(x, 3))


@pytest.mark.slow
def test_ctrl_c_at_any_line_leaves_the_device_and_its_arrays_usable(either):
    kept = filtered(None, wgpool.to_device(X, either))
    filtered(either)
    line = 0
    while True:
        out = np.zeros_like(X)
        with ctrl_c_at_line(line) as interrupted:
            kept.numpy()
            filtered(either, output=out)
        left = out.copy()
        np.testing.assert_array_equal(filtered(either), FILTERED)
        np.testing.assert_array_equal(kept.numpy(), FILTERED)
        # No copier went on writing after the call had ended.
        np.testing.assert_array_equal(out, left)
        if not interrupted:
            break
        line += 1 + line // 60
    del kept
    gc.collect()
    assert line > 300 and either.stats()["bytes_in_use"] == 0


def test_a_refused_submit_gives_an_error_or_the_right_result(either):
    failures = 0
    for accepted in range(8):
        with refusing(either, [False] * accepted + [True] * 2):
            try:
                np.testing.assert_array_equal(filtered(either, X + accepted), FILTERED + accepted)
            except wgpool.WgpoolError as error:
                failures += "refused by the test" in str(error)
        np.testing.assert_array_equal(filtered(either), FILTERED)
    assert failures


def test_a_copy_that_fails_is_raised_and_harms_nothing(either, monkeypatch):
    array = filtered(None, wgpool.to_device(X, either))
    for call in array.numpy, lambda: filtered(either):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(copiers, "_copy", lambda *_: 1 / 0)
            call()
        gc.collect()
        np.testing.assert_array_equal(call(), FILTERED)


def test_threads_read_and_filter_one_array_at_once(either):
    array, results = filtered(None, wgpool.to_device(X, either)), []

    def work():
        for _ in range(10):
            results.extend([array.numpy(), array.astype("f4").numpy(), filtered(either)])

    _threads.share(range(4), lambda jobs: [work() for _ in jobs], 4)
    assert len(results) == 120 and all(np.array_equal(each, FILTERED) for each in results)


def test_shared_memory_needs_no_staging():
    with opened("direct") as device:
        np.testing.assert_array_equal(filtered(device), FILTERED)
        np.testing.assert_array_equal(filtered(None, wgpool.to_device(X, device)).numpy(), FILTERED)
        assert device.stats()["bytes_staging"] == 0


@pytest.mark.slow
@posix_only
def test_large_transfers_on_a_lost_device_after_a_fork_and_at_exit():
    done = python("""
        import atexit, os, sys, numpy as np, pytest, wgpool
        x = np.ones((2048, 1024), np.float32)
        for features in None, []:
            for use in wgpool.Array.numpy, lambda array: wgpool.to_device(x, array.device).numpy():
                array = wgpool.to_device(x, wgpool.Device(features=features)).astype("f4")
                array.numpy()
                array.device.wgpu_device.destroy()
                with pytest.raises(wgpool.WgpoolError, match="lost"):
                    use(array)
        array = wgpool.to_device(x)
        if not (child := os.fork()):
            with pytest.raises(wgpool.WgpoolError, match="spawn"):
                array.numpy()
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        atexit.register(lambda: print(array.numpy().all()))
    """)
    assert done.stdout == "True\n"
