"""The device manager under Ctrl-C at any line, and under submits that fail."""

import contextlib
import gc
import random
import signal
import sys
import threading

import numpy as np
import pytest
import wgpu
from hypothesis import settings, strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, consumes, invariant, rule

import wgpool
from wgpool import reference

from ..support import EFFORT, ctrl_c_at_line, noise, posix_only

pytestmark = pytest.mark.usefixtures("ctrl_c_interrupts")
LINES = st.none() | st.integers(0, 60) | st.integers(0, 400)


def pooled(x, module=wgpool, **options):
    return module.max_pool2d(x, 3, 1, 1, **options)


@contextlib.contextmanager
def refusing(device, attempts):
    """The queue refuses those of the next submits whose place in `attempts` is true."""
    queue, attempts = device.wgpu_device.queue, list(attempts)
    submit = queue.submit

    def unreliable(buffers):
        if attempts and attempts.pop(0):
            raise wgpu.GPUValidationError("refused by the test")
        submit(buffers)

    queue.submit = unreliable
    try:
        yield
    finally:
        del queue.submit


class Tracked:
    """An array and what it may hold. Reading it may raise only if something that it came from `may_be_lost`."""

    def __init__(self, array, *contents, may_be_lost=False):
        self.array, self.contents, self.may_be_lost = array, contents, may_be_lost

    @contextlib.contextmanager
    def loss_allowed(self):
        try:
            yield
        except wgpool.WgpoolError as error:
            assert self.may_be_lost and "were lost" in str(error)

    def check(self):
        with self.loss_allowed():
            found = self.array.numpy()
            assert any(np.array_equal(found, each) for each in self.contents)
            self.contents, self.may_be_lost = [found], False


class Manager(RuleBasedStateMachine):
    arrays = Bundle("arrays")

    def __init__(self):
        super().__init__()
        self.live, self.cap = [], 20_000
        limits = {"max-buffer-size": 8192, "max-storage-buffer-binding-size": 8192}
        self.device = wgpool.Device(limits=limits, pool_bytes=self.cap)

    def keep(self, tracked):
        self.live.append(tracked)
        return tracked

    @rule(target=arrays, planes=st.integers(1, 9), side=st.sampled_from([4, 9, 20]), seed=st.integers(0, 9), line=LINES)
    def allocate(self, planes, side, seed, line):
        x = noise((planes, side, side), seed=seed)
        with ctrl_c_at_line(line):
            wgpool.to_device(x, self.device)
        return self.keep(Tracked(wgpool.to_device(x, self.device), x))

    @rule(target=arrays, source=arrays, line=LINES)
    def run(self, source, line):
        with source.loss_allowed():
            with ctrl_c_at_line(line):
                pooled(source.array)
            contents = [pooled(each, reference) for each in source.contents]
            return self.keep(Tracked(pooled(source.array), *contents, may_be_lost=source.may_be_lost))
        return self.allocate(1, 4, 0, None)

    @rule(source=arrays, sink=arrays, line=LINES)
    def run_into(self, source, sink, line):
        if source is sink or source.array.shape != sink.array.shape:
            with pytest.raises(ValueError, match="out"):
                pooled(source.array, out=sink.array)
            return
        with source.loss_allowed():
            with ctrl_c_at_line(line) as interrupted:
                assert pooled(source.array, out=sink.array) is sink.array
            before = sink.contents if interrupted else []
            sink.contents = [*before, *(pooled(each, reference) for each in source.contents)]
            sink.may_be_lost = source.may_be_lost or bool(interrupted)

    @rule(tracked=arrays, line=LINES)
    def shift(self, tracked, line):
        with tracked.loss_allowed():
            with ctrl_c_at_line(line) as interrupted:
                wgpool.tensor_shift(tracked.array, 1)
            before = tracked.contents if interrupted else []
            tracked.contents = [*before, *(reference.tensor_shift(each.copy(), 1) for each in tracked.contents)]

    @rule(tracked=arrays, line=LINES)
    def read(self, tracked, line):
        with tracked.loss_allowed(), ctrl_c_at_line(line):
            tracked.array.numpy()
        tracked.check()

    @rule(attempts=st.lists(st.booleans(), min_size=1, max_size=5))
    def submit_unreliably(self, attempts):
        with refusing(self.device, attempts):
            self.device.synchronize()
        # After one refusal each job is submitted by itself, so only a second one can lose anything.
        for tracked in self.live:
            tracked.may_be_lost |= attempts[0] and any(attempts[1:])

    @rule(tracked=consumes(arrays))
    def drop(self, tracked):
        self.live.remove(tracked)
        del tracked.array

    @rule(line=LINES)
    def trim(self, line):
        with ctrl_c_at_line(line) as interrupted:
            self.device.trim()
        assert interrupted or self.device.stats()["bytes_pooled"] == 0

    @rule(line=LINES)
    def count(self, line):
        with ctrl_c_at_line(line):
            self.device.stats()

    @rule(cap=st.sampled_from([0, 1000, 20_000]))
    def shrink_the_pool(self, cap):
        self.cap = self.device._runtime.pool.cap = cap

    @invariant()
    def bytes_add_up(self):
        held = [buffer for tracked in self.live for buffer in tracked.array._storage.buffers]
        if self.device.stats()["bytes_in_use"] != sum(buffer.size for buffer in held):
            gc.collect()  # a traceback holds the arrays of the call that it ended
        stats, idle = self.device.stats(), self.device._runtime.pool.idle_buffers()
        assert stats["bytes_in_use"] == sum(buffer.size for buffer in held)
        assert stats["bytes_pooled"] == sum(buffer.size for buffer in idle) <= self.cap
        assert len({*held, *idle}) == len(held) + len(idle)
        assert stats["peak_bytes"] >= stats["bytes_in_use"] + stats["bytes_pooled"]

    def teardown(self):
        for tracked in self.live:
            tracked.check()
        self.device.close()
        for tracked in self.live:
            with pytest.raises(wgpool.WgpoolError, match="closed"):
                tracked.array.numpy()
        assert self.device.stats()["bytes_pooled"] == 0


