"""`wgpool.profile`."""

import numpy as np
import pytest

import wgpool
from wgpool._gpu.recorder import PAGE

from ..support import noise, shared_device

pytestmark = pytest.mark.driver
X = noise((2, 32, 32))


@pytest.mark.parametrize("kind", ["full", "tiny"])
def test_every_dispatch_and_transfer_is_listed_and_results_are_unchanged(kind):
    device = shared_device(kind)
    before = device.stats()["dispatches"]
    with wgpool.profile(device) as report:
        y = wgpool.max_pool2d(wgpool.to_device(X, device), 2).numpy()
    np.testing.assert_array_equal(y, wgpool.reference.max_pool2d(X, 2))
    assert len(report.dispatches) == device.stats()["dispatches"] - before > 0
    assert [(each.direction, each.nbytes) for each in report.transfers] == [("upload", 8192), ("download", 2048)]
    assert sum(each.nbytes for each in report.dispatches) >= X.nbytes + y.nbytes
    for each in report.dispatches + report.transfers:
        assert each.seconds > 0
        assert each.bandwidth == each.nbytes / each.seconds
    assert report.clock == ("gpu" if "timestamp-query" in device.features else "host")
    for shown in repr(report), report._repr_html_():
        assert report.dispatches[0].kernel in shown
        assert "download" in shown
        assert ("no timestamp queries" in shown) == (report.clock == "host")


def test_the_default_device_is_watched_and_numpy_calls_show_their_transfers():
    with wgpool.profile() as report:
        assert "when the with block ends" in repr(report)
        wgpool.max_pool2d(X, 2)
        wgpool.max_pool2d(X, 2, device=shared_device("full"))
    assert [each.direction for each in report.transfers] == ["upload", "download"]
    assert len(report.dispatches) == 1


def test_a_streamed_call_accounts_for_all_its_bytes():
    x, device = noise((1024, 1024)), shared_device("full")
    with wgpool.profile(device) as report:
        y = wgpool.downsample(x, 2, "max", device=device, memory_budget=2 << 20)
    assert len(report.dispatches) > 1
    for direction, array in ("upload", x), ("download", y):
        assert sum(each.nbytes for each in report.transfers if each.direction == direction) == array.nbytes


def test_more_dispatches_than_one_query_set_holds_are_all_timed_and_shown_as_a_total():
    x = wgpool.to_device(X, shared_device("full"))
    with wgpool.profile(x.device) as report:
        for _ in range(PAGE + 3):
            wgpool.max_pool2d(x, 2)
    assert len(report.dispatches) == PAGE + 3
    assert all(each.seconds > 0 for each in report.dispatches)
    assert f"x {PAGE + 3}" in repr(report)


def test_profiles_nest_and_stop_recording_after_an_exception():
    x = wgpool.to_device(X, shared_device("full"))
    with pytest.raises(KeyError), wgpool.profile(x.device) as outer:
        wgpool.max_pool2d(x, 2)
        with wgpool.profile(x.device) as inner:
            wgpool.max_pool2d(x, 2)
        wgpool.max_pool2d(x, 2)
        raise KeyError
    wgpool.max_pool2d(x, 2)
    assert (len(outer.dispatches), len(inner.dispatches)) == (3, 1)
    assert x.device._runtime.recorder is None


def test_a_device_closed_inside_the_block_keeps_its_times(device):
    with wgpool.profile(device) as report:
        wgpool.max_pool2d(wgpool.to_device(X, device), 2)
        device.close()
    assert report.dispatches[0].seconds > 0
    with pytest.raises(wgpool.WgpoolError, match="profile: the device is closed"), wgpool.profile(device):
        pass


def test_an_empty_profile_displays_and_a_wrong_device_is_refused():
    with wgpool.profile(shared_device("full")) as report:
        pass
    assert "dispatches: 0" in repr(report)
    assert "dispatches: 0" in report._repr_html_()
    with pytest.raises(TypeError, match="profile: device must be"), wgpool.profile("gpu"):
        pass
