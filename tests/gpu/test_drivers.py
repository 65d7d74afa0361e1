"""Drivers that drop work, name no vendor or have few bindings, and the choice among GPUs."""

from types import SimpleNamespace

import numpy as np
import pytest
import wgpu

import wgpool
from wgpool import ndimage, reference
from wgpool._gpu import adapters, traits

from ..support import noise, shared_device

FEW = {adapters.STORAGE_BUFFERS: 4}


class Disguised:
    """An object with some of its attributes replaced."""

    def __init__(self, real, **replaced):
        self.__dict__.update(replaced, _real=real)

    def __getattr__(self, name):
        return getattr(self._real, name)


def as_on_metal(gpu):
    info = dict(gpu.adapter.info) | {"backend_type": "Metal", "vendor_id": 0, "device": "Apple M2"}
    return Disguised(gpu, adapter=Disguised(gpu.adapter, info=info))


def drop_next_submission(device, monkeypatch):
    """As macOS does to long work. wgpu reports nothing."""
    queue = device.wgpu_device.queue

    def dropping(buffers):
        monkeypatch.undo()

    monkeypatch.setattr(queue, "submit", dropping)


@pytest.mark.slow
@pytest.mark.driver
@pytest.mark.parametrize("features", [None, []], ids=["mapped", "staged"])
@pytest.mark.parametrize("side", [8, 800])
@pytest.mark.parametrize("dropped", ["kernel", "download"])
def test_work_that_the_system_dropped_is_never_read_as_a_result(dropped, side, features, monkeypatch):
    with wgpool.Device(features=features) as device:
        device._runtime.dispatcher.start_tally()
        x = noise((1, side, side))
        resident = wgpool.to_device(x, device)
        np.testing.assert_array_equal(wgpool.max_pool2d(resident, 2).numpy(), reference.max_pool2d(x, 2))
        if dropped == "kernel":
            drop_next_submission(device, monkeypatch)
        pooled = wgpool.avg_pool2d(resident, 2)
        device._runtime.batch.submit()
        if dropped == "download":
            drop_next_submission(device, monkeypatch)
        with pytest.raises(wgpool.WgpoolError, match="ended the GPU's work before it was done"):
            pooled.numpy()
        with pytest.raises(wgpool.WgpoolError, match="arrays are lost"):
            resident.numpy()


def test_only_metal_keeps_a_tally():
    assert wgpool.Device.from_wgpu(as_on_metal(shared_device("full").wgpu_device))._runtime.batch.tally
    assert bool(shared_device("full")._runtime.batch.tally) == ("Metal" in shared_device("full").adapter.summary)


def test_an_apple_gpu_is_known_by_its_name(monkeypatch):
    gpu = as_on_metal(shared_device("full").wgpu_device)
    monkeypatch.setattr(traits, "probe", lambda gpu, limits: {"subgroup": limits.subgroup})
    assert traits.planning_limits(Disguised(gpu, features={"subgroup"}), gpu.limits).subgroup == 32


def test_an_adapter_or_a_device_with_too_few_storage_buffers_is_refused():
    adapter = shared_device("full").adapter
    with pytest.raises(wgpool.WgpoolError, match="per-shader-stage is 4, and wgpool needs 8"):
        wgpool.Device(Disguised(adapter, limits=adapter.limits | FEW))
    with pytest.raises(wgpool.WgpoolError, match="per-shader-stage is 4, and wgpool needs 8"):
        wgpool.Device.from_wgpu(adapter.request_device_sync(required_limits=FEW))


def test_a_lower_limit_on_storage_buffers_binds_only_a_kernel():
    buffers = "".join(f"@group(0) @binding({i}) var<storage, read_write> b{i}: array<u32>;\n" for i in range(5))
    kernel = wgpool.Kernel(
        buffers + "@compute @workgroup_size(1) fn main() { b0[0] = b1[0] + b2[0] + b3[0] + b4[0]; }", language="wgsl"
    )
    with wgpool.Device(limits=FEW) as device:
        assert ndimage.binary_fill_holes(np.pad([[False]], 1, constant_values=True), device=device).all()
        with pytest.raises(wgpool.ShaderError, match="5 storage buffers exceed the limit of 4"):
            kernel(*(wgpool.empty(1, np.uint32, device) for _ in range(5)), workgroups=1)


@pytest.mark.parametrize("variable", ["MESA_VK_DEVICE_SELECT", "DRI_PRIME", "UNRELATED"])
def test_a_gpu_that_is_pinned_through_mesa_stays_first(variable, monkeypatch):
    kinds = ("OpenGL", "DiscreteGPU"), ("Vulkan", "IntegratedGPU"), ("Vulkan", "DiscreteGPU")
    found = [SimpleNamespace(info={"backend_type": backend, "adapter_type": kind}) for backend, kind in kinds]
    environment = {variable: "8086:46a6"}
    monkeypatch.setattr(adapters, "os", SimpleNamespace(environ=environment))
    monkeypatch.setattr(adapters, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setattr(adapters, "_loaded", [])
    monkeypatch.setattr(wgpu.gpu, "enumerate_adapters_sync", lambda: found)
    order = [found.index(each) for each in adapters._enumerated.__wrapped__()]
    assert (order, "NODEVICE_SELECT" in environment) == (
        ([2, 1, 0], True) if variable == "UNRELATED" else ([1, 2, 0], False)
    )


def test_the_quick_parser_finds_the_types_that_cffi_would():
    parser = wgpu.backends.wgpu_native._ffi.ffi._parser
    assert "parse_type" in vars(parser)
    for text in (
        "WGPULimits *",
        "WGPUBindGroupEntry[]",
        "uint8_t[4]",
        "void(WGPUMapAsyncStatus, WGPUStringView, void *)",
    ):
        assert parser.parse_type(text) == type(parser).parse_type(parser, text)
