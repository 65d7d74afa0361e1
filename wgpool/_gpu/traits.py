"""What the planner may assume of a device.

WGSL leaves some things open that the fastest kernels rely on. Each is assumed only where it is known to hold, or
where a probe at start-up has shown it. Otherwise the kernels take a path that needs nothing of the kind.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._interrupts import interrupt_deferred
from .._program import ALIAS_BINDING, Limits
from .._shaders.templates import wgsl
from .adapters import STORAGE_BUFFERS, host_memory, largest_buffer

NVIDIA, AMD, APPLE, MESA = 0x10DE, 0x1002, 0x106B, 0x10005
# A subgroup's size may differ from one shader to the next. These vendors' is at least 32, and WebGPU promises 4.
WIDE_SUBGROUPS = {NVIDIA, AMD, APPLE}
# A store of one f16 goes through a conversion, which may flush subnormals. On Vulkan these keep them.
EXACT_F16_STORES = {NVIDIA, MESA}
# Workgroups above 256 leave others too few registers, and Metal refuses them for some shaders without telling wgpu.
WIDE_WORKGROUPS = {NVIDIA, MESA}
# Intel's GPUs have 128, and AMD's run few invocations at once with more.
REGISTERS = {NVIDIA: 256, MESA: 256}
# Direct3D's compiler FXC takes a few seconds over this much, and minutes over five times as much.
FXC_BUDGET = 14_000

# Ties, overflow, subnormals and all that is not a finite number.
_HARD_TO_ROUND = (
    *(1 + n * 2.0**-12 for n in range(8)),
    *(65504.0, 65519.0, 65520.0, 1e10, 2.0**-14, 2.0**-15, 1023.5 * 2.0**-24, 1e-10, 0.0, np.inf, np.nan),
    *(n * 2.0**-26 for n in range(1, 14)),
)
_probed: dict[tuple[Any, int], dict[str, Any]] = {}


def planning_limits(gpu: Any, limits: Mapping[str, int], core_only: bool = False) -> Limits:
    """With `core_only`, nothing is assumed but what WebGPU promises."""
    info, features = gpu.adapter.info, set(gpu.features)
    # Metal gives no vendor's number, only the GPU's name.
    vendor = APPLE if info["device"].startswith("Apple") else info["vendor_id"]
    vulkan = info["backend_type"] == "Vulkan"
    invocations = min(limits["max-compute-invocations-per-workgroup"], limits["max-compute-workgroup-size-x"])
    wide = vendor in WIDE_WORKGROUPS and info["backend_type"] != "Metal" and not core_only
    widest = min(1 << invocations.bit_length() - 1, 1024 if wide else 256)
    binding = min(limits["max-storage-buffer-binding-size"], largest_buffer(limits))
    # Direct3D 12 pads the elements of an array in its immediates, unknown to wgpu.
    immediates = "immediates" in features and info["backend_type"] != "D3D12"
    promised = Limits(
        binding_bytes=binding - binding % 256,
        buffers=min(limits[STORAGE_BUFFERS], 8 if core_only else ALIAS_BINDING - 1),
        alignment=max(16, limits["min-storage-buffer-offset-alignment"]),
        groups=min(65535, limits["max-compute-workgroups-per-dimension"]),
        workgroup=min(widest, 256),
        widest=widest,
        shared_bytes=limits["max-compute-workgroup-storage-size"],
        immediate_bytes=limits.get("max-immediate-size", 0) if immediates else 0,
        # With both, wgpu's OpenGL back end mistakes the types of some immediates, and those arrive as zero.
        immediates_with_constants=info["backend_type"] != "OpenGL",
        native_f64={"shader-f64", "shader-int64"} <= features,
        software=info["adapter_type"] == "CPU",
        compile_budget=FXC_BUDGET if info["backend_type"] == "D3D12" else 0,
    )
    if info["adapter_type"] != "DiscreteGPU":
        promised = promised._replace(memory_bytes=host_memory())
    if core_only:
        return promised
    subgroup = 1 if "subgroup" not in features else min(32 if vendor in WIDE_SUBGROUPS else 4, promised.workgroup)
    if (gpu.adapter, subgroup) not in _probed:
        _probed[gpu.adapter, subgroup] = probe(gpu, promised._replace(subgroup=subgroup))
    return promised._replace(
        native_f16="shader-f16" in features and vendor in EXACT_F16_STORES and vulkan,
        reads_before_start=vulkan,
        registers=REGISTERS.get(vendor, promised.registers),
        **_probed[gpu.adapter, subgroup],
    )


def probe(gpu: Any, limits: Limits) -> dict[str, Any]:
    """The fields of `Limits` that running device/probe.wgsl decides."""
    singles = np.array([*_HARD_TO_ROUND, *np.negative(_HARD_TO_ROUND)], np.float32)
    with np.errstate(over="ignore"):
        halves = singles.astype(np.float16)
    cases = np.zeros((len(singles), 2), np.uint32)
    cases[:, 0], cases[:, 1] = singles.view(np.uint32), halves.view(np.uint16)
    answers = _run(gpu, wgsl("device/probe", limits).code, cases)
    return verdict(answers, halves, limits.subgroup)


def verdict(answers: Any, halves: Any, subgroup: int) -> dict[str, Any]:
    def agrees(found: Any, expected: Any) -> bool:
        same_bits = found.view(f"u{found.itemsize}") == expected.view(f"u{found.itemsize}")
        return bool((same_bits | (np.isnan(found) & np.isnan(expected))).all())

    return {
        "packs_halves": agrees(answers[:, 0].astype(np.uint16).view(np.float16), halves),
        "unpacks_halves": agrees(answers[:, 1].view(np.float32), halves.astype(np.float32)),
        "subgroup": subgroup if not (answers[:, 0] >> 16).any() else 1,
    }


def _run(gpu: Any, code: str, cases: Any) -> Any:
    with interrupt_deferred():
        buffer = gpu.create_buffer_with_data(data=cases, usage="STORAGE|COPY_SRC")
        stage = {"module": gpu.create_shader_module(code=code), "entry_point": "main"}
        pipeline = gpu.create_compute_pipeline(layout="auto", compute=stage)
        entries = [{"binding": 0, "resource": {"buffer": buffer, "offset": 0, "size": buffer.size}}]
        encoder = gpu.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
        compute.dispatch_workgroups(1)
        compute.end()
        gpu.queue.submit([encoder.finish()])
        return np.frombuffer(gpu.queue.read_buffer(buffer), np.uint32).reshape(cases.shape)
