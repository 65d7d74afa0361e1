"""`wgpool info`."""

import argparse
import importlib.metadata

from .. import __version__
from .._gpu.adapters import adapters
from .._gpu.device import default_device

_LIMITS = (
    "max-storage-buffer-binding-size",
    "max-buffer-size",
    "max-compute-workgroups-per-dimension",
    "max-compute-invocations-per-workgroup",
    "max-compute-workgroup-storage-size",
)


def main(options: argparse.Namespace) -> int:
    print(
        f"wgpool {__version__}, "
        + ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("wgpu", "numpy"))
    )
    device = default_device()
    print("adapters (* is the default; set WGPOOL_ADAPTER to choose):")
    for adapter in adapters():
        print(f"  {'*' if adapter is device.adapter else ' '} {adapter.summary}: {adapter.info['description']}")
    print(f"features in use: {', '.join(sorted(device.features)) or 'none'}")
    for name in _LIMITS:
        print(f"{name}: {device.limits[name]:,}")
    return 0
