"""Finding adapters, and choosing what to ask of one."""

import ctypes
import functools
import numbers
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from .._errors import WgpoolError
from . import native

INSTALL_HINT = (
    "Install your GPU's Vulkan driver, or Mesa's software one (Debian and Ubuntu: apt-get install mesa-vulkan-drivers)"
)
OPTIONAL_FEATURES = frozenset(
    {"immediates", "shader-f16", "shader-f64", "shader-int64", "subgroup", "subgroup-barrier", "timestamp-query"}
)
# This feature lets the host map a buffer that kernels use. It helps only where the two share their memory.
MAPPABLE = "mappable-primary-buffers"
STORAGE_BUFFERS = "max-storage-buffers-per-shader-stage"
# With less than these, the kernels cannot run.
_LEAST = {
    "max-storage-buffer-binding-size": 512,
    "max-buffer-size": 512,
    "max-compute-workgroups-per-dimension": 1,
    "max-compute-invocations-per-workgroup": 4,
    "max-compute-workgroup-size-x": 4,
    "max-compute-workgroup-storage-size": 512,
    STORAGE_BUFFERS: 8,
    "max-uniform-buffer-binding-size": 8192,
}

forked = False  # whether this process was forked from one that had loaded a driver
_loaded: list[Any] = []
# The adapters that could not be used, and why.
passed_over: dict[Any, str] = {}


def _note_fork() -> None:
    global forked
    if forked:
        return
    forked = True
    # Releasing a driver's objects, or running its exit handlers, waits for threads that the child does
    # not have. So the objects are leaked, and once Python has finished, the child skips the handlers.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_loaded))
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)


FORK_MESSAGE = (
    "this process was forked after wgpool loaded a GPU driver, which does not survive a fork; "
    'start workers with multiprocessing.get_context("spawn")'
)


def is_pinned() -> bool:
    """With either variable, Mesa's device-select layer puts the GPU that the user chose first."""
    return bool(os.environ.get("MESA_VK_DEVICE_SELECT") or os.environ.get("DRI_PRIME"))


@functools.cache
def _enumerated() -> tuple[Any, ...]:
    if sys.platform == "linux" and not os.environ.get("XDG_RUNTIME_DIR") and not is_pinned():
        # Mesa's device-select layer would complain on stderr, and we do our own selecting.
        os.environ.setdefault("NODEVICE_SELECT", "1")
    import wgpu

    native.parse_types_quickly()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_note_fork)

    def rank(adapter: Any) -> tuple[bool, ...]:
        kind, backend = adapter.info["adapter_type"], adapter.info["backend_type"]
        if is_pinned() and backend == "Vulkan":
            return ()
        return kind == "CPU", backend != "Vulkan", backend == "OpenGL", kind != "DiscreteGPU"

    _loaded.extend(found := sorted(wgpu.gpu.enumerate_adapters_sync(), key=rank))
    return tuple(found)


def adapters() -> list[Any]:
    """The machine's `wgpu.GPUAdapter`s, best first: hardware before software, Vulkan before the rest."""
    if forked:
        raise WgpoolError(FORK_MESSAGE)
    return list(_enumerated())


def candidates(wanted: Any) -> list[Any]:
    """An adapter itself, the one with this index, those whose summary holds this text, or the default ones for None."""
    available = adapters()
    if hasattr(wanted, "request_device_sync"):
        return [wanted]
    if isinstance(wanted, bool) or not isinstance(wanted, str | numbers.Integral | None):
        raise TypeError(f"adapter must be a wgpu.GPUAdapter, its index, or part of its summary, not {wanted!r}")
    if not available:
        raise WgpoolError(f"no GPU adapter was found. {INSTALL_HINT}")
    origin, wanted = ("WGPOOL_ADAPTER", os.environ.get("WGPOOL_ADAPTER", "")) if wanted is None else ("adapter", wanted)
    matching = [adapter for index, adapter in enumerate(available) if str(index) == str(wanted)]
    # A longer number, such as 4090, is part of a name. One digit would be found in nearly any summary.
    if not matching and isinstance(wanted, str) and not (wanted.isdecimal() and len(wanted) < 3):
        matching = [adapter for adapter in available if wanted.lower() in adapter.summary.lower()]
    if not matching:
        raise WgpoolError(f"{origin}={wanted!r} matches none of {dict(enumerate(each.summary for each in available))}")
    return matching


def why_unable(limits: Mapping[str, int]) -> str:
    """Why an adapter or a device with these limits cannot run the kernels, if it cannot."""
    for name, least in _LEAST.items():
        if (value := limits.get(name, 0)) < least:
            return f"it cannot compute: its {name} is {value}, and wgpool needs {least}"
    return ""


def lowered_limits(adapter: Any, wanted: Mapping[str, int] | None) -> dict[str, int]:
    limits = dict(adapter.limits)
    if wanted is not None and not isinstance(wanted, Mapping):
        raise TypeError(f"limits must map names to integers, not {wanted!r}")
    for key, value in (wanted or {}).items():
        name = str(key).replace("_", "-")
        if name not in limits:
            raise ValueError(f"limits has {key!r}, which is none of {sorted(limits)}")
        if not hasattr(value, "__index__"):
            raise TypeError(f"limits[{key!r}] must be an integer, not {value!r}")
        # For an alignment, more is less.
        least = 1 if name == STORAGE_BUFFERS else _LEAST.get(name, 0)
        low, high = (limits[name], 256) if name.startswith("min-") else (least, limits[name])
        if not low <= value <= high or (name.startswith("min-") and value & value - 1):
            rule = "a power of two " * name.startswith("min-")
            raise ValueError(f"limits[{key!r}] is {value}, but must be {rule}from {low} to {high} on this adapter")
        limits[name] = int(value)
    return limits


def required_limits(lowered: Mapping[str, int], params_bytes: int) -> dict[str, int]:
    """What to ask of wgpu. The pool keeps to a lower buffer size by itself, and a `Kernel` to fewer storage buffers."""
    own = {"max-buffer-size": params_bytes, STORAGE_BUFFERS: _LEAST[STORAGE_BUFFERS]}
    return {name: max(value, own.get(name, 0)) for name, value in lowered.items()}


def shares_memory(adapter: Any) -> bool:
    """Whether kernels can work well in memory that the host maps. Direct3D 12's mappable heaps are only for copies."""
    info = adapter.info
    return info["adapter_type"] in ("IntegratedGPU", "CPU") and info["backend_type"] in ("Vulkan", "Metal")


def chosen_features(adapter: Any, wanted: Iterable[str] | None) -> set[str]:
    if wanted is None:
        helpful = OPTIONAL_FEATURES | {MAPPABLE} if shares_memory(adapter) else OPTIONAL_FEATURES
        return set(helpful.intersection(adapter.features))
    if isinstance(wanted, str):
        raise TypeError(f"features must be a collection of names, not the string {wanted!r}")
    features = {"subgroup" if name == "subgroups" else str(name).replace("_", "-") for name in wanted}
    if missing := features - set(adapter.features):
        raise ValueError(f"features has {sorted(missing)}, which {adapter.summary} lacks")
    return features


def largest_buffer(limits: Mapping[str, int]) -> int:
    return limits["max-buffer-size"] // 256 * 256


@functools.cache
def host_memory() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX is eight 64-bit words: its own size, then the physical memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
