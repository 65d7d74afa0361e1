"""How wgpool's objects look in a notebook. Imported on first display, and needs no optional package."""

from collections.abc import Callable
from typing import Any

from ..._frontend.array import Array
from ..._gpu.device import Device, Stats
from ..._user_kernel import Kernel
from ..explain import Plan
from ..profile import Profile
from . import array, device, explanation, kernel, profile

_VIEWS: dict[type, Callable[[Any], str]] = {
    Array: array.html,
    Device: device.html,
    Stats: device.stats_html,
    Plan: explanation.html,
    Kernel: kernel.html,
    Profile: profile.html,
}


def html(value: object) -> str:
    return next(view(value) for kind, view in _VIEWS.items() if isinstance(value, kind))