TestManager = Manager.TestCase
TestManager.settings = settings(max_examples=max(2, round(25 * EFFORT)), stateful_step_count=50)


def test_a_refused_job_loses_only_its_own_results_and_those_made_from_them(device):
    x = noise((1, 8, 8))
    array = wgpool.to_device(x, device)
    before, refused, after = (pooled(array) for _ in range(3))
    derived = pooled(refused)
    with refusing(device, [True, False, True]):
        device.synchronize()
    for lost in refused, derived:
        for use in wgpool.Array.numpy, pooled, lambda lost: lost.buffer, lambda lost: lost.reshape(-1).numpy():
            with pytest.raises(wgpool.WgpoolError, match=r"were lost.*refused by the test"):
                use(lost)
    for kept in before, after, pooled(array, out=refused):
        np.testing.assert_array_equal(kept.numpy(), pooled(x, reference))


def test_ctrl_c_at_each_line_of_a_round_trip(device):
    x = noise((1, 8, 8))
    expected = pooled(x, reference)
    pooled(x, device=device)
    for line in range(10_000):
        earlier = pooled(wgpool.to_device(x + line, device))
        with ctrl_c_at_line(line) as interrupted:
            pooled(x, device=device)
        np.testing.assert_array_equal(earlier.numpy(), expected + line)
        if not interrupted:
            break
    del earlier
    gc.collect()
    assert 100 < line < 9999 and device.stats()["bytes_in_use"] == 0


@pytest.mark.slow
@posix_only
def test_twenty_thousand_random_interrupts(device, monkeypatch):
    """Real signals, which also land inside wgpu and its finalizers."""
    monkeypatch.setattr(sys, "unraisablehook", lambda _: None)
    armed, rng, caught = [], random.Random(0), 0
    alarm = signal.signal(signal.SIGALRM, lambda *_: armed and signal.raise_signal(signal.SIGINT))
    try:
        while caught < 20_000 * EFFORT:
            value = float(caught)
            earlier = wgpool.downsample(wgpool.to_device(np.full(4, value, "f4"), device), 2, "max")
            try:
                try:
                    armed.append(True)
                    signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-6, rng.choice([5e-5, 4e-4])))
                    # Outside the assert, which would keep the Array of an interrupted call in a hidden variable.
                    found = wgpool.downsample(earlier, 2, "max").numpy()
                    assert found == value and wgpool.downsample(np.ones(2, "f4"), 2, device=device) == 1
                    if caught % 16 == 0:
                        device.trim()
                finally:
                    armed.clear()
            except KeyboardInterrupt:
                caught += 1
                armed.clear()
            assert earlier.numpy().tolist() == [value, value]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, alarm)
    del earlier
    gc.collect()
    # Another thread would hang here if an interrupt had left the device locked.
    other = threading.Thread(target=device.trim, daemon=True)
    other.start()
    other.join(60)
    assert not other.is_alive()
    assert [device.stats()[f"bytes_{kind}"] for kind in ("in_use", "pooled", "staging")] == [0, 0, 0]
