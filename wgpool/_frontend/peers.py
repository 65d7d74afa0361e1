"""Hands a call to scipy or scikit-image, on the CPU."""

import functools
import importlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .._form import NDArray
from .._gpu.recorder import PeerEvent, report_to_all
from .core import ArrayCore
from .nesting import mapped


def handed_to(module: str, name: str, like: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """A function that downloads our arrays, and calls the peer's. What that writes into a download is written back."""

    def function(*args: Any, **kwargs: Any) -> Any:
        peer, downloads = getattr(importlib.import_module(module), name), list[tuple[ArrayCore, NDArray, bytes]]()

        def download(x: ArrayCore) -> Any:
            downloads.append((x, elements := x.numpy(), elements.tobytes()))
            return elements[()] if x._is_scalar else elements

        args, kwargs = mapped((args, kwargs), lambda x: isinstance(x, ArrayCore), download)
        start = time.perf_counter()
        result = peer(*args, **kwargs)
        report_to_all(PeerEvent(name=f"{module}.{name}", nbytes=0, seconds=time.perf_counter() - start))
        for x, elements, before in downloads:
            if elements.tobytes() != before:
                x._assign(np.asarray(elements))
                result = x if result is elements else result
        return result

    if like:
        return functools.wraps(like)(function)
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "wgpool." + module.removeprefix("scipy."), f"`{module}.{name}`, on the CPU."
    return function
