"""Choosing among equal GPUs. The Vulkan loader lists the software driver once for each file that names it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wgpool

from ..support import needs


@pytest.fixture
def three_gpus(tmp_path, monkeypatch):
    """For processes that start from now on."""
    drivers = list(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not drivers and not os.environ.get("CI"):
        pytest.skip("Mesa's software driver is not installed")
    copies = [str(shutil.copy(drivers[0], tmp_path / f"{n}.json")) for n in range(3)]
    monkeypatch.setenv("VK_DRIVER_FILES", os.pathsep.join(copies))
    monkeypatch.delenv("WGPOOL_ADAPTER", raising=False)


def test_an_adapter_is_chosen_by_its_index():
    index = wgpool.adapters().index(adapter := wgpool.default_device().adapter)
    for wanted in index, np.int64(index), str(index):
        with wgpool.Device(wanted) as device:
            assert device.adapter is adapter
    for wanted in len(wgpool.adapters()), -1, "15", 256:
        with pytest.raises(wgpool.WgpoolError, match=r"matches none of \{0: "):
            wgpool.Device(wanted)
    with pytest.raises(TypeError, match="its index"):
        wgpool.Device(True)


@pytest.mark.slow
def test_info_numbers_the_adapters(three_gpus):
    command, environment = [sys.executable, "-m", "wgpool", "info"], os.environ | {"WGPOOL_ADAPTER": "1"}
    lines = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line[2:14] for line in lines[2:5]] == ["0   llvmpipe", "1 * llvmpipe", "2   llvmpipe"]


@pytest.mark.slow
@pytest.mark.parametrize(("wanted", "indices"), [("", [0, 0, 1, 2]), ("2", [2, 2])])
def test_the_workers_of_a_host_take_its_gpus_in_turn(three_gpus, monkeypatch, wanted, indices):
    distributed, da = needs("distributed"), needs("dask.array")
    monkeypatch.setenv("WGPOOL_ADAPTER", wanted)
    x = np.arange(1600, dtype=np.float32).reshape(40, 40)

    def own_index():
        return wgpool.adapters().index(wgpool.default_device().adapter)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=len(indices), **options) as cluster, distributed.Client(cluster) as client:
        np.testing.assert_array_equal(wgpool.downsample(da.from_array(x, 10), 2, "max").compute(), x[1::2, 1::2])
        found = [client.submit(own_index, workers=[each], pure=False) for each in client.nthreads()]
        assert sorted(client.gather(found)) == indices
