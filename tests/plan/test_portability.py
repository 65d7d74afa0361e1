"""What differs from one GPU, back end or host to the next. scripts/platforms has the checks that need their tools."""

import functools
import math
import re
import signal
import threading
import time

import numpy as np
import pytest
import wgpu
from hypothesis import given, strategies as st

import wgpool
from wgpool import _threads, ndimage, reference
from wgpool._cli.main import main
from wgpool._gpu import adapters, calls, native, traits
from wgpool._gpu.dispatcher import slices
from wgpool._shaders.size import compile_effort, inlined_size
from wgpool.testing import Call

from ..support import examples, noise, python, run, shared_device


def device_with(**limits):
    """A device that plans as if it had found these limits."""
    device = wgpool.Device()
    device._runtime.limits = device._runtime.limits._replace(**limits)
    return device


@pytest.mark.driver
@pytest.mark.parametrize("features", [None, []], ids=["as probed", "with integers"])
def test_float16_is_converted_as_numpy_does(features):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    exact = halves.astype(np.float32)
    finite = exact[np.isfinite(exact)]
    ties = np.append((finite[:-1] / 2 + finite[1:] / 2), np.float32([65520, -65520, 1e30, 1e-30]))
    singles = np.concatenate([exact, ties, np.nextafter(ties, np.float32(np.inf)), np.nextafter(ties, np.float32(0))])
    with wgpool.Device(features=features) as device, np.errstate(over="ignore"):
        plan = wgpool.explain(wgpool.Array.astype, wgpool.to_device(halves, device), "f4")
        assert features is None or "2x16float" not in plan
        for x, dtype in (halves, np.float32), (singles, np.float16):
            got, want = wgpool.to_device(x, device).astype(dtype).numpy(), x.astype(dtype)
            np.testing.assert_array_equal(got, want)
            np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))
        for family in "auto", "glsl":
            with wgpool.use_kernels(family):
                assert wgpool.avg_pool2d(np.ones((1, 11, 11), np.float16), 11, device=device) == 1


def test_the_probe_distrusts_a_device_that_truncates_flushes_or_shuffles_otherwise(monkeypatch):
    device, run_probe = shared_device("full"), traits._run

    def verdict(spoil):
        def spoiled(gpu, code, cases):
            answers = run_probe(gpu, code, cases).copy()
            spoil(cases, answers)
            return answers

        monkeypatch.setattr(traits, "_run", spoiled)
        return traits.probe(device.wgpu_device, device._runtime.limits)

    def truncate(cases, answers):
        with np.errstate(over="ignore"):
            answers[:, 0] = (cases[:, 0] & 0xFFFFE000).view(np.float32).astype(np.float16).view(np.uint16)

    def flush(cases, answers):
        answers[cases[:, 1] & 0x7C00 == 0, 1] &= 0x80000000

    def shuffle(cases, answers):
        answers[5, 0] |= 1 << 16

    assert not verdict(truncate)["packs_halves"]
    assert not verdict(flush)["unpacks_halves"]
    assert verdict(shuffle)["subgroup"] == 1


@pytest.mark.driver
def test_what_direct3d_got_wrong():
    with wgpool.Device(limits={"max-compute-workgroups-per-dimension": 7}) as folding:
        x = np.arange(200_000, dtype=np.int32)
        np.testing.assert_array_equal(wgpool.downsample(x, 2, "mode", device=folding), x[::2])
    with wgpool.use_kernels("unrolled"):
        assert wgpool.max_pool1d(np.uint8([[1, 2, 3, 4, 5]]), 3, 1, 1).tolist() == [[2, 3, 4, 5, 5]]
    with wgpool.use_kernels("glsl"):
        assert wgpool.global_avg_pool(np.float32([[[-np.inf, 2], [3, 4]]])).tolist() == [[-np.inf, 3.5]]


