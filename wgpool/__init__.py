"""Pools and reduces windows of numpy arrays on any GPU. Importing this opens no device."""

import importlib as _importlib
import typing as _typing

__version__ = "0.1.0"

__all__ = [
    "Array",
    "Device",
    "Kernel",
    "NoAdapterWarning",
    "OutOfMemoryError",
    "ShaderError",
    "WgpoolError",
    "adapters",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "default_device",
    "downsample",
    "empty",
    "explain",
    "global_avg_pool",
    "global_max_pool",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "pad",
    "profile",
    "pyramid",
    "reduce_window",
    "tensor_shift",
    "to_device",
    "use_kernels",
    "vjp",
]

if _typing.TYPE_CHECKING:
    from . import compat as compat
    from . import ndimage as ndimage
    from . import plot as plot
    from . import reference as reference
    from . import testing as testing
    from . import torch as torch
    from ._array import Array, empty, to_device
    from ._errors import NoAdapterWarning, OutOfMemoryError, ShaderError, WgpoolError
    from ._front.blocks import downsample, pyramid
    from ._front.explain import explain
    from ._front.gradients import vjp
    from ._front.kernel import Kernel
    from ._front.padding import pad, tensor_shift
    from ._front.pooling import (
        adaptive_avg_pool1d,
        adaptive_avg_pool2d,
        adaptive_avg_pool3d,
        adaptive_max_pool1d,
        adaptive_max_pool2d,
        adaptive_max_pool3d,
        avg_pool1d,
        avg_pool2d,
        avg_pool3d,
        lp_pool1d,
        lp_pool2d,
        lp_pool3d,
        max_pool1d,
        max_pool2d,
        max_pool3d,
        max_unpool1d,
        max_unpool2d,
        max_unpool3d,
    )
    from ._front.profile import profile
    from ._front.windows import global_avg_pool, global_max_pool, reduce_window
    from ._gpu.adapters import adapters
    from ._gpu.device import Device, default_device
    from ._run.mode import use_kernels
else:
    # Everything loads on first use, so that a program that may never pool pays nothing.
    _HOMES = {
        "Array": "_array",
        "empty": "_array",
        "to_device": "_array",
        "NoAdapterWarning": "_errors",
        "OutOfMemoryError": "_errors",
        "ShaderError": "_errors",
        "WgpoolError": "_errors",
        "downsample": "_front.blocks",
        "pyramid": "_front.blocks",
        "explain": "_front.explain",
        "vjp": "_front.gradients",
        "Kernel": "_front.kernel",
        "pad": "_front.padding",
        "tensor_shift": "_front.padding",
        "profile": "_front.profile",
        "global_avg_pool": "_front.windows",
        "global_max_pool": "_front.windows",
        "reduce_window": "_front.windows",
        "adapters": "_gpu.adapters",
        "Device": "_gpu.device",
        "default_device": "_gpu.device",
        "use_kernels": "_run.mode",
    }

    def __getattr__(name: str) -> object:
        if name in ("compat", "ndimage", "plot", "reference", "testing", "torch"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = _importlib.import_module(f"{__name__}.{_HOMES.get(name, '_front.pooling')}")
        return globals().setdefault(name, getattr(home, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
