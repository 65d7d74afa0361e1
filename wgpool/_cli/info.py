"""`wgpool info`."""

import argparse
import importlib.metadata

from .. import __version__
from .._gpu import adapters
from .._gpu.device import default_device

_LIMITS = (
    "max-storage-buffer-binding-size",
    "max-buffer-size",
    "max-compute-workgroups-per-dimension",
    "max-compute-invocations-per-workgroup",
    "max-compute-workgroup-storage-size",
)


def main(options: argparse.Namespace) -> int:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("wgpu", "numpy"))
    print(f"wgpool {__version__}, {versions}")
    device = default_device()
    print("adapters (* is the default; set WGPOOL_ADAPTER to another's number, or to part of its name):")
    for index, adapter in enumerate(adapters.adapters()):
        print(f"  {index} {'*' if adapter is device.adapter else ' '} {adapter.summary}: {adapter.info['description']}")
        if reason := adapters.passed_over.get(adapter) or adapters.why_unable(adapter.limits):
            print(f"        passed over: {reason}")
    print(f"features in use: {', '.join(sorted(device.features)) or 'none'}")
    limits = device._runtime.limits
    shortcuts = {
        "float16 rounding": limits.packs_halves,
        "float16 widening": limits.unpacks_halves,
        "single float16 stores": limits.native_f16,
        f"shuffles of {limits.subgroup} lanes": limits.subgroup > 1,
        f"workgroups of {limits.widest}": limits.widest > 256,
    }
    print(f"trusted beyond WGSL's promises: {', '.join(name for name in shortcuts if shortcuts[name]) or 'nothing'}")
    for name in _LIMITS:
        print(f"{name}: {device.limits[name]:,}")
    return 0