def test_a_bool_is_true_whatever_its_byte():
    mask = np.uint8([[255, 0, 255, 2], [0, 0, 128, 255]]).view(bool)
    assert wgpool.downsample(mask, 2, "sum").tolist() == [[1, 4]]
    assert wgpool.downsample(mask, 2).tolist() == [[False, True]]
    assert wgpool.to_device(mask).astype("u1").numpy().tolist() == [[1, 0, 1, 1], [0, 0, 1, 1]]


@examples(200)
@given(st.tuples(*[st.integers(1, 9)] * 3), st.floats(1e-4, 1), st.integers(9, 12))
def test_slices_hold_each_workgroup_once(grid, share, longest):
    parts = list(slices(grid, share, longest))
    groups = [group for first, part in parts for group in range(first, first + math.prod(part))]
    assert groups == list(range(math.prod(grid)))
    assert all(max(part) <= longest and math.prod(part) <= max(1, share * len(groups)) for _, part in parts)


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize(
    ("family", "call"),
    [
        *((family, Call("avg_pool2d", (noise((400, 20, 20)), 5, 1, 2))) for family in ("loop", "unrolled", "glsl")),
        *(
            (family, Call("max_pool2d", (noise((400, 20, 20)), 5, 1, 2)))
            for family in ("slide", "long_window", "plane")
        ),
        *((family, Call("ndimage.median_filter", (noise((50, 60)), 3))) for family in ("network", "search", "sort")),
        *((family, Call("tensor_shift", (noise((900, 50)), 3))) for family in ("auto", "glsl")),
        ("glsl", Call("global_max_pool", (noise((30, 90, 100)),))),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_dispatch_in_slices_gives_the_same(device, family, call):
    run(call, device, family)
    whole, batch = device.stats()["dispatches"], device._runtime.batch
    batch.pace = batch.pace._replace(submit_work=3000)
    call.verify(run(call, device, family))
    assert device.stats()["dispatches"] > 2 * whole


def test_a_submit_holds_bounded_work_so_ctrl_c_is_soon_heard(device, monkeypatch):
    """An 11x11 median of this size takes a software adapter minutes."""
    x, batch, submitted = wgpool.empty((3000, 3000), device=device), device._runtime.batch, []

    def submit():
        submitted.append(batch._work)
        batch.discard()

    monkeypatch.setattr(batch, "submit", submit)
    ndimage.median_filter(x, 11)
    batch.discard()
    assert sum(submitted) > x.size * 121 and max(submitted) <= batch.pace.submit_work


def test_ctrl_c_also_ends_the_threads_that_stream(device, monkeypatch, ctrl_c_interrupts):
    """Each thread's tile is thousands of submits here. The interrupt comes at the first."""
    monkeypatch.setattr(_threads, "cores", lambda: 2)
    x, batch = noise((2048, 2048)), device._runtime.batch
    batch.pace = batch.pace._replace(submit_work=1, flight_work=1)
    wait, pressed = batch.wait, []

    def slow_wait():
        pressed.append(len(pressed) or signal.raise_signal(signal.SIGINT))
        time.sleep(0.01)
        wait()

    monkeypatch.setattr(batch, "wait", slow_wait)
    with pytest.raises(KeyboardInterrupt):
        ndimage.median_filter(x, 3, device=device, memory_budget=1 << 30)
    assert 0 < len(pressed) < 100
    assert not [thread for thread in threading.enumerate() if thread.name == "wgpool"]


def test_inlined_size_counts_a_function_at_each_call():
    code = "fn a(x: u32) -> u32 { return x + x * x; } // not + this\nfn main() { let y = a(1u) + a(2u); }"
    assert inlined_size(code) == 2 * 2 + 2


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f8", "f2", "u1"])
@pytest.mark.parametrize("size", [7, 31, 201])
def test_a_slow_compiler_is_given_small_shaders(dtype, size):
    x = noise((6, 1500), dtype)
    with device_with(compile_budget=traits.FXC_BUDGET, native_f64=False, registers=128) as device:
        plan = wgpool.explain(ndimage.uniform_filter, np.broadcast_to(x[0, 0], (3000, 3000)), size, device=device)
        # The loop kernel is the last resort, so it alone may go beyond the budget.
        assert all(compile_effort(code) <= traits.FXC_BUDGET for name, code in plan.shaders if name != "loop.wgsl")
        call = Call("ndimage.uniform_filter1d", (x, size), tuned=True)
        call.verify(run(call, device))


class Unusable:
    """Stands for an adapter, such as NVIDIA's for OpenGL 3.3, that is listed but cannot be used."""

    def __init__(self, summary, **limits):
        real = wgpool.default_device().adapter
        self.summary, self.info, self.features, self.limits = summary, real.info, real.features, real.limits | limits

    def request_device_sync(self, **options):
        raise RuntimeError("the driver said no")


@pytest.fixture
def unusable(monkeypatch):
    monkeypatch.setattr(adapters, "passed_over", {})
    return Unusable("old card", **{"max-compute-workgroups-per-dimension": 0}), Unusable("broken card")


def test_unusable_adapters_are_passed_over_and_info_says_why(unusable, monkeypatch, capsys):
    real = wgpool.default_device().adapter
    monkeypatch.delenv("WGPOOL_ADAPTER", raising=False)
    monkeypatch.setattr(adapters, "_enumerated", lambda: (*unusable, real))
    monkeypatch.setattr(wgpool._gpu.device, "_default", None)
    assert main(["info"]) == 0 and wgpool.default_device().adapter is real
    assert re.search(r"old card.*\n.*cannot compute.*\n.*broken card.*\n.*driver said no", capsys.readouterr().out)
    with pytest.raises(wgpool.WgpoolError, match="cannot open broken card: the driver said no"):
        wgpool.Device("broken")


def test_with_no_usable_adapter_numpy_calls_use_the_reference():
    python(
        """
        import numpy as np, pytest, wgpool
        from tests.plan.test_portability import Unusable, adapters
        broken = Unusable("broken card")
        wgpool.default_device().close()
        adapters._enumerated = lambda: (broken,)
        with pytest.warns(wgpool.NoAdapterWarning):
            assert wgpool.downsample(np.arange(4), 2, "max").tolist() == [1, 3]
        with pytest.raises(wgpool.WgpoolError, match="the driver said no"):
            wgpool.to_device(np.ones(1))
        """,
        WGPOOL_ADAPTER="",
    )


@pytest.mark.driver
def test_the_host_is_measured_and_indices_have_64_bits():
    assert 1 << 28 < adapters.host_memory() != 1 << 40
    assert reference.max_pool1d(np.ones((1, 4)), 2, return_indices=True)[1].dtype == np.int64


def test_the_installed_wgpu_is_one_whose_internals_are_known(device):
    assert type(device._runtime.calls) is native.NativeCalls


@pytest.mark.driver
@pytest.mark.parametrize("difference", ["version", "name"])
def test_public_calls_serve_when_wgpus_internals_differ(monkeypatch, difference):
    if difference == "version":
        monkeypatch.setattr(wgpu, "version_info", (0, 99, 0))
    else:
        monkeypatch.setattr(native, "NEEDED", (*native.NEEDED, "lib.wgpuNoSuchFunction"))
    with wgpool.Device() as device, wgpool.Device() as other:
        assert type(device._runtime.calls) is calls.PublicCalls
        pool = functools.partial(wgpool.max_pool2d, kernel_size=2, device=device)
        for x in noise((1, 8, 8)), noise((3, 600, 601), "f2")[::-1]:
            for family in "auto", "glsl":
                with wgpool.use_kernels(family), wgpool.profile(device) as report:
                    np.testing.assert_array_equal(pool(x), reference.max_pool2d(x, 2))
                assert report.clock == "host" and report.dispatches[0].seconds > 0
        texture = wgpool.to_device(noise((1, 2, 2, 4)), other).to_texture()
        with pytest.raises(wgpool.WgpoolError):
            wgpool.Array.from_texture(texture, device=device)
